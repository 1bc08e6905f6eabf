"""Greedy pivoted Cholesky: the columns that most reduce another's diagonal entry. The diagonal is constant."""

import numpy as np

from transnet._utils.compile import kernel, step, whole
from transnet.ggm._solvers.kernels.cholesky import DEPENDENT
from transnet.ggm._solvers.kernels.inverse import combine


@step
def _eliminate(a: np.ndarray, pivot: int, size: int, work: np.ndarray) -> None:
    """Add a row to the factor in `work`, whose last three rows are the column's remainder, the diagonal and scratch."""
    row, shared, left, spare = work[size], work[-3], work[-2], work[-1]
    for k in range(size):
        spare[k] = work[k, pivot]
    combine(work, size, spare, row, len(a))
    scale = 1.0 / np.sqrt(left[pivot])
    loading = shared[pivot] * scale
    for c in range(len(a)):
        row[c] = (a[pivot, c] - row[c]) * scale
    for c in range(len(a)):
        shared[c] -= loading * row[c]
        left[c] -= row[c] * row[c]


@step
def _best_pivot(work: np.ndarray, least: float) -> int:
    shared, left, gain, largest = work[-3], work[-2], work[-1], 0.0
    for c in range(len(gain)):
        gain[c] = shared[c] * shared[c] / left[c] if left[c] > DEPENDENT else 0.0
    for c in range(len(gain)):
        largest = max(largest, gain[c])
    if largest <= least:
        return -1
    best = 0
    # The first of those that tie up to rounding, so that rounding does not choose.
    while gain[best] < largest * (1.0 - 1e-6):
        best += 1
    return best


@kernel
def select_forward(
    a: np.ndarray, columns: np.ndarray, barred: np.ndarray, given: np.ndarray, least_gains: np.ndarray
) -> np.ndarray:
    """For each column, its `given` list without `barred`, extended while the k-th removes `least_gains[k]` of the rest.

    Lists are rows padded with -1.
    """
    most = len(least_gains)
    lists, work = np.empty((len(columns), most), np.int64), np.empty((most + 3, len(a)))
    shared, left = work[-3], work[-2]
    for at in range(len(columns)):
        j, size = columns[at], whole(0)
        for c in range(len(a)):
            shared[c], left[c] = a[j, c], a[j, j]
        left[j] = left[barred[at]] = 0.0
        for k in range(most):
            lists[at, k] = -1
        for k in range(given.shape[1] + most):
            if size == most or shared[j] <= DEPENDENT:
                break
            pivot = given[at, k] if k < given.shape[1] else _best_pivot(work, least_gains[size] * shared[j])
            if pivot >= 0 and left[pivot] > DEPENDENT:
                _eliminate(a, pivot, size, work)
                lists[at, size] = pivot
                size += 1
            elif k >= given.shape[1]:
                break
    return lists
