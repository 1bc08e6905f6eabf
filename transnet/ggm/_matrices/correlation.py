"""From the covariance that a user passes to a correlation matrix that a convex solver can take."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from transnet._utils.messages import listing, logger
from transnet.ggm._arrays import as_square


class CollinearError(ValueError):
    """The genes at the positions `columns` have no variance left, given the others."""

    def __init__(self, columns: Iterable[int]) -> None:
        self.columns = [int(column) for column in columns]
        super().__init__(self.columns)

    def __str__(self) -> str:
        return (
            f"Other genes fit column(s) {listing(self.columns)} all but exactly, so the precision is infinite. "
            "Drop duplicate genes and sums of genes; with more genes than samples, use a larger penalty."
        )


def as_correlation(cov: ArrayLike, name: str = "cov") -> tuple[np.ndarray, np.ndarray]:
    """The correlation matrix of `cov`, which may be indefinite, and the standard deviations."""
    matrix = as_square(cov, name)
    flat = np.flatnonzero(np.diag(matrix) <= 0)
    if len(flat):
        raise ValueError(f"{name} has no positive variance in column(s) {listing(flat)}. Drop constant genes.")
    sd = np.sqrt(np.diag(matrix))
    corr = matrix / sd / sd[:, None]
    for problem, excess in ("is not symmetric", corr - corr.T), ("implies a correlation beyond 1", np.abs(corr) - 1):
        if excess.max() > 1e-5:  # single precision passes
            row, column = np.unravel_index(excess.argmax(), excess.shape)
            raise ValueError(f"{name} {problem} in row {row}, column {column}.")
    corr = np.ascontiguousarray((corr + corr.T) / 2)
    np.fill_diagonal(corr, 1)
    return corr, sd


def as_semidefinite_correlation(cov: ArrayLike, name: str = "cov") -> tuple[np.ndarray, np.ndarray]:
    """`as_correlation`, repaired if it is indefinite."""
    corr, sd = as_correlation(cov, name)
    try:
        np.linalg.cholesky(corr + 1e-10 * np.eye(len(corr)))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(corr)
        logger.info("%s is indefinite (least eigenvalue %.3g): its negative eigenvalues are set to 0.", name, values[0])
        root = vectors * np.sqrt(values.clip(0))
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        corr = root @ root.T
        np.fill_diagonal(corr, 1)
    return corr, sd


def repair_correlation(corr: ArrayLike) -> np.ndarray:
    """Make a correlation or covariance matrix positive semidefinite, keeping its diagonal.

    Negative eigenvalues of the correlation matrix become 0, which gives the nearest semidefinite matrix in Frobenius
    norm; rows and columns are then scaled back to the first diagonal. A semidefinite matrix is left as it is.

    Parameters
    ----------
    corr
        A symmetric matrix with a positive diagonal.

    Examples
    --------
    >>> repair_correlation([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]).round(2)[0].tolist()
    [1.0, 0.5, -0.5]
    """
    repaired, sd = as_semidefinite_correlation(corr, "corr")
    return repaired * np.outer(sd, sd)
