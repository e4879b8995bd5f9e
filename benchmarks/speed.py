"""Measure crosstopic beside MALLET 2.0.8 and tomotopy, and print the tables of docs/figures.md.

    python benchmarks/speed.py DATA --mallet PATH/TO/bin/mallet [--only PART ...] [--repeats 3]
                               [--baseline CHECKOUT]

DATA holds ``benchmark/``, ``corpora/`` and ``lexicons/``. Run it on an idle machine. The parts
``news`` and ``start`` also measure the CHECKOUT of another commit, if one is given.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from statistics import median
from unittest import mock

import speed_jobs as jobs
from speed_corpora import LANGUAGES, unpack_benchmark, write_synthetic
from speed_mallet import Mallet

LEVEL = -7.26
TOPICS = (10, 50, 100, 500, 2000)


def alone(job, *arguments, **options):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments, **options).result()


def importable(checkout, folder):
    """Return a folder from which Python imports a checkout, ahead of the installed package."""
    (folder / "crosstopic").mkdir(parents=True)
    for package in ("analysis", "cli", "corpus", "inference", "models"):
        (folder / "crosstopic" / package).symlink_to((checkout / package).resolve(strict=True))
    return str(folder)


@contextmanager
def one_core():
    """Keep this process and those it starts on one core, where the system allows it."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    if cores:
        os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        if cores:
            os.sched_setaffinity(0, cores)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


