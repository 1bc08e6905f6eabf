"""The steps that the variants of CLIME and Trans-CLIME share. Column k of an estimate is that of gene `genes[k]`."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from transnet.ggm._kernels.cholesky import solve_on_supports
from transnet.ggm._path import unit_columns


def penalty_level(constant: float | np.ndarray, p: int, n: int) -> np.ndarray:
    """``2 c sqrt(log p / n)``"""
    return 2 * np.asarray(constant) * np.sqrt(np.log(p) / n)


def own_entries(estimate: sparse.csc_array, genes: np.ndarray) -> np.ndarray:
    """The diagonal entries."""
    column = _column_of_entries(estimate)
    return np.bincount(column, estimate.data * (estimate.indices == genes[column]), len(genes))


def rescale(estimate: sparse.csc_array, genes: np.ndarray, cov: np.ndarray) -> sparse.csc_array:
    """Undo the shrinkage of each column's length, so that ``(cov @ estimate)[j, j]`` is one. Zero columns stay."""
    column = _column_of_entries(estimate)
    reached = np.bincount(column, estimate.data * cov[genes[column], estimate.indices], len(genes))
    return _with_values(estimate, estimate.data / reached[column])


def refit(
    estimate: sparse.csc_array, genes: np.ndarray, cov: np.ndarray, other_cov: np.ndarray, share: float, *, ridge: float
) -> sparse.csc_array:
    """Least squares on each column's support, under ``(1 - share) cov + share other_cov + ridge I``."""
    support = sparse.csc_array(abs(estimate) + unit_columns(len(cov), genes))
    starts, index = support.indptr.astype(np.int64), support.indices.astype(np.int64)
    unit = (index == genes[_column_of_entries(support)]).astype(float)
    return _with_values(support, solve_on_supports(cov, other_cov, share, ridge, starts, index, unit))


def _column_of_entries(estimate: sparse.csc_array) -> np.ndarray:
    return np.repeat(np.arange(estimate.shape[1]), np.diff(estimate.indptr))


def _with_values(pattern: sparse.csc_array, values: np.ndarray) -> sparse.csc_array:
    return sparse.csc_array((values, pattern.indices, pattern.indptr), shape=pattern.shape)
