"""Spreading a word's tokens over its senses, before a prediction."""

from dataclasses import replace

import numpy as np
import tiny

from crosstopic.inference import fit
from crosstopic.inference.results.fit import sweep_estimate
from crosstopic.inference.results.predictions import with_senses_spread
from crosstopic.inference.results.sweep import SweepEstimate
from crosstopic.models import MLSLDA

LINES = ["en=1: " + "bank " * 200, "en=5: " + "bank " * 200, "de: " + "ufer " * 9 + "kasse"]
SENSES = tiny.lexicon("en:bank de:ufer", "en:bank de:kasse")


def fitted(lexicon):
    return fit(MLSLDA(2, lexicon), tiny.corpus(*LINES), num_sweeps=5, num_chains=1)


def test_senses_follow_the_root_of_how_common_their_translations_are():
    sweep = sweep_estimate(fitted(SENSES), 0)
    forest, words = sweep.structure.forest, sweep.layout.tokens.words
    topics = (np.arange(len(words)) % 2).astype(np.uint16)
    one_sense = forest.word_paths[words].astype(np.uint32)
    collapsed = SweepEstimate(sweep.structure, replace(sweep.chain, topics=topics, paths=one_sense))

    spread = with_senses_spread(collapsed).chain

    np.testing.assert_array_equal(spread.topics, topics)
    np.testing.assert_array_equal(forest.path_words[spread.paths], words)
    for topic in (0, 1):
        counts = np.unique(spread.paths[:400][topics[:400] == topic], return_counts=True)[1]
        np.testing.assert_allclose(sorted(counts), [50, 150], atol=2)  # √1 to √9


def test_a_flat_prior_has_no_senses_to_spread():
    result, unseen = fitted(None), tiny.documents("en: bank", "de: ufer kasse")
    as_sampled = result.predict(unseen, spread_senses=False)
    np.testing.assert_array_equal(result.predict(unseen), as_sampled)
