"""Whether each topic means the same in two languages."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.measures import similarity
from crosstopic.analysis.measures.inputs import (
    document_key,
    encoded,
    language_pair,
    linked_rows,
    with_names,
)
from crosstopic.analysis.measures.similarity import ENOUGH_PAIRS, Similarity
from crosstopic.analysis.measures.ties import Ties, common_links, filled_rows
from crosstopic.analysis.measures.word_pairs import Pairs
from crosstopic.corpus import Corpus, CrosstopicError, Encoder
from crosstopic.corpus.internal import Documents, language_among
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Floats,
    TopicEstimate,
    chunks,
    topic_estimate,
    whole_number,
)
from crosstopic.models.internal import as_encoder, main_languages, word_offsets

MARKS = ("misaligned", "one-language", "unknown", "shared")
"""The verdicts on a topic, the worst first."""

SHARED, UNLIKE = 0.5, 0.3  # similarities
_NEAR_THE_BEST = 2 / 3
# A topic's balance is its share of one language over its share of the one that has more of it.
ONE_LANGUAGE, _MOSTLY_ONE = 1 / 10, 1 / 3

Found = dict[str, Similarity]
"""By the kind of evidence, in words."""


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

    A topic is shared if it means the same in both, however much more one of them uses it. That is
    tested on each language's own text: translated words must stand in documents of the same topics.

    Parameters
    ----------
    pairs, documents, encoder
        Translations (a `Lexicon`, or as `transfer` takes them), held-out linked documents, or an
        `Encoder`. Without any, or with too little, the translations come from the fit's lexicon,
        links or encoder. Several kinds of evidence are averaged.
    source, target
        By default the first language and each of the others, less any with only a few documents.

    Returns
    -------
    DataFrame
        A row for each ``topic`` and ``target``:

        - ``share_source``, ``share_target``: the topic's share of each language's tokens;
        - ``similarity``: the correlation of its root share between a document and its translation,
          measured on linked documents or else estimated;
        - ``score``: by how many deviations that exceeds its similarities with other topics;
        - ``better_match``: the target topic that is more like the source's half, if there is one;
        - ``evidence``: what the similarity rests on;
        - ``verdict``: ``shared`` from a similarity of 0.5; ``misaligned`` under 0.3, or if another
          topic matches far better; ``one-language`` if one language has under a tenth of the
          other's share, or under a third and the topic is not shared; and else ``unknown``.
    """
    estimate, corpus, seed = (
        topic_estimate(result, chain),
        result.corpus,
        whole_number("seed", seed, 0),
    )
    if isinstance(pairs, pd.DataFrame):  # one of our tables knows its languages
        source, target = source or pairs.attrs.get("source"), target or pairs.attrs.get("target")
    couples = [Ties(result, couple) for couple in language_couples(corpus, source, target)]
    given, tables = _of_given(estimate, couples, pairs, documents, encoder, seed), []
    for ties, found in zip(couples, given, strict=True):
        own, other = similarity.topic_shares_by_language(estimate, ties)
        head = {"topic": range(result.num_topics), "target": ties.languages[1]}
        head |= {"share_source": own, "share_target": other}
        found = _with_the_fits_own(found, estimate, ties, seed)
        tables.append(pd.DataFrame(head | _judged(found, own, other)))
    table = with_names(pd.concat(tables, ignore_index=True), result, chain)
    table.attrs["source"] = couples[0].languages[0]
    return table


def language_couples(
    corpus: Corpus, source: str | None, target: str | None
) -> list[tuple[str, str]]:
    """Return the source with the target, or with each other language that is large enough."""
    main = main_languages(corpus)
    if target is not None or len(main) < 2:
        return [language_pair(corpus, source, target)]
    source = language_among(source or main[0], corpus.languages)
    return [language_pair(corpus, source, lang) for lang in main if lang != source]


def mean_similarity(verdicts: pd.DataFrame) -> pd.Series:
    """Return each target's mean similarity, in which a topic counts by its share of the text."""
    weights = (verdicts["share_source"] + verdicts["share_target"]) / 2
    return (
        (weights * verdicts["similarity"]).groupby(verdicts["target"], sort=False).sum(min_count=1)
    )


def topic_marks(verdicts: pd.DataFrame) -> pd.Series:
    """Return one verdict for each topic of a table from `alignment`: its worst in any language."""
    ranks = verdicts["verdict"].map(MARKS.index).groupby(verdicts["topic"]).min()
    return ranks.map(MARKS.__getitem__)


def own_marks(result: Fit, chain: int | None) -> pd.Series | None:
    """Mark each topic by the evidence that a fit holds. A fit of one language has no marks."""
    if len(main_languages(result.corpus)) < 2:
        return None
    return topic_marks(alignment(result, chain=chain))


def _of_given(
    estimate: TopicEstimate,
    couples: list[Ties],
    pairs: Pairs | None,
    documents: Documents | Corpus | None,
    encoder: Encoder | None,
    seed: int,
) -> list[Found]:
    """Weigh what the caller gave, for each target. It must cover one target, but not all."""
    kinds: list[tuple[str, Any, Any]] = [
        ("word pairs", _by_given_pairs, list(pairs) if isinstance(pairs, Iterator) else pairs),
        ("linked documents", _by_given_documents, documents),
        ("an encoder", _by_given_encoder, encoder),
    ]
    gathered: list[Found] = [{} for _ in couples]
    for kind, weigh, given in kinds:
        failures = []
        for ties, found in zip(couples, gathered, strict=True) if given is not None else ():
            try:
                found[kind] = weigh(estimate, ties, given, seed)
            except CrosstopicError as error:
                failures.append(error)
        if len(failures) == len(couples):
            raise failures[0]
    return gathered


