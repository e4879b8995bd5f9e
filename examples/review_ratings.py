"""Predict German ratings from German ones, from English ones, and from both.

    python examples/review_ratings.py [DATA]

This makes the table of Boyd-Graber's slides on multilingual supervised LDA. With DATA, the folder
of real corpora and lexicons, it runs on Webis-CLS-10 and takes about ten minutes. Without it, it
runs on the synthetic sample.
"""

import sys
from pathlib import Path

from crosstopic.analysis.experiments import ratings
from crosstopic.corpus import read_documents, read_lexicon, sample_documents, sample_lexicon
from crosstopic.models import MLSLDA

WORDNETS = ("english-wordnet-2024.xml.xz", "wn-wikt-deu.tab.gz", "ili-map-pwn30.tab.gz")


def on_reviews(data):
    reviews, lexicons = data / "corpora" / "webis-cls10", data / "lexicons"
    return ratings(
        read_documents(reviews / "en.jsonl.gz", reviews / "de.jsonl.gz"),
        lexicon=read_lexicon(lexicons / "muse" / "en-de.dict.gz"),
        ontology=read_lexicon(*(lexicons / "wordnet" / name for name in WORDNETS)),
        min_df=3,
        num_sweeps=150,
        num_chains=2,
        test_sweeps=30,
    )


def on_the_sample():
    return ratings(
        sample_documents(["en", "de"]).drop(columns="link"),
        lexicon=sample_lexicon(),
        ontology=sample_lexicon(ontology=True),
        model=MLSLDA(10),
        target_documents=30,
        num_seeds=2,
        num_sweeps=100,
        num_chains=1,
    )


def main(*, data=None):
    experiment = on_reviews(data) if data else on_the_sample()
    errors = experiment.table.groupby(["training", "method"], sort=False)["relative_mse"]
    table = errors.agg(["mean", "min", "max"])
    print("MSE on the German test reviews over their variance, with the range over seeds:")
    print(table.round(3).to_string())
    return table["mean"]


if __name__ == "__main__":
    main(data=Path(sys.argv[1]) if len(sys.argv) > 1 else None)
