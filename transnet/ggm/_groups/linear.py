"""Regress columns on a design, and standardise what is left."""

import numpy as np
from scipy import linalg

# Relative to a column's largest value, a spread that rounding alone can make.
_ROUNDING = 1e-12
# Relative to the largest, a singular value that marks a covariate as a combination of the others.
_DEPENDENT = 1e-6


def design_matrix(covariates: np.ndarray | None, n: int) -> np.ndarray:
    """An orthonormal basis of the intercept and the covariates."""
    intercept = np.full((n, 1), n**-0.5)
    if covariates is None or not covariates.size:
        return intercept
    return np.hstack([intercept, linalg.orth(adjusted(covariates, intercept)[0], rcond=_DEPENDENT)])


def residuals(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return values - basis @ (basis.T @ values)


def adjusted(values: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The standardised residuals and their scale. A column that the basis fits exactly becomes zero."""
    return standardise(residuals(values, basis), floor=rounding_error(values))


def rounding_error(values: np.ndarray) -> np.ndarray:
    return _ROUNDING * np.abs(values).max(axis=0)


def standardise(centred: np.ndarray, floor: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Columns over their root mean square, and that scale. One whose scale is at most `floor` becomes zero."""
    scale = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    scale[scale <= floor] = 0
    return centred / np.where(scale > 0, scale, np.inf), scale
