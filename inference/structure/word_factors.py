"""The word level's factor W[k], summed over a word's paths, under any counts."""

import numpy as np

from crosstopic.inference.kernels.conditionals import word_factors
from crosstopic.inference.structure.counts import Counts
from crosstopic.inference.structure.indices import chunks, renumbered
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Floats, Values
from crosstopic.models.internal import Indices, runs


class WordFactors:
    """A forest with the priors that some parameters give it."""

    def __init__(self, layout: Layout, parameters: Values) -> None:
        self.layout, self.row_priors = layout, layout.row_priors(parameters)
        self.rows_per_word = len(layout.steps.edges) // (len(layout.steps.word_paths) - 1)

    def probabilities(self, words: Indices, counts: Counts) -> Floats:
        """Return the (word, topic) mean of p(word | topic), given the forest's counts."""
        size = self.layout.num_topics
        factors = np.zeros((len(words), size))
        for piece in chunks(len(words), size * self.rows_per_word):
            some = words[piece].astype(np.int64)
            places, smoothed = self.smoothed(some, counts)
            word_factors(self.layout.steps, some, places, smoothed, np.empty(size), factors[piece])
        return factors

    def steps(self, words: Indices) -> tuple[Indices, Indices]:
        """Return the steps of all paths of some words, and how many each word has."""
        forest = self.layout.structure.forest
        firsts, stops = (forest.path_steps[forest.word_paths[words + shift]] for shift in (0, 1))
        return runs(firsts, stops - firsts), stops - firsts

    def smoothed(self, words: Indices, counts: Counts) -> tuple[Indices, Floats]:
        """Return where each row that some words need is, and those rows' counts plus priors."""
        layout, (steps, _) = self.layout, self.steps(words)
        rows, _ = renumbered(np.append(layout.steps.edges[steps], layout.steps.nodes[steps]))
        places = np.zeros(layout.num_rows, np.int32)
        places[rows] = np.arange(len(rows))
        smoothed = counts.dense(rows) + self.row_priors[rows, None]
        if len(layout.seeds) > 1:
            smoothed += layout.seeds[layout.row_seeds[rows]]
        return places, smoothed
