"""Whether each topic means the same in two languages."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.diagnostics.evidence import Comparer, Evidence
from crosstopic.analysis.measures.inputs import language_pair, languages_with_words, with_names
from crosstopic.analysis.measures.word_pairs import Pairs
from crosstopic.corpus import Corpus, CrosstopicError, Encoder
from crosstopic.corpus.internal import Documents, language_among
from crosstopic.inference import Fit
from crosstopic.inference.internal import Floats, topic_view, whole_number

# A topic's balance is its share of one language over its share of the one that has more of it.
_ONE_LANGUAGE, _MOSTLY_ONE, _LOPSIDED = 1 / 5, 1 / 3, 1 / 2
_STANDS_OUT = 3.0  # deviations above the rest of its row and column
_NEAR_THE_BEST = 2 / 3
# The similarity that is needed, and that which is enough when there is no better match.
_SIMILARITIES = {
    "word pairs": (0.15, 0.4),
    "linked documents": (0.3, 0.6),
    "an encoder": (0.5, 0.8),
}
_LEAST_SUPPORT = 5
_WORST_FIRST = ("misaligned", "one-language", "unknown", "shared")
_STRONGEST_FIRST = ("misaligned", "shared", "unknown")


def alignment(
    result: Fit,
    *,
    pairs: Pairs | None = None,
    documents: Documents | Corpus | None = None,
    encoder: Encoder | None = None,
    source: str | None = None,
    target: str | None = None,
    chain: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Judge whether each topic of the posterior, or of one ``chain``, is shared by the languages.

    Every source topic is compared with every target topic. A topic is shared if its two halves are
    alike, and far more so than either is with the other language's other topics. Evidence that the
    fit used can refute a topic, but never confirm it. Among several kinds of evidence, any can
    refute.

    Parameters
    ----------
    pairs, documents, encoder
        Translations (a `Lexicon`, or as `transfer` takes them), held-out linked documents, or an
        `Encoder`. Without any, the evidence is what ``fit(hold_back=...)`` kept from the model,
        or links that it does not use, or else what it did use.
    source, target
        By default the first language, and each of the others.

    Returns
    -------
    DataFrame
        A row for each ``topic`` and ``target``:

        - ``share_source``, ``share_target``: the topic's share of each language's tokens;
        - ``similarity``: that of its two halves, at most 1;
        - ``score``: by how many deviations that exceeds the rest of its row and column;
        - ``better_match``: the target topic that is more like the source's half, if there is one;
        - ``evidence``: what decided;
        - ``verdict``: ``shared``; ``misaligned``; ``one-language``, if one share is under a fifth
          of the other (a third, where the halves differ); or ``unknown``, if the evidence is too
          thin or was the fit's own.
    """
    view, corpus, seed = topic_view(result, chain), result.corpus, whole_number("seed", seed, 0)
    if isinstance(pairs, pd.DataFrame):  # one of our tables knows its languages
        source, target = source or pairs.attrs.get("source"), target or pairs.attrs.get("target")
    filled = languages_with_words(corpus)
    if target is None and len(filled) > 1:
        source = language_among(source or filled[0], corpus.languages)
        couples = [language_pair(corpus, source, lang) for lang in filled if lang != source]
    else:
        couples = [language_pair(corpus, source, target)]
    comparers = [Comparer(result, view, couple, seed) for couple in couples]
    counts = view.language_topic_counts()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    tables, gathered = [], _gathered(comparers, pairs, documents, encoder)
    for (source, lang), found in zip(couples, gathered, strict=True):
        own, other = (shares[corpus.languages.index(each)] for each in (source, lang))
        balance = np.minimum(own, other) / np.maximum(np.maximum(own, other), 1e-300)
        table = _strongest([_judged(each, balance) for each in found], result.num_topics)
        limit = np.where(table["verdict"] == "misaligned", _MOSTLY_ONE, _ONE_LANGUAGE)
        table.loc[(balance < limit) & (own + other > 0), "verdict"] = "one-language"
        head = {"topic": table.index, "target": lang, "share_source": own, "share_target": other}
        tables.append(pd.DataFrame(head).join(table))
    return with_names(pd.concat(tables, ignore_index=True), result, chain)


def topic_marks(verdicts: pd.DataFrame) -> pd.Series:
    """Return one verdict for each topic of a table from `alignment`: its worst in any language."""
    ranks = verdicts["verdict"].map(_WORST_FIRST.index).groupby(verdicts["topic"]).min()
    return ranks.map(_WORST_FIRST.__getitem__)


