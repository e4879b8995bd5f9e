"""Fits on a Dask cluster. Its workers run in this process, whose kernels are loaded, over TCP."""

import asyncio
import itertools
import os
import signal
import socket
import sys
import time
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from unittest import mock

import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
import tiny

from crosstopic.analysis import compare, connect
from crosstopic.analysis.comparison.grid import Grid, Job
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, sample_documents
from crosstopic.inference import fit, load
from crosstopic.inference.internal import fit_state
from crosstopic.inference.partial import cluster as clusters
from crosstopic.inference.partial import parts, worker
from crosstopic.inference.partial.cluster import ClusterBatch, ClusterSampler
from crosstopic.inference.storage import checkpoint
from crosstopic.inference.storage.shards import folder_of
from crosstopic.models import LDA, PLTM, TreePLTM

distributed = pytest.importorskip("distributed")

DOCUMENTS = sample_documents(["en", "de"])
CORPUS = Corpus(DOCUMENTS)
ROWS = [row | {"label": str(row["response"] > 1)} for row in tiny.planted_documents()]
PLANTED = Corpus([*ROWS, *tiny.documents("de: de0_0 de0_1", "en:")])
MODEL = PLTM(3, alpha=0.5, beta=0.1)
ONE_CHAIN = {"sampler": "partial", "num_chains": 1, "init": "random"}
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


class Cluster:
    """A client, and workers that come and go."""

    def __init__(self, client, folder):
        self.client, self.folder, self.workers = client, folder, []

    def add(self, kind=distributed.Worker):
        async def start():
            options = {"nthreads": 1, "memory_limit": 0, "local_directory": self.folder}
            return await kind(self.client.scheduler.address, **options, **LOOPBACK)

        self.workers.append(self.client.sync(start))

    def end(self, ended):
        """Close a worker, without saving what it holds."""
        self.workers.remove(ended)
        self.client.sync(ended.close)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    scheduler = {"dashboard": False, **LOOPBACK}
    with (
        distributed.LocalCluster(
            n_workers=0, protocol="tcp://", scheduler_kwargs=scheduler, **LOOPBACK
        ) as local,
        distributed.Client(local) as client,
    ):
        cluster = Cluster(client, str(tmp_path_factory.mktemp("workers")))
        yield cluster
        while cluster.workers:
            cluster.end(cluster.workers[0])


