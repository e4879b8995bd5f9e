"""Name three topics by a few English words each. The links carry the seeds to German."""

from crosstopic.corpus import Corpus, sample_documents
from crosstopic.inference import fit
from crosstopic.models import PLTM

SEEDS = {
    "praise": {"en": ["good", "excellent", "wonderful", "beautiful"]},
    "blame": {"en": ["bad", "terrible", "boring", "ugly"]},
    "health": {"en": ["doctor", "hospital", "patient"]},
}


def main():
    corpus = Corpus(sample_documents(["en", "de"]))
    alpha = [1.0, 1.0] + [0.2] * 8  # most documents praise or blame a little
    result = fit(PLTM(10, alpha=alpha, seeds=SEEDS), corpus, num_sweeps=300)
    topics = result.top_words(5).head(len(SEEDS))
    print(topics.to_string())
    return topics


if __name__ == "__main__":
    main()
