import os

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin, get_task_stream, protocol

import transnet as tn


class DieOnce(WorkerPlugin):
    """Ends, without a word, the process of the first worker that starts its second task."""

    def __init__(self, marker):
        self.marker, self.started = marker, 0

    def transition(self, key, start, finish, **_):
        self.started += finish == "executing"
        if self.started == 2 and not self.marker.exists():
            self.marker.touch()
            os._exit(1)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def local():
    adata = tn.datasets.simulate("block", n_genes=160, n_sources=2, n_source=150)
    rng = np.random.default_rng(0)
    adata.X += rng.normal(size=(adata.n_obs, 2)) @ rng.normal(size=(2, 160))
    tn.tl.network(adata, "tissue")
    assert tn.get.hidden_factors(adata)["n_hidden"].min() >= 2
    return adata


def assert_equal_on_cluster(local, target):
    with joblib.parallel_config(backend="dask"):
        remote = tn.tl.network(local, "tissue", target=target, key_added="remote", copy=True)
    pd.testing.assert_frame_equal(tn.get.edges(remote, key="remote"), tn.get.edges(local, target))
    pd.testing.assert_frame_equal(tn.get.precision(remote, "target", key="remote"), tn.get.precision(local, "target"))


@pytest.mark.parametrize("target", [None, "target"])
def test_targets_and_blocks_run_on_both_workers(target, client, local):
    with get_task_stream(client) as stream:
        assert_equal_on_cluster(local, target)
    assert len({task["worker"] for task in stream.data}) == 2


def test_the_groups_are_sent_once_for_all_targets(client, local, monkeypatch):
    sizes, send = [], client._send_to_scheduler
    monkeypatch.setattr(client, "_send_to_scheduler", lambda message: (sizes.append(size_of(message)), send(message)))
    assert_equal_on_cluster(local, None)
    # A group goes as it is at each of five stages, two of them in single precision.
    assert 4 * local.X.nbytes < sum(sizes) < 4.5 * local.X.nbytes


def size_of(message):
    return sum(memoryview(frame).nbytes for frame in protocol.dumps(message))


@pytest.mark.parametrize("target", [None, "target"])
def test_a_lost_worker_changes_nothing(target, client, local, tmp_path):
    client.register_plugin(DieOnce(tmp_path / "died"))
    assert_equal_on_cluster(local, target)
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize("around", [None, ["g3", "g40"]])
def test_both_kinds_of_edge_equal_the_local_ones(around, client, local):
    here = tn.tl.network(local, "tissue", around=around, copy=True)
    with joblib.parallel_config(backend="dask"):
        there = tn.tl.network(local, "tissue", around=around, copy=True)
    for kind in ("direct", "coexpression"):
        pd.testing.assert_frame_equal(tn.get.edges(there, kind=kind), tn.get.edges(here, kind=kind))


def test_stability_of_a_large_target_equals_the_local_one(client, local):
    assert local[local.obs["tissue"] == "target"].X.nbytes > 100_000
    here = tn.tl.stability(local, "target", n_subsamples=3, copy=True)
    with joblib.parallel_config(backend="dask"):
        there = tn.tl.stability(local, "target", n_subsamples=3, copy=True)
    pd.testing.assert_frame_equal(tn.get.edges(there, "target"), tn.get.edges(here, "target"))


def test_comparisons_and_evaluations_equal_the_local_ones(client, local):
    def tables():
        adata = local.copy()
        tn.tl.compare(adata, "tissue", "target", "source0")
        tn.tl.evaluate(adata, "tissue", target="target", methods="empirical_bayes", n_folds=2)
        return tn.get.differences(adata, fdr=1), tn.get.evaluation(adata)

    with joblib.parallel_config(backend="dask"):
        there = tables()
    for remote, own in zip(there, tables(), strict=True):
        pd.testing.assert_frame_equal(remote, own)
