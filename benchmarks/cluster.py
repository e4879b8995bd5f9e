"""Measure what one chain on a Dask cluster costs the calling process, at two sizes of a corpus.

    python benchmarks/cluster.py DATA [--copies 10] [--quick]

The corpus is ``DATA/benchmark``, so many times over and a tenth as often. PLTM has its default,
sampled priors. The figures are of the sweeps 51 to 150, with their records, sums, swaps, copies and
two checkpoints. At the larger size, a worker is then killed and one is paused, and the fit is
compared with a local one. All times are CPU times, so the machine need not be idle. It needs Linux.
``--quick`` measures the sweeps 11 to 60 on two workers, without checkpoints or losses.
"""

import argparse
import os
import signal
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

import distributed
import numpy as np
from partial import AS_GIVEN, TOPICS, write_copies
from speed import alone, header, row
from speed_corpora import unpack_benchmark
from speed_jobs import peak_memory

from crosstopic.analysis import connect
from crosstopic.corpus import read_corpus
from crosstopic.inference import fit
from crosstopic.inference.mcmc.workers import Threads
from crosstopic.inference.partial.cluster import ClusterBatch
from crosstopic.models import PLTM

WHOLE, QUICK = range(50, 150), range(10, 60)  # the sweeps that are measured
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


class Watcher:
    """Reads the clocks between the segments of a fit, and then harms its workers."""

    def __init__(self, client, window, harms):
        self.client, self.figures, self.peak, self.updates = client, {}, 0, 0
        self.due = {window.start: self.begin, window.stop: self.end}
        self.due |= {window.stop + 1: self.kill, window.stop + 10: self.pause} if harms else {}

    def advance(self, runner, segment, advance=Threads.advance):
        if self.due and min(self.due) <= segment.first:
            self.sweep = segment.first
            self.due.pop(min(self.due))(runner.batches[0])
        return advance(runner, segment)

    def set_values(self, *arguments, set_values=ClusterBatch.set_values):
        self.updates += 1
        set_values(*arguments)

    def clocks(self):
        return np.array([time.process_time(), sum(self.client.run(time.process_time).values())])

    def begin(self, _):
        self.peak = peak_memory()
        Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
        self.first, self.before, self.updates = self.sweep, self.clocks(), 0

    def end(self, batch):
        caller, workers = 1e3 * (self.clocks() - self.before) / (self.sweep - self.first)
        self.figures = {
            "Counts of words that are not zero": len(batch.counts(0).words.counts),
            "Updates of the priors": self.updates,
            "The workers' CPU ms a sweep": workers,
            "The caller's CPU ms a sweep": caller,
            "The caller's peak MB meanwhile": peak_memory() / 1e6,
        }

    def kill(self, _):
        (self.second, _), (_, process), _ = self.client.run(os.getpid).items()
        os.kill(process, signal.SIGKILL)

    def pause(self, _):
        def paused(dask_worker):
            dask_worker.status = distributed.core.Status.paused

        self.client.run(paused, workers=[self.second])


def drive(folder, address, window, harms):
    corpus = read_corpus(folder, **AS_GIVEN)
    options = {"sampler": "partial", "num_chains": 1, "init": "random"}
    run = partial(
        fit, PLTM(TOPICS), corpus, num_sweeps=window.stop + (20 if harms else 8), **options
    )
    with connect(address) as client, warnings.catch_warnings(record=True) as told:
        watcher = Watcher(client, window, harms)
        saving = {"checkpoint": folder.with_suffix(".fit"), "checkpoint_every": window.start}
        with (
            mock.patch.object(Threads, "advance", lambda *given: watcher.advance(*given)),
            mock.patch.object(
                ClusterBatch, "set_values", lambda *given: watcher.set_values(*given)
            ),
        ):
            remote = run(executor=client, **(saving if window == WHOLE else {}))
    figures = {"Tokens": corpus.num_tokens} | watcher.figures
    figures["Its peak MB, from the files to the fit"] = max(watcher.peak, peak_memory()) / 1e6
    print(figures, flush=True)
    if harms:
        local = run(workers=1)
        assert not watcher.due and any("has paused" in str(each.message) for each in told)
        assert remote.trace.identical(local.trace)
        assert np.array_equal(remote.assignments, local.assignments)
        assert np.array_equal(remote.posterior.doc_topic(), local.posterior.doc_topic())
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    if options.copies < 10:
        parser.error("at least ten copies are needed")
    sizes, runs = (options.copies // 10, options.copies), []
    # The scheduler runs in this process, so that the caller's time and memory are its own.
    workers = {"n_workers": 2 if options.quick else 3, "threads_per_worker": 1, "memory_limit": 0}
    with (
        tempfile.TemporaryDirectory() as scratch,
        distributed.LocalCluster(**workers, **LOOPBACK) as cluster,
    ):
        source = unpack_benchmark(options.data, Path(scratch) / "source")
        for size in sizes:
            folder = write_copies(source, Path(scratch) / str(size), size)
            plan = (QUICK, False) if options.quick else (WHOLE, size == options.copies)
            runs.append(alone(drive, folder, cluster.scheduler_address, *plan))
    header("One chain on a cluster", *(f"{size} ×" for size in sizes), "Ratio")
    for name in runs[0]:
        few, many = (each[name] for each in runs)
        row(name, f"{few:,.0f}", f"{many:,.0f}", f"{many / few:.2f}")
    if not options.quick:
        print("\nAfter a kill and a pause, the traces, assignments and shares are the local ones.")


if __name__ == "__main__":
    main()
