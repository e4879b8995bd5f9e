"""The state of a run: what a `Fit` shows, a checkpoint stores, and `resume` goes on from."""

from dataclasses import dataclass

from crosstopic.corpus import Corpus
from crosstopic.inference.samplers.collapsed.sampler import Chain
from crosstopic.inference.structure.history import History
from crosstopic.inference.structure.layout import Layout

BY_MCMC = "another framework's MCMC"
"""The start of a run whose draws that framework's generator decided, and not ``seed``."""

FROM_A_FIT = "an earlier fit"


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
