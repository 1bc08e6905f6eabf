import networkx as nx
import numpy as np
import pytest

import transnet as tn


@pytest.mark.parametrize("graph", ["banded", "block", "random", "modules"])
def test_samples_follow_the_truth_and_far_sources_do_not(graph):
    adata = tn.datasets.simulate(
        graph, n_genes=14, n_target=20_000, n_source=20_000, n_sources=2, n_informative=1, divergence=0
    )
    errors = [np.abs(np.linalg.inv(np.cov(x.T)) - adata.varp["precision"]).max() for x in np.split(adata.X, 3)]
    assert max(errors[:2]) < 0.1 < 0.4 < errors[2]


def test_the_graphs_are_the_papers():
    banded, block, random = (
        tn.datasets.simulate(g, n_sources=0).varp["precision"] for g in ("banded", "block", "random")
    )
    np.testing.assert_allclose(banded[0, :9], [*(2 * 0.6 ** np.arange(8)), 0])
    np.testing.assert_allclose(block[0, :5], [1.2, 0.9, 0.6, 0.3, 0])
    assert np.count_nonzero(random, axis=0).max() == 10


@pytest.mark.parametrize("n_genes", [2, 21, 70])
def test_modules_are_trees_of_genes_with_unit_variance(n_genes):
    precision = tn.datasets.simulate("modules", n_genes=n_genes, n_sources=0, rng=n_genes).varp["precision"]
    graph = nx.from_numpy_array(np.triu(precision, 1))
    assert nx.is_forest(graph)
    assert [sorted(genes) for genes in nx.connected_components(graph)] == [
        list(range(first, min(first + 20, n_genes))) for first in range(0, n_genes, 20)
    ]
    np.testing.assert_allclose(np.diag(np.linalg.inv(precision)), 1)


def test_the_cells_are_ready_for_a_network(edge_set):
    adata = tn.datasets.pbmc()
    tn.tl.network(adata, "bulk_labels", target="Dendritic")
    assert frozenset(["HLA-DPA1", "HLA-DPB1"]) in edge_set(adata)
