"""Sparse solution paths of a well-scaled symmetric Dantzig programme."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from transnet._utils.parallel import map_blocks, spans
from transnet.ggm._arrays import GeneError
from transnet.ggm._solvers import kernels

# Genes x columns in a block, and its least and most columns: under a second's work, and worth a thread's while.
_WORK_IN_BLOCK, _COLUMNS_IN_BLOCK = 16_000, (8, 50)


class Path(NamedTuple):
    """Where a column's path ended early, its last point stands in for the smaller penalties."""

    solutions: list[sparse.csc_array]  # one for each penalty
    reached: np.ndarray  # each column's least penalty
    infeasible: np.ndarray  # the columns that have no solution below that
    failed: np.ndarray  # the columns whose optimality could not be certified

    def certified(self) -> list[sparse.csc_array]:
        if len(self.failed):
            problem = "cannot be solved to full accuracy: the matrix is too near to singular. Use a larger penalty"
            raise GeneError(int(self.failed[0]), problem)
        return self.solutions


def solve_path(
    matrix: np.ndarray,
    rhs: sparse.csc_array,
    lams: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    max_support: int | None = None,
    n_jobs: int | None = None,
) -> Path:
    """For each column b and each of the falling `lams`, minimise ``sum w |x|`` subject to ``|A x - b| <= lam w``."""
    p, count = rhs.shape
    weights = np.ones(p) if weights is None else weights
    blocks = [_Columns.of(rhs, span) for span in spans(count, int(np.clip(_WORK_IN_BLOCK // p, *_COLUMNS_IN_BLOCK)))]
    most = min(max_support or p, p)
    parts = map_blocks(_solve_block, blocks, matrix, weights, lams, most, n_jobs=n_jobs, label="Solving")
    status, reached, sizes, index, values = (np.concatenate(part) for part in zip(*parts, strict=True))
    lam_of_entry = np.repeat(np.tile(np.arange(len(lams)), count), sizes.ravel())
    solutions = []
    for at in range(len(lams)):
        here, starts = lam_of_entry == at, np.r_[0, np.cumsum(sizes[:, at])]
        solutions.append(sparse.csc_array((values[here], index[here], starts), shape=rhs.shape).sorted_indices())
    return Path(
        solutions,
        reached,
        np.flatnonzero(status == kernels.simplex.INFEASIBLE),
        np.flatnonzero(status == kernels.simplex.FAILED),
    )


def unit_columns(p: int, columns: np.ndarray) -> sparse.csc_array:
    """Those columns of the identity matrix."""
    return sparse.csc_array((np.ones(len(columns)), columns, np.arange(len(columns) + 1)), shape=(p, len(columns)))


class _Columns(NamedTuple):
    counts: np.ndarray
    rows: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, rhs: sparse.csc_array, span: slice) -> _Columns:
        starts = rhs.indptr[span.start : span.stop + 1]
        return cls(np.diff(starts), rhs.indices[starts[0] : starts[-1]], rhs.data[starts[0] : starts[-1]])


def _solve_block(
    block: _Columns, matrix: np.ndarray, weights: np.ndarray, lams: np.ndarray, max_support: int
) -> tuple[np.ndarray, ...]:
    rhs = np.zeros((len(block.counts), len(matrix)))
    rhs[np.repeat(np.arange(len(rhs)), block.counts), block.rows] = block.values
    # The kernel's tolerances assume a right-hand side of order one.
    scale = np.abs(rhs).max(axis=1, keepdims=True)
    scale[scale == 0] = 1
    status, reached, sizes, index, values = kernels.dantzig.solve_columns(
        matrix, rhs / scale, weights, lams / scale, max_support
    )
    return status, reached * scale[:, 0], sizes, index.copy(), values * np.repeat(scale[:, 0], sizes.sum(axis=1))
