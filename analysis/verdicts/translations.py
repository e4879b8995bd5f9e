"""Did anything transfer? CVL on translation pairs that the model never saw, against chance."""

import math
from dataclasses import dataclass, field, replace
from itertools import permutations

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.analysis.measures.cooccurrence import FEWEST_PAIRS, MOST_PAIRS, held_out_pairs
from crosstopic.analysis.measures.inputs import Languages, language_pair
from crosstopic.analysis.measures.ties import in_forest
from crosstopic.analysis.measures.word_pairs import (
    Pairs,
    WordPairs,
    choose_pairs,
    closed_form_cvl,
    given_pairs,
    word_shares,
)
from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import Documents, as_pandas
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Floats,
    SweepEstimate,
    chunks,
    row_products,
    sweep_estimate,
    whole_number,
)
from crosstopic.models.internal import Indices

# The largest p-value and the least alignment. Few topics cannot reach the first p-value.
_STRICT, _FEW_TOPICS = (0.001, 0.2), (0.01, 0.9)
_RENUMBERINGS = 9_999
_RESAMPLES = 1_000
_FROM_LINKS = "they come from its training links"


@dataclass(frozen=True, eq=False, repr=False)
class TransferVerdict:
    """Whether translations share topics more than chance allows. ``str`` says it in words.

    Attributes
    ----------
    verdict : str
        ``"transfer"``, ``"no transfer"``, or ``"inconclusive"`` for lack of independent evidence.
    reason : str
        Why, in a sentence. It also explains any NaN.
    cvl, baseline : float
        The mean CVL of the pairs, and of the same words paired at random.
    gain : float
        ``baseline − cvl``.
    interval : (float, float)
        A 95% interval of ``gain``, from resampling whole topics. It is rough if they are few.
    p_value : float
        How often a random renumbering of the target's topics gains as much.
    alignment : float
        ``gain`` as a share of what the best renumbering would gain.
    independent : bool
        Whether the pairs were chosen apart from the fit.
    num_pairs : int
    pairs : DataFrame
        The pairs that were used, with ``n_source``, ``n_target`` and ``cvl``.
    source, target : str
    notes : tuple of str
        What was left out, and why.
    """

    verdict: str
    reason: str
    source: str
    target: str
    cvl: float = math.nan
    baseline: float = math.nan
    gain: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)
    p_value: float = math.nan
    alignment: float = math.nan
    independent: bool = False
    num_pairs: int = 0
    pairs: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(
            columns=["source_word", "target_word", "n_source", "n_target", "cvl"]
        )
    )
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        sentences = [f"{self.verdict.capitalize()}: {self.reason}."]
        if self.num_pairs:
            sentences.append(
                f"CVL is {self.cvl:.3f} on {self.num_pairs:,} {self.source}-{self.target} pairs, "
                f"and {self.baseline:.3f} with their words paired at random (a gain of "
                f"{self.gain:.3f}, 95% interval {self.interval[0]:.3f} to {self.interval[1]:.3f})."
            )
        return " ".join([*sentences, *self.notes])


@dataclass(frozen=True)
class _Evidence:
    pairs: WordPairs | None
    dependence: str = ""  # why the pairs are not independent of the fit
    notes: tuple[str, ...] = ()


def transfer_verdict(
    result: Fit,
    pairs: Pairs | None = None,
    *,
    documents: Documents | Corpus | None = None,
    source: str | None = None,
    target: str | None = None,
    chain: int | None = None,
    seed: int = 0,
) -> TransferVerdict:
    """Test whether knowledge crossed between two languages.

    Translations should have a lower CVL than the same words paired at random. One topic that lines
    up by chance moves many pairs at once, so the gain is compared with that of random renumberings
    of the target's topics. Pairs in the model's own lexicon and links that it was fitted on are
    left out; if nothing else remains, the verdict is never ``"transfer"``. Nor is it with fewer
    than five topics, which line up by chance too often.

    Parameters
    ----------
    pairs
        Translations, in any form that `transfer` takes.
    documents
        Held-out linked documents. Without ``pairs``, `cooccurrence_pairs` finds some in them.
    """
    estimate = sweep_estimate(result, chain)
    generator = np.random.default_rng(whole_number("seed", seed, 0))
    if pairs is not None:
        evidence = _from_pairs(result, as_pandas(pairs), source, target, chain)
        assert evidence.pairs is not None
        languages = evidence.pairs.languages
    else:
        languages = language_pair(result.corpus, source, target)
        evidence = _from_documents(result.corpus, estimate, documents, languages)
    evidence = _outside_model(evidence, estimate)
    found = TransferVerdict("", "", *languages, notes=evidence.notes)
    chance = 1.0
    if evidence.pairs is not None:
        found, chance = _measured(found, estimate, evidence.pairs, generator)
        found = replace(found, independent=not evidence.dependence)
    verdict, reason = _judged(found, estimate, evidence.dependence, chance)
    if verdict != "transfer" and estimate.transfer_levels:
        causes = (factor.advice(estimate.layout) for factor in estimate.structure.factors)
        reason = "; ".join([reason, *filter(None, causes)])
    return replace(found, verdict=verdict, reason=reason)


