"""The state of a run: what a `Fit` shows, a checkpoint stores, and `resume` goes on from."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import metadata

import numpy as np

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import set_aside
from crosstopic.inference.kernels.compiling import Array
from crosstopic.inference.structure.history import History
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Values
from crosstopic.inference.structure.schedule import Schedule
from crosstopic.inference.structure.sums import Sums

BY_MCMC = "another framework's MCMC"
"""The start of a run whose draws that framework's generator decided, and not ``seed``."""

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
class Chain:
    """All that decides a chain's next draws. Counts follow from it."""

    topics: Array  # (token,) uint16, in input order
    paths: Array  # (token,) uint32; empty in a flat forest
    generator: int  # 64 bits
    values: Values  # of the sampled parameters
    sums: Sums = field(default_factory=Sums)  # for the posterior; no draw depends on them
    # How often each move was tried, and how often it changed the chain.
    attempts: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Samplers sweep copies of their own.
        vars(self).update(topics=set_aside(self.topics), paths=set_aside(self.paths))

    def placed(self, schedule: Schedule, topics: Array, paths: Array) -> "Chain":
        """Return this chain with other assignments, given in sweep order, for some tokens."""
        topics, paths = schedule.scatter(topics, self.topics), schedule.scatter(paths, self.paths)
        return replace(self, topics=topics, paths=paths)


@dataclass(frozen=True, eq=False)
class Run:
    """Chains after ``num_sweeps`` of the ``planned_sweeps`` that were asked for."""

    model_name: str
    corpus: Corpus
    layout: Layout
    chains: tuple[Chain, ...]
    history: History
    num_sweeps: int
    planned_sweeps: int
    record_every: int
    keep: tuple[str, ...]
    seed: int
    start: str = "auto"  # the ``init`` of `fit`, FROM_A_FIT or BY_MCMC
    sampler: str = "collapsed"
    until: str | None = None  # as in `fit`
    topic_names: Mapping[int, str] = field(default_factory=dict)
    named_chain: int | None = None  # whose numbers the names have; None if they hold in all
    reference_chain: int | None = None  # whose numbers the posterior has; None for the best
    moves: tuple[str, ...] = ()
    hold_back: float = 0.0  # as in `fit`
    held_pairs: Array = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # of words
    untied: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # documents, by hold_back
    software: tuple[str, ...] = field(default_factory=lambda: (installed_software(),))  # in order
