"""Measure transfer between corpora that are not translations, for docs/figures.md.

    python benchmarks/encoders.py DATA [--only PART ...] [--seeds 3] [--sweeps 1000] [--chains 4]

Models have K = 50 and their default settings. Two baselines have no topics: tf-idf translated by
the dictionary, and the encoder's document vectors. With --validation a fifth of the training
documents stands in for the test split, as it did to choose the defaults.
"""

import argparse
import time
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, LinearSVC

from crosstopic.analysis import topic_quality
from crosstopic.corpus import Corpus, Encoder, read_documents, read_lexicon
from crosstopic.inference import fit
from crosstopic.models import LDA, MLSLDA, PLTM, EncoderTransfer, TreePLTM, WordTransfer
from crosstopic.models.internal import token_words, word_offsets

TOPICS, LINKS, CLASSIFIED = 50, 314, 3000
ENCODER = Encoder()


def counts(corpus):
    """Return the (document, word) counts, with the vocabularies end to end."""
    cells = np.ones(corpus.num_tokens), token_words(corpus), corpus.document_offsets.copy()
    table = sparse.csr_matrix(cells, (len(corpus), word_offsets(corpus)[-1]))
    table.sum_duplicates()
    return table


def translated_tfidf(corpus, lexicon):
    """Return a function from documents to tf-idf over English words. Translations share a count."""
    offsets, (english, other) = word_offsets(corpus), corpus.languages
    pairs = lexicon.word_pairs(corpus, english, other)
    same = np.column_stack(
        [corpus.lookup(english, corpus.vocabulary[other]), range(offsets[2] - offsets[1])]
    )
    pairs = np.unique(np.vstack([pairs, same[same[:, 0] >= 0]]), axis=0)
    shape = offsets[2] - offsets[1], offsets[1]
    table = sparse.csr_matrix((np.ones(len(pairs)), (pairs[:, 1], pairs[:, 0])), shape)
    to_english = sparse.vstack([sparse.eye(offsets[1]), normalize(table, "l1")]).tocsr()
    weigh = TfidfTransformer().fit(counts(corpus) @ to_english)
    return lambda documents: weigh.transform(counts(corpus.encode(documents)) @ to_english)


def document_vectors(corpus):
    """Return a function from documents to their words' mean vector, less their language's."""
    vectors, weigh = normalize(ENCODER.embed_vocabulary(corpus)), TfidfTransformer(norm="l1")
    means = pd.DataFrame(weigh.fit_transform(counts(corpus)) @ vectors)
    origins = means.groupby(corpus.document_languages).mean().to_numpy()

    def represent(documents):
        own = corpus.encode(documents)
        return normalize(weigh.transform(counts(own)) @ vectors - origins[own.document_languages])

    return represent


def coherence(result):
    """Return each language's mean NPMI of the topics' ten top words."""
    return topic_quality(result).groupby("lang")["npmi"].mean().add_prefix("NPMI ").to_dict()


def accuracy(represent, train, test):
    """Train on one language, test on the other, and average both directions."""
    sides = [
        [(represent(own), own["label"]) for _, own in part.groupby("lang")]
        for part in (train.groupby("lang").head(CLASSIFIED), test)
    ]
    kinds = {"linear": LinearSVC} | ({} if sparse.issparse(sides[0][0][0]) else {"RBF": SVC})
    return {
        f"accuracy, {name}": np.mean(
            [
                kind().fit(*own).score(*other)
                for own, other in zip(sides[0], sides[1][::-1], strict=True)
            ]
        )
        for name, kind in kinds.items()
    }


def relative_error(predicted, test):
    return {
        "MSE over variance": np.mean((predicted - test["response"]) ** 2)
        / test["response"].var(ddof=0)
    }


def retrieval(represent, test):
    """Return the share of German documents whose partner is the English one of highest cosine."""
    german = test[test["lang"] == "de"]
    english = test[test["lang"] == "en"].set_index("link", drop=False).loc[german["link"]]
    scores = normalize(represent(german)) @ normalize(represent(english)).T
    return {"retrieval": np.mean(np.ravel(scores.argmax(axis=1)) == np.arange(len(german)))}


