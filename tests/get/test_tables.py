import numpy as np
import pytest
from scipy import stats

import transnet as tn


@pytest.fixture
def fitted(tissues):
    tissues.var["gene_symbol"] = [f"S{j}" for j in range(24)]
    tn.tl.network(tissues, "tissue", target=["target", "source0"])
    return tissues


def test_edges_are_the_pairs_within_the_fdr_strongest_first(fitted):
    pairs = tn.get.edges(fitted, "target", fdr=1)
    assert len(pairs) == 24 * 23 // 2
    assert (pairs["qval"].head(15) < 0.01).all()
    assert pairs["partial_corr"].abs().corr(pairs.index.to_series(), "spearman") < -0.5
    assert (np.sign(pairs["z"]) == np.sign(pairs["partial_corr"])).all()
    assert pairs["partial_corr"].between(pairs["ci_low"], pairs["ci_high"]).all()
    assert (pairs["symbol_a"].str[1:] == pairs["gene_a"].str[1:]).all()
    np.testing.assert_allclose(pairs["qval_target"], stats.false_discovery_control(2 * stats.norm.sf(pairs["z"].abs())))
    for fdr in (None, 0.001):
        assert len(tn.get.edges(fitted, "target", fdr=fdr)) == (pairs["qval"] <= (fdr or 0.1)).sum()


def test_another_fdr_equals_a_refit_with_algorithm_2(tissues, edge_set):
    loose, strict = (
        tn.tl.network(tissues, "tissue", target="target", test="debiased", fdr=fdr, copy=True) for fdr in (0.3, 0.05)
    )
    assert edge_set(loose, fdr=0.05) == edge_set(strict) < edge_set(loose)


def test_hubs_and_graph_agree_with_the_edges(fitted):
    hubs, graph, edges = tn.get.hubs(fitted, "target"), tn.get.graph(fitted, "target"), tn.get.edges(fitted, "target")
    assert hubs["degree"].is_monotonic_decreasing
    assert hubs.set_index("gene")["degree"].to_dict() == dict(graph.degree)
    assert hubs.set_index("gene")["strength"].to_dict() == pytest.approx(dict(graph.degree(weight="weight")))
    assert graph.edges[edges["gene_a"][0], edges["gene_b"][0]]["z"] == edges["z"][0]


def test_the_precision_is_near_the_truth_in_the_inputs_units(tissues):
    units = np.arange(1.0, 25)
    tissues.X *= units
    tn.tl.network(tissues, "tissue", target="target")
    np.testing.assert_allclose(tn.get.precision(tissues) * np.outer(units, units), tissues.varp["precision"], atol=0.5)


def test_sources_show_shared_donors_and_the_gain(tissues):
    tissues.obs["donor"] = np.r_[np.arange(80), np.arange(50, 170), np.arange(200, 320)]
    tn.tl.network(tissues, "tissue", target="target", donor_key="donor")
    table = tn.get.sources(tissues).set_index("source")
    assert table["shared_donors"].to_dict() == {"source0": 30, "source1": 0}
    assert table["similarity"].min() > 0.8
    assert 0.02 < table["transfer_gain"].iloc[0] < 0.5


def test_an_empty_network_gives_empty_tables(tissues):
    tn.tl.network(tissues, "tissue", target="target", fdr=1e-300)
    assert tn.get.edges(tissues).shape == (0, 15)
    assert tn.get.hubs(tissues)["degree"].tolist() == [0] * 24
    assert tn.get.graph(tissues).number_of_edges() == 0


def test_mistakes_say_what_there_is(fitted):
    for call, message in (
        (lambda: tn.get.precision(fitted), "'target', 'source0'"),
        (lambda: tn.get.edges(fitted, "source1"), "Did you mean 'source0'"),
        (lambda: tn.get.edges(fitted, key="net"), "'transnet'"),
        (lambda: tn.get.differences(fitted), "tn.tl.compare"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
