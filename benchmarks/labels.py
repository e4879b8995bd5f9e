"""Measure class labels and seed words, and the cost of labels and covariates, for docs/figures.md.

    python benchmarks/labels.py DATA [--only PART ...]

Only the English training documents keep their labels, and seeded fits see none.
"""

import argparse
import time
import tracemalloc
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.classes import calibration_error
from crosstopic.corpus import Corpus, read_documents, read_lexicon
from crosstopic.inference import fit
from crosstopic.models import LDA, MLSLDA, PLTM

SOURCES = {
    "ecnews": ("zh", "cedict/cedict_1_0_ts_utf-8_mdbg.txt.gz"),
    "webis-cls10": ("de", "muse/en-de.dict.gz"),
    "webis-cls10 sentiment": ("de", "muse/en-de.dict.gz"),
}
SEEDS = {
    "books": {
        "en": ["book", "read", "author", "novel", "page"],
        "de": ["Buch", "lesen", "Autor", "Roman", "Seite"],
    },
    "dvd": {
        "en": ["movie", "film", "dvd", "actor", "watch"],
        "de": ["Film", "DVD", "Schauspieler", "Kino", "Szene"],
    },
    "music": {
        "en": ["album", "song", "music", "cd", "band"],
        "de": ["Album", "Lied", "Musik", "CD", "Band"],
    },
}
NUM_TOPICS = 25
RUN = {"num_sweeps": 300, "num_chains": 2}
LABELS_RUN = RUN | {"num_sweeps": 150}


class Benchmark:
    def __init__(self, data):
        self.data, self.loaded = data, cache(self.load)

    def load(self, name):
        """Return the training corpus, the test documents, the lexicon and the target language."""
        lang, lexicon = SOURCES[name]
        files = (
            self.data / "corpora" / name.split()[0] / f"{each}.jsonl.gz" for each in ("en", lang)
        )
        documents = read_documents(*files)
        if name.endswith("sentiment"):
            documents["label"] = np.where(documents["response"] > 3, "good", "bad")
        parts = dict(list(documents.groupby("split")))
        train = parts["train"].assign(label=lambda rows: rows["label"].where(rows["lang"] == "en"))
        lexicon = read_lexicon(self.data / "lexicons" / lexicon)
        return Corpus(train, min_df=3), parts["test"], lexicon, lang

    def labels(self):
        for name in SOURCES:
            corpus, test, lexicon, lang = self.loaded(name)
            result = fit(MLSLDA(NUM_TOPICS, lexicon, target="label"), corpus, **LABELS_RUN)
            for target, alone in product(("en", lang), (False, True)):
                own = test[test["lang"] == target]
                table = result.predict_proba(own, topics_only=alone)
                show(f"{name}, {target}{', topics only' * alone}", table, own["label"])

    def seeds(self):
        """A review's category is the name of the largest of its seeded topics."""
        corpus, test, *_ = self.loaded("webis-cls10")
        for size in (3, 10, 25):
            result = fit(LDA(size, seeds=SEEDS), corpus, **RUN)
            for chain in range(result.num_chains):
                largest = result.transform(test, chain=chain)[:, : len(SEEDS)].argmax(axis=1)
                right = (test["label"] == np.array(list(SEEDS))[largest]).groupby(test["lang"])
                print(f"seeded LDA, K = {size}, chain {chain}: {right.mean().round(3).to_dict()}")

    def speed(self):
        corpus, _, lexicon, _ = self.loaded("ecnews")
        numbers = pd.Series(pd.factorize(corpus.documents["label"])[0]).replace(-1, np.nan)
        rated = corpus.with_tokens(corpus.word_ids, corpus.document_offsets, numbers)
        for name, words in (("flat", None), ("dictionary", lexicon)):
            models = MLSLDA(NUM_TOPICS, words, target="label"), MLSLDA(NUM_TOPICS, words)
            print(f"ecnews, {name}, labels over ratings: {time_ratios(*models, rated)}")
        corpus, *_ = self.loaded("webis-cls10")
        models = LDA(NUM_TOPICS, seeds=SEEDS), LDA(NUM_TOPICS)
        print(f"webis-cls10, LDA, seeded over unseeded: {time_ratios(*models, corpus, 40)}")

    def covariates(self):
        for name in ("libreoffice-help", "debian-descriptions"):
            corpus = with_noise(self.data / "corpora" / name)
            length = corpus.num_tokens / len(np.unique(corpus.document_groups))
            print(f"{name}: {len(corpus):,} documents, {length:.0f} tokens a link group")
            ratios = time_ratios(PLTM(50, prevalence=columns(10)), PLTM(50), corpus, 120)
            print(f"ten covariates over none: {ratios}")
        topics = 200
        for size in (10, 100):
            tracemalloc.start()
            model = PLTM(topics, prevalence=columns(size))
            fit(model, corpus, num_sweeps=4, num_chains=1, init="random")
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            product = 8 * len(np.unique(corpus.document_groups)) * topics * size
            print(f"K = {topics}, {size} columns: {peak / 1e6:.0f} MB of {product / 1e6:.0f}")


def show(title, table, labels):
    right, confidence = table.idxmax(axis=1).to_numpy() == labels.to_numpy(), table.max(axis=1)
    error = calibration_error(confidence.to_numpy(), right)
    print(
        f"{title}: accuracy {right.mean():.3f}, confidence {confidence.mean():.3f}, "
        f"calibration error {error.value:.3f} ({error.baseline:.3f} by chance)",
        flush=True,
    )


def columns(size):
    return " + ".join(f"x{column}" for column in range(size))


def with_noise(folder):
    """Return the English and German documents, with 100 random numbers for each link group."""
    documents = read_documents(folder / "en.jsonl.gz", folder / "de.jsonl.gz")
    documents = documents.dropna(subset="link").reset_index(drop=True)
    links, names = pd.factorize(documents["link"])
    noise = np.random.default_rng(0).normal(size=(len(names), 100))[links]
    return Corpus(documents.join(pd.DataFrame(noise).add_prefix("x")), min_df=3)


def time_ratios(first, second, corpus, num_sweeps=15):
    """Return three ratios of two models' CPU times for a sweep, taken in turn, less the set-up."""
    options = {"num_sweeps": 30, "num_chains": 1, "workers": 1}
    fits = [fit(model, corpus, **options) for model in (first, second)]

    def seconds(result, num_sweeps):
        start = time.process_time()
        result.resume(num_sweeps, workers=1)
        return time.process_time() - start

    times = [[seconds(each, num_sweeps + 1) - seconds(each, 1) for each in fits] for _ in range(3)]
    return ", ".join(
        f"{one / other:.2f} ({1000 * other / num_sweeps:.0f} ms)" for one, other in times
    )


def main():
    parts = ["labels", "seeds", "speed", "covariates"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    benchmark = Benchmark(options.data)
    for part in options.only:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
