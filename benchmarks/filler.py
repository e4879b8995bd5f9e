"""Are the topics of unlinked text worth reading? For docs/figures.md.

    python benchmarks/filler.py DATA [--only PART ...] [--sweeps N] [--chains 4] [--words]

`filler` fits each corpus without a background and with one, `news` compares a dictionary's
coherence with LDA's, and `hierarchy` tries a wordnet with and without its hierarchy.
"""

import argparse
import itertools
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from lexicons import LEXICONS, without_translations
from skewed import lexicon
from sklearn.svm import LinearSVC

from crosstopic.analysis import retrieval, segregation, topic_quality
from crosstopic.corpus import Corpus, Lexicon, read_documents, read_lexicon
from crosstopic.inference import fit
from crosstopic.models import LDA, WordTransfer

# Corpus, the language beside English, documents of each, and K.
CORPORA = [
    ("webis-cls10", "de", 3_000, 15),
    ("parlspeech", "es", 1_000, 20),
    ("libreoffice-help", "de", 900, 25),
    ("debian-descriptions", "de", 1_500, 30),
]
TASKS = {
    "accuracy": ("label", lambda documents: documents["label"]),
    "sentiment": ("response", lambda documents: documents["response"] > 3),
}
TESTED = 500  # documents of a language
SMALL_SIZES, SEEDS = (100, 400), 3


def split(data, name, other, size):
    """Return training documents of which none is a translation of another, and test documents."""
    folder = data / "corpora" / name
    documents = read_documents(folder / "en.jsonl.gz", folder / f"{other}.jsonl.gz")
    if name == "parlspeech":
        return documents, None
    is_linked = "link" in documents and documents["link"].notna().any()
    train = without_translations(documents) if is_linked else documents.query("split == 'train'")
    test = documents.query("split == 'test'")
    if not is_linked:
        test = test.sample(frac=1, random_state=0).groupby("lang").head(TESTED)
    train = train.sample(frac=1, random_state=1).groupby("lang").head(size)
    return train.sort_index(), test


def carried_accuracy(result, test, classes_of):
    """Learn the labels in one language, test in the other, and average both directions."""
    shares, inferred, train = result.doc_topic(), result.transform(test), result.corpus.documents
    scores = []
    for lang in result.corpus.languages:
        own, other = train["lang"] == lang, test["lang"] != lang
        classifier = LinearSVC().fit(shares[own], classes_of(train)[own])
        scores.append(classifier.score(inferred[other], classes_of(test)[other]))
    return np.mean(scores)


def coherence(result):
    return topic_quality(result).groupby("lang", sort=False)["npmi"].mean()


def filler(data, sizes, with_words):
    for name, other, size, num_topics in CORPORA:
        train, test = split(data, name, other, size)
        corpus, rows = Corpus(train, min_df=3), {}
        for background in (False, True):
            model = WordTransfer(num_topics, lexicon(data, ("en", other)), background=background)
            result = fit(model, corpus, **sizes)
            words = result.top_words(10)
            rows[f"background={background}"] = {
                "NPMI": coherence(result).mean(),
                "segregation": segregation(result),
                "most lists": max(words[lang].explode().value_counts().max() for lang in words),
            } | {
                task: carried_accuracy(result, test, classes_of)
                for task, (column, classes_of) in TASKS.items()
                if test is not None and column in test and test[column].notna().all()
            }
            if with_words:
                print(result.top_words(7).map(" ".join).to_string())
        print(f"{name}, {corpus.num_tokens / len(corpus):.0f} tokens a document, K = {num_topics}")
        print(pd.DataFrame(rows).T.round(3).to_string(), flush=True)


def news(data, sizes, with_words):
    corpus = Corpus(split(data, "ecnews", "zh", 10_000)[0], min_df=3)
    for model in (LDA(50), WordTransfer(50, lexicon(data, ("en", "zh")))):
        result = fit(model, corpus, **sizes)
        print(
            f"ecnews, {result.model_name}: NPMI", coherence(result).round(3).to_dict(), flush=True
        )
        if with_words:
            print(result.top_words(7).map(" ".join).head(12).to_string())


def under_hypernyms(wordnets, corpus):
    """Return the translated synsets, and put each untranslated word into its synset's hypernyms."""
    concepts = defaultdict(lambda: defaultdict(set))
    for lang, words in corpus.vocabulary.items():
        for concept, word in zip(*wordnets.memberships(corpus, lang), strict=True):
            concepts[concept][lang].add(words[word])
    translated = [own for own in concepts.values() if len(own) > 1]
    known = {(lang, word) for own in translated for lang in own for word in own[lang]}
    above = defaultdict(lambda: defaultdict(set))
    for concept, own in concepts.items():
        for lang, parent in itertools.product(own, wordnets.parents[concept]):
            above[parent][lang] |= {word for word in own[lang] if (lang, word) not in known}
    for parent, own in above.items():
        for lang in corpus.languages if any(own.values()) else ():
            own[lang] |= concepts.get(parent, {}).get(lang, set())
    every = [*translated, *(own for own in above.values() if sum(map(bool, own.values())) > 1)]
    return Lexicon.from_concepts([{lang: sorted(own[lang]) for lang in own} for own in every])


def hierarchy(data, sizes, _):
    """Small corpora, where a concept's relatives should have most to lend it."""
    wordnets = read_lexicon(*(data / "lexicons" / file for file in LEXICONS["wordnets"]))
    variants = {"hierarchy": wordnets, "synsets alone": wordnets.without_hierarchy()}
    for name in ("debian-descriptions", "libreoffice-help"):
        for size in SMALL_SIZES:
            train, test = split(data, name, "de", size)
            corpus = Corpus(train, min_df=1)
            variants["untranslated words under hypernyms"] = under_hypernyms(wordnets, corpus)
            for variant, words in variants.items():
                fits = (
                    fit(WordTransfer(15, words), corpus, seed=seed, **sizes)
                    for seed in range(SEEDS)
                )
                found = [round(retrieval(result, test, num_sweeps=30), 3) for result in fits]
                print(f"{name}, {size} documents, {variant}: retrieval {found}", flush=True)


def main():
    parts = {"filler": filler, "news": news, "hierarchy": hierarchy}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sweeps", type=int, help="by default, until the fit has settled")
    parser.add_argument("--chains", type=int, default=4)
    parser.add_argument("--words", action="store_true", help="print the topics too")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sizes = {"num_chains": options.chains, "num_sweeps": options.sweeps, "progress": False}
    for part in options.only:
        parts[part](options.data, sizes, options.words)


if __name__ == "__main__":
    main()