def _judged(
    found: TransferVerdict, estimate: SweepEstimate, dependence: str, chance: float
) -> tuple[str, str]:
    """Return the verdict and its reason. ``chance`` is the p-value of the best renumbering."""
    aligned = any(
        found.p_value <= p_value and found.alignment >= alignment
        for p_value, alignment in (_STRICT, _FEW_TOPICS)
    )
    if not estimate.transfer_levels:
        cause = ", so its topics line up by chance, or by their priors or start" if aligned else ""
        return "no transfer", f"the model passes no counts between languages{cause}"
    if found.num_pairs < FEWEST_PAIRS:
        return "inconclusive", (
            f"a verdict needs {FEWEST_PAIRS} translation pairs, and there are {found.num_pairs}; "
            "give a lexicon that the model has not seen, or (more) held-out linked documents"
        )
    # Few topics can never prove transfer, but translations that mostly part ways still refute it.
    apart = found.alignment < _STRICT[1] and found.cvl > 0.5
    if chance > _FEW_TOPICS[0] and not apart:
        return "inconclusive", (
            "the pairs use too few topics: even the best alignment arises by chance in "
            f"{chance:.0%} of fits, so fit more topics (five at least)"
        )
    if not aligned:
        return (
            "no transfer",
            "translations share topics little or no more than they would by chance",
        )
    if dependence:
        return "inconclusive", f"the pairs agree, but are not independent of the fit: {dependence}"
    if _hides_its_lexicon(estimate):
        return "transfer", "translations share topics far beyond chance"
    return "transfer", "translations that the model was not given share topics far beyond chance"


def _from_pairs(
    result: Fit, pairs: Pairs, source: str | None, target: str | None, chain: int | None
) -> _Evidence:
    estimate, given = sweep_estimate(result, chain), choose_pairs(result, pairs, source, target)
    distinct = given.select(np.sort(np.unique(given.ids, axis=0, return_index=True)[1]))
    top = choose_pairs(result, None, *given.languages, chain=chain)
    all_top = np.array_equal(np.unique(top.ids, axis=0), np.unique(given.ids, axis=0))
    if given.topics is not None or all_top:
        return _Evidence(replace(distinct, topics=None), "they are the top words of its topics")
    if _hides_its_lexicon(estimate):
        note = "The pairs count as independent only if the soft links' lexicon lacked them."
        return _Evidence(distinct, notes=(note,))
    from_links = isinstance(pairs, pd.DataFrame) and (
        "training_links" in pairs or pairs.attrs.get("training_links")
    )
    if from_links and "document" in estimate.transfer_levels:
        return _Evidence(distinct, _FROM_LINKS)
    return _Evidence(distinct)


def _from_documents(
    corpus: Corpus,
    estimate: SweepEstimate,
    documents: Documents | Corpus | None,
    languages: Languages,
) -> _Evidence:
    if documents is None:
        return _Evidence(None)
    table, used, notes = held_out_pairs(corpus, estimate.structure.groups, documents, languages)
    pairs = given_pairs(corpus, table.head(MOST_PAIRS), languages) if len(table) else None
    return _Evidence(pairs, _FROM_LINKS if used else "", tuple(notes))


def _hides_its_lexicon(estimate: SweepEstimate) -> bool:
    """Tell soft links of format version 1, which did not keep the pairs behind them."""
    return estimate.structure.soft_links is not None and not len(
        estimate.structure.soft_links.pairs
    )


