"""The state of a fit: what a `Fit` shows, a file stores, and `resume` goes on from."""

import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, Any

import numpy as np

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import EMBEDDING, Source
from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.arrays.history import History
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.options import SavedOptions
from crosstopic.inference.steps import Steps, as_run, followed_by
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import Indices

if TYPE_CHECKING:  # so that it is not loaded at start-up
    from crosstopic.models.internal import Design

BY_MCMC = "another framework's MCMC"
"""The start of a fit whose draws that framework's generator decided, and not ``seed``."""

FROM_A_FIT = "an earlier fit"
UNRECORDED = "a version of crosstopic that kept no record of itself"


def version_of(package: str) -> str:
    """Return the version that is installed."""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(version unknown)"


@cache
def installed_software() -> str:
    """Name the versions that can decide a draw."""
    libraries = ", ".join(f"{name} {version_of(name)}" for name in ("NumPy", "Numba", "NumPyro"))
    return (
        f"crosstopic {version_of('crosstopic')} (Python {platform.python_version()}, {libraries})"
    )


@dataclass(frozen=True, eq=False)
class FitState:
    """Chains after ``num_sweeps`` of the ``planned_sweeps`` that were asked for."""

    model_name: str
    corpus: Corpus
    structure: Structure
    options: SavedOptions  # with the moves that are made in place of "auto"
    start: str  # the ``init`` of `fit`, FROM_A_FIT or BY_MCMC
    planned_sweeps: int
    num_sweeps: int = 0
    chains: tuple[Chain, ...] = ()
    history: History = field(default_factory=lambda: History.empty(0))
    topic_names: Mapping[int, str] = field(default_factory=dict)
    named_chain: int | None = None  # whose numbers the names have; None if they hold in all
    reference_chain: int | None = None  # whose numbers the posterior has; None for the best
    held_pairs: Indices = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # of words
    untied: Indices = field(default_factory=lambda: np.zeros(0, np.int64))  # held-back documents
    software: tuple[str, ...] = field(default_factory=lambda: (installed_software(),))  # in order
    updates: tuple[str, ...] = ()  # each in words
    earlier_counts: Any = None  # sparse (word, topic) of the languages before the last update
    merges: tuple[str, ...] = ()  # each in words
    similarity: Floats | None = None  # (chain, topic), once a merge has given all one numbering
    steps: Steps = ()  # none if it is not known how the fit began

    @property
    def steps_as_run(self) -> Steps:
        """The steps, with the sweeps that were done in place of those that were planned."""
        return as_run(self.steps, self.num_sweeps, self.planned_sweeps)

    @property
    def moves(self) -> tuple[str, ...]:
        """The names of the moves that are made."""
        return tuple(self.options.moves or ())

    @property
    def design(self) -> "Design | None":
        """What the model's ``prevalence`` formula made of the documents, if it has one."""
        features = getattr(self.structure.document_prior, "features", None)
        return None if features is None else features.design

    @property
    def model_columns(self) -> tuple[str, ...]:
        """The documents' own columns that the model has read."""
        columns = () if self.design is None else self.design.sources
        is_supervised = self.structure.target or {"label", "response"}.intersection(columns)
        features = getattr(self.structure.document_prior, "features", None)
        if features is not None and features.reads_embeddings:
            columns = (*columns, EMBEDDING)
        return (*columns, *(("label", "split") if is_supervised else ()))

    def after(self, call: Source) -> "FitState":
        """Return this state with one more step."""
        return replace(self, steps=followed_by(self.steps, call))

    def with_chains(self, chains: Iterable[Chain]) -> "FitState":
        """Return this state with other chains, and nothing recorded."""
        chains = tuple(chains)
        return replace(self, chains=chains, history=History.empty(len(chains)))

    def with_options(self, **changes: Any) -> "FitState":
        """Return this state with some other options."""
        return replace(self, options=replace(self.options, **changes))