class Benchmark:
    def __init__(self, options, scratch):
        self.options, self.scratch = options, scratch
        self.folder = unpack_benchmark(options.data, scratch / "benchmark")
        self.num_tokens = sum(map(len, jobs.documents_of(self.folder)["tokens"]))
        self.mallet = Mallet(options.mallet, self.folder)
        self.measured = cache(self.measure)
        checkouts = {"This checkout": Path(__file__).parents[1], "Baseline": options.baseline}
        self.checkouts = {
            name: importable(path, scratch / name) for name, path in checkouts.items() if path
        }

    def measure(self, repeat, tool, num_topics, num_chains=1):
        """Tokens per CPU second over sweeps 100 to 200 on one core, and the peak memory."""
        with one_core():
            if tool == "MALLET":
                cpu, _, peak = self.mallet.run(num_topics, 200)
                return 100 * self.num_tokens / (cpu[200] - cpu[100]), peak
            if tool == "tomotopy":
                return alone(jobs.tomotopy_sweeps, self.folder, num_topics)
            muse = self.options.data / "lexicons" / "muse" / "en-de.dict.gz"
            lexicon = muse if tool == "WordTransfer" else None
            return alone(jobs.sweeps, self.folder, tool, num_topics, num_chains, lexicon)

    def table(self):
        works = {
            "PLTM, K = 50, one chain": (("PLTM", 50), ("MALLET", 50)),
            "PLTM, K = 50, four chains in total": (("PLTM", 50, 4), ("MALLET", 50)),
            "`WordTransfer` with MUSE, K = 50": (("WordTransfer", 50), ("MALLET", 50)),
        }
        self.beside_peers(works)

    def lists(self):
        works = {
            "PLTM, K = 500, one chain": (("PLTM", 500), ("MALLET", 500)),
            "`MLSLDA`, flat, K = 50": (("MLSLDA", 50), ("tomotopy", 50)),
        }
        self.beside_peers(works)

    def beside_peers(self, works):
        runs = {work: [] for work in works}
        for repeat in range(self.options.repeats):
            for work, both in works.items():
                runs[work].append([self.measured(repeat, *each) for each in both])
        header("Work", "Million tokens/s", "Peer", "Ratio (range)", "Peak MB, ours / peer's")
        for work, pairs in runs.items():
            ratios = [ours[0] / peer[0] for ours, peer in pairs]
            ours, peer = (median(pair[side][0] for pair in pairs) / 1e6 for side in (0, 1))
            ratio = f"**{median(ratios):.2f}×** ({min(ratios):.2f} to {max(ratios):.2f})"
            memory = " / ".join(f"{each[1] / 1e6:.0f}" for each in pairs[-1])  # compiled by then
            row(work, f"{ours:.1f}", f"{works[work][1][0]} {peer:.1f}", ratio, memory)

    def news(self):
        speeds = []
        for folder in self.checkouts.values():
            # A new process starts with this one's path.
            with one_core(), mock.patch.object(sys, "path", [folder, *sys.path]):
                speeds.append(alone(jobs.news, self.options.data, folder))
        header("`ecnews` with CEDICT, million tokens/s", *self.checkouts, "Ratio")
        for name, ours in speeds[0].items():
            cells = (f"{each[name] / 1e6:.1f}" for each in speeds)
            row(f"`{name}`", *cells, f"{ours / speeds[-1][name]:.2f}×")

    def threads(self):
        header("The partial sampler, ten copies of the corpus", "Ratio (range)")
        ratios = alone(jobs.two_threads, self.folder, self.options.repeats)
        spread = f"({min(ratios):.2f} to {max(ratios):.2f})"
        row("One chain on two threads, over one", f"{median(ratios):.2f}× {spread}")

    def plot(self):
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6, 3.4), layout="constrained")
        axes = figure.subplots()
        header("Million tokens/s at K =", *TOPICS)
        for tool, label in {"PLTM": "crosstopic", "MALLET": "MALLET 2.0.8"}.items():
            speeds = [self.measured(0, tool, num_topics)[0] / 1e6 for num_topics in TOPICS]
            row(label, *(f"{speed:.1f}" for speed in speeds))
            axes.plot(TOPICS, speeds, marker="o", label=label)
        axes.set(xscale="log", xlabel="topics (K)", ylabel="million tokens per CPU second")
        axes.set(title="PLTM, one chain on one core", ylim=(0, None))
        axes.set_xticks(TOPICS, map(str, TOPICS))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        figure.savefig(self.options.plot, dpi=130)

    def reach(self):
        header("One chain, K = 50", f"Sweeps to {LEVEL}", "CPU seconds", "After 1,000 sweeps")
        with one_core():
            needed, seconds, last = alone(jobs.reach, self.folder, LEVEL)
            row("crosstopic", needed, f"{seconds:.1f}", f"{last:.3f}")
            state = self.scratch / "state"
            self.mallet.run(50, 1000, "--output-state", state, "--output-state-interval", "100")
            states = {sweep: Path(f"{state}.{sweep}") for sweep in range(100, 1001, 100)}
            needed, last = alone(jobs.rescore, states, LEVEL)
            # A second run from the same seed, since writing states is no part of the time.
            seconds = f"{self.mallet.run(50, needed)[0][needed]:.1f}" if needed else "never"
            row("MALLET", needed or "never", seconds, f"{last:.3f}")

    def scale(self):
        paper = write_synthetic(self.scratch / "paper", 700_000)
        header("Scale", "Result")
        seconds, peak = alone(jobs.five_chains, paper)
        peer = Mallet(self.options.mallet, paper).run(50, 1000)[1][1000]
        row("Five chains of 1,000 sweeps", f"{seconds:.0f} s, {peak / 1e9:.2f} GB")
        row("One chain of MALLET", f"{peer:.0f} s; ours took {seconds / peer:.2f} of that")
        job = partial(alone, jobs.sweeps, name="PLTM", num_topics=50, first=50, count=50)
        with one_core():
            small, large = job(paper), job(write_synthetic(self.scratch / "tenfold", 7_000_000))
        growth = (
            f"{small[0] / large[0]:.2f}× the time per token, {large[1] / small[1]:.1f}× the memory"
        )
        row("Ten times the tokens, one chain", growth)

    def rest(self):
        header("Around the sweep", "Result")
        ratio = alone(jobs.two_cores, self.folder, self.options.repeats)
        row("Four chains on two cores", f"{ratio:.2f} of the time on one")
        with one_core():
            for num_topics in (50, 500):
                encoded, raw = alone(jobs.transform, self.folder, num_topics)
                ratios = f"{encoded:.2f}× the speed of fitting; {raw:.2f}× with encoding"
                row(f"`transform`, K = {num_topics}", ratios)

    def start(self):
        """Time the command from its start, on an empty cache of kernels and then on a full one."""
        files = [self.folder / f"{lang}.txt" for lang in LANGUAGES]
        arguments = ["fit", *files, "--format", "mallet-tokens", "--topics", "50", "--sweeps", "1"]
        arguments += ["--alpha", "1", "--beta", "0.01"]  # learned priors need 50 sweeps to start
        arguments += ["--out", self.scratch / "run", "--overwrite"]

        def seconds(folder):
            environment = {**os.environ, "PYTHONPATH": folder, "NUMBA_CACHE_DIR": f"{folder}/cache"}
            command = [sys.executable, "-m", "crosstopic.cli", *arguments]
            run = partial(subprocess.run, command, check=True, capture_output=True, env=environment)
            return jobs.timed(run, time.perf_counter)[1]

        header("`crosstopic fit` of one sweep, seconds", *self.checkouts, "Ratio")
        for name in ("The first, with compiling and saving", "A later one"):
            times = [seconds(each) for each in self.checkouts.values()]
            row(name, *(f"{each:.1f}" for each in times), f"{times[-1] / times[0]:.2f}×")


def main():
    parts = ["table", "lists", "news", "threads", "plot", "reach", "scale", "rest", "start"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--mallet", type=Path, required=True)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--plot", type=Path, default=Path("speed.png"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options, Path(scratch))
        for part in options.only:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