def _outside_model(evidence: _Evidence, estimate: SweepEstimate) -> _Evidence:
    if evidence.pairs is None:
        return evidence
    inside, place = in_forest(estimate.structure.forest, evidence.pairs.words), "forest"
    if (links := estimate.structure.soft_links) is not None:
        used = set(map(frozenset, links.pairs.tolist()))
        inside |= [frozenset(pair) in used for pair in evidence.pairs.words.tolist()]
        place = "lexicon"
    if not inside.any():
        return evidence
    if np.count_nonzero(~inside) < FEWEST_PAIRS:
        return replace(evidence, dependence=f"{inside.sum():,} of them lie in its own {place}")
    note = f"{inside.sum():,} more pairs lie in the model's own {place}, and were left out."
    return replace(evidence, pairs=evidence.pairs.select(~inside), notes=(*evidence.notes, note))


def _measured(
    blank: TransferVerdict,
    estimate: SweepEstimate,
    pairs: WordPairs,
    generator: np.random.Generator,
) -> tuple[TransferVerdict, float]:
    """Fill in the figures. Also return the p-value that the best renumbering would have."""
    from scipy.optimize import linear_sum_assignment

    words, rows = pairs.distinct()
    means, shares = estimate.mean_conditionals(words), word_shares(estimate, words)
    cvl = closed_form_cvl(means, shares, rows)
    gains = (_covariance(means, shares, rows) + _covariance(shares, means, rows)) / 2
    gain, best = float(np.trace(gains)), float(gains[linear_sum_assignment(-gains)].sum())
    null = _renumbered_gains(gains, generator)
    sizes = np.asarray(estimate.word_topic_counts[words].sum(axis=1), np.int64)[rows]
    baseline = float(cvl.mean()) + gain
    # No gain can take CVL out of 0 to 1, though resampling a few uneven topics may suggest it.
    low, high = np.clip(_interval(means, shares, rows, generator), baseline - 1, baseline).tolist()
    found = replace(
        blank,
        cvl=float(cvl.mean()),
        baseline=baseline,
        gain=gain,
        interval=(low, high),
        p_value=float(np.mean(null >= gain - 1e-12)),
        alignment=gain / best if best > 1e-12 else 0.0,
        num_pairs=len(pairs),
        pairs=pairs.table().assign(n_source=sizes[:, 0], n_target=sizes[:, 1], cvl=cvl),
    )
    return found, float(np.mean(null >= best - 1e-12))


def _covariance(left: Floats, right: Floats, rows: Indices) -> Floats:
    """Return the (topic, topic) covariance over the pairs, whose trace is the gain."""
    weights = np.full(len(rows), 1 / len(rows))
    joint = sparse.csr_array((weights, tuple(rows.T)), (len(left), len(right)))
    independent = np.outer(joint.sum(axis=1) @ left, joint.sum(axis=0) @ right)
    return np.asarray(left.T @ (joint @ right) - independent)


def _renumbered_gains(gains: Floats, generator: np.random.Generator) -> Floats:
    """Return the gains under all numberings of the target's topics, or its own and a sample."""
    topics = np.arange(len(gains))
    if len(topics) <= 7:
        return np.asarray(gains[topics, np.array(list(permutations(topics)))].sum(axis=1))
    sums = [gains[topics, topics].sum(keepdims=True)]
    for piece in chunks(_RENUMBERINGS, len(topics)):
        orders = generator.permuted(np.tile(topics, (piece.stop - piece.start, 1)), axis=1)
        sums.append(gains[topics, orders].sum(axis=1))
    return np.concatenate(sums)


def _interval(
    means: Floats, shares: Floats, rows: Indices, generator: np.random.Generator
) -> tuple[float, float]:
    """Bootstrap the gain. Pairs are drawn together if their source words have one main topic."""
    weights = [np.bincount(side, minlength=len(means)) / len(rows) for side in rows.T]
    by_pair = sum(
        row_products(left - weights[0] @ left, right - weights[1] @ right, rows) / 2
        for left, right in ((means, shares), (shares, means))
    )
    clusters = np.unique(shares.argmax(axis=1)[rows[:, 0]], return_inverse=True)[1]
    size = clusters.max() + 1
    draws = generator.multinomial(size, np.full(size, 1 / size), _RESAMPLES)
    gains = (draws @ np.bincount(clusters, by_pair)) / (draws @ np.bincount(clusters))
    low, high = np.quantile(gains, [0.025, 0.975])
    return float(low), float(high)
