"""Read a program, sample it, and hold and store the result."""

from typing import TYPE_CHECKING, Any

from crosstopic.inference.adapters.hmc_gibbs import GibbsSweep
from crosstopic.inference.adapters.mallet import from_mallet
from crosstopic.inference.adapters.mcmc import CollapsedGibbs
from crosstopic.inference.fitting import fit
from crosstopic.inference.results.fits import Fit, load
from crosstopic.inference.results.posterior.summaries import Posterior
from crosstopic.inference.results.view import Levels
from crosstopic.inference.structure.factors.documents import DocumentPrior

if TYPE_CHECKING:
    from crosstopic.inference.adapters.estimator import TopicModel

__all__ = [
    "CollapsedGibbs",
    "DocumentPrior",
    "Fit",
    "GibbsSweep",
    "Levels",
    "Posterior",
    "TopicModel",
    "fit",
    "from_mallet",
    "load",
]


def __getattr__(name: str) -> Any:
    if name == "TopicModel":  # scikit-learn is slow to import
        from crosstopic.inference.adapters.estimator import TopicModel

        return TopicModel
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
