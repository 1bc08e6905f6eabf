from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from transnet.ggm._estimators import glasso as _glasso
from transnet.ggm._estimators.glasso import glasso, multitask_glasso, scad, tune_glasso
from transnet.ggm._matrices import CollinearError, rank_correlation, repair_correlation
from transnet.ggm._solvers import weighted_glasso as _weighted_glasso

LAG = np.abs(np.subtract.outer(np.arange(40), np.arange(40)))
CHAIN = (LAG == 0) + 0.4 * (LAG == 1)


@pytest.fixture(scope="module")
def X():
    table = pd.read_csv(Path(__file__).parents[1] / "reference" / "input.csv", index_col=0)
    return table.query("tissue == 'target'").iloc[:, 1:].to_numpy()


def chain_corr(n, seed):
    return np.corrcoef(np.random.default_rng(seed).multivariate_normal(np.zeros(40), np.linalg.inv(CHAIN), n).T)


def assert_stationary(cov, precision, slopes, atol=1e-5):
    assert np.linalg.eigvalsh(precision)[0] > 0
    assert_array_equal(precision, precision.T)
    gradient, slopes = np.linalg.inv(precision) - cov, slopes * (1 - np.eye(len(cov)))
    assert (np.abs(gradient) <= slopes + atol).all()
    assert_allclose(gradient[precision != 0], (slopes * np.sign(precision))[precision != 0], atol=atol)


@pytest.mark.parametrize(
    ("penalty", "edges", "figures"),
    [
        (0.15, 262, [10.852728, 142.662257, 1.383998, 0.616409, 0]),
        (0.05 + 0.01 * LAG, 219, [14.587356, 183.642833, 1.557889, 0.943860, 0.206905]),
    ],
)
def test_agrees_with_r_on_singular_input(X, penalty, edges, figures):
    """The figures are from R's glasso 1.11, with thr = 1e-10 and penalize.diagonal = FALSE."""
    precision = glasso(np.corrcoef(X[:25].T), penalty)
    assert np.count_nonzero(np.triu(precision, 1)) == edges
    found = [np.linalg.slogdet(precision).logabsdet, np.abs(precision).sum(), *precision[0, :3]]
    assert_allclose(found, figures, rtol=1e-5)


def test_agrees_with_cvxpy(X):
    cov, penalty = np.cov(X[:7, :8].T), np.choose(LAG[:8, :8].clip(max=3), [9, 0, 0.1, np.inf])
    assert_allclose(glasso(cov, penalty), glasso(cov, penalty, solver="cvxpy"), atol=1e-4, rtol=1e-4)
    assert_allclose(glasso(cov, 0.2), glasso(cov, 0.2, solver="cvxpy"), atol=1e-4)
    corr = np.corrcoef(X[:, :4].T)
    assert_allclose(scad(corr, 0.1), scad(corr, 0.1, solver="cvxpy"), atol=0.01)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(4, 50), st.integers(2, 80), st.floats(0, 2), st.booleans(), st.integers(0, 2**32))
def test_meets_the_optimality_conditions_in_any_units(n, p, common_factor, duplicate, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) + common_factor * rng.standard_normal((n, 1))
    if duplicate:
        X[:, 0] = X[:, 1]
    corr, weights, sd = np.corrcoef(X.T), rng.uniform(0.02, 0.2, (p, p)), 10 ** rng.uniform(-8, 8, p)
    weights, units = weights + weights.T, np.outer(sd, sd)
    assert_stationary(corr, glasso(corr * units, weights * units) * units, weights)


def test_no_penalty_inverts_or_names_a_gene(X):
    assert_allclose(glasso(np.cov(X.T), 0), np.linalg.inv(np.cov(X.T)), atol=1e-4)
    with pytest.raises(CollinearError, match="larger penalty"):
        glasso(np.cov(X[:20].T), 0)


def test_indefinite_input_is_repaired(X):
    corr = rank_correlation(X[:15])
    assert np.linalg.eigvalsh(corr)[0] < -0.05
    assert_stationary(repair_correlation(corr), glasso(corr, 0.05), 0.05)


def test_scad_is_stationary_and_less_biased():
    corr, sd = chain_corr(400, 0), np.sqrt(np.diag(np.linalg.inv(CHAIN)))
    precision, truth = scad(corr, 0.12), CHAIN * np.outer(sd, sd)
    assert_stationary(corr, precision, np.interp(np.abs(precision), [0.12, 3.7 * 0.12], [0.12, 0]), atol=1e-3)
    assert np.linalg.norm(precision - truth) < np.linalg.norm(glasso(corr, 0.12) - truth) / 2


