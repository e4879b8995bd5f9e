"""Align topics without one linked document: through a dictionary, and through an ontology.

With real files, `read_lexicon` takes the place of `sample_lexicon`.
"""

from crosstopic.analysis import retrieval
from crosstopic.corpus import Corpus, sample_documents, sample_lexicon
from crosstopic.inference import fit
from crosstopic.models import LDA, WordTransfer


def main():
    documents = sample_documents(["en", "de"])
    corpus = Corpus(documents[documents.split == "train"].drop(columns="link"))
    test = documents[documents.split == "test"]
    models = {
        "no lexicon": LDA(10),
        "dictionary": WordTransfer(10, sample_lexicon()),
        "ontology": WordTransfer(10, sample_lexicon(ontology=True)),
    }
    found = {}
    for name, model in models.items():
        result = fit(model, corpus, num_sweeps=200, num_chains=2)
        found[name] = retrieval(result, test, source="en", target="de")
        print(f"\n{name}: {found[name]:.0%} find their translation")
        print(result.top_words(4).head(3).map(" ".join).to_string())
    return found


if __name__ == "__main__":
    main()
