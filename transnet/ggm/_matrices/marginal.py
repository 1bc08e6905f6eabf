"""Marginal association: sparse or banded correlation matrices, and their leading eigenvectors."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from transnet._utils.checks import check_above, check_choice, check_whole
from transnet.ggm._matrices.correlation import as_correlation


@dataclass(frozen=True)
class Components:
    """Unit `vectors` (genes x components) and the variance along each, `values`."""

    values: np.ndarray
    vectors: np.ndarray


def threshold_correlation(corr: ArrayLike, threshold: float, rule: Literal["hard", "soft"] = "hard") -> np.ndarray:
    """Set correlations below `threshold` in size to zero (Bickel & Levina 2008).

    Parameters
    ----------
    corr
        Pearson or rank correlations. A covariance matrix is standardised first.
    threshold
        ``2 sqrt(log p / n)`` removes nearly all chance correlations.
    rule
        ``"soft"`` also moves the other correlations towards zero by `threshold`.

    Examples
    --------
    >>> threshold_correlation([[1, 0.5, 0.1], [0.5, 1, 0], [0.1, 0, 1]], 0.2)[0].tolist()
    [1.0, 0.5, 0.0]
    """
    check_choice(rule, "rule", ("hard", "soft"))
    threshold = check_above(threshold, "threshold", or_equal=True)
    matrix, _ = as_correlation(corr, "corr")
    kept = matrix if rule == "hard" else matrix - threshold * np.sign(matrix)
    result = np.where(np.abs(matrix) >= threshold, kept, 0)
    np.fill_diagonal(result, 1)
    return result


def taper_correlation(corr: ArrayLike, bandwidth: float) -> np.ndarray:
    """Fade correlations out with the distance between genes in their given order (Cai, Zhang & Zhou 2010).

    Entry (i, j) is multiplied by ``clip(2 - 2 |i - j| / bandwidth, 0, 1)``.

    Parameters
    ----------
    corr
        As in `threshold_correlation`, with genes in a meaningful order, such as along a chromosome.
    bandwidth
        Genes this far apart get zero; those half as far apart keep their correlation.

    Examples
    --------
    >>> taper_correlation(np.ones((5, 5)), 4)[0].tolist()
    [1.0, 1.0, 1.0, 0.5, 0.0]
    """
    from scipy.linalg import toeplitz

    matrix, _ = as_correlation(corr, "corr")
    weights = 2 - 2 * np.arange(len(matrix)) / check_above(bandwidth, "bandwidth")
    return matrix * toeplitz(weights.clip(0, 1))


def leading_eigenvectors(corr: ArrayLike, n_components: int = 1, *, n_nonzero: int | None = None) -> Components:
    """Find unit vectors v that maximise ``v' corr v``, each after projecting out those before it.

    Parameters
    ----------
    corr
        As in `threshold_correlation`. It may be indefinite.
    n_components
        The number of vectors.
    n_nonzero
        The most genes in a vector. The truncated power method (Yuan & Zhang 2013) then finds a local maximum, and
        vectors that share genes need not be orthogonal. `None` gives the eigenvectors.

    Returns
    -------
    The vectors, each with its largest entry positive, and their values ``v' corr v``.

    Examples
    --------
    >>> leading_eigenvectors([[1, 0.8, 0.1], [0.8, 1, 0.1], [0.1, 0.1, 1]], n_nonzero=2).vectors.round(2).tolist()
    [[0.71], [0.71], [0.0]]
    """
    matrix, _ = as_correlation(corr, "corr")
    n_components = check_whole(n_components, "n_components", 1, len(matrix))
    if n_nonzero is None:
        vectors = _top_eigenvectors(matrix, n_components)
    else:
        n_nonzero = check_whole(n_nonzero, "n_nonzero", 1, len(matrix))
        vectors, rest = np.empty((len(matrix), n_components)), matrix
        for k in range(n_components):
            vectors[:, k] = vector = _sparse_eigenvector(rest, n_nonzero)
            rest = rest - np.outer(vector, vector @ rest)
            rest = rest - np.outer(rest @ vector, vector)
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(n_components)]) + 0.0  # no -0.0
    return Components((vectors * (matrix @ vectors)).sum(axis=0), vectors)


def _top_eigenvectors(matrix: np.ndarray, count: int) -> np.ndarray:
    from scipy.linalg import eigh

    return eigh(matrix, subset_by_index=[len(matrix) - count, len(matrix) - 1])[1][:, ::-1]


def _sparse_eigenvector(matrix: np.ndarray, n_nonzero: int) -> np.ndarray:
    # With p > n the dense eigenvector can be mostly noise, so the gene with the strongest partners is a second start.
    strength = np.partition(matrix**2, -n_nonzero, axis=1)[:, -n_nonzero:].sum(axis=1)
    starts = _top_eigenvectors(matrix, 1)[:, 0], matrix[strength.argmax()]
    return max((_climb(matrix, start, n_nonzero) for start in starts), key=lambda vector: vector @ matrix @ vector)


def _climb(matrix: np.ndarray, scores: np.ndarray, n_nonzero: int) -> np.ndarray:
    """Alternate between the genes of largest score and their eigenvector, for as long as its value rises."""
    best, best_value = scores, -np.inf
    while True:
        genes = np.sort(np.argpartition(np.abs(scores), -n_nonzero)[-n_nonzero:])
        vector = np.zeros(len(matrix))
        vector[genes] = _top_eigenvectors(matrix[np.ix_(genes, genes)], 1)[:, 0]
        scores = matrix @ vector
        if vector @ scores <= best_value:
            return best
        best, best_value = vector, vector @ scores
