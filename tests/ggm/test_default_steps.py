"""Each named step of the default method, against something independent."""

from dataclasses import replace

import numpy as np
import pytest
import studies
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

import transnet as tn
from transnet.ggm._edges import calibrated as _calibrated
from transnet.ggm._edges import pairs as _pairs
from transnet.ggm._edges.calibrated import calibrated_tests
from transnet.ggm._edges.conditioning import partial_correlations
from transnet.ggm._edges.neighbours import Evidence, find_neighbours
from transnet.ggm._edges.null import bulk_slope
from transnet.ggm._edges.select import benjamini_hochberg, prior_codes, two_sided, weighted_pvalues
from transnet.ggm._edges.sources import choose_sources
from transnet.ggm._edges.statistics import Partials, z_score
from transnet.ggm._edges.ties import bound_for_ties
from transnet.ggm._estimators.validation import HeldOutLoss, cross_validate
from transnet.ggm._groups.donors import Donors, Knowledge, design_effect, guess_donors
from transnet.ggm._groups.group import gram, pearson
from transnet.ggm._groups.linear import design_matrix
from transnet.ggm._groups.prepare import prepare
from transnet.ggm._groups.reduce import reduce_group
from transnet.ggm._groups.scores import normal_scores
from transnet.ggm._groups.weights import sample_weights
from transnet.ggm._solvers.refit import refit_on_blends, rescale


def groups(study, seed=0):
    adata, truth = studies.simulate(study, seed)
    rows = [(adata.obs["tissue"] == label).to_numpy() for label in adata.obs["tissue"].unique()]
    target, *sources = (prepare(adata.X[r], donors=Donors(adata.obs["donor"].cat.codes.to_numpy()[r])) for r in rows)
    return target, sources, truth


def unlabelled(group):
    return replace(group, donors=Donors.unknown(len(group.rows)))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_normal_scores_are_bloms_with_shared_ranks():
    expected = stats.norm.ppf((np.array([4, 1.5, 1.5, 3]) - 0.375) / 4.25)
    np.testing.assert_allclose(normal_scores(np.array([[9.0], [0], [0], [2]]))[:, 0], expected)


def test_scores_are_taken_for_skewed_genes_but_not_for_a_common_heavy_tail(rng):
    x = rng.normal(size=(150, 60))
    tails = x / np.sqrt(rng.chisquare(4, (150, 1)))
    assert [prepare(v).correlation for v in (x, tails, np.exp(x))] == ["pearson", "pearson", "normal_scores"]


@pytest.mark.parametrize("p", [60, 400])
def test_weights_undo_a_samples_scale_but_not_a_strong_factor(p, rng):
    scale, factor = np.exp(rng.normal(0, 0.5, 150)), rng.normal(size=150)
    x = (rng.normal(size=(150, p)) + 2 * factor[:, None]) * scale[:, None]
    log_weights = np.log(sample_weights(stats.zscore(x), design_matrix(None, 150)))
    assert np.corrcoef(log_weights, np.log(scale))[0, 1] < -0.95
    # Weights from the plain sum of squares would have a slope near -0.5.
    assert np.polyfit(factor**2, log_weights + 2 * np.log(scale), 1)[0] > -0.1


def test_covariates_cost_their_rank_and_leave_no_trace(rng):
    x, covariates = rng.normal(size=(50, 6)), rng.normal(size=(50, 2))
    redundant = np.column_stack([covariates, covariates.sum(axis=1), np.zeros(50), np.full(50, 0.1)])
    plain = prepare(x, covariates=covariates)
    shifted = prepare(x + 9 * covariates @ rng.normal(size=(2, 6)), covariates=redundant)
    assert shifted.size == 48
    np.testing.assert_allclose(shifted.rows, plain.rows, atol=1e-9)


@pytest.mark.parametrize("correlation", ["pearson", "normal_scores"])
def test_a_reduced_group_stands_for_the_whole(correlation, rng):
    covariates = rng.normal(size=(6000, 2))
    x = np.maximum(rng.normal(size=(6000, 10)).cumsum(axis=1) + covariates[:, :1], 0)
    whole, pilot = prepare(x, covariates=covariates, correlation=correlation), np.arange(0, 6000, 3)
    some = prepare(x[pilot], covariates=covariates[pilot], correlation=correlation, donors=Donors(pilot))
    reduced = reduce_group(some, x[pilot], pilot, np.array_split(x, 7), covariates)
    assert (some.donors.knowledge, reduced.donors.knowledge) == (Knowledge.KNOWN, Knowledge.PARTLY_KNOWN)
    assert (reduced.size, len(reduced.rows)) == (whole.size, 2000)
    np.testing.assert_allclose(pearson([reduced]), pearson([whole]), atol=0.01)
    np.testing.assert_allclose(reduced.scale, whole.scale)
    np.testing.assert_allclose(reduced.skew, whole.skew, atol=0.25)


