"""What a report's search box knows: every word's forms, and the topics that its tokens are in."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crosstopic.analysis.measures.ties import counts_of
from crosstopic.analysis.notes import Notes
from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import vocabularies_of, word_forms
from crosstopic.inference.internal import TopicEstimate

LEAST_PERCENT = 5
"""The part of a word's tokens from which a topic is listed for it."""

FEWEST_DOCUMENTS = 5
"""A word of fewer documents could give one of them away."""

_MOST_WORDS = 150_000  # about 8 MB
_DOCUMENTS_FOR_FORMS = 10_000  # of each language, since their text is split anew


class Index(NamedTuple):
    """By language, each word's ``[forms, stem, tokens, [[topic, percent], …]]``."""

    words: dict[str, list[list[Any]]]
    is_whole: bool


def search_index(corpus: Corpus, estimate: TopicEstimate, *, rare_words: bool) -> Index:
    """Index the vocabulary, or the commonest words of a huge one."""
    table = counts_of(corpus, np.arange(len(corpus)))
    tokens = table.sum(axis=0).astype(np.int64)
    documents = np.bincount(table.indices, minlength=len(tokens))
    wanted = np.flatnonzero(documents >= (1 if rare_words else FEWEST_DOCUMENTS))
    kept = np.zeros(len(tokens), bool)
    kept[wanted[np.argsort(-tokens[wanted], kind="stable")[:_MOST_WORDS]]] = True
    words = {}
    for position, lang in enumerate(corpus.languages):
        own, forms = estimate.words_of(position), _forms(corpus, lang)
        stems, ids = vocabularies_of(corpus)[lang].terms, np.flatnonzero(kept[own])
        topics = _topics(estimate.word_topic_counts[own[ids]], tokens[own[ids]])
        words[lang] = [
            [forms[word], stems[word], int(tokens[own[word]]), shares]
            for word, shares in zip(ids.tolist(), topics, strict=True)
        ]
    return Index(words, bool(kept.sum() == np.count_nonzero(tokens)))


def _forms(corpus: Corpus, lang: str) -> dict[int, list[str]]:
    """Return each word's forms, the shown one first. A fit that lost its tokenizer has no more."""
    written = Notes().attempt("", "", partial(word_forms, corpus, lang, _DOCUMENTS_FOR_FORMS))
    shown = {form: word for word, form in enumerate(corpus.vocabulary[lang])}
    forms = defaultdict(list)
    for form, word in ((written or {}) | shown).items():
        forms[word].append(form)
    return forms


def _topics(counts: Any, tokens: Any) -> Iterator[list[list[int]]]:
    """Yield the main topics of each row of sparse (word, topic) counts, and at least its first."""
    for row, total in enumerate(np.maximum(tokens, counts.sum(axis=1))):
        entries = slice(*counts.indptr[row : row + 2])
        percents = np.rint(100 * counts.data[entries] / total).astype(int)
        main = percents >= min(LEAST_PERCENT, percents.max(initial=1))
        yield np.column_stack([counts.indices[entries][main], percents[main]]).tolist()