@dataclass(eq=False)
class Benchmark:
    options: argparse.Namespace

    def split(self, name, other):
        folder = self.options.data / "corpora" / name
        documents = read_documents(folder / "en.jsonl.gz", folder / f"{other}.jsonl.gz")
        documents = documents.sample(frac=1, random_state=0).sort_values(
            "lang", key=lambda langs: langs != "en", kind="stable"
        )
        train, test = (documents[documents["split"] == part] for part in ("train", "test"))
        if self.options.validation:
            keys = train["link"].fillna(train["id"]) if "link" in train else train["id"]
            held_out = pd.util.hash_pandas_object(keys, index=False) % 5 == 0
            train, test = train[~held_out], train[held_out]
        return [part.groupby("lang").head(self.options.documents) for part in (train, test)]

    @cache  # noqa: B019
    def lexicon(self, file):
        return read_lexicon(self.options.data / "lexicons" / file)

    def show(self, label, rows):
        figures = [
            f"{name} {values.mean():.3f}"
            + f" ({values.min():.3f} to {values.max():.3f})" * (len(rows) > 1)
            for name, values in pd.DataFrame(rows).items()
        ]
        print(f"{label}: {'; '.join(figures)}", flush=True)

    def models(self, part, models, corpus, measure):
        sizes = {"num_sweeps": self.options.sweeps, "num_chains": self.options.chains}
        for name, model in models.items():
            if not self.options.models or name in self.options.models:
                fits = (
                    fit(model, corpus, seed=seed, **sizes) for seed in range(self.options.seeds)
                )
                self.show(f"{part}, {name}", list(map(measure, fits)))

    def baselines(self, part, corpus, lexicon, measure):
        if not self.options.models or "baselines" in self.options.models:
            self.show(f"{part}, translated tf-idf", [measure(translated_tfidf(corpus, lexicon))])
            self.show(f"{part}, document vectors", [measure(document_vectors(corpus))])

    def news(self):
        train, test = self.split("ecnews", "zh")
        corpus, lexicon = (
            Corpus(train, min_df=3),
            self.lexicon("cedict/cedict_1_0_ts_utf-8_mdbg.txt.gz"),
        )
        classify = partial(accuracy, train=train, test=test)
        models = {
            "none": LDA(TOPICS),
            "dictionary": WordTransfer(TOPICS, lexicon),
            "encoder": EncoderTransfer(TOPICS, ENCODER),
            "both": EncoderTransfer(TOPICS, ENCODER, lexicon),
        }
        self.baselines("news", corpus, lexicon, classify)
        self.models(
            "news",
            models,
            corpus,
            lambda result: classify(result.posterior.transform) | coherence(result),
        )

    def ratings(self):
        """English ratings predict German ones. The German training reviews are unrated."""
        train, test = self.split("webis-cls10", "de")
        english, test = train[train["lang"] == "en"], test[test["lang"] == "de"]
        corpus = Corpus(
            train.assign(response=train["response"].where(train["lang"] == "en")), min_df=3
        )
        lexicon, unrated = self.lexicon("muse/en-de.dict.gz"), test.drop(columns="response")

        def regress(represent):
            rows = represent(english)
            ridge = (Ridge() if sparse.issparse(rows) else RidgeCV()).fit(rows, english["response"])
            return relative_error(ridge.predict(represent(unrated)), test)

        models = {
            "dictionary": MLSLDA(TOPICS, lexicon),
            "encoder": MLSLDA(TOPICS, encoder=ENCODER),
            "both": MLSLDA(TOPICS, lexicon, encoder=ENCODER),
        }
        self.baselines("ratings", corpus, lexicon, regress)
        self.models(
            "ratings", models, corpus, lambda result: relative_error(result.predict(unrated), test)
        )

    def packages(self):
        """All English descriptions, and the German translations of 314 of them."""
        train, test = self.split("debian-descriptions", "de")
        train = pd.concat([train[train["lang"] == "en"], train[train["lang"] == "de"].head(LINKS)])
        corpus = Corpus(train, min_df={"en": 2, "de": 1})
        lexicon = self.lexicon("muse/en-de.dict.gz")
        models = {
            "dictionary": TreePLTM(TOPICS, lexicon),
            "both": EncoderTransfer(TOPICS, ENCODER, lexicon),
        }
        self.baselines("packages", corpus, lexicon, partial(retrieval, test=test))
        self.models(
            "packages",
            models,
            corpus,
            lambda result: retrieval(lambda rows: result.posterior.transform(rows) ** 0.5, test),
        )

    def subjects(self):
        """Reviews of the same products in both languages, and then of different ones.

        Figures are the overlap, from 0 to 1, of two groups' mean topic shares.
        """
        train, test = self.split("webis-cls10", "de")
        test = test.groupby(["lang", "label"]).head(300)

        def overlaps(result):
            shares = pd.DataFrame(result.posterior.transform(test), test.index)
            means = shares.groupby([test["lang"], test["label"]]).mean()
            return {
                f"en {left}, de {right}": means.loc[[("en", left), ("de", right)]].min().sum()
                for left, right in [("books", "books"), ("music", "dvd"), ("books", "dvd")]
            }

        train = train.groupby(["lang", "label"]).head(600)
        left_out = train["label"] == train["lang"].map({"en": "dvd", "de": "music"})
        for name, rows in {"same": train, "different": train[~left_out]}.items():
            models = {"encoder": EncoderTransfer(TOPICS, ENCODER)}
            self.models(f"{name} subjects", models, Corpus(rows, min_df=3), overlaps)

    def speed(self):
        """The CPU time of 100 sweeps after the first 100, over PLTM's."""
        corpus = Corpus(self.split("debian-descriptions", "de")[0], min_df=3)
        models = {"PLTM": PLTM(TOPICS), "encoder": EncoderTransfer(TOPICS, ENCODER)}
        models["both"] = EncoderTransfer(TOPICS, ENCODER, self.lexicon("muse/en-de.dict.gz"))
        seconds = {}
        for name, model in models.items():
            result = fit(model, corpus, num_sweeps=100, num_chains=1)
            start = time.process_time()
            result.resume(100)
            seconds[name] = time.process_time() - start
        self.show("speed", [{name: each / seconds["PLTM"] for name, each in seconds.items()}])


def main():
    parts = ["news", "ratings", "packages", "subjects", "speed"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument(
        "--models",
        nargs="+",
        choices=["baselines", "none", "dictionary", "encoder", "both"],
    )
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--documents", type=int, default=10**6, help="at most, in each language")
    for name, default in {"--seeds": 3, "--sweeps": 1000, "--chains": 4}.items():
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    benchmark = Benchmark(options)
    for part in options.only:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