@pytest.fixture
def cluster(running, monkeypatch):
    monkeypatch.setattr(parts, "_PART_TOKENS", PLANTED.num_tokens // 7)
    monkeypatch.setattr(clusters, "_SWEEPS_BETWEEN_COPIES", 6)
    monkeypatch.setattr(clusters, "_POLL_SECONDS", 0.1)
    while len(running.workers) < 2:
        running.add()
    return running


def assert_same(first, second):
    """Compare all that the chains hold."""
    assert first.trace.identical(second.trace)
    for one, other in zip(fit_state(first).chains, fit_state(second).chains, strict=True):
        np.testing.assert_equal(*(_contents(chain) for chain in (one, other)))


def _contents(chain):
    blocks = [
        vars(block) | {"tables": {name: each.toarray() for name, each in block.tables.items()}}
        for block in chain.sums.blocks
    ]
    return vars(chain) | {"sums": (blocks, [vars(draw) for draw in chain.sums.draws])}


def at_sweep(number, action):
    """Do something while the tasks up to a sweep are under way."""
    wait, pending = ClusterBatch._wait_for, [action]

    def acting(batch, future):
        if pending and sum(isinstance(entry, int) for entry in batch._log) >= number:
            pending.pop()()
        wait(batch, future)

    return mock.patch.object(ClusterBatch, "_wait_for", acting)


def test_two_workers_give_the_local_draws_also_when_one_is_ended(cluster, tmp_path):
    options, client = {"num_sweeps": 20, "num_chains": 2}, cluster.client
    with connect(client.scheduler.address, timeout=60) as own:
        assert_same(*(fit(PLTM(6), CORPUS, executor=each, **options) for each in (None, own)))

    models = {"links": PLTM(6), "none": LDA(6), "broken": lambda _: LDA(0)}
    few = DOCUMENTS.drop(columns="label")
    tables = [compare(models, few, executor=each, **options) for each in (None, client)]
    pd.testing.assert_frame_equal(*(table.drop(columns="seconds") for table in tables))

    marker = tmp_path / "ended"

    def ending_once(result):
        """End the first worker that gets here, while its job is half done."""
        with suppress(FileExistsError):
            marker.touch(exist_ok=False)
            own = distributed.get_worker()
            asyncio.run_coroutine_threadsafe(own.close(executor_wait=False), own.loop.asyncio_loop)
            while own.status.name == "running":
                time.sleep(0.01)
        return result.assignments

    jobs = [Job(PLTM(6), CORPUS, (10, 20), ending_once, seed) for seed in range(3)]
    outcomes = Grid(num_chains=2, executor=client).run(jobs)
    assert len(client.nthreads()) == 1
    cluster.workers[:] = [each for each in cluster.workers if each.address in client.nthreads()]
    for seed, outcome in enumerate(outcomes):
        expected = fit(PLTM(6), CORPUS, seed=seed, **options).assignments
        np.testing.assert_array_equal(outcome.measured[20], expected)


@pytest.mark.parametrize("name", ["PLTM", "CBiLDA", "MLSLDA", "labels", "SoftLink"])
def test_a_chain_in_shards_is_the_local_one_and_is_fetched_once(cluster, monkeypatch, name):
    monkeypatch.setattr("crosstopic.inference.samplers.swap._SWEEPS_BETWEEN", 2)
    sampled = {"alpha": dist.Gamma(np.ones(3), 1.0), "beta": dist.Gamma(1.0, 1.0)}
    priors = {"PLTM": sampled, "SoftLink": {"alpha": 0.2, "beta": 0.1, "source_sweeps": 2}}
    options = priors.get(name, {"alpha": 0.5}) | ({"target": "label"} if name == "labels" else {})
    model = tiny.zoo_model(name.replace("labels", "MLSLDA"), 3, tiny.planted_lexicon(), **options)
    run = partial(fit, model, PLANTED, num_sweeps=6, record_every=3, **ONE_CHAIN)
    with mock.patch.object(
        ClusterBatch, "assignments", autospec=True, side_effect=ClusterBatch.assignments
    ) as fetches:
        assert_same(run(executor=cluster.client), run())
    assert fetches.called == (name == "SoftLink")  # whose terms reach into other shards


def test_a_killed_worker_costs_only_the_sweeps_since_the_last_copies(cluster, monkeypatch):
    monkeypatch.setattr(worker, "_LARGE_BYTES", 1_000)  # so that arrays are fetched one by one
    cluster.add(partial(distributed.Nanny, env={"OMP_NUM_THREADS": "1"}))
    nanny, run = cluster.workers[-1], partial(fit, MODEL, PLANTED, num_sweeps=22, **ONE_CHAIN)
    kill = partial(os.kill, nanny.pid, signal.SIGKILL if os.name == "posix" else signal.SIGTERM)
    killed, repeated, deal = nanny.worker_address, [], ClusterBatch._deal

    def dealing(batch):
        deal(batch)
        repeated.append(sum(isinstance(entry, int) for entry in batch._log))

    monkeypatch.setattr(ClusterBatch, "_deal", dealing)
    with mock.patch.object(nanny, "instantiate", mock.AsyncMock()), at_sweep(15, kill):
        assert_same(run(executor=cluster.client), run())
        cluster.end(nanny)
    assert killed not in cluster.client.nthreads()
    assert len(repeated) > 1 and max(repeated) <= 6


def test_no_copy_is_a_replica_that_dask_may_drop(cluster):
    state = fit_state(fit(MODEL, PLANTED, num_sweeps=0, **ONE_CHAIN))
    batch = ClusterSampler(state.structure, cluster.client).load(state.chains)
    batch.sweep(7)
    assert len(batch._copies) == 2
    for pair in batch._copies:
        holders = sorted(map(list, cluster.client.who_has(pair).values()))
        assert holders == sorted([each.address] for each in cluster.workers)


def test_all_workers_may_be_replaced_at_once(cluster):
    def replace_all():
        while cluster.workers:
            cluster.end(cluster.workers[0])
        cluster.add(), cluster.add()

    run = partial(fit, MODEL, PLANTED, num_sweeps=12, **ONE_CHAIN)
    with at_sweep(10, replace_all):
        assert_same(run(executor=cluster.client), run())


def test_a_paused_worker_is_named_and_changes_no_draw(cluster):
    def set_status(name, dask_worker):
        dask_worker.status = distributed.core.Status[name]

    become = partial(cluster.client.run, set_status, workers=[cluster.workers[0].address])
    kept = {"keep": "assignments", "monitors": [lambda now: {"again": now.log_joint[0]}]}
    run = partial(fit, MODEL, PLANTED, num_sweeps=22, record_every=5, **kept, **ONE_CHAIN)
    try:
        with (
            at_sweep(10, partial(become, "paused")),
            pytest.warns(CrosstopicWarning, match="has paused tcp.*the others go on"),
        ):
            remote = run(executor=cluster.client)
    finally:
        become("running")
    assert_same(remote, run())


def test_the_workers_write_checkpoints_that_open_and_resume(cluster, tmp_path, monkeypatch):
    model = TreePLTM(3, tiny.planted_lexicon(), alpha=0.5, beta=dist.Gamma(1.0, 1.0))
    path = tmp_path / "run"
    monkeypatch.setattr("crosstopic.inference.samplers.moves._TOKENS_OF_AN_UPDATE", 100)
    run = partial(fit, model, PLANTED, **ONE_CHAIN | {"num_chains": 2}, record_every=2)
    writes = mock.Mock(side_effect=checkpoint.write_fit)
    monkeypatch.setattr(checkpoint, "write_fit", writes)

    def crash(now):
        assert now.num_sweeps < 14, "the calling process has crashed"
        return {}

    with pytest.raises(AssertionError, match="crashed"):
        run(executor=cluster.client, checkpoint=path, checkpoint_every=4, monitors=[crash])
    assert writes.call_count == 1 and len([*folder_of(path).iterdir()]) == 1 + 2 * 2
    assert_same(saved := load(path), run(num_sweeps=12))

    shard = min(folder_of(path).iterdir())
    shard.write_bytes(shard.read_bytes()[:-99])
    with pytest.raises(CrosstopicError, match=r"run\.shards.*damaged.*opens at sweep 4"):
        load(path)
    run(num_sweeps=4, seed=1).save(path)
    assert load(path).num_sweeps == 4

    (own := folder_of(path) / "notes.txt").touch()
    options = {"executor": cluster.client, "checkpoint": path, "checkpoint_every": 2}
    assert_same(saved.resume(5, **options), whole := run(num_sweeps=17))
    assert_same(load(path), whole)
    assert writes.call_count == 3 and [*tmp_path.glob("*.shards/*")] == [own]


def test_workers_without_the_folder_leave_checkpoints_to_the_caller(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "folder_of", lambda _: tmp_path / "only here")
    writes = mock.Mock(side_effect=checkpoint.write_fit)
    monkeypatch.setattr(checkpoint, "write_fit", writes)
    run = partial(fit, MODEL, PLANTED, num_sweeps=15, **ONE_CHAIN)
    run(executor=cluster.client, checkpoint=tmp_path / "run", checkpoint_every=4)
    assert [call.args[0].num_sweeps for call in writes.call_args_list] == [4, 8, 12, 15]
    assert_same(load(tmp_path / "run"), run())


def test_a_cluster_without_workers_is_named_and_can_be_left(monkeypatch):
    monkeypatch.setattr("crosstopic.inference.partial.cluster._POLL_SECONDS", 0)
    polls = itertools.count()

    def no_workers(**_):
        if next(polls) == 20:
            signal.raise_signal(signal.SIGINT)
        return {"workers": {}}

    client = mock.Mock(nthreads=dict, scheduler_info=no_workers)
    executor = mock.Mock(Executor, dask_client=client)
    with (
        pytest.warns(CrosstopicWarning, match="goes on when one joins"),
        pytest.raises(
            CrosstopicError, match="stopped while the Dask cluster has no running workers"
        ),
    ):
        fit(PLTM(6), CORPUS, sampler="partial", num_chains=1, executor=executor)


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as closed:  # bound, so nobody else gets the port, but not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(CrosstopicError, match=f"{address}: no Dask scheduler answered"):
            connect(address, timeout=0.3)


@pytest.mark.parametrize("address", ["", None, "tcp://127.0.0.1:port", "smoke://127.0.0.1:1"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(CrosstopicError, match="looks like tcp://HOST:PORT"):
        connect(address, timeout=0.3)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(CrosstopicError, match=r"crosstopic\[dask\]"):
        connect("unused")
