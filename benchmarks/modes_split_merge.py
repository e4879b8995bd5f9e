"""A trial of split-merge moves for `PLTM`, which the library does not make.

Two topics merge, and a third is split by allocating its tokens one by one (Dahl's sequential
allocation). The reverse is a move of the same kind, so Metropolis-Hastings compares two gains.
"""

import numba
import numpy as np


@numba.njit
def split_gain(groups, words, languages, sides, uniforms, alpha, beta, beta_sums):
    """Return log [p(split) / q(split)] - log p(merged). A side of -1 is drawn, in place."""
    in_group, in_word = np.zeros((groups.max() + 1, 2)), np.zeros((words.max() + 1, 2))
    in_language, gain = np.zeros((len(beta_sums), 2)), 0.0
    for token in range(len(sides)):
        g, w, n = in_group[groups[token]], in_word[words[token]], in_language[languages[token]]
        total = beta_sums[languages[token]]
        first = (g[0] + alpha) * (w[0] + beta) / (n[0] + total)
        second = (g[1] + alpha) * (w[1] + beta) / (n[1] + total)
        merged = (g[0] + g[1] + alpha) * (w[0] + w[1] + beta) / (n[0] + n[1] + total)
        gain += np.log((first + second) / merged)
        if sides[token] < 0:
            sides[token] = uniforms[token] * (first + second) > first
        for counts in (g, w, n):
            counts[sides[token]] += 1
    return gain


def split_merge(topics, tokens, num_topics, priors, generator):
    """Try one move on (token,) topics, in place. ``tokens`` are their groups, words and languages.

    Returns the logarithm of the acceptance ratio, and whether the move was made.
    """
    kept, freed, split = generator.choice(num_topics, 3, replace=False)
    ranks = generator.permutation(tokens[0].max() + 1)

    def gain(chosen, sides):
        order = np.argsort(ranks[tokens[0][chosen]], kind="stable")
        chosen, sides = chosen[order], sides[order]
        own, uniforms = (each[chosen] for each in tokens), generator.random(len(chosen))
        return split_gain(*own, sides, uniforms, *priors) if len(chosen) else 0.0, chosen[sides > 0]

    pair = np.flatnonzero((topics == kept) | (topics == freed))
    third = np.flatnonzero(topics == split)
    lost, _ = gain(pair, (topics[pair] == freed).astype(np.int64))
    won, moved = gain(third, np.full(len(third), -1))
    if accepted := won - lost > -generator.standard_exponential():
        topics[pair], topics[moved] = kept, freed
    return won - lost, accepted
