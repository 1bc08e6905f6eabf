"""Arrays of samples x genes: checks of those that users pass, least squares on them, and a sample of their genes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

# A mean over this many genes is as good as one over all.
_ENOUGH_GENES = 300
# Relative to a column's largest value, a spread that rounding alone can make.
_ROUNDING = 1e-12
# Relative to the largest, a singular value that marks a covariate as a combination of the others.
_DEPENDENT = 1e-6
# That of a gene with about 90% zeros.
_MOST_KURTOSIS = 10.0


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


def design_matrix(covariates: np.ndarray | None, n: int) -> np.ndarray:
    """An orthonormal basis of the intercept and the covariates."""
    intercept = np.full((n, 1), n**-0.5)
    if covariates is None or not covariates.size:
        return intercept
    return np.hstack([intercept, linalg.orth(adjusted(covariates, intercept)[0], rcond=_DEPENDENT)])


def residuals(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    coefficients = basis.T @ values
    # BLAS is slow with a single column.
    fitted = basis * coefficients if basis.shape[1] == 1 and values.ndim == 2 else basis @ coefficients
    return np.subtract(values, fitted, out=fitted)


def adjusted(values: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The standardised residuals and their scale. A column that the basis fits exactly becomes zero."""
    return standardise(residuals(values, basis), floor=rounding_error(values))


def rounding_error(values: np.ndarray) -> np.ndarray:
    return _ROUNDING * np.abs(values).max(axis=0)


def standardise(centred: np.ndarray, floor: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Columns over their root mean square, and that scale. One whose scale is at most `floor` becomes zero."""
    scale = np.sqrt(dot_columns(centred, centred) / len(centred))
    scale[scale <= floor] = 0
    return centred * (1 / np.where(scale > 0, scale, np.inf)), scale


def dot_columns(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)


def are_rare(rows: np.ndarray) -> np.ndarray:
    """The mask of the centred columns that a few samples make, or that are zero."""
    squares = rows**2
    return len(rows) * dot_columns(squares, squares) >= _MOST_KURTOSIS * squares.sum(axis=0) ** 2


def gene_order(values: np.ndarray) -> np.ndarray:
    """An order of the genes that follows from their values alone: not from their names, units or order, nor from the
    order of the samples. It is that of each gene's covariance with the samples' distance from the centre.
    """
    rows = adjusted(values, design_matrix(None, len(values)))[0]
    return np.argsort(dot_columns(rows.T, rows.T) @ rows, kind="stable")


def some_genes(values: np.ndarray, most: int = _ENOUGH_GENES) -> np.ndarray:
    """Genes that stand for all of them, ascending."""
    p = values.shape[1]
    return np.arange(p) if p <= most else np.sort(gene_order(values)[evenly(p, most)])


def evenly(count: int, most: int) -> np.ndarray:
    """At most so many evenly spaced positions among `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
