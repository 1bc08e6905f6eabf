"""Arrays of genes: checks of those that users pass, and a sample of their columns."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

# A mean over this many genes is as good as one over all, for choosing sources and sizing corrections.
_ENOUGH_GENES = 300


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


def spread_genes(p: int, most: int = _ENOUGH_GENES) -> np.ndarray:
    """Evenly spaced genes that stand for all of them where a mean over genes is wanted."""
    return np.arange(p) if p <= most else np.linspace(0, p - 1, most).round().astype(np.int64)
