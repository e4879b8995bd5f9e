"""Index arrays that tie a corpus's tokens to documents, languages and words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import are_main, paged
from crosstopic.corpus.internal import offsets_of as offsets_of
from crosstopic.corpus.internal import runs as runs

Indices = NDArray[np.integer[Any]]


def document_lengths(corpus: Corpus) -> NDArray[np.int64]:
    """Return each document's number of tokens."""
    return np.diff(corpus.document_offsets)


def main_languages(corpus: Corpus) -> list[str]:
    """Return a corpus's languages, less any with only a few stray documents."""
    sizes = np.bincount(corpus.document_languages, document_lengths(corpus) > 0)
    return [corpus.languages[position] for position in np.flatnonzero(are_main(sizes))]


def per_token(corpus: Corpus, values: NDArray[Any]) -> NDArray[Any]:
    """Repeat one value for each document over the document's tokens."""
    return np.repeat(values, document_lengths(corpus))


def token_documents(corpus: Corpus) -> Indices:
    """Return each token's document."""
    return per_token(corpus, np.arange(len(corpus), dtype=np.int32))


def word_offsets(corpus: Corpus) -> NDArray[np.int64]:
    """Return where each language starts when words are numbered through all languages."""
    return offsets_of([len(corpus.vocabulary[lang]) for lang in corpus.languages])


def word_languages(offsets: Indices) -> Indices:
    """Return each word's language, given where each language's words start."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def token_words(corpus: Corpus) -> Indices:
    """Return each token's word, numbered through all languages."""
    starts = word_offsets(corpus).astype(np.int32)[corpus.document_languages]
    words: Indices = per_token(corpus, starts)
    for some in paged(corpus.word_ids):
        words[some] += corpus.word_ids[some]
    return words


def word_frequencies(corpus: Corpus) -> Indices:
    """Return how often each word occurs, numbered through all languages."""
    return np.bincount(token_words(corpus), minlength=word_offsets(corpus)[-1])


def occurrences(words: Indices, document_offsets: Indices, num_words: int) -> Any:
    """Return the sparse (document, word) table of whether a word occurs, given (token,) words."""
    cells = np.ones(len(words), bool), words, document_offsets
    occurs = sparse.csr_array(cells, (len(document_offsets) - 1, num_words), copy=True)
    occurs.sum_duplicates()  # in place, hence the copy
    return occurs
