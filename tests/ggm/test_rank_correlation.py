import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from transnet.ggm import _matrices
from transnet.ggm._matrices import rank_correlation


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(2, 400), st.sampled_from([2, 5, 10**9]), st.integers(0, 2**32))
def test_agrees_with_scipy_with_and_without_ties(n, levels, seed):
    X = np.random.default_rng(seed).integers(levels, size=(n, 4))
    X[0], X[1] = 0, 1
    tau = np.array([[stats.kendalltau(a, b, method="auto").statistic for a in X.T] for b in X.T])
    assert_allclose(rank_correlation(X, "kendall"), np.sin(np.pi / 2 * tau), atol=1e-12)
    assert_allclose(rank_correlation(X, "spearman"), 2 * np.sin(np.pi / 6 * stats.spearmanr(X).statistic), atol=1e-12)


def test_batches_and_blocks_add_up(monkeypatch):
    X = np.random.default_rng(0).poisson(2, (50, 70))
    whole = rank_correlation(X, n_jobs=1)
    monkeypatch.setattr(_matrices, "_BITS_IN_MEMORY", 10_000)
    assert_array_equal(rank_correlation(X, n_jobs=2), whole)
    assert_allclose(whole[3], [np.sin(np.pi / 2 * stats.kendalltau(X[:, 3], gene).statistic) for gene in X.T])


@pytest.mark.parametrize(("method", "df"), [("kendall", np.inf), ("spearman", np.inf), ("kendall", 2)])
def test_recovers_the_latent_correlation(method, df):
    latent = stats.multivariate_t(shape=[[1, 0.6], [0.6, 1]], df=df).rvs(4000, random_state=0)
    assert rank_correlation(latent**3, method)[0, 1] == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize(
    ("X", "method", "message"),
    [
        ([[1, 2], [3, 2]], "kendall", "constant in column.*'1'"),
        ([[1, 2], [np.nan, 3]], "spearman", "row 1, column 0"),
        ([1, 2, 3], "kendall", "matrix"),
        ([[1, 2], [2, 3]], "kendal", "Did you mean 'kendall'"),
    ],
)
def test_bad_input(X, method, message):
    with pytest.raises(ValueError, match=message):
        rank_correlation(X, method)
