"""Seed topics with English words through an array β. The links carry the seeds to German."""

import numpy as np

from crosstopic.corpus import Corpus, sample_documents
from crosstopic.inference import fit
from crosstopic.models import PLTM

NUM_TOPICS = 10
SEEDS = [
    ["good", "excellent", "wonderful", "beautiful"],
    ["bad", "terrible", "boring", "ugly"],
    ["doctor", "hospital", "patient"],
]


def seeded_beta(corpus, lang, seeds, weight=100.0):
    """Return a (topic, word) prior in which topic k has ``weight`` extra tokens of each seed."""
    beta = np.full((NUM_TOPICS, len(corpus.vocabulary[lang])), 0.01)
    for topic, words in enumerate(seeds):
        ids = corpus.lookup(lang, words)
        if (ids < 0).any():
            raise ValueError(f"the corpus lacks one of the seeds {words}")
        beta[topic, ids] += weight
    return beta


def main():
    corpus = Corpus(sample_documents(["en", "de"]))
    beta = {"en": seeded_beta(corpus, "en", SEEDS), "de": 0.01}
    alpha = np.where(np.arange(NUM_TOPICS) < 2, 1.0, 0.2)  # most documents praise or blame a little
    # About half of all chains merge two themes. `top_words` reads the best one.
    result = fit(PLTM(NUM_TOPICS, alpha=alpha, beta=beta), corpus, num_sweeps=300, num_chains=8)
    topics = result.top_words(5).head(len(SEEDS))
    print(topics.to_string())
    return topics


if __name__ == "__main__":
    main()
