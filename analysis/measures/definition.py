"""What a measure is: a function of a fit and held-out data, and how to read its value."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from crosstopic.analysis.measures.cooccurrence import coherence
from crosstopic.analysis.measures.inputs import is_blank, topic_shares
from crosstopic.analysis.measures.quality import topic_quality
from crosstopic.analysis.measures.transfer_bound import transfer
from crosstopic.analysis.measures.word_pairs import Pairs
from crosstopic.corpus import CrosstopicError
from crosstopic.inference import Fit
from crosstopic.inference.internal import Floats, fit_state, topic_estimate


@dataclass(frozen=True, eq=False)
class Score:
    """A measure's value, and the ``baseline`` that chance or a constant would get.

    A mean over ``num_groups`` link groups has each test group's ``influence`` on it. The sum of
    their squares is the value's variance over test sets.
    """

    value: float
    baseline: float = math.nan
    influence: Floats | None = None
    num_groups: int = 0


@dataclass(frozen=True, eq=False)
class Trial:
    """A fit and the held-out data: what a `Measure` is given.

    Its attributes are the arguments of `evaluate`. ``chain`` is None for the posterior. ``test``
    and ``reference`` are each a `Corpus` of the source's and the target's documents in the fit's
    vocabulary, or None.
    """

    result: Fit
    chain: int | None
    source: str
    target: str
    test: Any
    reference: Any
    pairs: Pairs | None
    translations: Mapping[str, Pairs]
    vocabulary: Any
    cardinality: int
    num_sweeps: int
    seed: int

    @property
    def between(self) -> dict[str, Any]:
        """``source``, ``target`` and ``chain``, as keyword arguments."""
        return {"source": self.source, "target": self.target, "chain": self.chain}

    @property
    def inference(self) -> dict[str, Any]:
        """``num_sweeps`` and ``seed``, as keyword arguments."""
        return {"num_sweeps": self.num_sweeps, "seed": self.seed}

    @cached_property
    def is_target(self) -> NDArray[np.bool_]:
        """(document,) which test documents are in the target language."""
        return np.asarray(self.test.documents["lang"] == self.target, bool)

    @cached_property
    def is_linked(self) -> NDArray[np.bool_]:
        """(document,) which test documents have a partner in the other language, neither blank."""
        groups, filled = self.test.document_groups, ~is_blank(self.test)
        shared = np.intersect1d(groups[filled & self.is_target], groups[filled & ~self.is_target])
        return filled & np.isin(groups, shared)

    @cached_property
    def shares(self) -> Floats:
        """The test documents' (document, topic) shares, in the posterior or in the chain."""
        estimate = topic_estimate(self.result, self.chain)
        return topic_shares(estimate, self.test, np.arange(len(self.test)), **self.inference)

    @cached_property
    def probabilities(self) -> Floats:
        """The target's test documents' (document, class) table of `Fit.predict_proba`."""
        documents = self.test.documents[self.is_target]
        return np.asarray(self.result.predict_proba(documents, chain=self.chain, **self.inference))

    @cached_property
    def transfer(self) -> pd.DataFrame:
        """The table of `transfer` for the word pairs."""
        return transfer(self.result, self.pairs, cardinality=self.cardinality, **self.between)

    @cached_property
    def coherence(self) -> pd.DataFrame:
        """The table of `coherence` for the top words."""
        return coherence(self.result, self.reference, cardinality=self.cardinality, **self.between)

    @cached_property
    def quality(self) -> pd.DataFrame:
        """The rows of `topic_quality` for the two languages, on the fit's own documents."""
        table = topic_quality(self.result, chain=self.chain)
        return table[table["lang"].isin([self.source, self.target])]

    def mean(
        self,
        values: ArrayLike,
        rows: Any = slice(None),
        *,
        sizes: ArrayLike = 1.0,
        baseline: float = math.nan,
    ) -> Score:
        """Return the mean of a value for each test document, with its spread over link groups.

        ``rows`` is a mask of the documents that have a value, by default all. With ``sizes``, such
        as their numbers of tokens, the values are sums, and the mean is per unit of size.
        """
        groups, sums = self.test.document_groups[rows], np.asarray(values, np.float64)
        if sums.shape != groups.shape or len(groups) == 0:
            raise CrosstopicError(
                f"a mean needs a value for each of one or more rows, but has {sums.size:,} for "
                f"{len(groups):,}"
            )
        return grouped_mean(sums, sizes, groups, self.test.document_groups.max() + 1, baseline)


