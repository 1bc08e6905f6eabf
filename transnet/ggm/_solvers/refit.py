"""The steps that the variants of CLIME and Trans-CLIME share. Column k of an estimate is that of gene `genes[k]`."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from transnet._utils.parallel import map_threads, spans
from transnet.ggm._solvers import kernels
from transnet.ggm._solvers.path import unit_columns

# Some milliseconds of work, which is worth a thread's while.
_COLUMNS_IN_BLOCK = 500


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


def refit(estimate: sparse.csc_array, genes: np.ndarray, cov: np.ndarray, *, ridge: float = 0.0) -> sparse.csc_array:
    """Least squares on each column's support and its own gene, under ``cov + ridge I``."""
    return refit_on_blends(estimate, genes, cov, cov, [0.0], ridge=ridge)[0]


def refit_on_blends(
    estimate: sparse.csc_array,
    genes: np.ndarray,
    cov: np.ndarray,
    other_cov: np.ndarray,
    shares: Sequence[float],
    *,
    ridge: float = 0.0,
) -> list[sparse.csc_array]:
    """`refit` under ``(1 - share) cov + share other_cov``, for each share."""
    support = sparse.csc_array(abs(estimate) + unit_columns(len(cov), genes))
    starts, index = support.indptr.astype(np.int64), support.indices.astype(np.int64)
    unit = (index == genes[_column_of_entries(support)]).astype(float)

    def solve(span: slice) -> np.ndarray:
        bounds = starts[span.start : span.stop + 1]
        entries = slice(bounds[0], bounds[-1])
        arguments = (ridge, bounds - bounds[0], index[entries], unit[entries])
        return np.array([kernels.cholesky.solve_on_supports(cov, other_cov, share, *arguments) for share in shares])

    return [
        _with_values(support, values) for values in np.hstack(map_threads(solve, spans(len(genes), _COLUMNS_IN_BLOCK)))
    ]


def _column_of_entries(estimate: sparse.csc_array) -> np.ndarray:
    return np.repeat(np.arange(estimate.shape[1]), np.diff(estimate.indptr))


def _with_values(pattern: sparse.csc_array, values: np.ndarray) -> sparse.csc_array:
    return sparse.csc_array((values, pattern.indices, pattern.indptr), shape=pattern.shape)
