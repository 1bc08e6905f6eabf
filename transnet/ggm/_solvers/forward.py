"""Forward selection of the genes that predict a gene, and least squares on them.

A list of genes is a row padded with -1. Column k of an estimate is that of gene `genes[k]`.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse, special

from transnet._utils.parallel import map_blocks, map_threads, spans
from transnet.ggm._solvers import kernels
from transnet.ggm._solvers.dantzig import unit_columns

# Genes x lists in a block, and the most lists: under a second's work.
_WORK_IN_BLOCK, _LISTS_IN_BLOCK = 1_000_000, 500
# It keeps the regression of a gene on its exact copy finite.
_RIDGE = 1e-4
# Some milliseconds of work, which is worth a thread's while.
_COLUMNS_IN_BLOCK = 500


def significant_gains(size: int, p: int, most: int, level: float) -> np.ndarray:
    """The squared partial correlation that the first, second, ... predictor needs, by Bonferroni's rule."""
    dof = size - 2 - np.arange(min(most, p - 1))
    t = special.stdtrit(dof, level / (2 * p))
    return t**2 / (t**2 + dof)


def select_forward(
    corr: np.ndarray, genes: np.ndarray, barred: np.ndarray, gains: np.ndarray, given: np.ndarray | None = None
) -> np.ndarray:
    """For each gene, its `given` list without its `barred` gene, extended for as long as the `gains` are reached."""
    return _select(corr, genes, barred, gains, given)[0]


def nested_lists(corr: np.ndarray, genes: np.ndarray, gains: Sequence[float], most: int) -> list[np.ndarray]:
    """For each of several gains, the lists of at most so many genes that all reach it."""
    lists, reached = _select(corr, genes, genes, np.full(most, min(gains)), None)
    return [np.where(np.minimum.accumulate(reached, axis=1) > gain, lists, -1) for gain in gains]


def _select(
    corr: np.ndarray, genes: np.ndarray, barred: np.ndarray, gains: np.ndarray, given: np.ndarray | None
) -> list[np.ndarray]:
    given = np.empty((len(genes), 0), np.int64) if given is None else given
    width = min(_WORK_IN_BLOCK // len(corr), _LISTS_IN_BLOCK)
    blocks = [(genes[s], barred[s], given[s]) for s in spans(len(genes), width)]
    found = map_blocks(_select_block, blocks, corr.astype(np.float32, copy=False), gains, label="Finding neighbours")
    return list(map(np.vstack, zip(*found, strict=True)))


def support(lists: np.ndarray, p: int) -> sparse.csc_array:
    """A column for each list, with a one for each of its genes."""
    owner, slot = np.nonzero(lists >= 0)
    return sparse.csc_array((np.ones(len(owner)), (lists[owner, slot], owner)), shape=(p, len(lists)))


def regression(corr: np.ndarray, lists: np.ndarray) -> sparse.csc_array:
    """The precision matrix's columns if each gene's list were its neighbours. They turn rows into scaled residuals."""
    return refit(support(lists, len(corr)), np.arange(len(corr)), corr, ridge=_RIDGE)


def _select_block(
    block: tuple[np.ndarray, np.ndarray, np.ndarray], corr: np.ndarray, gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return kernels.cholesky.select_forward(corr, *block, gains)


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