def grouped_mean(
    sums: Floats, sizes: ArrayLike, groups: Any, num_groups: int = 0, baseline: float = math.nan
) -> Score:
    """Return the documents' mean per unit of size, with each link group's influence on it."""
    weights = np.broadcast_to(np.asarray(sizes, np.float64), sums.shape)
    value = float(sums.sum() / weights.sum())
    residuals = np.bincount(groups, sums - value * weights, num_groups)
    return Score(value, baseline, residuals / weights.sum(), len(np.unique(groups)))


def _target_has(column: str, trial: Trial) -> bool:
    if trial.test is None or column not in trial.test.documents:
        return False
    return bool(trial.test.documents[column][trial.is_target].notna().any())


NEEDS: dict[str, tuple[str, Callable[[Trial], Any]]] = {
    "test": ("test documents", lambda trial: trial.test is not None),
    "links": (
        "linked documents among the test documents",
        lambda trial: trial.test is not None and trial.is_linked.any(),
    ),
    "labels": ("labelled test documents in the target", lambda trial: _target_has("label", trial)),
    "responses": (
        "test documents in the target with a response",
        lambda trial: _target_has("response", trial),
    ),
    "supervision": (
        "a model of responses",
        lambda trial: fit_state(trial.result).structure.response is not None,
    ),
    "classes": (
        "a model of labels",
        lambda trial: fit_state(trial.result).structure.labels is not None,
    ),
    "chains": (
        "the posterior of two or more chains",
        lambda trial: trial.chain is None and trial.result.num_chains > 1,
    ),
    "reference": ("reference documents", lambda trial: trial.reference is not None),
    "translations": ("translations", lambda trial: trial.translations),
    "pairs": (
        "word pairs",
        lambda trial: not (isinstance(trial.pairs, pd.DataFrame) and trial.pairs.empty),
    ),
}


@dataclass(frozen=True)
class Measure:
    """A number that judges a fit, for `evaluate` and `compare`.

    Parameters
    ----------
    name
        The name of its column.
    function
        Takes a `Trial`. It returns a number or, to give that a spread over the test documents,
        ``trial.mean(values)``. It raises `CrosstopicError` to say why there is no value.
    meaning
        What it is, in a sentence.
    higher_is_better
        Its direction, or None if it only describes a fit.
    title
        Its name in words, for pages and plots.
    needs
        Any of ``"test"`` (documents); ``"links"``, ``"labels"`` or ``"responses"`` in them;
        ``"reference"`` (documents); ``"pairs"``; ``"translations"``; ``"chains"`` (the posterior of
        several); ``"supervision"`` (a model of responses); and ``"classes"`` (a model of labels).
    limits
        The values that it can take, to which its intervals are cut.
    priority
        If given, the measure helps decide a comparison, the lowest number first. The standard
        measures have 1 and up.
    relative
        Whether it is on the user's own scale, so that `compare`'s margin is a share of its value.
    by_chain
        Whether it exists only for a chain's last sweep, as CVL does. `compare` then gives its mean
        over the chains, in place of the posterior's value.
    """

    name: str
    function: Callable[[Trial], float | Score]
    meaning: str = ""
    _: KW_ONLY
    higher_is_better: bool | None = True
    title: str = ""
    needs: tuple[str, ...] = ()
    limits: tuple[float, float] = (-math.inf, math.inf)
    priority: float | None = None
    relative: bool = False
    by_chain: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name and callable(self.function)):
            raise CrosstopicError("a Measure takes a name, and then a function of a Trial")
        if self.higher_is_better is None and self.priority is not None:
            raise CrosstopicError(f"{self.name}: a measure without a direction cannot decide")
        if not set(self.needs) <= set(NEEDS):
            raise CrosstopicError(
                f"{self.name}: needs must be a list of {', '.join(NEEDS)}, not {self.needs!r}"
            )

    def lacks(self, trial: Trial) -> str:
        """Say what the measure needs and the trial lacks, if anything."""
        return " and ".join(NEEDS[need][0] for need in self.needs if not NEEDS[need][1](trial))


def deciding(measures: Iterable[Measure]) -> list[str]:
    """Return the names of the measures that decide a comparison, in the order in which they do."""
    ranks = {each.name: each.priority for each in measures if each.priority is not None}
    return sorted(ranks, key=ranks.__getitem__)
