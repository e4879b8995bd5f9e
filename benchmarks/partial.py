"""Measure the partial sampler, and print its tables.

    python benchmarks/partial.py DATA [--only PART ...] [--copies 10] [--repeats 3]

The corpus is ``DATA/benchmark``, so many times over. Speeds are of `resume`, with its
loading, records, sums and swaps, over the sweeps 31 to 80, where more are summed than later.
Wall times need an idle machine; CPU times are given beside them.
"""

import argparse
import math
import tempfile
import time
from functools import cached_property, partial
from pathlib import Path
from statistics import median, median_high
from unittest import mock

import numpy as np
import psutil
import speed_jobs as jobs
from speed import header, row
from speed_corpora import LANGUAGES, unpack_benchmark
from speed_mallet import Mallet

from crosstopic.corpus import read_corpus
from crosstopic.inference import fit, from_mallet
from crosstopic.inference.internal import fit_state
from crosstopic.inference.partial.sampler import PartialSampler
from crosstopic.inference.partial.shard import STEPS, ShardTables
from crosstopic.models import PLTM

TOPICS, WARM_UP, SWEEPS, MOST_SWEEPS = 50, 30, 50, 1_500
MODEL = PLTM(TOPICS, alpha=50 / TOPICS, beta=0.01)
AS_GIVEN = {"stem": False, "stop_words": None, "tokenizer": str.split, "markup": "keep"}


def seconds(work):
    """Return the wall time, and the CPU time of this process and of those that it started."""

    def now():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return time.perf_counter(), sum(sum(each.cpu_times()[:2]) for each in family)

    before = now()
    work()
    return [after - start for start, after in zip(before, now(), strict=True)]


def write_copies(source, folder, copies):
    """Write each copy of the corpus as one Parquet file of text."""
    folder.mkdir()
    documents = jobs.documents_of(source)
    frame = documents[["lang"]].assign(text=documents["tokens"].map(" ".join))
    for copy in range(copies):
        frame.assign(link=f"{copy}-" + documents["link"]).to_parquet(folder / f"{copy:03}.parquet")
    return folder


def sweeps_to(level, result):
    """Return the first recorded sweep with such a log joint, or infinity if it takes too long."""
    while not (reached := result.trace["log_joint"][0] >= level).any():
        if result.num_sweeps >= MOST_SWEEPS:
            return math.inf
        result = result.resume(50)
    return int(reached["draw"][reached][0])


