"""Measure MLSLDA on the English and German reviews of Webis-CLS-10, for docs/figures.md.

    python benchmarks/ratings.py DATA [--only PART ...] [--sweeps 250]

Every figure is the test MSE over the variance of the test ratings, with K = 25 and min_df=3.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from crosstopic.corpus import Corpus, read_documents, read_lexicon
from crosstopic.inference import fit
from crosstopic.models import MLSLDA

LEXICONS = {"MUSE": "muse/en-de.dict.gz", "Ding": "ding/de-en.txt.gz"}


class Benchmark:
    def __init__(self, data, sweeps):
        self.sweeps = sweeps
        self.lexicon = cache(lambda name: read_lexicon(data / "lexicons" / LEXICONS[name]))
        files = (data / "corpora" / "webis-cls10" / f"{lang}.jsonl.gz" for lang in ("en", "de"))
        self.parts = dict(list(read_documents(*files).groupby(["lang", "split"])))

    def fitted(self, name, german=300, rated=False, **options):
        reviews = self.parts["de", "train"].head(german)
        reviews = reviews if rated else reviews.assign(response=np.nan)
        corpus = Corpus(pd.concat([self.parts["en", "train"], reviews]), min_df=3)
        model = MLSLDA(25, self.lexicon(name) if name in LEXICONS else None)
        return fit(model, corpus, num_sweeps=self.sweeps, **options)

    def show(self, label, result, lang="de", **options):
        test = self.parts[lang, "test"]
        predicted = result.predict(test.drop(columns="response"), **options)
        error = relative_error(predicted, test)
        print(f"{label}, {result.num_sweeps} sweeps: {error:.3f}", flush=True)

    def transfer(self):
        """English ratings and 300 unrated German reviews."""
        self.show("flat", self.fitted("flat"))
        for name in LEXICONS:
            result = self.fitted(name)
            self.show(name, result)
            self.show(f"{name}, senses as sampled", result, spread_senses=False)

    def unrated(self):
        for name in LEXICONS:
            self.show(f"{name}, 3,000 unrated", self.fitted(name, german=3000))

    def rated(self):
        for name in LEXICONS:
            self.show(f"{name}, 300 rated", self.fitted(name, rated=True))

    def english(self):
        """Plain sLDA beside tomotopy's, one chain each, on the same tokens."""
        import tomotopy

        result = self.fitted("flat", german=0, num_chains=1)
        self.show("English, one chain", result, "en")
        test = self.parts["en", "test"]
        for priors in ({}, {"alpha": 2.0, "eta": 0.1}):
            peer = tomotopy.SLDAModel(k=25, vars="l", seed=1, **priors)
            if priors:
                peer.optim_interval = 0
            for words, rating in zip(
                word_lists(result.corpus), result.corpus.responses, strict=True
            ):
                if words:
                    peer.add_doc(words, [rating])
            peer.train(self.sweeps, workers=1)
            lists = word_lists(result.corpus.encode(test))
            unseen = [peer.make_doc(words) for words in lists if words]
            peer.infer(unseen, workers=1)
            predicted = np.full(len(test), result.corpus.responses.mean())
            predicted[[bool(words) for words in lists]] = [
                peer.estimate(each)[0] for each in unseen
            ]
            print(f"English, tomotopy {priors}: {relative_error(predicted, test):.3f}", flush=True)


def word_lists(corpus):
    words = corpus.tokens()["word"].to_numpy(object)
    return [list(each) for each in np.split(words, corpus.document_offsets[1:-1])]


def relative_error(predicted, test):
    return np.mean((predicted - test["response"]) ** 2) / test["response"].var(ddof=0)


def main():
    parts = ["transfer", "unrated", "rated", "english"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sweeps", type=int, default=250)
    options = parser.parse_args()
    benchmark = Benchmark(options.data, options.sweeps)
    for part in options.only:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
