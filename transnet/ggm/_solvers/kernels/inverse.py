"""Rank-one changes to the inverse of a square matrix M, held in the leading `size` rows and columns of `inverse`."""

import numpy as np

from transnet._utils.compile import step


@step
def times(inverse: np.ndarray, size: int, vector: np.ndarray, out: np.ndarray) -> None:
    """out = inverse @ vector"""
    for a in range(size):
        total = 0.0
        for c in range(size):
            total += inverse[a, c] * vector[c]
        out[a] = total


@step
def combine(rows: np.ndarray, size: int, weights: np.ndarray, out: np.ndarray, width: int) -> None:
    """out = weights @ rows[:size, :width], four rows to a pass."""
    for c in range(width):
        out[c] = 0.0
    whole = size - size % 4
    for a in range(0, whole, 4):
        w0, w1, w2, w3 = weights[a], weights[a + 1], weights[a + 2], weights[a + 3]
        for c in range(width):
            out[c] += w0 * rows[a, c] + w1 * rows[a + 1, c] + w2 * rows[a + 2, c] + w3 * rows[a + 3, c]
    for a in range(whole, size):
        weight = weights[a]
        for c in range(width):
            out[c] += weight * rows[a, c]


@step
def _subtract_outer(inverse: np.ndarray, size: int, left: np.ndarray, right: np.ndarray, scale: float) -> None:
    for a in range(size):
        factor = left[a] * scale
        for c in range(size):
            inverse[a, c] -= factor * right[c]


@step
def grow(inverse: np.ndarray, size: int, column: np.ndarray, row: np.ndarray, pivot: float) -> None:
    """M gains a last column u and row v. `column` is inverse @ u, `row` v @ inverse, `pivot` the Schur complement."""
    _subtract_outer(inverse, size, column, row, -1.0 / pivot)
    for a in range(size):
        inverse[a, size] = -column[a] / pivot
        inverse[size, a] = -row[a] / pivot
    inverse[size, size] = 1.0 / pivot


@step
def replace_row(inverse: np.ndarray, size: int, at: int, row: np.ndarray, work: np.ndarray) -> None:
    """Row `at` of M becomes v, where `row` is v @ inverse."""
    for a in range(size):
        work[a] = inverse[a, at] / row[at]
    _subtract_outer(inverse, size, work, row, 1.0)
    for a in range(size):
        inverse[a, at] = work[a]


@step
def replace_column(inverse: np.ndarray, size: int, at: int, column: np.ndarray, work: np.ndarray) -> None:
    """Column `at` of M becomes u, where `column` is inverse @ u."""
    for c in range(size):
        work[c] = inverse[at, c] / column[at]
    _subtract_outer(inverse, size, column, work, 1.0)
    for c in range(size):
        inverse[at, c] = work[c]


@step
def shrink(inverse: np.ndarray, size: int, row_at: int, column_at: int, left: np.ndarray, right: np.ndarray) -> None:
    """M loses a row and a column, and its last ones take their places."""
    for a in range(size):
        left[a] = inverse[a, row_at]
        right[a] = inverse[column_at, a]
    _subtract_outer(inverse, size, left, right, 1.0 / left[column_at])
    for a in range(size):
        inverse[column_at, a] = inverse[size - 1, a]
    for a in range(size):
        inverse[a, row_at] = inverse[a, size - 1]


@step
def invert(matrix: np.ndarray, size: int, swaps: np.ndarray) -> bool:
    """Invert in place, by Gauss-Jordan elimination with row pivoting. False if the matrix is singular."""
    for c in range(size):
        best = c
        for a in range(c, size):
            if abs(matrix[a, c]) > abs(matrix[best, c]):
                best = a
        pivot = matrix[best, c]
        if abs(pivot) < 1e-15:
            return False
        swaps[c] = best
        for d in range(size):
            matrix[c, d], matrix[best, d] = matrix[best, d], matrix[c, d]
        matrix[c, c] = 1.0
        for d in range(size):
            matrix[c, d] /= pivot
        for a in range(size):
            if a != c:
                factor = matrix[a, c]
                matrix[a, c] = 0.0
                for d in range(size):
                    matrix[a, d] -= factor * matrix[c, d]
    for c in range(size - 1, -1, -1):
        for a in range(size):
            matrix[a, c], matrix[a, int(swaps[c])] = matrix[a, int(swaps[c])], matrix[a, c]
    return True
