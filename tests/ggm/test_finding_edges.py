"""Stages 3 to 6 of the default method, against something independent."""

from dataclasses import replace

import numpy as np
import pytest
import studies
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import transnet as tn
from transnet.ggm import UNLABELLED, Samples, _pairs, _statistics, benjamini_hochberg, clean
from transnet.ggm._donors import independent_size
from transnet.ggm._edges import Partials, z_score
from transnet.ggm._group import Evidence
from transnet.ggm._neighbours import target_neighbours
from transnet.ggm._null import bulk_slope, bulk_spread
from transnet.ggm._posterior import Posterior, Scores
from transnet.ggm._sources import weigh_sources
from transnet.ggm._statistics import Direct, Given, bound_for_ties


@pytest.mark.parametrize("far", [1, 3])
def test_far_sources_count_for_little(far, groups):
    target, sources, _ = groups(studies.Study("block", far=far))
    weights = weigh_sources(target, sources)
    assert weights.weight[:far].max() < 0.5 * weights.weight[far:].min()
    assert weights.contribution[:far].max() < weights.contribution[far:].min()


def test_sources_that_differ_alike_count_alike_and_unrelated_ones_not_at_all(groups, rng):
    target, sources, _ = groups(studies.Study("block", absent=0.3))
    np.testing.assert_allclose(weigh_sources(target, sources).weight, 1, atol=0.35)
    weights = weigh_sources(target, [replace(one, rows=one.rows[:, rng.permutation(200)]) for one in sources])
    assert not weights.weight.any()
    assert np.abs(weights.similarity).max() < 0.2


def test_a_gene_barred_from_a_list_is_replaced_by_the_next_along_the_chain():
    cov = 0.8 ** np.abs(np.subtract.outer(np.arange(9), np.arange(9)))
    neighbours = target_neighbours(Evidence(cov, 500), None)
    rows = neighbours.rows_for_pairs(np.array([4, 4]), np.array([5, 8]))[:, 0]
    assert [set(neighbours.lists[row]) - {-1} for row in rows] == [{3, 6}, {3, 5}]


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_partial_correlations_equal_those_of_least_squares_residuals(seed):
    rng = np.random.default_rng(seed)
    x = stats.zscore(rng.normal(size=(40, 10)).cumsum(axis=1))
    x[:, 9] = x[:, 8]
    lists, (first, second) = np.array([rng.permutation(10)[:4] for _ in range(10)]), np.triu_indices(8, 1)
    partials = Given(first, second, np.column_stack([first, second]), lists).partials(Evidence(x.T @ x / 40, 40))
    found, rank = partials.partial_corr, partials.n_given
    for at, (i, j) in enumerate(zip(first, second, strict=True)):
        given = x[:, sorted({*lists[i], *lists[j]} - {i, j})]
        residuals = x[:, [i, j]] - given @ np.linalg.lstsq(given, x[:, [i, j]])[0]
        assert (found[at], rank[at]) == pytest.approx((np.corrcoef(residuals.T)[0, 1], np.linalg.matrix_rank(given)))


@pytest.mark.parametrize("dof", [8, 30, 500])
def test_z_scores_are_just_below_students(dof):
    r = np.linspace(0.05, 0.9, 20)
    exact, ours = stats.norm.isf(stats.t.sf(r * np.sqrt(dof / (1 - r**2)), dof)), z_score(r, dof)
    assert (ours <= exact).all()
    np.testing.assert_allclose(ours, exact, rtol=0.01)


@pytest.mark.parametrize(("expressed", "overlap"), [(1, 1), (5, 2), (10, 4)])
def test_rare_genes_get_about_fishers_exact_p_value(expressed, overlap):
    x = np.zeros((150, 2))
    x[:expressed, 0] = x[expressed - overlap : 2 * expressed - overlap, 1] = 1
    pair = Given(np.array([0]), np.array([1]), np.array([[0, 1]]), np.full((2, 1), -1))
    found = Partials(np.corrcoef(x.T)[:1, 1], np.zeros(1), 150)
    z = bound_for_ties(found, clean(Samples.of(x), "pearson", weigh=False), pair).z
    assert 0.5 < stats.norm.sf(z[0]) / stats.hypergeom.sf(overlap - 1, 150, expressed, expressed) < 3


def test_rare_genes_that_add_up_to_another_are_no_edge(rng):
    x = rng.normal(size=(43, 30))
    x[:, :3] = 0
    x[[0, 2], 0] = x[[1, 3], 1] = x[:4, 2] = 1
    found = tn.ggm.calibrated_test(x)
    assert found.partial_corr[0] == pytest.approx(-1)
    assert abs(found.z[0]) < 3


def test_the_design_effect_and_the_slope_are_those_of_the_simulation(groups, rng):
    _, sources, _ = groups(studies.STUDIES["signed, shared donors"])
    assert 750 / independent_size(sources) == pytest.approx(1 + 4 * 0.5**2, rel=0.1)
    z = rng.normal(size=20_000)
    assert bulk_slope(z, 0.6 * z + rng.normal(size=20_000)) == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize("spread", [0.8, 1, 1.3])
def test_the_spread_of_the_bulk_ignores_true_edges(spread, rng):
    z = spread * rng.normal(size=20_000) + 8 * (np.arange(20_000) < 2000)
    assert bulk_spread(z) == pytest.approx(max(spread, 1), abs=0.03)


