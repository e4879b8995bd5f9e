"""Two models for documents that are not translations: C-BiLDA, and soft links without any link.

Each is judged by how often a held-out German document's nearest English one has the same theme.
"""

from sklearn.neighbors import KNeighborsClassifier

from crosstopic.corpus import Corpus, sample_documents, sample_lexicon
from crosstopic.inference import fit
from crosstopic.models import LDA, CBiLDA, SoftLink


def theme_accuracy(result, test):
    english, german = test[test.lang == "en"], test[test.lang == "de"]
    nearest = KNeighborsClassifier(1).fit(result.transform(english), english.label)
    return nearest.score(result.transform(german), german.label)


def main():
    documents = sample_documents(["en", "de"])
    train, test = documents[documents.split == "train"], documents[documents.split == "test"]
    # Link each English document to a German one that has only its main theme in common.
    places = train.sample(frac=1, random_state=0).groupby(["lang", "label"]).cumcount()
    comparable = Corpus(train.assign(link=train.label + places.astype(str)))
    unlinked = Corpus(train.drop(columns="link"))

    soft = SoftLink(10, sample_lexicon(), source="en", source_sweeps=200)
    runs = {
        "LDA, no transfer": (LDA(10), unlinked),
        "C-BiLDA": (CBiLDA(10, chi=2.0), comparable),
        "soft links": (soft, unlinked),
    }
    accuracies = {}
    for name, (model, corpus) in runs.items():
        accuracies[name] = theme_accuracy(fit(model, corpus, num_sweeps=300), test)
        print(f"{name:<17} {accuracies[name]:.2f}")
    return accuracies


if __name__ == "__main__":
    main()
