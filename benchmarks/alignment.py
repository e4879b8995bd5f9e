"""How often `alignment` calls a topic shared, where the truth is known.

python benchmarks/alignment.py DATA [--sweeps 300]
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosstopic.analysis import alignment
from crosstopic.corpus import Corpus, Encoder, read_documents, read_lexicon
from crosstopic.inference import Fit, fit
from crosstopic.inference.arrays.chain import Sums
from crosstopic.inference.internal import fit_state
from crosstopic.models import LDA, PLTM, WordTransfer


def read(folder, name):
    return read_documents(
        *(folder / "corpora" / name / f"{each}.jsonl.gz" for each in ("en", "de"))
    )


def with_half_permuted(result):
    """Return the last sweep, with each German topic of an even number moved on to the next such."""
    run, order = fit_state(result), np.arange(result.num_topics, dtype=np.uint16)
    order[::2] = np.roll(order[::2], 1)
    [chain], german = run.chains, (result.corpus.tokens().lang == "de").to_numpy()
    chain = replace(chain, topics=np.where(german, order[chain.topics], chain.topics), sums=Sums())
    return Fit(replace(run, chains=(chain,)))


def shared(result, **evidence):
    return (alignment(result, **evidence).verdict == "shared").to_numpy()


def translations(folder, lexicon, options):
    documents = read(folder, "debian-descriptions")
    corpus = Corpus(documents[documents.split == "train"], min_df=5)
    kinds = {"pairs": lexicon, "documents": documents[documents.split == "test"]}
    rows = {}
    for size in (10, 50):
        permuted = with_half_permuted(fit(PLTM(size), corpus, **options))
        apart = fit(LDA(size), corpus, **options)
        for name, evidence in (kinds | {"encoder": Encoder()}).items():
            found = shared(permuted, **{name: evidence})
            rows[size, name] = {
                "permuted": found[::2].mean(),
                "the rest": found[1::2].mean(),
                "LDA": shared(apart, **{name: evidence}).mean(),
            }
    return pd.DataFrame(rows).T


def different_subjects(folder, lexicon, options):
    """Fit English books and music with German books and films."""
    documents = read(folder, "webis-cls10").query("split == 'train'")
    lacking = documents.lang.map({"en": "dvd", "de": "music"})
    documents = documents[documents.label != lacking].groupby(["lang", "label"]).tail(1000)
    corpus, rows = Corpus(documents, min_df=8), {}
    english = corpus.documents.lang == "en"
    for size in (10, 25):
        result = fit(WordTransfer(size, lexicon), corpus, hold_back=0.2, **options)
        shares = pd.DataFrame(result.posterior.doc_topic())[english]
        means = shares.groupby(corpus.documents.label[english]).mean()
        leaning = {label: (row > 2 / 3 * means.sum()).to_numpy() for label, row in means.iterrows()}
        for name, evidence in {"held back": {}, "encoder": {"encoder": Encoder()}}.items():
            found = shared(result, **evidence)
            rows[size, name] = {
                key: f"{found[own].sum()} of {own.sum()}" for key, own in leaning.items()
            }
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sweeps", type=int, default=300)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    lexicon = read_lexicon(args.data / "lexicons/muse/en-de.dict.gz", languages=["en", "de"])
    options = {"num_sweeps": args.sweeps, "num_chains": 1, "seed": 1, "progress": False}
    for measure in (translations, different_subjects):
        print(measure(args.data, lexicon, options).round(2), flush=True)


if __name__ == "__main__":
    main()
