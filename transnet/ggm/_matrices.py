"""Correlation matrices: from a covariance or from ranks, repaired, made sparse, and their leading eigenvectors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh, toeplitz

from transnet._utils.checks import check_above, check_choice, check_whole
from transnet._utils.messages import listing, logger
from transnet._utils.parallel import map_blocks, spans
from transnet.ggm._arrays import as_matrix, as_square
from transnet.ggm._solvers import kernels

_BITS_IN_MEMORY = 2**28  # genes times pairs of samples: 32 MB for each of two tables
_GENES_IN_BLOCK = 32


class CollinearError(ValueError):
    """The genes at the positions `columns` have no variance left, given the others."""

    def __init__(self, columns: Iterable[int]) -> None:
        self.columns = [int(column) for column in columns]
        super().__init__(self.columns)

    def __str__(self) -> str:
        return (
            f"Other genes fit column(s) {listing(self.columns)} all but exactly, so the precision is infinite. "
            "Drop duplicate genes and sums of genes; with more genes than samples, use a larger penalty."
        )


def as_correlation(cov: ArrayLike, name: str = "cov") -> tuple[np.ndarray, np.ndarray]:
    """The correlation matrix of `cov`, which may be indefinite, and the standard deviations."""
    matrix = as_square(cov, name)
    flat = np.flatnonzero(np.diag(matrix) <= 0)
    if len(flat):
        raise ValueError(f"{name} has no positive variance in column(s) {listing(flat)}. Drop constant genes.")
    sd = np.sqrt(np.diag(matrix))
    corr = matrix / sd / sd[:, None]
    for problem, excess in ("is not symmetric", corr - corr.T), ("implies a correlation beyond 1", np.abs(corr) - 1):
        if excess.max() > 1e-5:  # single precision passes
            row, column = np.unravel_index(excess.argmax(), excess.shape)
            raise ValueError(f"{name} {problem} in row {row}, column {column}.")
    corr = np.ascontiguousarray((corr + corr.T) / 2)
    np.fill_diagonal(corr, 1)
    return corr, sd


def as_semidefinite_correlation(cov: ArrayLike, name: str = "cov") -> tuple[np.ndarray, np.ndarray]:
    """`as_correlation`, repaired if it is indefinite."""
    corr, sd = as_correlation(cov, name)
    try:
        np.linalg.cholesky(corr + 1e-10 * np.eye(len(corr)))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(corr)
        logger.info("%s is indefinite (least eigenvalue %.3g): its negative eigenvalues are set to 0.", name, values[0])
        root = vectors * np.sqrt(values.clip(0))
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        corr = root @ root.T
        np.fill_diagonal(corr, 1)
    return corr, sd


def repair_correlation(corr: ArrayLike) -> np.ndarray:
    """Make a correlation or covariance matrix positive semidefinite, keeping its diagonal.

    Negative eigenvalues of the correlation matrix become 0, which gives the nearest semidefinite matrix in Frobenius
    norm; rows and columns are then scaled back to the first diagonal. A semidefinite matrix is left as it is.

    Parameters
    ----------
    corr
        A symmetric matrix with a positive diagonal.

    Examples
    --------
    >>> repair_correlation([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]).round(2)[0].tolist()
    [1.0, 0.5, -0.5]
    """
    repaired, sd = as_semidefinite_correlation(corr, "corr")
    return repaired * np.outer(sd, sd)


def rank_correlation(
    X: ArrayLike, method: Literal["kendall", "spearman"] = "kendall", *, n_jobs: int | None = None
) -> np.ndarray:
    """Estimate the correlation of the genes from their ranks, so that no increasing transform of a gene changes it.

    Parameters
    ----------
    X
        Samples x genes.
    method
        ``"kendall"`` is ``sin(pi tau / 2)`` of tau-b, which is right for Gaussian and other elliptical copulas.
        ``"spearman"`` is ``2 sin(pi rho / 6)`` of mid-ranks, which is right for Gaussian copulas.
    n_jobs
        Threads for Kendall's tau. `None` uses every core.

    Returns
    -------
    A genes x genes matrix with a unit diagonal. It may be indefinite: see `repair_correlation`.

    Examples
    --------
    >>> rank_correlation([[1, 1], [2, 100], [3, 10]], "kendall").round(3).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    from scipy.stats import rankdata

    check_choice(method, "method", ("kendall", "spearman"))
    values = as_matrix(X, "X")
    constant = np.flatnonzero((values == values[0]).all(axis=0))
    if len(constant):
        raise ValueError(f"X is constant in column(s) {listing(constant)}, which therefore cannot be ranked.")
    if method == "kendall":
        ranks = np.ascontiguousarray(rankdata(values.T, "dense", axis=1), np.min_scalar_type(len(values)))
        corr = np.sin(np.pi / 2 * _normalise(_concordance(ranks, n_jobs)))
    else:
        centred = rankdata(values, axis=0) - (len(values) + 1) / 2
        corr = 2 * np.sin(np.pi / 6 * _normalise(centred.T @ centred))
    np.fill_diagonal(corr, 1)
    return corr


def _normalise(products: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.diag(products))
    return products / np.outer(norms, norms)


def _concordance(ranks: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Concordant less discordant pairs of samples. The diagonal counts untied pairs, as tau-b needs."""
    genes = len(ranks)
    lower = np.zeros((genes, genes), np.int64)
    for rises, untied in _comparisons(ranks):
        lower += np.vstack(map_blocks(_count_block, spans(genes, _GENES_IN_BLOCK), rises, untied, n_jobs=n_jobs))
    return lower + np.tril(lower, -1).T


def _count_block(block: slice, rises: np.ndarray, untied: np.ndarray) -> np.ndarray:
    return kernels.concordance.net_concordance(block.start, block.stop, rises, untied)


def _comparisons(ranks: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Whether each gene rises, and whether it is untied, in each pair of samples: bounded batches of packed bits."""
    genes, samples = ranks.shape
    rises, untied, bits = [], [], 0
    for sample in range(samples - 1):
        own, later = ranks[:, sample, None], ranks[:, sample + 1 :]
        rises.append(np.packbits(later > own, axis=1))
        untied.append(np.packbits(later != own, axis=1))
        bits += later.size
        if bits >= _BITS_IN_MEMORY or sample == samples - 2:
            padding = np.zeros((genes, -sum(part.shape[1] for part in rises) % 8), np.uint8)
            yield np.hstack([*rises, padding]).view(np.uint64), np.hstack([*untied, padding]).view(np.uint64)
            rises, untied, bits = [], [], 0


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
