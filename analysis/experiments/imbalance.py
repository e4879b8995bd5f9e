"""Make translation pairs less balanced, by taking tokens from their rarer words."""

import numpy as np

from crosstopic.corpus import Corpus
from crosstopic.models.internal import Indices, offsets_of, token_words, word_frequencies


def thin(corpus: Corpus, pairs: Indices, rate: float, seed: int) -> Corpus:
    """Take round((1 − rate) n) random tokens from the rarer word of each pair, once for each word.

    ``pairs`` are `WordPairs.words`, and the target is the rarer on a tie. The vocabulary stays.
    With one seed, the tokens that a lower rate keeps are among those of a higher one.
    """
    words, counts = token_words(corpus), word_frequencies(corpus)
    rarer = np.where(counts[pairs[:, 0]] < counts[pairs[:, 1]], pairs[:, 0], pairs[:, 1])
    losses = np.zeros(len(counts), np.int64)
    losses[rarer] = np.rint((1 - rate) * counts[rarer])
    if not losses.any():
        return corpus
    order = np.lexsort((np.random.default_rng([seed, 3]).random(len(words)), words))
    ranks = np.argsort(order) - offsets_of(counts)[words]
    kept = ranks >= losses[words]
    return corpus.with_tokens(corpus.word_ids[kept], offsets_of(kept)[corpus.document_offsets])


def balance(corpus: Corpus, pairs: Indices) -> float:
    """Return the mean of ln n* / n over the pairs whose words both have tokens."""
    counts = word_frequencies(corpus)[pairs]
    counts = counts[counts.min(axis=1) > 0]
    return float(np.mean(np.log(counts.max(axis=1)) / counts.min(axis=1)))