def test_the_product_in_strips_is_the_whole_product(rng):
    x = rng.normal(size=(10, 600))
    np.testing.assert_allclose(gram(x), x.T @ x, atol=1e-12)


@pytest.mark.parametrize("far", [0, 1, 3])
def test_far_sources_are_left_out(far):
    target, sources, _ = groups(studies.Study("block", far=far))
    report = choose_sources(target, sources)
    assert report.used.tolist() == [k >= far for k in range(5)]


def test_sources_that_differ_alike_all_stay_and_unrelated_ones_all_go(rng):
    target, sources, _ = groups(studies.Study("block", absent=0.3))
    assert choose_sources(target, sources).used.all()
    shuffled = [replace(source, rows=source.rows[:, rng.permutation(200)]) for source in sources]
    report = choose_sources(target, shuffled)
    assert not report.used.any()
    assert np.abs(report.similarity).max() < 0.1


def test_refits_are_least_squares_on_the_blended_covariance(rng):
    a, b = (np.corrcoef(rng.normal(size=(6, 30))) for _ in range(2))
    estimate, genes = sparse.csc_array(np.array([[0.3, 0, 0, 1, 0, -0.2]]).T), np.array([3])
    (fit,) = refit_on_blends(estimate, genes, a, b, [0.25])
    expected = np.linalg.inv((0.75 * a + 0.25 * b)[np.ix_([0, 3, 5], [0, 3, 5])])[1]
    np.testing.assert_allclose(fit.toarray()[[0, 3, 5], 0], expected)
    assert (a @ rescale(estimate, genes, a))[3, 0] == pytest.approx(1)


def test_the_blend_has_the_least_loss_of_all_non_negative_ones(rng):
    import cvxpy as cp

    scores = rng.normal(size=(5, 40))
    loss, weights = HeldOutLoss(scores @ scores.T / 40, rng.normal(size=5)), cp.Variable(5, nonneg=True)
    least = cp.Problem(cp.Minimize(cp.quad_form(weights, loss.quadratic) - 2 * weights @ loss.linear)).solve()
    assert loss.of(loss.best_weights(np.ones(5, bool))) == pytest.approx(least, abs=1e-5)


def test_validation_keeps_held_out_donors_from_the_sources_and_finds_the_truth(rng):
    target, sources, truth = groups(studies.small("signed, shared donors"))
    standardised = truth * np.outer(target.scale, target.scale)

    def candidates(training, rest, genes, p):
        assert len(training.rows) < len(target.rows)
        assert all(set(source.donors.codes) == set(training.donors.codes) for source in rest)
        return [sparse.csc_array(m[:, genes]) for m in (np.eye(60), standardised, 1.5 * standardised)]

    assert cross_validate(candidates, target, sources, rng).best_candidate() == 1


def test_a_gene_barred_from_a_list_is_replaced_by_the_next_along_the_chain():
    cov = 0.8 ** np.abs(np.subtract.outer(np.arange(9), np.arange(9)))
    neighbours = find_neighbours(Evidence(cov, 500), None)
    rows = neighbours.rows_for_pairs(np.array([4, 4]), np.array([5, 8]))[:, 0]
    assert [set(neighbours.lists[row]) - {-1} for row in rows] == [{3, 6}, {3, 5}]


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_partial_correlations_equal_those_of_least_squares_residuals(seed):
    rng = np.random.default_rng(seed)
    x = stats.zscore(rng.normal(size=(40, 10)).cumsum(axis=1))
    x[:, 9] = x[:, 8]
    lists, (first, second) = np.array([rng.permutation(10)[:4] for _ in range(10)]), np.triu_indices(8, 1)
    found, rank = partial_correlations(x.T @ x / 40, lists, first, second, np.column_stack([first, second]))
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
    group, r = prepare(x, correlation="pearson", weigh=False), np.corrcoef(x.T)[:1, 1]
    z = bound_for_ties(
        Partials(r, np.zeros(1), 150), group, np.full((2, 1), -1), *np.array([[0], [1]]), np.array([[0, 1]])
    ).z
    assert 0.5 < stats.norm.sf(z[0]) / stats.hypergeom.sf(overlap - 1, 150, expressed, expressed) < 3


def test_rare_genes_that_add_up_to_another_are_no_edge(rng):
    x = rng.normal(size=(43, 30))
    x[:, :3] = 0
    x[[0, 2], 0] = x[[1, 3], 1] = x[:4, 2] = 1
    found = calibrated_tests(prepare(x), []).edges()
    assert found.partial_corr[0] == pytest.approx(-1)
    assert abs(found.z[0]) < 3


