"""Time the measures of the analysis layer, and take them on real corpora.

    python benchmarks/analysis.py DATA [speed] [sampling] [verdicts] [ecnews]

DATA holds ``benchmark/``, ``corpora/`` and ``lexicons/``. All times are CPU seconds.
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from crosstopic.analysis import (
    adaptation,
    coherence,
    cvl_monitor,
    monitor,
    retrieval,
    segregation,
    transfer,
    transfer_verdict,
)
from crosstopic.corpus import Corpus, read_documents, read_lexicon
from crosstopic.inference import fit
from crosstopic.models import LDA, PLTM, WordTransfer

CLASSES = ["games", "sound", "net"]
PAPER = {"alpha": 1.0, "beta": 0.01}


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def read_pair(data, name, lang):
    return read_documents(*(data / "corpora" / name / f"{each}.jsonl.gz" for each in ("en", lang)))


def speed(data):
    """`transfer`'s time and memory, and what tracing CVL adds to a fit."""
    parts = [
        read_documents(data / "benchmark" / f"{lang}.txt.gz", lang=lang, format="mallet-tokens")
        for lang in ("en", "de")
    ]
    corpus = Corpus(pd.concat(parts, ignore_index=True))
    start = fit(PLTM(50), corpus, num_sweeps=200, num_chains=4, workers=1)
    alone = fit(PLTM(50), corpus, num_sweeps=10, num_chains=1, init=start, monitors=[cvl_monitor()])
    generator = np.random.default_rng(0)
    words = [generator.choice(corpus.vocabulary[lang], 100_000).tolist() for lang in ("en", "de")]
    transfer(alone, cardinality=1)  # loads the compiled code
    for name, pairs in {"default": None, "100,000": list(zip(*words, strict=True))}.items():
        print(f"transfer, {name} pairs: {timed(transfer, alone, pairs)[1]:.2f} s")
    tracemalloc.start()
    transfer(alone, pairs)
    peak, whole = tracemalloc.get_traced_memory()[1], 8 * 50 * corpus.num_tokens
    tracemalloc.stop()
    print(f"peak memory {peak / 1e6:.0f} MB; one tokens × K array is {whole / 1e6:.0f} MB")
    for result in (alone, start):
        seconds = [
            [
                timed(result.resume, 50, workers=1, monitors=monitors)[1]
                for monitors in ([], [cvl_monitor()])
            ]
            for _ in range(3)
        ]
        plain, traced = np.min(seconds, axis=0)
        print(
            f"{result.num_chains} chains, 50 sweeps: {plain:.2f} s, and {traced:.2f} s with CVL "
            f"traced every ten ({traced / plain - 1:+.0%})"
        )


def sampling(data):
    """CVL, CNPMI and the classifiers' risks on English and German package descriptions."""
    documents = read_pair(data, "debian-descriptions", "de")
    corpus = Corpus(documents[documents.split == "train"], min_df=2)
    reference = corpus.encode(documents[documents.split == "reference"])
    test = documents[documents.split == "test"]

    def figures(result):
        table = coherence(result, reference, transfer(result))
        return {**table[["cvl", "cnpmi"]].mean(), "correlation": table.cvl.corr(table.cnpmi)}

    monitors = [monitor(figures, sweeps=[1, 5, 10, 20, 50, 100, 500, 1000])]
    options = {"num_chains": 1, "init": "random", "record_every": 1}
    linked = fit(PLTM(50, **PAPER), corpus, monitors=monitors, **options)
    print(linked.trace.to_dataframe().dropna().round(3))
    for result in (linked, fit(LDA(50, **PAPER), corpus, num_chains=1)):
        found = adaptation(result, test, labels=CLASSES, chain=0)
        print(f"{result.model_name}: top-word CVL {transfer(result, chain=0).cvl.mean():.3f}")
        print(f"  retrieval {retrieval(result, test, chain=0):.3f}\n  {found}")
        print(f"  {transfer_verdict(result, documents=reference)}")


def verdicts(data, num_chains=8):
    """The verdict with all links, few links, permuted links and none."""
    documents = read_pair(data, "debian-descriptions", "de")
    train = documents[documents.split == "train"]
    german, generator = train.lang == "de", np.random.default_rng(0)
    permuted = train.copy()
    permuted.loc[german, "link"] = generator.permutation(train.link[german].to_numpy())
    few = train.link.isin(generator.choice(train.link[german].to_numpy(), 300, replace=False))
    lexicon = read_lexicon(data / "lexicons" / "muse" / "en-de.dict.gz")
    variants = {
        "all links": (PLTM(50), train),
        "300 links": (PLTM(50), train.assign(link=train.link.where(few))),
        "permuted links": (PLTM(50), permuted),
        "LDA": (LDA(50), train),
    }
    for name, (model, rows) in variants.items():
        result = fit(
            model, Corpus(rows, min_df=2), num_sweeps=200, num_chains=num_chains, workers=1
        )
        reference = result.corpus.encode(documents[documents.split == "reference"])
        for kind, evidence in (("MUSE", {"pairs": lexicon}), ("links", {"documents": reference})):
            found = [transfer_verdict(result, chain=each, **evidence) for each in range(num_chains)]
            table = pd.DataFrame(map(vars, found))
            ranges = ", ".join(
                f"{column} {table[column].min():.3f} to {table[column].max():.3f}"
                for column in ("num_pairs", "cvl", "baseline", "p_value", "alignment")
            )
            print(f"{name}, pairs from {kind}: {table.verdict.value_counts().to_dict()}; {ranges}")


def ecnews(data):
    """An English classifier on Chinese news, with CC-CEDICT as the only bridge."""
    documents = read_pair(data, "ecnews", "zh")
    documents = documents.assign(tokens=documents.text.str.split()).drop(columns="text")
    corpus = Corpus(documents[documents.split == "train"])
    lexicon = read_lexicon(data / "lexicons" / "cedict" / "cedict_1_0_ts_utf-8_mdbg.txt.gz")
    result = fit(WordTransfer(50, lexicon=lexicon), corpus, num_sweeps=300, num_chains=1)
    found, seconds = timed(adaptation, result, documents[documents.split == "test"])
    print(f"{found}\n{found.by_class.round(3)}\nadaptation took {seconds:.1f} s")
    print(
        f"language accuracy on training documents {found.language_accuracy_training:.3f}, on words "
        f"{found.language_accuracy_words:.3f}; segregation {segregation(result):.3f}"
    )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (speed, sampling, verdicts, ecnews)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    options = parser.parse_args()
    for part in options.parts or parts:
        print(f"# {part}")
        parts[part](options.data)
