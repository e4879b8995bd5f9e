"""A model that has no class in the zoo: C-BiLDA's document level, an ontology and a response.

It is fitted, saved, loaded without its function, and analysed.
"""

import tempfile
from pathlib import Path

from crosstopic.analysis import convergence, transfer
from crosstopic.corpus import Corpus, sample_documents, sample_lexicon
from crosstopic.inference import fit, load
from crosstopic.models import comparable_documents, forest_words, observe_responses, observe_words


def train(documents, path):
    ontology = sample_lexicon(ontology=True)

    def rated_comparable(corpus):
        words = forest_words(corpus, num_topics=14, beta=0.1, lexicon=ontology)
        tokens = comparable_documents(corpus, num_topics=14, alpha=0.3, chi=2.0)
        observe_words(corpus, words, tokens)
        observe_responses(corpus, tokens)

    fit(rated_comparable, Corpus(documents), num_sweeps=300, num_chains=2).save(path)


def analyse(documents, path):
    """Work from the file alone: neither the program nor the ontology is in reach here."""
    result = load(path)
    print(result)
    print("\nConvergence:", convergence(result).verdict)
    print("\nThe topics that raise and lower a rating most:")
    print(result.coefficients(4).iloc[[0, -1]][["eta", "en", "de"]].round(2).to_string())
    print("\nTransfer between top words:")
    pairs = transfer(result)[["source_word", "target_word", "cvl", "bound"]]
    print(pairs.head().round(3).to_string(index=False))
    errors = result.predict(documents) - documents.response
    explained = 1 - (errors**2).mean() / documents.response.var(ddof=0)
    print(f"\nR² on held-out ratings: {explained:.2f}")
    return explained


def main():
    documents = sample_documents(["en", "de"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rated_comparable.fit"
        train(documents[documents.split == "train"], path)
        return analyse(documents[documents.split == "test"], path)


if __name__ == "__main__":
    main()
