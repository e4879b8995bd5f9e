"""Measure the peak resident memory of a large fit, and print its tables.

    python benchmarks/memory.py DATA [--only PART ...] [--copies 10]

The corpus is ``DATA/benchmark`` as Parquet files, so many times over and a tenth as often. Each
figure comes from a process of its own, and does not need an idle machine.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

from partial import AS_GIVEN, MODEL, write_copies
from speed import alone, header, row
from speed_corpora import unpack_benchmark
from speed_jobs import peak_memory

from crosstopic.analysis import segregation, transfer_by_topic, write_shares
from crosstopic.corpus import Corpus, read_corpus, read_documents
from crosstopic.inference import fit, load

SWEEPS = 25  # enough for a chain to hold as many draws as it ever will


def fit_from_files(folder, out, lean=True):
    corpus = read_corpus(folder, **AS_GIVEN) if lean else Corpus(read_documents(folder), **AS_GIVEN)
    fit(MODEL, corpus, num_sweeps=SWEEPS, num_chains=2, checkpoint=out)
    return corpus.num_tokens, peak_memory()


def load_and_analyse(path):
    warnings.simplefilter("ignore")
    result = load(path)
    result.posterior.top_words(), segregation(result), transfer_by_topic(result)
    write_shares(result, path.parent / "shares", overwrite=True)
    return result.corpus.num_tokens, peak_memory()


class Benchmark:
    def __init__(self, options, scratch):
        self.options, self.scratch = options, scratch
        self.source = unpack_benchmark(options.data, scratch / "source")

    def table(self, copies):
        """Begin a table, and return the folder and the fit's file of each of its two sizes."""
        sizes = max(round(copies / 10), 1), copies
        header("Peak memory", *(f"MB, {size} ×" for size in sizes), "Ratio", "Bytes a token more")
        folders = [self.scratch / str(size) for size in sizes]
        for size, folder in zip(sizes, folders, strict=True):
            if not folder.exists():
                write_copies(self.source, folder, size)
        return [(folder, folder.with_suffix(".fit")) for folder in folders]

    def local(self, lean=True):
        sizes, name = self.table(self.options.copies), "without text" if lean else "with text"
        show(f"files to fit, {name}", [alone(fit_from_files, *each, lean) for each in sizes])
        show(f"loading and analysis, {name}", [alone(load_and_analyse, out) for _, out in sizes])

    def text(self):
        self.local(lean=False)


def show(name, runs):
    (few, low), (many, high) = runs
    further = f"{(high - low) / (many - few):.1f}"
    row(name, f"{low / 1e6:.0f}", f"{high / 1e6:.0f}", f"{high / low:.2f}", further)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parts = ["local", "text"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts[:1])
    parser.add_argument("--copies", type=int, default=10)
    options = parser.parse_args()
    if options.copies < 2:
        parser.error("at least two copies are needed")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options, Path(scratch))
        for part in options.only:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
