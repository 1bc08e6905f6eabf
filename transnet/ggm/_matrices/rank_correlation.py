"""The latent correlation matrix of a copula, from ranks."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from transnet._utils.checks import check_choice
from transnet._utils.messages import listing
from transnet._utils.parallel import map_blocks
from transnet.ggm._arrays import as_matrix
from transnet.ggm._solvers import kernels

_BITS_IN_MEMORY = 2**28  # genes times pairs of samples: 32 MB for each of two tables
_GENES_IN_BLOCK = 32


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
    blocks = [(at, min(at + _GENES_IN_BLOCK, genes)) for at in range(0, genes, _GENES_IN_BLOCK)]
    lower = np.zeros((genes, genes), np.int64)
    for rises, untied in _comparisons(ranks):
        lower += np.vstack(map_blocks(_count_block, blocks, rises, untied, n_jobs=n_jobs))
    return lower + np.tril(lower, -1).T


def _count_block(block: tuple[int, int], rises: np.ndarray, untied: np.ndarray) -> np.ndarray:
    return kernels.concordance.net_concordance(*block, rises, untied)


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
