"""The parts of preparing a group that hidden factors need."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse, stats

from transnet.ggm._edges.null import excess_spread
from transnet.ggm._estimators.definite import make_definite
from transnet.ggm._groups.group import pearson
from transnet.ggm._groups.hubs import hub_directions
from transnet.ggm._groups.prepare import prepare
from transnet.ggm._groups.replicates import find_replicates
from transnet.ggm._groups.scores import normal_scores, tie_chances
from transnet.ggm._groups.spectrum import Spectrum, count_spikes


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@settings(max_examples=50)
@given(arrays(float, st.tuples(st.integers(2, 12), st.integers(1, 4)), elements=st.integers(0, 4)))
def test_scores_and_ties_are_those_of_scipys_ranks_and_of_counting(values):
    n = len(values)
    expected = stats.norm.ppf((stats.rankdata(values, axis=0) - 0.375) / (n + 0.25))
    np.testing.assert_allclose(normal_scores(values), expected, atol=1e-12)
    np.testing.assert_allclose(normal_scores(values, np.sort(values.T)), expected, atol=1e-12)
    np.testing.assert_allclose(tie_chances(values), ((values[:, None] == values).sum(axis=(0, 1)) - n) / (n * (n - 1)))


@pytest.mark.parametrize(("n", "p"), [(40, 1000), (200, 200), (1000, 60)])
@pytest.mark.parametrize("rank", [0, 5])
def test_planted_components_are_counted_and_noise_is_not(n, p, rank, rng):
    rows = rng.normal(size=(n, p)) + rng.normal(size=(n, rank)) @ rng.normal(0, 0.5, (rank, p))
    assert count_spikes(Spectrum(rows).values, n, p, 10) == rank


@pytest.mark.parametrize("hub_noise", [0, 1.5])
def test_a_hub_stays_and_a_factor_with_a_noisy_marker_goes(hub_noise, rng):
    values, driver = rng.normal(size=(200, 100)), rng.normal(size=(200, 1))
    values[:, 1:30] += driver
    values[:, :1] = driver + hub_noise * values[:, :1]
    group = prepare(values, n_hidden=None)
    assert group.factors.count == (hub_noise > 0)
    among_targets = pearson([group])[1:30, 1:30][np.triu_indices(29, 1)].mean()
    # Projecting the factor out would leave -1 / 28.
    assert among_targets == pytest.approx(0 if hub_noise else 0.5, abs=0.02 if hub_noise else 0.07)


@pytest.mark.parametrize("seed", range(5))
def test_a_gene_that_marks_a_very_strong_factor_closely_is_no_hub(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(60, 60)) + rng.normal(size=(60, 1)) * rng.normal(0, 3, 60)
    assert prepare(values, n_hidden=None).factors.count == 1


def test_two_markers_of_one_hub_do_not_free_a_factor(rng):
    values, (factor, driver) = rng.normal(size=(100, 100)), rng.normal(size=(2, 100, 1))
    values[:, :2] *= 0.3
    values[:, :20] += driver
    values += factor * rng.normal(0, 2, 100)
    rows = stats.zscore(values)
    assert hub_directions(rows, Spectrum(rows).scores(2)).shape == (1, 2)


def test_independent_rows_have_the_same_correlations_and_no_dependence(rng):
    group = prepare(rng.normal(size=(60, 4000)), factors=rng.normal(size=(60, 15)))
    rows = group.independent().rows
    assert len(rows) == 44
    np.testing.assert_allclose(rows[:, :9].T @ rows[:, :9] / 44, pearson([group])[:9, :9], atol=1e-9)
    assert np.abs(np.corrcoef(rows) - np.eye(44)).max() < 0.08 < np.abs(np.corrcoef(group.rows) - np.eye(60)).max()


def test_replicates_are_found_under_strong_factors_and_chance_ties_are_not(rng):
    samples = rng.normal(size=(60, 200)) + rng.normal(size=(60, 5)) @ rng.normal(0, 1.5, (5, 200))
    twice = np.repeat(samples, 2, axis=0) + rng.normal(0, 0.3, (120, 200))
    assert find_replicates(twice).tolist() == np.repeat(np.arange(0, 120, 2), 2).tolist()
    for unrelated in (samples, rng.integers(3, size=(500, 6)), rng.poisson(0.05, (500, 40))):
        assert find_replicates(unrelated.astype(float)).tolist() == list(range(len(unrelated)))
    cells = rng.poisson(0.2, (50, 300)).astype(float)
    assert find_replicates(cells[np.r_[:50, 3]])[-1] == 3


@pytest.mark.parametrize("spread", [0.8, 1, 1.3])
def test_the_spread_of_the_bulk_ignores_true_edges(spread, rng):
    z = spread * rng.normal(size=20_000) + 8 * (np.arange(20_000) < 2000)
    assert excess_spread(z) == pytest.approx(max(spread, 1), abs=0.03)


@pytest.mark.parametrize("p", [10, 400])
def test_an_indefinite_estimate_is_raised_where_it_must_be(p):
    matrix = np.eye(p) + 0.3 * np.eye(p, k=1)
    matrix[:3, :3] = [[1, -0.7, -0.7], [-0.7, 1, -0.7], [-0.7, -0.5, 1]]
    raised = make_definite(sparse.csc_array(matrix)).toarray()
    assert np.linalg.eigvalsh(matrix + matrix.T)[0] < 0 < np.linalg.eigvalsh(raised + raised.T)[0] < 0.1
    np.testing.assert_allclose(raised[6:], matrix[6:], atol=1e-3)
