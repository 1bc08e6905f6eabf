"""Stages 1 and 2 of the default method, against something independent."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from transnet.ggm import (
    Samples,
    clean,
    design_matrix,
    find_replicates,
    independent,
    lots_of,
    prepare_in_chunks,
    readable_factors,
    some_genes,
)
from transnet.ggm._group import gram, pearson
from transnet.ggm._prepare import normal_scores, prepare, sample_weights, tie_chances


def with_covariates(values, covariates):
    return Samples.of(values)._replace(covariates=covariates)


@settings(max_examples=50)
@given(arrays(float, st.tuples(st.integers(2, 12), st.integers(1, 4)), elements=st.integers(0, 4)))
def test_scores_and_ties_are_those_of_scipys_ranks_and_of_counting(values):
    n = len(values)
    expected = stats.norm.ppf((stats.rankdata(values, axis=0) - 0.375) / (n + 0.25))
    np.testing.assert_allclose(normal_scores(values), expected, atol=1e-12)
    np.testing.assert_allclose(normal_scores(values, np.sort(values.T)), expected, atol=1e-12)
    np.testing.assert_allclose(tie_chances(values), ((values[:, None] == values).sum(axis=(0, 1)) - n) / (n * (n - 1)))


def test_scores_are_taken_for_skewed_genes_but_not_for_a_common_heavy_tail(rng):
    x = rng.normal(size=(150, 60))
    tails = x / np.sqrt(rng.chisquare(4, (150, 1)))
    assert [prepare(Samples.of(v)).correlation for v in (x, tails, np.exp(x))] == [
        "pearson",
        "pearson",
        "normal_scores",
    ]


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
    plain = prepare(with_covariates(x, covariates))
    shifted = prepare(with_covariates(x + 9 * covariates @ rng.normal(size=(2, 6)), redundant))
    assert shifted.size == 48
    np.testing.assert_allclose(shifted.rows, plain.rows, atol=1e-9)


@pytest.mark.parametrize("correlation", ["pearson", "normal_scores"])
def test_a_reduced_group_stands_for_the_whole(correlation, rng):
    covariates = rng.normal(size=(6000, 2))
    x = np.maximum(rng.normal(size=(6000, 14)).cumsum(axis=1) + covariates[:, :1], 0)
    samples, pilot = with_covariates(x[:, :10], covariates)._replace(others=x[:, 10:]), np.arange(0, 6000, 3)
    whole = prepare(samples, correlation)
    measured, reduced = prepare_in_chunks(samples.subset(pilot), pilot, np.array_split(x, 7), covariates, correlation)
    assert (reduced.size, len(reduced.rows)) == (whole.size, 2000)
    np.testing.assert_allclose(pearson([reduced]), pearson([whole]), atol=0.01)
    np.testing.assert_allclose(reduced.rows.T @ reduced.others / 2000, whole.rows.T @ whole.others / 6000, atol=0.01)
    np.testing.assert_allclose(reduced.scale, whole.scale)
    np.testing.assert_allclose(measured.rows.T @ measured.rows, np.corrcoef(x[:, :10].T), atol=1e-5)
    np.testing.assert_allclose(stats.skew(reduced.rows), stats.skew(whole.rows), atol=0.25)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_a_sample_of_the_genes_follows_from_their_values_alone(seed):
    rng = np.random.default_rng(seed)
    # Genes that were made Gaussian by ranks all have the same moments.
    x, order = normal_scores(rng.normal(size=(30, 50))), rng.permutation(50)
    changed = rng.permutation(x)[:, order] * rng.lognormal(0, 3, 50) + 7
    assert sorted(order[some_genes(lots_of(changed), 10)]) == some_genes(lots_of(x), 10).tolist()


def test_the_product_in_strips_is_the_whole_product(rng):
    x = rng.normal(size=(10, 600))
    np.testing.assert_allclose(gram(x), x.T @ x, atol=1e-12)


@pytest.mark.parametrize(("n", "p"), [(40, 1000), (200, 200), (1000, 60)])
@pytest.mark.parametrize("rank", [0, 5])
def test_planted_factors_are_counted_and_recovered_and_noise_is_not(n, p, rank, rng):
    scores = rng.normal(size=(n, rank))
    group = clean(Samples.of(rng.normal(size=(n, p)) + scores @ rng.normal(0, 0.5, (rank, p))))
    factors = group.factors
    assert factors.number == rank
    assert (np.diff(readable_factors(group).shares) <= 0).all()
    if rank:
        assert np.linalg.svd(factors.scores.T @ design_matrix(scores, n))[1].min() > 0.9


@pytest.mark.parametrize("hub_noise", [0, 1.5])
def test_a_hub_stays_and_a_factor_with_a_noisy_marker_goes(hub_noise, rng):
    values, driver = rng.normal(size=(200, 100)), rng.normal(size=(200, 1))
    values[:, 1:30] += driver
    values[:, :1] = driver + hub_noise * values[:, :1]
    group = clean(Samples.of(values))
    assert group.factors.number == (hub_noise > 0)
    among_targets = pearson([group])[1:30, 1:30][np.triu_indices(29, 1)].mean()
    # Projecting the factor out would leave -1 / 28.
    assert among_targets == pytest.approx(0 if hub_noise else 0.5, abs=0.02 if hub_noise else 0.07)


@pytest.mark.parametrize("seed", range(5))
def test_a_gene_that_marks_a_very_strong_factor_closely_is_no_hub(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(60, 60)) + rng.normal(size=(60, 1)) * rng.normal(0, 3, 60)
    assert clean(Samples.of(values)).factors.number == 1


def test_two_markers_of_one_hub_do_not_free_a_factor(rng):
    values, (factor, driver) = rng.normal(size=(100, 100)), rng.normal(size=(2, 100, 1))
    values[:, :2] *= 0.1
    values[:, :20] += driver
    scores = clean(Samples.of(values + factor * rng.normal(0, 2, 100))).factors.scores
    assert scores.shape[1] == 1
    assert np.corrcoef(scores[:, 0], factor[:, 0])[0, 1] ** 2 > 0.95


def test_batches_are_found_exactly_though_they_are_many_for_the_genes(rng):
    batch = rng.integers(12, size=200)
    group = clean(Samples.of(rng.normal(size=(200, 40)) + rng.normal(0, 1.5, (12, 40))[batch]), weigh=False)
    assert (group.factors.number, group.size) == (11, 189)
    np.testing.assert_allclose(np.eye(12)[batch].T @ group.rows, 0, atol=1e-9)


def test_independent_rows_have_the_same_correlations_and_no_dependence(rng):
    group = prepare(with_covariates(rng.normal(size=(60, 4000)), rng.normal(size=(60, 15))))
    rows = independent(group).rows
    assert len(rows) == 44
    np.testing.assert_allclose(rows[:, :9].T @ rows[:, :9] / 44, pearson([group])[:9, :9], atol=2e-6)
    assert np.abs(np.corrcoef(rows) - np.eye(44)).max() < 0.08 < np.abs(np.corrcoef(group.rows) - np.eye(60)).max()


def test_replicates_are_found_under_strong_factors_and_chance_ties_are_not(rng):
    samples = rng.normal(size=(60, 200)) + rng.normal(size=(60, 5)) @ rng.normal(0, 1.5, (5, 200))
    twice = np.repeat(samples, 2, axis=0) + rng.normal(0, 0.3, (120, 200))
    assert find_replicates(twice).tolist() == np.repeat(np.arange(0, 120, 2), 2).tolist()
    for unrelated in (samples, rng.integers(3, size=(500, 6)), rng.poisson(0.05, (500, 40))):
        assert find_replicates(unrelated.astype(float)).tolist() == list(range(len(unrelated)))
    cells = rng.poisson(0.2, (50, 300)).astype(float)
    assert find_replicates(cells[np.r_[:50, 3]])[-1] == 3
