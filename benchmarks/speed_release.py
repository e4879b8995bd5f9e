"""Time fits through a dictionary beside version 0.1, and print the table of docs/figures.md.

    python benchmarks/speed_release.py DATA CHECKOUT [--sweeps 200] [--repeats 3]

CHECKOUT holds the source of commit 23ae9c1. Each run is one chain, in a process of its own. Today's
defaults match stems and phrases too, and so build larger forests than that version did.
"""

import argparse
import sys
import tempfile
import warnings
from pathlib import Path
from statistics import median
from unittest import mock

import pandas as pd
from speed import alone, header, one_core, row
from speed_jobs import timed

from crosstopic.corpus import Corpus, read_documents, read_lexicon

PACKAGES = ("analysis", "cli", "corpus", "inference", "models")
LEXICONS = {
    "CEDICT": "cedict/cedict_1_0_ts_utf-8_mdbg.txt.gz",
    "MUSE": "muse/en-de.dict.gz",
    "Ding": "ding/de-en.txt.gz",
}
OLD_FOREST = {"match_stems": False, "match_phrases": False, "beta": 0.1}


def read_pair(data, name, lang):
    return read_documents(*(data / "corpora" / name / f"{own}.jsonl.gz" for own in ("en", lang)))


def news(data, lexicon, **options):
    from crosstopic.models import WordTransfer

    documents = read_pair(data, "ecnews", "zh").query("split == 'train'")
    corpus = Corpus(documents.assign(tokens=documents.text.str.split()).drop(columns="text"))
    return WordTransfer(50, lexicon=lexicon, **options), corpus, None


def reviews(data, lexicon, **options):
    from crosstopic.models import MLSLDA

    parts = dict(list(read_pair(data, "webis-cls10", "de").groupby(["lang", "split"])))
    unrated = parts["de", "train"].head(300).drop(columns="response")
    corpus = Corpus(pd.concat([parts["en", "train"], unrated]), min_df=3)
    return MLSLDA(25, lexicon, **options), corpus, parts["de", "test"].drop(columns="response")


def seconds(task, data, name, num_sweeps, **options):
    """The CPU seconds of further sweeps, and of predicting, with the kernels already loaded."""
    from crosstopic.inference import fit

    warnings.simplefilter("ignore")
    model, corpus, test = task(data, read_lexicon(data / "lexicons" / LEXICONS[name]), **options)
    result = fit(model, corpus, num_sweeps=50, num_chains=1)
    result, fitting = timed(lambda: result.resume(num_sweeps))
    if test is None:
        return [fitting]
    result.predict(test.head(1))
    return [fitting, timed(lambda: result.predict(test))[1]]


def importing_from(checkout, scratch):
    """Return a context in which new processes import another checkout."""
    (scratch / "crosstopic").mkdir()
    for package in PACKAGES:
        (scratch / "crosstopic" / package).symlink_to(checkout.resolve() / package)
    return mock.patch.object(sys, "path", [str(scratch), *sys.path])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--sweeps", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    header("Work", "0.1, CPU seconds", "Speed-up, today's forest", "Speed-up, its forest")
    with tempfile.TemporaryDirectory() as scratch, one_core():
        as_released = importing_from(options.checkout, Path(scratch))
        for task, name in ((news, "CEDICT"), (reviews, "MUSE"), (reviews, "Ding")):
            job, turns = (seconds, task, options.data, name, options.sweeps), []
            for _ in range(options.repeats):
                with as_released:
                    old = alone(*job)
                turns.append([old, alone(*job), alone(*job, **OLD_FOREST)])
            for part, label in enumerate(["sweeps", "`predict`"][: len(old)]):
                ratios = (median(t[0][part] / t[side][part] for t in turns) for side in (1, 2))
                before = median(turn[0][part] for turn in turns)
                row(f"{name}, {label}", f"{before:.1f}", *(f"{ratio:.2f}×" for ratio in ratios))


if __name__ == "__main__":
    main()
