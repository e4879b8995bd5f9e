"""Topics in scikit-learn: a grid search, a classifier across languages, and count matrices."""

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from crosstopic.corpus import Corpus, sample_documents
from crosstopic.inference import TopicModel
from crosstopic.models import LDA, PLTM

QUICK = {"num_sweeps": 100, "num_chains": 1}


def search_and_classify(train, test):
    search = GridSearchCV(
        TopicModel(PLTM(10), **QUICK), {"model__num_topics": [2, 10]}, cv=GroupKFold(2)
    )
    search.fit(train, groups=train.link)  # translations stay in one fold
    print("Chosen by held-out likelihood:", search.best_params_)

    english, german = train[train.lang == "en"], test[test.lang == "de"]
    classifier = LogisticRegression(C=10).fit(search.transform(english), english.label)
    accuracy = classifier.score(search.transform(german), german.label)
    print(f"Accuracy in German, from English labels alone: {accuracy:.2f}")
    return accuracy


def counts_in_one_language(train, test):
    train, test = train[train.lang == "en"], test[test.lang == "en"]
    topics = TopicModel(LDA(10), **QUICK)
    pipeline = make_pipeline(
        CountVectorizer(stop_words="english"), topics, LogisticRegression(C=10)
    )
    accuracy = pipeline.fit(train.text, train.label).score(test.text, test.label)
    print(f"Accuracy of a pipeline from counts: {accuracy:.2f}")


def counts_in_two_languages(train):
    counts, vocabularies = {}, {}
    for lang, documents in train.groupby("lang"):
        vectorizer = CountVectorizer()
        counts[lang] = vectorizer.fit_transform(documents.text)
        vocabularies[lang] = vectorizer.vocabulary_
    corpus = Corpus.from_counts(counts, vocabularies, train[["lang", "link"]])
    topics = TopicModel(PLTM(10), **QUICK).fit(corpus)
    print(topics.result_.top_words(4).to_string())


def main():
    documents = sample_documents(["en", "de"])
    train, test = documents[documents.split == "train"], documents[documents.split == "test"]
    accuracy = search_and_classify(train, test)
    counts_in_one_language(train, test)
    counts_in_two_languages(train)
    return accuracy


if __name__ == "__main__":
    main()