@pytest.mark.parametrize("known", [True, False])
def test_the_two_z_scores_are_independent_and_standard_without_an_edge(known, groups):
    target, sources, truth = groups(studies.STUDIES["half absent, shared donors"])
    if not known:
        target, *sources = (replace(one, donors=np.full(len(one.rows), UNLABELLED)) for one in (target, *sources))
    scored = Direct.of(target, sources, _pairs.Scope()).score(confounded=True)
    t, s = (z[truth[np.triu_indices(200, 1)] == 0] for z in (scored.t, scored.s))
    assert abs(np.corrcoef(t, s)[0, 1]) < 0.04
    assert (t.std(), stats.iqr(s, scale="normal")) == pytest.approx((1, 1), abs=0.03)


def test_benjamini_hochberg_equals_scipys_and_counts_absent_tests(rng):
    p = rng.random(50) ** 4
    np.testing.assert_allclose(benjamini_hochberg(p), stats.false_discovery_control(p))
    np.testing.assert_allclose(benjamini_hochberg(p, 80), stats.false_discovery_control(np.r_[p, np.ones(30)])[:50])


def qvalues(t, s, ratio, total=None):
    return Posterior.fit(Scores(*np.zeros((2, len(t)), int), t, s), ratio, total or len(t)).qvalues(t, s)


@pytest.mark.parametrize("present", [0.3, 0.6])
def test_the_model_lists_nearly_as_much_as_an_oracle_that_knows_the_truths_distribution(present, rng):
    in_sources = np.arange(200_000) < 5000
    in_target = in_sources & (rng.random(200_000) < present)
    t, s = rng.normal(size=(2, 200_000)) + np.array([2 * in_target, 8 * in_sources])
    odds = np.where(in_sources & (t > 0), (1 - present) / present * stats.norm.pdf(t) / stats.norm.pdf(t - 2), 1e9)
    errors = np.sort(odds / (1 + odds))
    oracle, listed = (np.cumsum(errors) <= 0.1 * np.arange(1, len(t) + 1)).sum(), qvalues(t, s, 1 / 4) <= 0.1
    assert 0.8 * oracle < listed.sum() < oracle
    assert np.mean(~in_target[listed] | (t[listed] < 0)) < 0.1


@pytest.mark.parametrize(("shift", "least_gain"), [(0, 2.0), (100, 1.3), (5000, 0.6)])
def test_the_fdr_holds_and_little_is_lost_however_wrong_the_sources(shift, least_gain, rng):
    true, figures = np.arange(10_000) < 200, []
    for _ in range(20):
        t, s = rng.normal(size=(2, 10_000)) + np.array([2.5 * true, 8 * np.roll(true, shift)])
        edges, plain = qvalues(t, s, 0.3) <= 0.1, benjamini_hochberg(2 * stats.norm.sf(np.abs(t))) <= 0.1
        figures.append([np.mean(~true[edges]), edges[true].sum(), plain[true].sum()])
    fdr, found, found_plainly = np.mean(figures, axis=0)
    assert fdr < 0.1
    assert found > least_gain * found_plainly


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 2000), st.floats(0.01, 10))
def test_q_values_follow_the_pairs_and_ignore_a_change_of_all_signs(seed, count, ratio):
    rng = np.random.default_rng(seed)
    edge = rng.standard_cauchy(count).clip(-500, 500) * (rng.random(count) < 0.2)
    t, s, order = ratio * edge + rng.normal(size=count), edge + rng.normal(size=count), rng.permutation(count)
    qval = qvalues(t, s, ratio)
    assert ((qval >= 0) & (qval <= 1)).all()
    np.testing.assert_allclose(qvalues(-t[order], -s[order], ratio), qval[order], rtol=1e-6, atol=1e-12)


def test_screening_keeps_the_edges_of_the_test_of_all_pairs(monkeypatch, edge_set):
    adata = tn.datasets.simulate("random", n_genes=500, n_sources=2)
    whole = tn.tl.network(adata, "tissue", target="target", penalty=1.0, copy=True)
    monkeypatch.setattr(_pairs, "ALL_PAIRS_UP_TO", 400)
    monkeypatch.setattr(_statistics, "_KEPT_BY_SIDE", 6000)
    tn.tl.network(adata, "tissue", target="target", penalty=1.0)
    assert len(tn.get.edges(adata, fdr=1)) < len(tn.get.edges(whole, fdr=1)) / 2
    assert len(edge_set(adata) & edge_set(whole)) / len(edge_set(adata) | edge_set(whole)) > 0.9


def test_a_test_of_all_pairs_keeps_the_strongest_and_the_unscreened_of_many_genes(rng):
    first, second = np.triu_indices(2100, 1)
    z = rng.normal(size=len(first))
    kept, at = _pairs.strongest_pairs(z, rng.normal(size=2100), _pairs.Scope())
    np.testing.assert_array_equal(kept[:2], [first[at], second[at]])
    assert len(dropped := np.delete(z, at)) > 400_000
    assert np.abs(dropped).max() < stats.norm.isf(1_700_000 / len(z) / 2) + 0.01
    assert kept.fair.sum() == 300 * 299 // 2


def test_the_array_function_is_the_default_test(tissues):
    target, *sources = (tissues[tissues.obs["tissue"] == label].X for label in tissues.obs["tissue"].unique())
    found = tn.ggm.calibrated_test(target, sources)
    tn.tl.network(tissues, "tissue", target="target")
    np.testing.assert_allclose(np.sort(found.z), np.sort(tn.get.edges(tissues, fdr=1)["z"]), atol=1e-5)