class Benchmark:
    def __init__(self, options, scratch):
        self.options, self.scratch = options, scratch
        self.source = unpack_benchmark(options.data, scratch / "source")
        self.folder = write_copies(self.source, scratch / "copies", options.copies)

    @cached_property
    def warm(self):
        """A chain whose topics have begun to form."""
        corpus = read_corpus(self.folder, **AS_GIVEN)
        return fit(MODEL, corpus, sampler="partial", num_chains=1, num_sweeps=WARM_UP)

    def in_turns(self, works):
        """Return each work's (turn, clock) seconds."""
        turns = [[seconds(work) for work in works.values()] for _ in range(self.options.repeats)]
        return dict(zip(works, np.swapaxes(turns, 0, 1), strict=True))

    def show(self, times):
        """Print each work's speed, and how many times as fast as it the first is."""
        size, first = self.warm.corpus.num_tokens, next(iter(times.values()))
        header(f"{size:,} tokens", "Million/s", "First ÷ this", "Million/CPU s", "First ÷ this")
        for name, own in times.items():
            cells = np.median([SWEEPS * size / 1e6 / own, own / first], axis=1).T
            row(name, *(f"{cell:.2f}" for cell in cells.flat))

    def threads(self):
        import tomotopy

        result = self.warm
        peer = tomotopy.LDAModel(k=TOPICS, alpha=50 / TOPICS, eta=0.01, seed=1)
        peer.optim_interval, documents = 0, jobs.documents_of(self.source)
        texts = [[f"{own.lang}:{word}" for word in own.tokens] for own in documents.itertuples()]
        for words in texts * self.options.copies:
            peer.add_doc(words)
        peer.train(5, workers=2)
        works = {
            "partial, 2 threads": lambda: result.resume(SWEEPS, workers=2),
            "partial, 1 thread": lambda: result.resume(SWEEPS, workers=1),
            "tomotopy's LDA, 2 workers": lambda: peer.train(SWEEPS, workers=2),
        }
        self.show(self.in_turns(works))

    def steps(self):
        def timed_run(*arguments, untimed=ShardTables.do):
            sweeping.append(jobs.timed(lambda: untimed(*arguments))[1])

        run, sweeping = fit_state(self.warm), []
        tables = PartialSampler(run.structure).load(run.chains).tables
        words = sum(map(len, self.warm.corpus.vocabulary.values()))
        header(f"Part of a sweep, {words:,} words", "CPU ms")
        for name, steps in {"φ": STEPS[:3], "tokens": STEPS[3:4], "counting": STEPS[4:]}.items():
            times = [jobs.timed(lambda s=steps, g=g: tables.do(s, g))[1] for g in range(5)]
            row(name, f"{1e3 * median(times):.0f}")
        counts, cpu = jobs.timed(tables.path_counts)
        row(f"packing {8 * counts.nnz / 1e6:.1f} MB of counts", f"{1e3 * cpu:.0f}")
        with mock.patch.object(ShardTables, "do", autospec=True, side_effect=timed_run):
            whole = jobs.timed(lambda: self.warm.resume(SWEEPS, workers=1))[1]
        row("loading, records, sums and swaps", f"{1e3 * (whole - sum(sweeping)) / SWEEPS:.0f}")

    def cluster(self):
        from distributed import Client, LocalCluster

        result, local = self.warm, {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        # Not in turns, since even an idle cluster would slow the threads down.
        threads = self.in_turns({"2 threads": lambda: result.resume(SWEEPS, workers=2)})
        with LocalCluster(n_workers=2, threads_per_worker=1, **local) as at, Client(at) as client:
            result.resume(1, executor=client)  # the workers import and load the kernels
            dask = self.in_turns({"2 Dask workers": lambda: result.resume(SWEEPS, executor=client)})
        self.show(dask | threads)

    def reach(self):
        """Time a whole `fit`, of the median seed, to the log joint of MALLET's sweep 500."""
        folder, state = self.scratch / "mallet", self.scratch / "state.gz"
        folder.mkdir()
        for lang in LANGUAGES:
            lines = (self.source / f"{lang}.txt").read_bytes().splitlines(keepends=True)
            copies = (b"%d-" % copy + own for copy in range(self.options.copies) for own in lines)
            (folder / f"{lang}.txt").write_bytes(b"".join(copies))
        saving = "--output-state", state, "--output-state-interval", "500"
        cpu, wall, _ = Mallet(self.options.mallet, folder).run(TOPICS, 500, *saving)
        peer = from_mallet(f"{state}.500", languages=LANGUAGES, num_topics=TOPICS)
        level, corpus = peer.log_joint[0], peer.corpus
        title = f"To {level / corpus.num_tokens:.3f} a token"
        header(title, "Sweeps, by seed", "Seconds", "MALLET ÷ this", "CPU seconds", "MALLET ÷ this")
        row("MALLET", 500, f"{wall[500]:.1f}", "1", f"{cpu[500]:.1f}", "1")
        for sampler, seeds in {"partial": self.options.repeats, "collapsed": 1}.items():
            start = partial(fit, MODEL, corpus, sampler=sampler, num_chains=1, workers=2)
            needed = [sweeps_to(level, start(num_sweeps=50, seed=seed)) for seed in range(seeds)]
            cells = ["not reached"] * 4
            if (middle := median_high(needed)) <= MOST_SWEEPS:
                times = seconds(partial(start, num_sweeps=middle, seed=needed.index(middle)))
                ratios = np.divide([wall[500], cpu[500]], times)
                cells = [f"{cell:.1f}" for cell in np.transpose([times, ratios]).flat]
            row(sampler, ", ".join(map(str, needed)), *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parts = ["threads", "steps", "cluster", "reach"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts[:1])
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--mallet", type=Path, help="bin/mallet, for the part reach")
    options = parser.parse_args()
    if "reach" in options.only and options.mallet is None:
        parser.error("the part reach needs --mallet")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options, Path(scratch))
        for part in options.only:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
