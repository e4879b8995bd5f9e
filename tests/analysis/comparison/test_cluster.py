import itertools
import os
import signal
import socket
import sys
from concurrent.futures import Executor
from unittest import mock

import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
import tiny
from early_sweeps import CHANGES, assert_beginning_early_changes_nothing
from tiny_cases import batch_of

from crosstopic.analysis import compare, connect
from crosstopic.analysis.comparison.grid import Grid, Job
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, sample_documents
from crosstopic.inference import fit
from crosstopic.inference.internal import fit_state
from crosstopic.inference.mcmc.workers import Threads
from crosstopic.inference.partial.cluster import ClusterBatch, ClusterSampler
from crosstopic.models import LDA, MLSLDA, PLTM

distributed = pytest.importorskip("distributed")

DOCUMENTS = sample_documents(["en", "de"])
CORPUS = Corpus(DOCUMENTS)


@pytest.fixture
def client(cluster_client):
    cluster_client.wait_for_workers(2)  # an earlier test may have ended one
    return cluster_client


@pytest.fixture(scope="module")
def cluster_client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("workers"),
            memory_limit=0,
        ) as cluster,
        connect(cluster.scheduler_address, timeout=60) as client,
    ):
        yield client


def test_two_workers_give_the_local_draws_also_when_one_is_ended(client, tmp_path):
    options = {"num_sweeps": 40, "num_chains": 2}
    local = fit(PLTM(6), CORPUS, **options)
    remote = fit(PLTM(6), CORPUS, executor=client, **options)
    np.testing.assert_array_equal(remote.assignments, local.assignments)
    np.testing.assert_array_equal(remote.trace.log_joint, local.trace.log_joint)

    models = {"links": PLTM(6), "none": LDA(6), "broken": lambda _: LDA(0)}
    few = DOCUMENTS.drop(columns="label")
    tables = [compare(models, few, executor=each, **options) for each in (None, client)]
    pd.testing.assert_frame_equal(*(table.drop(columns="seconds") for table in tables))

    marker = tmp_path / "ended"

    def ending_once(result):
        """End the first worker that gets here, while its job is half done."""
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            return result.assignments
        os._exit(1)

    before = set(client.run(os.getpid).values())
    jobs = [Job(PLTM(6), CORPUS, (20, 40), ending_once, seed) for seed in range(3)]
    outcomes = Grid(num_chains=2, executor=client).run(jobs)
    assert len(before) == 2
    assert len(before & set(client.run(os.getpid).values())) == 1
    for seed, outcome in enumerate(outcomes):
        expected = fit(PLTM(6), CORPUS, seed=seed, **options).assignments
        np.testing.assert_array_equal(outcome.measured[40], expected)


def test_a_chain_in_shards_has_the_local_draws_also_when_a_worker_is_killed(client):
    options = {"sampler": "partial", "num_sweeps": 30, "num_chains": 1}
    corpus = Corpus([*tiny.planted_documents(), *tiny.documents("de: de0_0 de0_1", "en:")])
    rated = MLSLDA(3, tiny.planted_lexicon(), alpha=dist.Gamma(1.0, 1.0))
    short = options | {"num_sweeps": 4, "record_every": 2, "init": "random"}
    local = fit(rated, corpus, **short)
    assert fit(rated, corpus, executor=client, **short).trace.identical(local.trace)

    waits, wait = itertools.count(), ClusterBatch._wait_for
    before = client.run(os.getpid)

    def kill_in_the_third_round(batch, future):
        if next(waits) == 6:  # while the sweeps that it is waiting for are under way
            os.kill(before[min(before)], signal.SIGKILL if os.name == "posix" else signal.SIGTERM)
        wait(batch, future)

    with (
        mock.patch.object(ClusterBatch, "_wait_for", kill_in_the_third_round),
        mock.patch.object(Threads, "token_draws", 1),  # short segments, so sweeps begin early
    ):
        remote = fit(PLTM(6), CORPUS, executor=client, **options)
    local = fit(PLTM(6), CORPUS, **options)
    assert len(before) == 2 and min(before) not in client.nthreads()
    np.testing.assert_array_equal(remote.assignments, local.assignments)
    assert remote.trace.identical(local.trace)
    np.testing.assert_array_equal(remote.posterior.doc_topic(), local.posterior.doc_topic())


def test_a_sweep_that_begins_early_on_the_workers_changes_no_draw(client):
    structure = fit_state(fit(PLTM(6, alpha=1.0), CORPUS, num_sweeps=0, init="random")).structure
    for change in CHANGES.values():
        assert_beginning_early_changes_nothing(batch_of(ClusterSampler(structure, client)), change)


def test_a_paused_worker_is_named_and_changes_no_draw(client):
    def set_status(name, dask_worker):
        dask_worker.status = distributed.core.Status[name]

    options, worker = (
        {"sampler": "partial", "num_chains": 1, "num_sweeps": 30},
        [*client.nthreads()][:1],
    )

    def pause(_):
        client.run(set_status, "paused", workers=worker)
        return {}

    try:
        with pytest.warns(CrosstopicWarning, match="has paused tcp.*the others go on"):
            remote = fit(PLTM(6), CORPUS, executor=client, monitors=[pause], **options)
    finally:
        client.run(set_status, "running", workers=worker)
    np.testing.assert_array_equal(remote.assignments, fit(PLTM(6), CORPUS, **options).assignments)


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