def test_the_design_effect_and_the_slope_are_those_of_the_simulation(rng):
    _, sources, _ = groups(studies.STUDIES["signed, shared donors"])
    assert design_effect(sources) == pytest.approx(1 + 4 * 0.5**2, rel=0.1)
    z = rng.normal(size=20_000)
    assert bulk_slope(z, 0.6 * z + rng.normal(size=20_000)) == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize(("name", "found"), [("signed, shared donors", 1), ("signed", 0)])
def test_donors_are_guessed_where_they_are_shared_and_not_elsewhere(name, found):
    target, sources, _ = groups(studies.STUDIES[name])
    target, (source,) = guess_donors(unlabelled(target), [unlabelled(sources[0])])
    assert np.mean(source.donors.labelled) == pytest.approx(found, abs=0.15)
    assert np.mean(source.donors.codes[:150] == target.donors.codes) == pytest.approx(found, abs=0.15)


@pytest.mark.parametrize("known", [True, False])
def test_the_prior_is_independent_of_the_targets_noise(known, monkeypatch):
    priors = []
    monkeypatch.setattr(_calibrated, "prior_codes", lambda z, prior, *_: priors.append(prior))
    target, sources, truth = groups(studies.STUDIES["half absent, shared donors"])
    if not known:
        target, *sources = (unlabelled(group) for group in (target, *sources))
    found, (prior,) = calibrated_tests(target, sources).edges(), priors
    null = truth[found.first, found.second] == 0
    assert abs(np.corrcoef(found.z[null], prior[null])[0, 1]) < 0.04
    assert found.z[null].std() == pytest.approx(1, abs=0.02)


def test_benjamini_hochberg_equals_scipys_and_counts_absent_tests(rng):
    p = rng.random(50) ** 4
    np.testing.assert_allclose(benjamini_hochberg(p), stats.false_discovery_control(p))
    np.testing.assert_allclose(benjamini_hochberg(p, 80), stats.false_discovery_control(np.r_[p, np.ones(30)])[:50])


@pytest.mark.parametrize(("shift", "least_gain"), [(0, 2.0), (100, 1.3), (5000, 0.9)])
def test_weights_hold_the_fdr_and_lose_little_however_wrong_the_prior(shift, least_gain, rng):
    true, figures = np.arange(10_000) < 200, []
    for _ in range(30):
        z, prior = rng.normal(size=(2, 10_000)) + np.array([2.5 * true, 8 * np.roll(true, shift)])
        edges = benjamini_hochberg(weighted_pvalues(two_sided(z), prior_codes(z, prior, 10_000))) <= 0.1
        assert two_sided(z[edges]).max() <= 0.1
        figures.append(
            [np.mean(~true[edges]), edges[true].sum(), (benjamini_hochberg(two_sided(z)) <= 0.1)[true].sum()]
        )
    fdr, found, found_plainly = np.mean(figures, axis=0)
    assert fdr < 0.115
    assert found > least_gain * found_plainly


def test_screening_keeps_the_edges_of_the_test_of_all_pairs(monkeypatch, edge_set):
    adata = tn.datasets.simulate("random", n_genes=500, n_sources=2)
    whole = tn.tl.network(adata, "tissue", target="target", penalty=1.0, copy=True)
    for module in (_pairs, _calibrated):
        monkeypatch.setattr(module, "ALL_PAIRS_UP_TO", 400)
    monkeypatch.setattr(_calibrated, "_SCREENED_IN_TARGET", 1500)
    monkeypatch.setattr(_calibrated, "_SCREENED_IN_SOURCES", 2500)
    tn.tl.network(adata, "tissue", target="target", penalty=1.0)
    assert len(tn.get.edges(adata, fdr=1)) < len(tn.get.edges(whole, fdr=1)) / 2
    assert len(edge_set(adata) & edge_set(whole)) / len(edge_set(adata) | edge_set(whole)) > 0.97


def test_a_test_of_all_pairs_keeps_the_strongest_and_the_unscreened_of_many_genes(rng):
    first, second = np.triu_indices(2100, 1)
    z = rng.normal(size=len(first))
    _, kept = _pairs.strongest_pairs(z, 2100)
    dropped = ~np.isin(first * 2100 + second, kept[0] * 2100 + kept[1])
    assert dropped.sum() > 400_000
    assert np.abs(z[dropped]).max() < stats.norm.isf(1_700_000 / len(z) / 2) + 0.01
    assert _pairs.is_unscreened(2100, *kept).sum() == 300 * 299 // 2


def test_the_array_function_is_the_default_test(tissues):
    target, *sources = (tissues[tissues.obs["tissue"] == label].X for label in tissues.obs["tissue"].unique())
    found = tn.ggm.calibrated_test(target, sources)
    tn.tl.network(tissues, "tissue", target="target")
    np.testing.assert_allclose(np.sort(found.z), np.sort(tn.get.edges(tissues, fdr=1)["z"]), atol=1e-5)
