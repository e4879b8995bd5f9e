"""The protocol of a factor: one term of the collapsed joint, over plain arrays alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.arrays.counts import Counts, LanguageCounts
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Floats, Role, Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.models.internal import Indices

if TYPE_CHECKING:  # these import JAX
    from crosstopic.inference.arrays.jax_counts import JaxCounts
    from crosstopic.inference.arrays.sites import Sites


LEVELS = ("word", "prior", "document", "target")
"""A structure has one factor of each of the first two levels, and at most one target."""

KINDS: dict[str, type[Factor]] = {}
"""Every factor whose module has been imported, by the name that it is saved under."""


class Factor:
    """One factor of the collapsed joint. Subclasses are frozen dataclasses of plain arrays.

    Wherever a method takes ``parameters``, they are the values of all roles, fixed or sampled.

    Attributes
    ----------
    kind
        The name in a saved fit. Setting it makes a subclass known to `fit` and `load`.
    level
        ``"word"``, ``"prior"``, ``"document"`` or ``"target"``.
    inputs
        What it is made from, in the plural, for the message that those have changed.
    is_by_group
        Whether each group's counts alone give its part of whatever the factor asks of
        `Counts.total`. Then a cluster computes that on its workers, without fetching the chain.
    saved_arrays, saved_settings
        The fields that are saved as arrays, and as JSON.
    """

    kind: ClassVar[str]
    level: ClassVar[str]
    inputs: ClassVar[str] = ""
    is_by_group: ClassVar[bool] = False
    saved_arrays: ClassVar[tuple[str, ...]] = ()
    saved_settings: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    @classmethod
    def read(cls, sites: Sites) -> Self | None:
        """Return the factor and note its parameters, or None if the program has no such block."""
        raise TypeError(f"{cls.__name__} must say how it is read")

    def roles(self, num_topics: int) -> dict[str, Role]:
        """Return the roles of its parameters, by name."""
        return {}

    def axis_labels(self) -> dict[str, list[str]]:
        """Return the labels along its roles' axes, other than the topics."""
        return {}

    def check(self, corpus: Corpus, num_topics: int) -> None:
        """Refuse arrays that do not fit the corpus. Compiled code trusts what passes."""

    def advice(self, layout: Layout) -> str | None:
        """Return a warning about the settings, before the first sweep."""
        return None

    def summary(self, corpus: Corpus) -> dict[str, str]:
        """Return its labelled lines of `Fit.summary`."""
        return {}

    def reach(self, role: str, corpus: Corpus) -> NDArray[np.bool_]:
        """Return the (document,) mask of those whose terms hold a role's value."""
        return np.ones(len(corpus), bool)

    def log_term(self, counts: Counts, parameters: Values) -> float:
        """Return its term of the collapsed log joint."""
        raise TypeError(f"{type(self).__name__} must have a term of the log joint")

    def jax_term(self, counts: JaxCounts, parameters: Any) -> Any:
        """Return `log_term` of (token,) assignments in JAX, for NUTS to differentiate."""
        raise CrosstopicError(f"NUTS cannot sample the parameters of the {self.kind} factor")

    def likelihood_by_topic(
        self, counts: Counts, value: Floats, generator: np.random.Generator
    ) -> Callable[[Floats], Any]:
        """Return a log likelihood of a (topic,) concentration with a separate term for each."""
        raise TypeError(f"{type(self).__name__} samples no concentration by topic")

    def draw(
        self, counts: Counts, parameters: Values, generator: np.random.Generator
    ) -> dict[str, Floats]:
        """Update the sampled roles that are not sliced, and return their new values by role."""
        return {}

    def kernel_inputs(self, schedule: Schedule, parameters: Values) -> dict[str, Any]:
        """Return the arrays that the sweeps weigh tokens by, named as in their state."""
        return {}

    def document_weights(
        self,
        counts: Counts,
        parameters: Values,
        documents: Indices,
        in_group: Any,
        in_language: Any,
    ) -> Any:
        """Return its (document, topic) part of D[k], given n(k, g) and n(k, g, ℓ)."""
        return 1.0

    def pairing_scores(self, own: LanguageCounts, parameters: Values) -> Any:
        """Return the (j, k) gain of its term if one language's topic j were given the number k.

        This only guides the swap move, so it may be rough. But renumbering that language's topics
        must do no more than reorder the rows, and add a constant to each.
        """
        return 0.0

    def saved(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the settings and the arrays that a saved fit holds."""
        settings = {name: getattr(self, name) for name in self.saved_settings}
        return settings, {name: getattr(self, name) for name in self.saved_arrays}

    @classmethod
    def restored(
        cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], corpus: Corpus
    ) -> Self:
        """Undo `saved`."""
        fields = {name: settings[name] for name in cls.saved_settings}
        return cls(**fields, **{name: arrays[name] for name in cls.saved_arrays})


def namespace(*arrays: Any) -> Any:
    """Return NumPy, or JAX's ``numpy`` if one of the arrays is JAX's."""
    foreign = [each for each in arrays if not isinstance(each, np.ndarray | np.generic | float)]
    return foreign[0].__array_namespace__() if foreign else np
