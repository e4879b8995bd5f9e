"""Words that occur together in linked documents: likely translations, and CNPMI."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.analysis.measures.inputs import (
    Languages,
    document_key,
    encoded,
    language_pair,
    link_occurrences,
    linked_rows,
    with_names,
)
from crosstopic.analysis.measures.word_pairs import Pairs, WordPairs, choose_pairs
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, as_pandas
from crosstopic.inference import Fit
from crosstopic.inference.internal import Floats, chunks, whole_number
from crosstopic.models.internal import (
    FEWEST_LINKS,
    Indices,
    mutual_associates,
    word_frequencies,
    word_offsets,
)

FEWEST_PAIRS = 20
MOST_PAIRS = 1000
_CANDIDATES = 5_000


def coherence(
    result: Fit,
    reference: Documents | Corpus,
    pairs: Pairs | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    cardinality: int = 5,
    chain: int | None = None,
    never_together: float = -1.0,
) -> pd.DataFrame:
    """Return the crosslingual coherence (CNPMI) of word pairs, from −1 to 1. Higher is better.

    Parameters
    ----------
    reference
        Linked documents that the model was not fitted on. They go through the fit's preprocessing;
        pass ``result.corpus.encode(reference)`` to do that once for many calls.
    pairs, source, target, cardinality, chain
        As in `transfer`. A DataFrame keeps its columns, so the table from `transfer` gains CNPMI.
    never_together
        The score of two words that both occur, but never in the same link: −1 or 0.

    Returns
    -------
    DataFrame
        The rows of `transfer`, with ``cnpmi`` and the numbers of reference links that hold the
        words: ``links_source``, ``links_target`` and ``links_both``. A pair with a word that the
        reference lacks scores 0. ``attrs`` hold ``num_links``, ``num_missing_words`` and ``notes``.
    """
    if never_together not in (-1, 0):
        raise CrosstopicError(f"never_together must be -1 or 0, not {never_together!r}")
    pairs = as_pandas(pairs)
    chosen = choose_pairs(result, pairs, source, target, cardinality, chain)
    documents = encoded(result.corpus, reference, chosen.languages)
    sources, targets = (
        table.T.tocsr() for table in link_occurrences(documents, chosen.languages, "coherence")
    )
    num_links, ids = sources.shape[1], chosen.ids
    alone = np.column_stack(
        [np.diff(sources.indptr)[ids[:, 0]], np.diff(targets.indptr)[ids[:, 1]]]
    )
    both = np.zeros(len(ids), np.int64)
    for piece in chunks(len(ids), max(1, int(alone.mean()))):
        both[piece] = sources[ids[piece, 0]].multiply(targets[ids[piece, 1]]).sum(axis=1)
    table = pairs if isinstance(pairs, pd.DataFrame) else chosen.table()
    if pairs is None:
        table = with_names(table, result, chain)
    table = table.assign(
        cnpmi=npmi(alone, both, num_links, never_together),
        links_source=alone[:, 0],
        links_target=alone[:, 1],
        links_both=both,
    )
    missing, notes = len(np.unique(chosen.words[alone == 0])), list(table.attrs.get("notes", ()))
    if missing:
        notes.append(f"The linked reference lacks {missing:,} of the words; their pairs score 0.")
    table.attrs.update(num_links=num_links, num_missing_words=missing, notes=notes)
    table.attrs.update(zip(("source", "target"), chosen.languages, strict=True))
    return table


def cooccurrence_pairs(
    corpus: Corpus,
    documents: Documents | Corpus,
    *,
    source: str | None = None,
    target: str | None = None,
    max_pairs: int = MOST_PAIRS,
) -> pd.DataFrame:
    """Return likely translations among a corpus's words, found in linked documents without a fit.

    Two words pair up if each is the other's strongest associate by the G statistic, they share
    three links or more, and the association is significant at 0.001. Candidates are each
    language's 5,000 commonest words. Links that ``corpus`` holds too are left out, unless too few
    pairs would remain.

    Returns
    -------
    DataFrame
        ``source_word``, ``target_word``, ``links_both`` and ``association``, strongest first. It is
        empty if no pair qualifies. If the corpus's own links were used, a column
        ``training_links`` counts them, as ``attrs["training_links"]`` always does.
    """
    if not isinstance(corpus, Corpus):
        raise CrosstopicError(f"a Corpus is needed, such as result.corpus, not {corpus!r:.40}")
    max_pairs = whole_number("max_pairs", max_pairs, 1)
    languages = language_pair(corpus, source, target)
    table, used, notes = held_out_pairs(corpus, corpus.document_groups, documents, languages)
    table.attrs.update(training_links=used, notes=notes)
    return (table.assign(training_links=used) if used else table).head(max_pairs)


def held_out_pairs(
    corpus: Corpus, groups: Indices, documents: Documents | Corpus, languages: Languages
) -> tuple[pd.DataFrame, int, list[str]]:
    """Return all of `cooccurrence_pairs`, how many training links they rest on, and notes.

    ``groups`` are the links that training uses.
    """
    documents = encoded(corpus, documents, languages)
    seen = _training_links(corpus, groups, documents, languages)
    table = _associated_pairs(corpus, documents, languages, np.flatnonzero(~seen))
    if seen.any() and len(table) < FEWEST_PAIRS:
        return _associated_pairs(corpus, documents, languages, slice(None)), int(seen.sum()), []
    return table, 0, [f"Training links left out: {seen.sum():,}."] if seen.any() else []


def _associated_pairs(
    corpus: Corpus, documents: Corpus, languages: Languages, links: Indices | slice
) -> pd.DataFrame:
    """Return the mutual best associates in some links of encoded documents."""
    tables, candidates = [], []
    occurs, offsets = word_frequencies(corpus) > 0, word_offsets(corpus)
    occurrences = link_occurrences(documents, languages, "finding word pairs")
    for lang, table in zip(languages, occurrences, strict=True):
        table, start = table[links], offsets[corpus.languages.index(lang)]
        sizes = table.sum(axis=0) * occurs[start : start + table.shape[1]]
        commonest = np.argsort(-sizes, kind="stable")[:_CANDIDATES]
        candidates.append(commonest[sizes[commonest] >= FEWEST_LINKS])
        tables.append(table[:, candidates[-1]])
    found = mutual_associates(tables[0].T.tocsr(), tables[1])
    ids = np.column_stack([candidates[0][found["source"]], candidates[1][found["target"]]])
    table = WordPairs(corpus, languages, ids).table()
    return table.assign(**{name: found[name].to_numpy() for name in ("links_both", "association")})


def _training_links(
    corpus: Corpus, groups: Indices, documents: Corpus, languages: Languages
) -> NDArray[np.bool_]:
    """Tell for each link of encoded documents whether ``groups`` tie the same texts in a corpus."""
    groups_of: dict[tuple[int, bytes], set[int]] = {}
    in_pair = np.isin(corpus.document_languages, list(map(corpus.languages.index, languages)))
    for row in np.flatnonzero(np.diff(corpus.document_offsets) * in_pair).tolist():
        groups_of.setdefault(document_key(corpus, row), set()).add(int(groups[row]))
    sides: list[dict[int, set[int]]] = [{}, {}]
    for side, rows in zip(
        sides, linked_rows(documents, languages, "finding word pairs"), strict=True
    ):
        for row in rows.tolist():
            link = int(documents.document_groups[row])
            side.setdefault(link, set()).update(groups_of.get(document_key(documents, row), ()))
    return np.array([bool(sides[0][link] & sides[1][link]) for link in sorted(sides[0])])


def npmi(alone: Any, both: Any, num_links: int, never_together: float = -1.0) -> Floats:
    """Return NPMI from how many links, or documents, hold each word of a pair, and both."""
    scores = np.where(both == num_links, 1.0, float(never_together))
    some = (both > 0) & (both < num_links)
    joint = np.log(both[some] / num_links)
    scores[some] = np.log(alone[some] / num_links).sum(axis=1) / joint - 1
    scores[(alone == 0).any(axis=1)] = 0.0
    return scores