def own_marks(result: Fit, chain: int | None) -> pd.Series | None:
    """Mark each topic by the evidence that a fit holds. A fit of one language has no marks."""
    if len(languages_with_words(result.corpus)) < 2:
        return None
    return topic_marks(alignment(result, chain=chain))


def alignment_summary(verdicts: pd.DataFrame) -> list[str]:
    """Count each target's verdicts in a sentence, and say what would settle the unknown ones."""
    lines = []
    for lang, own in verdicts.groupby("target", sort=False):
        counts = own["verdict"].value_counts()
        parts = (f"{counts[each]} {each}" for each in _WORST_FIRST[::-1] if each in counts)
        evidence = " and ".join(own["evidence"].unique())
        lines.append(f"Topics in {lang}: {', '.join(parts)}. Evidence: {evidence}.")
    if verdicts["evidence"].str.endswith(("none", "used")).any():
        lines.append(
            "Only what the fit never saw can confirm a topic: hold back a share of the dictionary "
            "or the links, or give other translations, linked documents or an encoder."
        )
    return lines


def _gathered(
    comparers: list[Comparer],
    pairs: Pairs | None,
    documents: Documents | Corpus | None,
    encoder: Encoder | None,
) -> list[list[Evidence]]:
    """Return each target's evidence. What is given must cover one target, but not all."""
    gathered: list[list[Evidence]] = [[] for _ in comparers]
    kinds: list[tuple[Any, Any]] = [
        (Comparer.of_pairs, list(pairs) if isinstance(pairs, Iterator) else pairs),
        (Comparer.of_documents, documents),
        (Comparer.of_encoder, encoder),
    ]
    for weigh, given in (kind for kind in kinds if kind[1] is not None):
        failures = []
        for comparer, found in zip(comparers, gathered, strict=True):
            try:
                found.append(weigh(comparer, given))
            except CrosstopicError as error:
                failures.append(error)
        if len(failures) == len(comparers):
            raise failures[0]
    for comparer, found in zip(comparers, gathered, strict=True):
        if all(each.seen for each in found):
            own = itertools.islice(comparer.of_the_fit(), 1)
            found.extend(each for each in own if not (found and each.seen))
    return gathered


def _judged(evidence: Evidence, balance: Floats) -> pd.DataFrame:
    """Return each topic's similarity, score and verdict by one kind of evidence."""
    similarity, (needed, enough) = evidence.similarity, _SIMILARITIES[evidence.kind]
    own, best, score = np.diag(similarity), similarity.argmax(axis=1), _scores(similarity)
    highest = np.maximum(similarity.max(axis=0), similarity.max(axis=1))
    is_alike, is_best = own >= np.maximum(needed, _NEAR_THE_BEST * highest), own >= highest
    passes = is_alike & ((score >= _STANDS_OUT) | (is_best & (own >= enough)))
    # A model pulls stray words into a topic's thin half, which then resembles the other.
    confirmed = passes & (not evidence.seen) & ((balance >= _LOPSIDED) | (score >= 2 * _STANDS_OUT))
    verdict = np.select(
        [confirmed, passes | (is_alike & is_best)], ["shared", "unknown"], "misaligned"
    )
    return pd.DataFrame(
        {
            "similarity": own,
            "score": score,
            "better_match": pd.Series(best, dtype="Int64").where(similarity.max(axis=1) > own),
            "evidence": evidence.name,
            "verdict": np.where(
                (evidence.support >= _LEAST_SUPPORT) & ~np.isnan(score), verdict, "unknown"
            ),
        }
    )


def _scores(similarity: Floats) -> Floats:
    """Return how far each diagonal entry stands out of the rest of its row and its column."""
    size = len(similarity)
    if size < 2:
        return np.full(size, np.nan)
    others = ~np.eye(size, dtype=bool)
    rest = np.hstack([each[others].reshape(size, -1) for each in (similarity, similarity.T)])
    return np.asarray(
        (np.diag(similarity) - rest.mean(axis=1)) / np.maximum(rest.std(axis=1, ddof=1), 0.01)
    )


def _strongest(tables: list[pd.DataFrame], num_topics: int) -> pd.DataFrame:
    """Return for each topic the row that refutes it, or else confirms it, or else the first."""
    if not tables:
        blank = Evidence("word pairs", np.full((num_topics,) * 2, np.nan), np.zeros(num_topics))
        return _judged(blank, np.ones(num_topics)).assign(evidence="none")
    rows = pd.concat(tables)
    rows = rows.iloc[
        np.argsort(rows["verdict"].map(_STRONGEST_FIRST.index).to_numpy(), kind="stable")
    ]
    return rows[~rows.index.duplicated()].sort_index()
