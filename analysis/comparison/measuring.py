"""Take a comparison's measures on each chain of one fit."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.comparison.splits import linked
from crosstopic.analysis.diagnostics.chains import convergence
from crosstopic.analysis.measures.classifiers import NUM_FOLDS, Classifier, language_accuracy
from crosstopic.analysis.measures.cooccurrence import coherence
from crosstopic.analysis.measures.inputs import Languages, topic_shares
from crosstopic.analysis.measures.quality import diversity, retrieval_hits, segregation
from crosstopic.analysis.measures.transfer_bound import transfer
from crosstopic.analysis.measures.verdict import transfer_verdict
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Floats,
    chain_view,
    completion_scores,
    crosslingual_scores,
    run_of,
)
from crosstopic.models.internal import document_lengths

_TEST_SWEEPS = 100
_MOST_CLASSES = 200
_LEVELS = {(): "none", ("document",): "document", ("word",): "word", ("document", "word"): "both"}
_FROM_TRANSFER = ("cvl", "error_term", "crosslingual_entropy", "monolingual_entropy")


@dataclass(frozen=True, eq=False)
class Score:
    """A figure and, if it is a mean over test documents, each link group's pull on it.

    The pulls sum to 0, and the sum of their squares is the figure's variance over test sets.
    """

    value: float
    pulls: Floats | None = None


@dataclass(eq=False)
class Measured:
    """One fit's scores, a mapping for each chain, and what is said of it in words."""

    level: str
    uses_links: bool
    chains: list[dict[str, Score]] = field(default_factory=list)
    verdicts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Yardstick:
    """What all fits on one split are measured against. Calling it measures a fit.

    ``test`` is in the vocabulary of the whole training set, of which a fit may have seen a part.
    """

    languages: Languages
    pairs: pd.DataFrame
    reference: pd.DataFrame
    test: Corpus
    seed: int

    def __call__(self, result: Fit, *, only_retrieval: bool = False) -> Measured:
        """Measure all that the data allows. A measure that is refused leaves a note."""
        view, taker = chain_view(result, 0), _Taker(self, result)
        links = view.structure.soft_links is None and "document" in view.transfer_levels
        measured = Measured(_LEVELS[view.transfer_levels], links)

        def attempt(take: Callable[..., dict[str, Any]], *chain: int) -> dict[str, Any]:
            try:
                return take(*chain)
            except CrosstopicError as error:
                measured.notes.append(f"There is no {take.__name__}: {error}.")
                return {}

        takes = [taker.retrieval] if only_retrieval else taker.all
        for chain in range(result.num_chains):
            scores: dict[str, Score] = {}
            for take in takes:
                scores |= attempt(take, chain)
            measured.chains.append(scores)
        if not only_retrieval:
            measured.verdicts = attempt(taker.verdict) | attempt(taker.transfer_verdict)
            measured.notes += taker.notes
        return measured


def commonest(words: list[str]) -> str:
    """Return what most say. On a tie the doubtful word wins, which comes first in the alphabet."""
    return Counter(sorted(words)).most_common(1)[0][0]