def _by_given_pairs(estimate: TopicEstimate, ties: Ties, pairs: Pairs, seed: int) -> Similarity:
    words = similarity.translations_of(ties.result.corpus, pairs, ties.languages)
    as_number = [word_offsets(ties.result.corpus)[-1], 1]
    fresh = words[~np.isin(words @ as_number, ties.used_pairs @ as_number)]
    return similarity.by_pairs(estimate, ties, fresh if len(fresh) >= ENOUGH_PAIRS else words, seed)


def _by_given_documents(
    estimate: TopicEstimate, ties: Ties, documents: Documents | Corpus, seed: int
) -> Similarity:
    """Weigh those links in which no document is one of a link that the model used."""
    corpus = ties.result.corpus
    test = encoded(corpus, documents, ties.languages)
    linked_rows(test, ties.languages, "alignment")
    trained = np.flatnonzero(np.isin(corpus.document_groups, ties.seen_links)).tolist()
    keys, sides = {document_key(corpus, row) for row in trained}, filled_rows(test, ties.languages)
    seen = [row for rows in sides for row in rows.tolist() if document_key(test, row) in keys]
    unseen = np.setdiff1d(common_links(test, ties.languages), test.document_groups[seen])
    return similarity.by_documents(estimate, ties, test, unseen, seed)


def _by_given_encoder(
    estimate: TopicEstimate, ties: Ties, encoder: Encoder, seed: int
) -> Similarity:
    vectors = as_encoder(encoder).embed_vocabulary(ties.result.corpus)
    pairs = similarity.nearest_words(ties.result.corpus, ties.words, vectors)
    return similarity.by_pairs(estimate, ties, pairs, seed)


def _with_the_fits_own(given: Found, estimate: TopicEstimate, ties: Ties, seed: int) -> Found:
    """Add what the fit holds to the evidence, the most independent first, until it is enough."""
    found, rest = (
        {kind: each for kind, each in given.items() if each.weight},
        _own(estimate, ties, seed),
    )
    while sum(each.weight for each in found.values()) < 1 and (more := next(rest, None)):
        found |= {kind: each for kind, each in more.items() if each.weight}
    return found


def _own(estimate: TopicEstimate, ties: Ties, seed: int) -> Iterator[Found]:
    unused = np.setdiff1d(ties.links, ties.seen_links)
    yield {
        "unused links": similarity.by_documents(estimate, ties, ties.result.corpus, unused, seed),
        "held-back word pairs": similarity.by_pairs(estimate, ties, ties.held_pairs, seed),
    }
    used = {"the fit's word pairs": similarity.by_pairs(estimate, ties, ties.used_pairs, seed)}
    if ties.vectors is not None:
        pairs = similarity.encoder_pairs(ties)
        used["the fit's encoder"] = similarity.by_pairs(estimate, ties, pairs, seed)
    yield used
    yield {"the fit's links": similarity.by_links(estimate, ties, seed)}


def _judged(found: Found, source_shares: Floats, target_shares: Floats) -> dict[str, Any]:
    """Return the columns of `alignment` that follow from the evidence and the topics' shares."""
    own, best, better, scores = _compared(found, len(source_shares))
    larger = np.maximum(source_shares, target_shares)
    balance = (np.minimum(source_shares, target_shares) + 1e-12) / (larger + 1e-12)
    is_matched = own >= _NEAR_THE_BEST * best
    rules = {
        "one-language": balance < np.where(is_matched & (own >= SHARED), ONE_LANGUAGE, _MOSTLY_ONE),
        "unknown": np.isnan(own) | (larger == 0) | (len(own) < 2),
        "shared": is_matched & (own >= SHARED),
        "misaligned": (own < UNLIKE) | (~is_matched & (best >= SHARED)),
    }
    return {
        "similarity": own.clip(-1, 1),
        "score": scores,
        "better_match": better,
        "evidence": " and ".join(found) or "none",
        "verdict": np.select(list(rules.values()), list(rules), "unknown"),
    }


def _compared(found: Found, size: int) -> tuple[Floats, Floats, pd.Series, Floats]:
    """Read the mean of the similarities, a few rows at a time.

    Returns its diagonal, the largest entry in each topic's row and column, the column that is
    better than a row's own, and how far the diagonal stands out of the rest of its row and column.
    """
    own, in_row, in_column = np.full((3, size), -np.inf if found else np.nan)
    matches, (sums, squares) = np.zeros(size, np.int64), np.zeros((2, size))
    total = sum(each.weight for each in found.values())
    for piece in chunks(size if found else 0, size):
        rows: Any = sum(each.weight / total * each.rows(piece) for each in found.values())
        own[piece], in_row[piece], matches[piece] = (
            rows[:, piece].diagonal(),
            rows.max(axis=1),
            rows.argmax(axis=1),
        )
        np.maximum(in_column, rows.max(axis=0), out=in_column)
        for totals, values in ((sums, rows), (squares, rows**2)):
            totals += values.sum(axis=0)
            totals[piece] += values.sum(axis=1)
    others = 2 * (size - 1) or np.nan
    mean = (sums - 2 * own) / others
    variance = (squares - 2 * own**2 - others * mean**2) / (others - 1)
    scores = (own - mean) / np.sqrt(np.maximum(variance, 0.01**2))
    better = pd.Series(matches, dtype="Int64").where(in_row > own)
    return own, np.maximum(in_row, in_column), better, scores
