from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag, toeplitz
from sklearn.decomposition import PCA

from transnet.ggm._matrices import leading_eigenvectors, rank_correlation, taper_correlation, threshold_correlation


def sample(corr, n):
    return np.random.default_rng(0).standard_normal((n, len(corr))) @ np.linalg.cholesky(corr).T


def test_thresholding_by_hand():
    cov = 4 * toeplitz([1, -0.5, 0.1])
    assert_allclose(threshold_correlation(cov, 0.2), toeplitz([1, -0.5, 0]))
    assert_allclose(threshold_correlation(cov, 0.2, "soft"), toeplitz([1, -0.3, 0]))


def test_tapering_has_the_published_weights():
    lag = toeplitz(np.arange(10))
    assert_allclose(taper_correlation(0.9**lag, 6), 0.9**lag * ((6 - lag).clip(0) - (3 - lag).clip(0)) / 3)


def test_both_beat_the_sample_correlation_on_a_banded_truth():
    truth = toeplitz(0.5 ** np.arange(200))
    corr = np.corrcoef(sample(truth, 100).T)
    for estimate in threshold_correlation(corr, 0.35), taper_correlation(corr, 5):
        assert np.linalg.norm(estimate - truth, 2) < np.linalg.norm(corr - truth, 2) / 2


@pytest.mark.parametrize("n_nonzero", [None, 12])
def test_dense_vectors_are_principal_components(n_nonzero):
    X = sample(toeplitz(0.7 ** np.arange(12)), 50)
    pca = PCA(3).fit(X / X.std(axis=0, ddof=1))
    found = leading_eigenvectors(np.cov(X.T), 3, n_nonzero=n_nonzero)
    assert_allclose(found.values, pca.explained_variance_)
    assert_allclose(found.vectors, pca.components_.T, atol=1e-10)


def test_sparse_vector_matches_an_exhaustive_search():
    corr = np.corrcoef(sample(toeplitz(0.6 ** np.arange(10)), 40).T)
    best = max(np.linalg.eigvalsh(corr[np.ix_(genes, genes)])[-1] for genes in combinations(range(10), 3))
    assert_allclose(leading_eigenvectors(corr, n_nonzero=3).values, best)


def test_sparse_vectors_find_planted_modules_in_skewed_data():
    truth = block_diag(0.8 + 0.2 * np.eye(6), 0.6 + 0.4 * np.eye(6), np.eye(288))
    vectors = leading_eigenvectors(rank_correlation(np.exp(3 * sample(truth, 60))), 2, n_nonzero=6).vectors
    assert_array_equal(np.nonzero(vectors.T)[1], np.arange(12))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda corr: threshold_correlation(corr, -1), "threshold"),
        (lambda corr: threshold_correlation(corr, 0.1, "firm"), "rule"),
        (lambda corr: taper_correlation(corr, 0), "bandwidth"),
        (lambda corr: leading_eigenvectors(corr, 4), "n_components"),
        (lambda corr: leading_eigenvectors(corr, n_nonzero=0), "n_nonzero"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.eye(3))
