"""Measure class labels and seed words on Webis-CLS-10 and ECNews, for docs/labels.md.

    python benchmarks/labels.py DATA [--only PART ...]

Only the English training documents keep their labels, and seeded fits see none.
"""

import argparse
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV

from crosstopic.analysis import evaluate
from crosstopic.corpus import Corpus, read_documents, read_lexicon
from crosstopic.inference import fit
from crosstopic.models import LDA, MLSLDA, WordTransfer

SOURCES = {
    "webis-cls10": ("de", "muse/en-de.dict.gz"),
    "ecnews": ("zh", "cedict/cedict_1_0_ts_utf-8_mdbg.txt.gz"),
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


class Benchmark:
    def __init__(self, data):
        self.data, self.loaded = data, cache(self.load)

    def load(self, name):
        """Return the training corpus, the test documents, the lexicon and the target language."""
        lang, lexicon = SOURCES[name]
        files = (self.data / "corpora" / name / f"{each}.jsonl.gz" for each in ("en", lang))
        parts = dict(list(read_documents(*files).groupby("split")))
        train = parts["train"].assign(label=lambda rows: rows["label"].where(rows["lang"] == "en"))
        lexicon = read_lexicon(self.data / "lexicons" / lexicon)
        return Corpus(train, min_df=3), parts["test"], lexicon, lang

    def labels(self):
        for name in SOURCES:
            corpus, test, lexicon, lang = self.loaded(name)
            result = fit(MLSLDA(NUM_TOPICS, lexicon, target="label"), corpus, **RUN)
            for target in ("en", lang):
                own = test[test["lang"] == target]
                found = evaluate(result, ["accuracy", "calibration_error"], test=own, target=target)
                print(f"{name}, {target}\n{found}", flush=True)

    def unsupervised(self):
        """Logistic regressions on each chain's shares, whose probabilities are averaged."""
        for name in SOURCES:
            corpus, test, lexicon, lang = self.loaded(name)
            result = fit(WordTransfer(NUM_TOPICS, lexicon), corpus, **RUN)
            train, test = corpus.documents.dropna(subset="label"), test[test["lang"] == lang]
            total = 0
            for chain in range(result.num_chains):
                classifier = LogisticRegressionCV(Cs=4, cv=3, max_iter=300)
                classifier.fit(result.transform(train, chain=chain), train["label"])
                total += classifier.predict_proba(result.transform(test, chain=chain))
            right = classifier.classes_[total.argmax(axis=1)] == test["label"]
            print(f"{name}, {lang}, classifier on WordTransfer: {right.mean():.3f}", flush=True)

    def seeds(self):
        """A review's category is the name of the largest of its seeded topics."""
        corpus, test, *_ = self.loaded("webis-cls10")
        for size in (3, 10, 25):
            result = fit(LDA(size, seeds=SEEDS), corpus, **RUN)
            named = np.array(list(SEEDS))[result.transform(test)[:, : len(SEEDS)].argmax(axis=1)]
            right = (test["label"] == named).groupby(test["lang"]).mean()
            print(f"seeded LDA, K = {size}: {right.round(3).to_dict()}", flush=True)

    def speed(self):
        corpus, _, lexicon, _ = self.loaded("ecnews")
        numbers = pd.Series(pd.factorize(corpus.documents["label"])[0]).replace(-1, np.nan)
        rated = corpus.with_tokens(corpus.word_ids, corpus.document_offsets, numbers)
        for name, words in (("flat", None), ("dictionary", lexicon)):
            models = MLSLDA(NUM_TOPICS, words, target="label"), MLSLDA(NUM_TOPICS, words)
            print(f"ecnews, {name}, labels over ratings: {time_ratio(*models, rated):.2f}")
        corpus, _, lexicon, _ = self.loaded("webis-cls10")
        for kind, words in ((LDA, ()), (WordTransfer, (lexicon,))):
            models = kind(NUM_TOPICS, *words, seeds=SEEDS), kind(NUM_TOPICS, *words)
            print(f"{kind.__name__}, seeded over unseeded: {time_ratio(*models, corpus):.2f}")


def time_ratio(first, second, corpus):
    """Return the median ratio of two models' CPU times for 20 sweeps, taken in turn."""
    fits = [fit(model, corpus, num_sweeps=50, num_chains=1) for model in (first, second)]

    def seconds(result):
        start = time.process_time()
        result.resume(20)
        return time.process_time() - start

    return np.median([seconds(fits[0]) / seconds(fits[1]) for _ in range(3)])


def main():
    parts = ["labels", "unsupervised", "seeds", "speed"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    benchmark = Benchmark(options.data)
    for part in options.only:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
