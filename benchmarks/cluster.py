"""Measure what one chain on a Dask cluster costs the calling process, at two sizes of a corpus.

    python benchmarks/cluster.py DATA [--copies 20]

The corpus is ``DATA/benchmark``, so many times over and a tenth as often. PLTM has its default,
sampled priors. The figures are of the sweeps 51 to 150, with their records, sums, swaps, copies and
two checkpoints. Then a worker is killed and one is paused, and the fit is compared with a local
one. All times are CPU times, so the machine need not be idle. It must run Linux.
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

FIRST, LAST, KILLED, PAUSED, SWEEPS = 50, 150, 152, 156, 160
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


class Watcher:
    """Reads the clocks between the segments of a fit, and then harms its workers."""

    def __init__(self, client):
        self.client, self.figures, self.peaks, self.updates = client, {}, [], 0
        self.due = {FIRST: self.begin, LAST: self.end, KILLED: self.kill, PAUSED: self.pause}

    def advance(self, runner, segment, advance=Threads.advance):
        if self.due and min(self.due) <= segment.first:
            self.due.pop(min(self.due))(runner.batches[0])
        return advance(runner, segment)

    def set_values(self, *arguments, set_values=ClusterBatch.set_values):
        self.updates += 1
        set_values(*arguments)

    def clocks(self):
        return np.array([time.process_time(), sum(self.client.run(time.process_time).values())])

    def begin(self, _):
        self.peaks.append(peak_memory())
        Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
        self.before, self.updates = self.clocks(), 0

    def end(self, batch):
        caller, workers = 1e3 * (self.clocks() - self.before) / (LAST - FIRST)
        self.figures = {
            "Counts of words that are not zero": len(batch.counts(0).words.counts),
            "Updates of the priors": self.updates,
            "The workers' CPU ms a sweep": workers,
            "The caller's CPU ms a sweep": caller,
            "The caller's peak MB meanwhile": peak_memory() / 1e6,
        }

    def kill(self, _):
        (self.survivor, _), (_, process) = self.client.run(os.getpid).items()
        os.kill(process, signal.SIGKILL)  # its nanny starts another

    def pause(self, _):
        def paused(dask_worker):
            dask_worker.status = distributed.core.Status.paused

        self.client.wait_for_workers(2)
        self.client.run(paused, workers=[self.survivor])


def drive(folder, address):
    corpus = read_corpus(folder, **AS_GIVEN)
    options = {"sampler": "partial", "num_chains": 1, "num_sweeps": SWEEPS, "init": "random"}
    run = partial(fit, PLTM(TOPICS), corpus, **options)
    with connect(address) as client, warnings.catch_warnings(record=True) as told:
        watcher, saving = Watcher(client), {"checkpoint_every": FIRST}
        with (
            mock.patch.object(Threads, "advance", lambda *given: watcher.advance(*given)),
            mock.patch.object(
                ClusterBatch, "set_values", lambda *given: watcher.set_values(*given)
            ),
        ):
            remote = run(executor=client, checkpoint=folder.with_suffix(".fit"), **saving)
    peak = max(*watcher.peaks, peak_memory())
    assert any("has paused" in str(each.message) for each in told)
    local = run(workers=1)
    assert remote.trace.identical(local.trace)
    assert np.array_equal(remote.assignments, local.assignments)
    assert np.array_equal(remote.posterior.doc_topic(), local.posterior.doc_topic())
    whole = {"The caller's peak MB, from the files to the saved fit": peak / 1e6}
    return {"Tokens": corpus.num_tokens} | watcher.figures | whole


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--copies", type=int, default=20)
    options = parser.parse_args()
    if options.copies < 10:
        parser.error("at least ten copies are needed")
    sizes, runs = (options.copies // 10, options.copies), []
    with tempfile.TemporaryDirectory() as scratch:
        source = unpack_benchmark(options.data, Path(scratch) / "source")
        for size in sizes:
            folder = write_copies(source, Path(scratch) / str(size), size)
            # The scheduler runs in this process, so that the caller's time and memory are its own.
            workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": 0}
            with distributed.LocalCluster(**workers, **LOOPBACK) as cluster:
                runs.append(alone(drive, folder, cluster.scheduler_address))
    header("One chain on two workers", *(f"{size} ×" for size in sizes), "Ratio")
    for name in runs[0]:
        few, many = (each[name] for each in runs)
        row(name, f"{few:,.0f}", f"{many:,.0f}", f"{many / few:.2f}")
    print("\nAfter a kill and a pause, the traces, assignments and shares are the local ones.")


if __name__ == "__main__":
    main()