@pytest.mark.parametrize(("method", "estimator"), [("glasso", glasso), ("scad", scad)])
def test_tuning_finds_the_chain_at_the_least_criterion(method, estimator):
    corr = chain_corr(300, 1)
    fit = tune_glasso(corr, 300, method=method, gamma=0.5)
    assert fit.lams[-1] < fit.lam == fit.lams[fit.criterion.argmin()] < fit.lams[0]
    assert_allclose(fit.precision, estimator(corr, fit.lam), atol=0.01)
    assert (fit.precision[LAG == 1] > 0).all()
    assert (fit.precision[LAG > 1] != 0).mean() < 0.05
    edges = np.count_nonzero(np.triu(fit.precision, 1))
    loss = np.trace(corr @ fit.precision) - np.log(np.linalg.det(fit.precision))
    assert fit.criterion.min() == pytest.approx(300 * loss + edges * np.log(300 * 40**2), rel=1e-3)


def test_tuning_passes_the_early_rise_that_a_common_factor_causes():
    rng = np.random.default_rng(0)
    fit = tune_glasso(np.corrcoef(rng.standard_normal((30, 60)) + 3 * rng.standard_normal(60)), 60)
    assert fit.criterion[1] > fit.criterion[0] > fit.criterion.min()


def test_tuning_stops_at_a_saturated_fit(X):
    with pytest.warns(UserWarning, match="still falling"):
        fit = multitask_glasso([np.corrcoef(X[:8].T)], [8])
    assert fit.lam == fit.lams[-1]


def test_scad_with_duplicate_genes_says_so(X):
    corr = np.corrcoef(X[:, [0, 1, 2, 0]].T)
    with pytest.raises(CollinearError, match=r"'0'|'3'"):
        scad(corr, 0.1)
    with pytest.warns(UserWarning, match="search stopped"):
        tune_glasso(corr, 100, method="scad")


def test_independent_genes_have_no_edge():
    assert_allclose(tune_glasso(np.eye(3), 50).precision, np.eye(3))
    assert_allclose(multitask_glasso([np.eye(3)] * 2, [50, 50]).precision, [np.eye(3)] * 2)


def test_multitask_is_stationary():
    sizes = np.array([30, 100, 200])
    corrs = [chain_corr(n, n) for n in sizes]
    fit = multitask_glasso(corrs, sizes, 0.1)
    slopes = 0.1 / np.sqrt(np.abs(fit.precision).sum(axis=0) + 1e-20)
    for corr, precision, n in zip(corrs, fit.precision, sizes, strict=True):
        assert_stationary(corr, precision, slopes * np.sqrt(sizes.mean() / n), atol=5e-3)
        assert (precision[LAG == 1] != 0).mean() > 0.8


def test_multitask_beats_one_group_alone():
    corrs = [chain_corr(60, seed) for seed in range(4)]
    fit = multitask_glasso(corrs, [60] * 4)
    alone = multitask_glasso(corrs[:1], [60])
    mistakes = [((each.precision[0] != 0) != (CHAIN != 0)).sum() for each in (fit, alone)]
    assert mistakes[0] < mistakes[1]
    assert_allclose(fit.precision, multitask_glasso(corrs, [60] * 4, fit.lam).precision, atol=0.02)


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [(_weighted_glasso, "_MAX_SWEEPS", "did not converge"), (_glasso, "_MAX_REWEIGHTINGS", "not settled")],
)
def test_running_out_of_iterations_warns(monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 2)
    with pytest.warns(UserWarning, match=message):
        scad(chain_corr(100, 0), 0.1)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (glasso, (np.eye(2), -1), "penalty must not be negative"),
        (glasso, (np.eye(2), np.nan), "missing"),
        (glasso, (np.eye(2), [1, 1]), "shape"),
        (glasso, (np.eye(2), [[0, 1], [2, 0]]), "symmetric"),
        (scad, (np.eye(2), 0), "lam must"),
        (tune_glasso, (np.eye(2), 0), "n must"),
        (multitask_glasso, ([np.eye(2), np.eye(3)], [9, 9]), "one shape"),
        (multitask_glasso, ([np.eye(2)], [9, 9]), "sizes"),
        (multitask_glasso, ([np.eye(2), np.diag([1, 0])], [9, 9]), r"covs\[1\].*'1'"),
    ],
)
def test_bad_input(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
