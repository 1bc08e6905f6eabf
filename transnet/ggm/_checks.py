"""Checks of the arrays and numbers that users pass."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse


class GeneError(ValueError):
    """A `problem` with the gene in `column`, which a caller that knows its name can restate."""

    def __init__(self, column: int, problem: str) -> None:
        super().__init__(column, problem)
        self.column, self.problem = column, problem

    def __str__(self) -> str:
        return f"Column {self.column} {self.problem}."


def as_matrix(values: ArrayLike, name: str) -> np.ndarray:
    """A finite, non-empty, C-ordered float64 matrix."""
    dense = values.toarray() if sparse.issparse(values) else values  # type: ignore[union-attr]
    matrix = np.require(dense, np.float64, ["C", "W", "E"])
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"{name} must be a matrix with rows and columns, but has shape {matrix.shape}.")
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise ValueError(f"{name} has a missing or infinite value in row {row}, column {column}.")
    return matrix


def as_square(values: ArrayLike, name: str) -> np.ndarray:
    matrix = as_matrix(values, name)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be square, but has shape {matrix.shape}.")
    return matrix


def check_fraction(value: float, name: str, *, allow_one: bool = False) -> None:
    if not isinstance(value, int | float | np.number) or not (0 < value < 1 or (allow_one and value == 1)):
        raise ValueError(f"{name} must be above 0 and {'at most' if allow_one else 'below'} 1, not {value!r}.")


def check_above(value: float, name: str, bound: float = 0, *, or_equal: bool = False) -> float:
    """`value` as a float, if it is a finite number above `bound`."""
    if not isinstance(value, int | float | np.number) or not (bound < value < np.inf or (or_equal and value == bound)):
        raise ValueError(
            f"{name} must be a finite number {'of at least' if or_equal else 'above'} {bound}, not {value!r}."
        )
    return float(value)
