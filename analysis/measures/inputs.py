"""What every measure starts from: two languages, and documents in them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, as_documents, collected_warnings, language_among
from crosstopic.inference import Fit, Posterior
from crosstopic.inference.internal import (
    Floats,
    LastSweepWarning,
    TopicEstimate,
    Unseen,
    all_names,
    given_names,
    infer_shares,
    pooled_estimate,
    topic_estimate,
    warn_of_unknown_words,
    with_substitutes,
)
from crosstopic.models.internal import Indices, document_lengths, main_languages, runs

Languages = tuple[str, str]
"""The source and the target."""


def language_pair(corpus: Corpus, source: str | None, target: str | None) -> Languages:
    """Return two of a corpus's languages. One that is not named is the first large one."""
    known = corpus.languages
    if len(known) < 2:
        raise CrosstopicError(f"this measure needs two languages, but there is only {known[0]!r}")
    named = [None if lang is None else language_among(lang, known) for lang in (source, target)]
    free = (lang for lang in dict.fromkeys([*main_languages(corpus), *known]) if lang not in named)
    source, target = (lang or next(free) for lang in named)
    for lang in (source, target):
        if lang not in known:
            raise CrosstopicError(f"the fit has no language {lang!r}; it has {', '.join(known)}")
        if not corpus.vocabulary[lang]:
            raise CrosstopicError(f"the corpus has no word in {lang!r}, so nothing to measure")
    if source == target:
        raise CrosstopicError(f"source and target must differ, but both are {source!r}")
    return source, target


def shown_estimate(result: Fit, chain: int | None) -> TopicEstimate:
    """Return `topic_estimate`. A posterior of last sweeps alone warns, once for each fit."""
    estimate = topic_estimate(result, chain)
    if chain is None:
        result.posterior  # noqa: B018
    return estimate


def posterior_lack(result: Fit) -> str:
    """Say so, in place of a warning, if a fit's posterior rests on last sweeps alone."""
    if pooled_estimate(result).lasts[0].chain.sums.blocks:
        return ""
    return f"The posterior has {quiet_posterior(result).note}."


def quiet_posterior(result: Fit) -> Posterior:
    """Return `Fit.posterior`, for a caller that tells what it lacks in a note of its own."""
    with collected_warnings(LastSweepWarning):
        return result.posterior


def with_names(table: pd.DataFrame, result: Fit, chain: int | None) -> pd.DataFrame:
    """Add a ``name`` after a table's ``topic``, be that a column or the index, if any is named."""
    if names := given_names(result, chain):
        topics = table.get("topic", table.index)
        place = list(table).index("topic") + 1 if "topic" in table else 0
        every = np.array(all_names(names, result.num_topics), object)
        table.insert(place, "name", every[topics.to_numpy(np.int64)])
    return table


def as_list(given: Any) -> list[Any]:
    """Return the items of an option that takes one value or several."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def check_delta(delta: Any) -> float:
    """Return the probability with which a bound may fail."""
    if not isinstance(delta, float | np.floating) or not 0 < delta < 1:
        raise CrosstopicError(f"delta must lie strictly between 0 and 1, not {delta!r}")
    return float(delta)


def encoded(corpus: Corpus, documents: Documents | Corpus, languages: Sequence[str]) -> Corpus:
    """Return documents in a corpus's vocabulary. Those in other languages may be left out."""
    if isinstance(documents, Corpus):
        if documents.languages == corpus.languages and all(
            documents.vocabulary[lang] is words for lang, words in corpus.vocabulary.items()
        ):
            return documents
        documents = documents.documents
    frame = as_documents(documents, lenient=True)
    frame["lang"] = [language_among(lang, corpus.languages) for lang in frame["lang"]]
    for lang in languages:
        if not (frame["lang"] == lang).any():
            raise CrosstopicError(f"none of the {len(frame):,} documents is in {lang!r}")
    return corpus.encode(frame[frame["lang"].isin(languages)])


def document_key(documents: Corpus, row: int) -> tuple[int, bytes]:
    """Return a document's language and words, by which to find it again in one vocabulary."""
    start, stop = documents.document_offsets[row : row + 2]
    return int(documents.document_languages[row]), documents.word_ids[start:stop].tobytes()


def rows_in(documents: Corpus, lang: str) -> Indices:
    """Return the rows of one language's documents."""
    return np.flatnonzero(documents.document_languages == documents.languages.index(lang))


def is_blank(documents: Corpus) -> NDArray[np.bool_]:
    """Tell which documents have no word at all, whether known to the fit or not."""
    return np.asarray(document_lengths(documents) + documents.unknown_counts == 0)


def linked_rows(
    documents: Corpus, languages: Languages, what: str, *, with_blanks: bool = False
) -> tuple[Indices, Indices]:
    """Return each language's rows that have a partner in the other. ``what`` needs them."""
    groups, counted = documents.document_groups, ~is_blank(documents) | with_blanks
    sources, targets = (rows_in(documents, lang) for lang in languages)
    sources, targets = sources[counted[sources]], targets[counted[targets]]
    shared = np.intersect1d(groups[sources], groups[targets])
    if len(shared) == 0:
        raise CrosstopicError(
            f"{what} needs linked documents, but no {languages[0]!r} document has the same 'link' "
            f"as one in {languages[1]!r}" + ("" if counted.all() else ", apart from blank ones")
        )
    return sources[np.isin(groups[sources], shared)], targets[np.isin(groups[targets], shared)]


def word_counts(documents: Corpus, rows: Indices, lang: str, owners: Indices | None = None) -> Any:
    """Return the sparse (row, word) counts of one language's rows, or their sums by ``owners``."""
    lengths = document_lengths(documents)[rows]
    owners = np.arange(len(rows)) if owners is None else owners
    words = documents.word_ids[runs(documents.document_offsets[rows], lengths)]
    shape = (int(owners.max()) + 1, len(documents.vocabulary[lang]))
    return sparse.csr_array((np.ones(len(words)), (np.repeat(owners, lengths), words)), shape)


def link_occurrences(documents: Corpus, languages: Languages, what: str) -> tuple[Any, Any]:
    """Return each language's sparse (link, word) table of ones where a word occurs."""
    tables = []
    for lang, rows in zip(languages, linked_rows(documents, languages, what), strict=True):
        links = np.unique(documents.document_groups[rows], return_inverse=True)[1]
        tables.append(word_counts(documents, rows, lang, links).sign())
    return tables[0], tables[1]


def topic_shares(
    estimate: TopicEstimate, documents: Corpus, rows: Indices, *, num_sweeps: int, seed: int
) -> Floats:
    """Return what ``transform`` gives for some rows of encoded documents, without their covariates.

    Translations share those, and a label may be among them, so they would pass for transfer.
    """
    warn_of_unknown_words(documents)
    pieces = with_substitutes(estimate, replace(Unseen.of(documents, rows), with_columns=False))
    return infer_shares(
        estimate.for_shares(), pieces, num_sweeps=num_sweeps, seed=seed, smooth=False
    )
