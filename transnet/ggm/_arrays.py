"""Arrays of samples x genes: checks of those that users pass, least squares on them, and a sample of their genes.

Fresh memory takes longer than arithmetic, so results keep the precision and the layout of the values, and are made in
place where they can be.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from transnet._utils.parallel import map_threads, spans

# A mean over this many genes is as good as one over all.
_ENOUGH_GENES = 300
# Relative to a column's length, a spread that rounding alone can make.
_ROUNDING = 1e-12
# Relative to the largest, a singular value that marks a covariate as a combination of the others.
_DEPENDENT = 1e-6
# That of a gene with about 90% zeros.
_MOST_KURTOSIS = 10.0
#: The numbers of so many pairs stay in the processor's cache from one step to the next.
PAIRS_IN_CACHE = 2**16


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
    return less(values, basis, basis.T.astype(values.dtype, copy=False) @ values)


def less(values: np.ndarray, scores: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """``values - scores @ loadings``"""
    # BLAS is slow with a single column.
    product: np.ufunc = np.multiply if scores.shape[1] == 1 else np.matmul
    fitted = product(scores.astype(values.dtype), loadings.astype(values.dtype, copy=False), out=np.empty_like(values))
    return np.subtract(values, fitted, out=fitted)


def adjusted(values: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The standardised residuals and their scale. A column that the basis fits exactly becomes zero."""
    values = values.astype(float, copy=False)
    return standardise(residuals(values, basis), floor=rounding_error(values))


def rounding_error(values: np.ndarray) -> np.ndarray:
    return _ROUNDING * np.sqrt(dot_columns(values, values))


def standardise(centred: np.ndarray, floor: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Divide the columns, in place, by their root mean square. Give them and that scale.

    A column whose scale is at most `floor` becomes zero.
    """
    scale = np.sqrt(dot_columns(centred, centred) / len(centred))
    scale[scale <= floor] = 0
    centred *= 1 / np.where(scale > 0, scale, np.inf)
    return centred, scale


def side_by_side(*parts: np.ndarray) -> np.ndarray:
    """A new array with the columns of all, in which a gene's values lie together."""
    shape = len(parts[0]), sum(part.shape[1] for part in parts)
    return np.concatenate(parts, axis=1, out=np.empty(shape, np.result_type(*parts), "F"))


def dot_columns(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)


def varying(centred: np.ndarray) -> np.ndarray:
    """The mask of the columns that are not zero."""
    return dot_columns(centred, centred) > 0


def are_rare(rows: np.ndarray) -> np.ndarray:
    """The mask of the centred columns that a few samples make, or that are zero."""
    squares = rows**2
    return len(rows) * dot_columns(squares, squares) >= _MOST_KURTOSIS * squares.sum(axis=0) ** 2


def gene_lots(standardised: np.ndarray) -> np.ndarray:
    """A number for each gene that follows from the values alone: not from the genes' names, units or order, nor from
    the order of the samples. It is the gene's covariance with the samples' distance from the centre.
    """
    return np.einsum("i,ij->j", squared_lengths(standardised), standardised)


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows, dtype=float)


def lots_of(values: np.ndarray) -> np.ndarray:
    return gene_lots(adjusted(values, design_matrix(None, len(values)))[0])


def gene_order(lots: np.ndarray) -> np.ndarray:
    return np.argsort(lots, kind="stable")


def some_genes(lots: np.ndarray, most: int = _ENOUGH_GENES) -> np.ndarray:
    """Genes that stand for all of them, ascending."""
    return np.arange(len(lots)) if len(lots) <= most else np.sort(gene_order(lots)[evenly(len(lots), most)])


def in_blocks(function: Callable[..., np.ndarray], *columns: np.ndarray) -> np.ndarray:
    """`function(*columns)`, for a function that treats each pair of genes on its own, and has many steps."""
    blocks = spans(len(columns[0]), PAIRS_IN_CACHE)
    return np.concatenate(map_threads(lambda block: function(*(column[block] for column in columns)), blocks))


def evenly(count: int, most: int) -> np.ndarray:
    """At most so many evenly spaced positions among `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
