import pickle
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso

from transnet.ggm._estimators.nodewise import neighbourhoods, scaled_lasso
from transnet.ggm._matrices import CollinearError, rank_correlation, repair_correlation


def chain(n, p, seed=0):
    X = np.random.default_rng(seed).standard_normal((n, p))
    for j in range(1, p):
        X[:, j] += 0.7 * X[:, j - 1]
    return X


@pytest.mark.parametrize(("n", "p"), [(60, 8), (12, 15)])
def test_agrees_with_cvxpy(n, p):
    cov = np.cov(chain(n, p).T)
    native = scaled_lasso(cov, n, 0.4)
    assert p < np.count_nonzero(native) < p * p
    assert_allclose(native, scaled_lasso(cov, n, 0.4, solver="cvxpy"), atol=1e-3, rtol=1e-3)
    assert_array_equal(neighbourhoods(cov, 0.3), neighbourhoods(cov, 0.3, solver="cvxpy"))


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(20, 60), st.integers(2, 150), st.integers(0, 2**32), st.floats(0.35, 0.8))
def test_meets_the_optimality_conditions_in_any_units(n, p, seed, lam0):
    corr = np.corrcoef(chain(n, p, seed).T)
    sd = 10 ** np.random.default_rng(seed).uniform(-8, 8, p)
    precision = scaled_lasso(corr * np.outer(sd, sd), n, lam0) * np.outer(sd, sd)
    residuals, sigma = precision / np.diag(precision), np.diag(precision) ** -0.5
    assert_allclose(np.diag(residuals.T @ corr @ residuals), sigma**2, rtol=1e-6)
    score, off = corr @ residuals / sigma, ~np.eye(p, dtype=bool)
    assert (np.abs(score[off]) <= lam0 + 1e-6).all()
    active = off & (precision != 0)
    assert_allclose(score[active], -lam0 * np.sign(precision[active]), atol=1e-6)


def test_refit_is_least_squares_on_the_selected_genes():
    X = chain(80, 20)
    X -= X.mean(axis=0)
    cov = X.T @ X / 80
    chosen = np.setdiff1d(np.flatnonzero(scaled_lasso(cov, 80)[:, 5]), 5)
    coef, rss, *_ = np.linalg.lstsq(X[:, chosen], X[:, 5])
    column = scaled_lasso(cov, 80, refit=True)[:, 5]
    assert {4, 6} <= set(chosen)
    assert_allclose(column[[5, *chosen]], np.append(1, -coef) * 80 / rss)


def test_neighbourhoods_are_those_of_scikit_learn():
    X = chain(25, 30)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    lasso = Lasso(0.2, tol=1e-10)
    selected = np.array([np.insert(lasso.fit(np.delete(X, j, 1), X[:, j]).coef_, j, 0) != 0 for j in range(30)])
    assert (selected != selected.T).any()
    assert_array_equal(neighbourhoods(np.cov(X.T), 0.2, "and"), selected & selected.T)
    assert_array_equal(neighbourhoods(np.cov(X.T), 0.2, "or"), selected | selected.T)


def test_indefinite_input_is_repaired():
    corr = rank_correlation(chain(25, 60))
    repaired = repair_correlation(corr)
    assert np.linalg.eigvalsh(corr)[0] < -0.05
    assert np.linalg.eigvalsh(repaired)[0] > -1e-12
    assert_allclose(np.diag(repaired), 1)
    assert_allclose(repaired, corr, atol=0.15)
    assert_allclose(scaled_lasso(corr, 25), scaled_lasso(repaired, 25), atol=1e-5)


def test_singular_input_is_not_changed_by_repair():
    cov = np.cov(chain(10, 30).T)
    assert_allclose(repair_correlation(cov), cov)


def test_single_precision_and_threads_change_nothing():
    cov = np.cov(chain(40, 300).T)
    expected = scaled_lasso(cov, 40, n_jobs=1)
    assert_array_equal(scaled_lasso(cov, 40, n_jobs=2), expected)
    assert_allclose(scaled_lasso(cov.astype(np.float32), 40), expected, atol=1e-4)


def test_duplicate_genes_are_named():
    X = chain(50, 10)
    X[:, 7] = 3 * X[:, 2]
    with pytest.raises(CollinearError, match="'2', '7'") as caught:
        scaled_lasso(np.cov(X.T), 50)
    assert pickle.loads(pickle.dumps(caught.value)).columns == [2, 7]
    assert neighbourhoods(np.cov(X.T), 0.2)[2, 7]


def test_a_stalled_lasso_warns():
    X = np.random.default_rng(0).standard_normal((50, 3))
    X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    with pytest.warns(UserWarning, match="did not converge for column.*'2'"):
        neighbourhoods(np.cov(X.T), 1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cov": [[1, np.nan], [np.nan, 1]]}, "cov has a missing"),
        ({"cov": [[1, 0], [0, 0]]}, "variance in column.*'1'"),
        ({"cov": [[1, 0.5], [0.1, 1]]}, "not symmetric"),
        ({"cov": [[1, 2], [2, 1]]}, "beyond 1"),
        ({"cov": np.ones((2, 3))}, "square"),
        ({"n": 1}, "n must"),
        ({"lam0": -1}, "lam0 must"),
        ({"solver": "cvx"}, "cvxpy"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        scaled_lasso(**{"cov": np.eye(2), "n": 10} | arguments)


def test_unknown_rule():
    with pytest.raises(ValueError, match="rule"):
        neighbourhoods(np.eye(2), 0.1, "both")


def test_missing_cvxpy_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[cvxpy\]"'):
        scaled_lasso(np.eye(2), 10, solver="cvxpy")