class _Taker:
    """Each method takes one measure, or none if the data has nothing for it."""

    def __init__(self, yardstick: Yardstick, result: Fit) -> None:
        self.yardstick, self.result = yardstick, result
        self.notes: list[str] = []
        self.documents = yardstick.test.documents
        self.test = result.corpus.encode(self.documents)
        self.named: dict[str, Any] = dict(
            zip(("source", "target"), yardstick.languages, strict=True)
        )
        self.inference: dict[str, Any] = {"num_sweeps": _TEST_SWEEPS, "seed": yardstick.seed}
        self.is_target = (self.documents["lang"] == yardstick.languages[1]).to_numpy(bool)
        self.is_linked = linked(self.documents, *yardstick.languages)
        self.has_links = bool(self.is_linked.any())
        self.all = [self.cvl, self.cnpmi, self.topics, self.heldout, self.heldout_crosslingual]
        self.all += [self.retrieval, self.classification, self.mse]

    def cvl(self, chain: int) -> dict[str, Score]:
        if len(self.yardstick.pairs) == 0:
            return {}
        table = transfer(self.result, self.yardstick.pairs, chain=chain, **self.named)
        return {name: Score(float(table[name].mean())) for name in _FROM_TRANSFER}

    def cnpmi(self, chain: int) -> dict[str, Score]:
        if self.reference is None:
            return {}
        table = coherence(self.result, self.reference, chain=chain, **self.named)
        return {"cnpmi": Score(float(table["cnpmi"].mean()))}

    def topics(self, chain: int) -> dict[str, Score]:
        return {
            "diversity": Score(diversity(self.result, chain=chain)),
            "segregation": Score(segregation(self.result, chain=chain, **self.named)),
        }

    def heldout(self, chain: int) -> dict[str, Score]:
        return {"heldout": self._likelihood(completion_scores, chain, slice(None))}

    def heldout_crosslingual(self, chain: int) -> dict[str, Score]:
        if not self.has_links:
            return {}
        score = self._likelihood(crosslingual_scores, chain, self.is_linked)
        return {"heldout_crosslingual": score}

    def retrieval(self, chain: int) -> dict[str, Score]:
        if not self.has_links:
            return {}
        hits = retrieval_hits(self.result, self.test, chain=chain, **self.named, **self.inference)
        queries = self.is_target & self.is_linked
        chance = Score(1 / hits.index.nunique())
        return {"retrieval": self._mean(queries, hits.to_numpy()), "retrieval_chance": chance}

    def classification(self, chain: int) -> dict[str, Score]:
        groups, sides = self.test.document_groups, self.is_target.astype(np.int64)
        if min(len(np.unique(groups[sides == side])) for side in (0, 1)) < NUM_FOLDS:
            raise CrosstopicError(f"a classifier needs {NUM_FOLDS} test documents in each language")
        view, seed = chain_view(self.result, chain), self.yardstick.seed
        shares = topic_shares(view, self.test, np.arange(len(self.test)), **self.inference)
        scores = {"language_accuracy": Score(language_accuracy(shares, sides, groups, seed))}
        codes, classes = pd.factorize(self.documents.get("label", pd.Series(np.nan, [0])))
        sources, targets = ((codes >= 0) & (sides == side) for side in (0, 1))
        if not targets.any():
            return scores
        if np.count_nonzero(np.bincount(codes[sources]) >= 2) < 2 or len(classes) > _MOST_CLASSES:
            self.notes.append(
                f"There is no target_risk: it needs 2 to {_MOST_CLASSES} classes, two of them with "
                "two test documents in the source language."
            )
            return scores
        classifier = Classifier(
            shares[sources],
            codes[sources],
            groups=groups[sources],
            weights=np.ones(sources.sum()),
            num_classes=len(classes),
            seed=seed,
        )
        wrong = classifier.predict(shares[targets]) != codes[targets]
        return scores | {"target_risk": self._mean(targets, wrong)}

    def mse(self, chain: int) -> dict[str, Score]:
        rated = self.is_target & ~np.isnan(self.test.responses)
        if run_of(self.result).layout.structure.response is None or not rated.any():
            return {}
        predicted = self.result.predict(self.documents[rated], chain=chain, **self.inference)
        return {"mse": self._mean(rated, (predicted - self.test.responses[rated]) ** 2)}

    def verdict(self) -> dict[str, str]:
        return {"verdict": convergence(self.result).verdict}

    def transfer_verdict(self) -> dict[str, str]:
        pairs = self.yardstick.pairs if len(self.yardstick.pairs) else None
        verdicts = [
            transfer_verdict(
                self.result, pairs, chain=chain, seed=self.yardstick.seed, **self.named
            )
            for chain in range(self.result.num_chains)
        ]
        return {"transfer": commonest([each.verdict for each in verdicts])}

    @cached_property
    def reference(self) -> Corpus | None:
        documents = self.yardstick.reference
        usable = linked(documents, *self.yardstick.languages)
        return self.result.corpus.encode(documents[usable]) if usable.any() else None

    def _likelihood(
        self, scorer: Callable[..., tuple[Floats, Any]], chain: int, scored: Any
    ) -> Score:
        """Score the tokens that the whole training set knows, also those that this fit does not.

        Those share their language's rate of such tokens evenly. Otherwise a fit on less data would
        skip the hard words, and look better.
        """
        if self.test.num_tokens == 0:
            raise CrosstopicError("the test documents have no word of the training documents")
        sums, sizes = scorer(chain_view(self.result, chain), self.test, **self.inference)
        known, whole = document_lengths(self.test), self.yardstick.test
        times = sizes / np.maximum(known, 1)
        new = np.maximum(document_lengths(whole) - known, 0) * times
        for side, lang in enumerate(self.yardstick.languages):
            rows = self.is_target == side
            if new[rows].any():
                rate = new[rows].sum() / (new + sizes)[rows].sum()
                words = max(1, len(whole.vocabulary[lang]) - len(self.test.vocabulary[lang]))
                sums[rows] += sizes[rows] * np.log1p(-rate) + new[rows] * np.log(rate / words)
        return self._mean(scored, sums[scored], (sizes + new)[scored])

    def _mean(self, rows: Any, sums: Any, sizes: Any = None) -> Score:
        sizes = np.ones(len(sums)) if sizes is None else sizes
        _, groups = np.unique(self.test.document_groups[rows], return_inverse=True)
        value = float(sums.sum() / sizes.sum())
        return Score(value, np.bincount(groups, sums - value * sizes) / sizes.sum())
