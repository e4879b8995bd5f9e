"""Measure the partial sampler, and print its tables.

    python benchmarks/partial.py DATA [--only PART ...] [--copies 10] [--repeats 3]

The corpus is ``DATA/benchmark``, so many times over. The default part, ``threads``, takes under
two minutes. Wall times need an idle machine; CPU times are given beside them.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
import speed_jobs as jobs
from speed import header, row
from speed_corpora import LANGUAGES, unpack_benchmark
from speed_mallet import Mallet

from crosstopic.corpus import read_corpus
from crosstopic.inference import fit, from_mallet
from crosstopic.inference.internal import run_of
from crosstopic.inference.samplers.partial.sampler import PartialSampler
from crosstopic.inference.samplers.partial.sweeper import STEPS
from crosstopic.models import PLTM

TOPICS, SWEEPS = 50, 30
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


class Benchmark:
    def __init__(self, options, scratch):
        self.options, self.scratch = options, scratch
        self.source = unpack_benchmark(options.data, scratch / "source")
        self.folder = write_copies(self.source, scratch / "copies", options.copies)

    def warm(self):
        corpus = read_corpus(self.folder, **AS_GIVEN)
        return fit(MODEL, corpus, sampler="partial", num_chains=1, num_sweeps=SWEEPS)

    def in_turns(self, num_tokens, works):
        """Print each work's speed, and its ratios to the first."""
        turns = [[seconds(work) for work in works.values()] for _ in range(self.options.repeats)]
        header(f"{num_tokens:,} tokens", "Million/s", "Ratio", "Million/CPU s", "Ratio")
        for at, name in enumerate(works):
            cells = []
            for clock in (0, 1):
                cells.append(median(SWEEPS * num_tokens / 1e6 / turn[at][clock] for turn in turns))
                cells.append(median(turn[0][clock] / turn[at][clock] for turn in turns))
            row(name, *(f"{cell:.2f}" for cell in cells))

    def threads(self):
        import tomotopy

        result = self.warm()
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
        self.in_turns(result.corpus.num_tokens, works)

    def steps(self):
        run = run_of(self.warm())
        sweeper = PartialSampler(run.layout).load(run.chains).sweeper
        header("Part of a sweep", "CPU ms")
        for name, steps in {"φ": STEPS[:3], "tokens": STEPS[3:4], "counting": STEPS[4:]}.items():
            times = [jobs.timed(lambda s=steps, g=g: sweeper.run(s, g))[1] for g in range(5)]
            row(name, f"{1e3 * median(times):.0f}")
        counts, cpu = jobs.timed(sweeper.path_counts)
        row(f"packing {8 * counts.nnz / 1e6:.1f} MB of counts", f"{1e3 * cpu:.0f}")

    def cluster(self):
        from distributed import Client, LocalCluster

        result, local = self.warm(), {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=2, threads_per_worker=1, **local) as at, Client(at) as client:
            result.resume(1, executor=client)
            works = {
                "2 threads": lambda: result.resume(SWEEPS, workers=2),
                "2 Dask workers": lambda: result.resume(SWEEPS, executor=client),
            }
            self.in_turns(result.corpus.num_tokens, works)

    def reach(self):
        """The time to the log joint that MALLET has after 500 sweeps."""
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
        header(f"To {level / corpus.num_tokens:.3f} a token", "Sweeps", "Seconds", "CPU seconds")
        row("MALLET", 500, f"{wall[500]:.1f}", f"{cpu[500]:.1f}")
        for sampler in ("partial", "collapsed"):
            options = {"sampler": sampler, "num_chains": 1, "workers": 2}
            result = fit(MODEL, corpus, num_sweeps=50, **options)
            while not (reached := result.trace["log_joint"][0] >= level).any():
                if result.num_sweeps >= 2000:
                    raise SystemExit(f"the {sampler} sampler has not reached it in 2,000 sweeps")
                result = result.resume(50)
            options["num_sweeps"] = int(reached["draw"][reached][0])
            times = seconds(lambda options=options: fit(MODEL, corpus, **options))
            row(sampler, options["num_sweeps"], *(f"{each:.1f}" for each in times))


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
