"""Block coordinate ascent on the dual of the weighted graphical lasso (Friedman, Hastie & Tibshirani 2008)."""

import numpy as np

from transnet._utils.compile import flag, kernel
from transnet.ggm._solvers.kernels.lasso import descend


@kernel
def update_columns(
    start: int,
    stop: int,
    corr: np.ndarray,
    penalty: np.ndarray,
    tol: float,
    fitted: np.ndarray,
    coefs: np.ndarray,
    variances: np.ndarray,
) -> float:
    """Replace columns of the `fitted` covariance, each by one lasso on the others. Returns the longest move.

    Row j of `coefs` holds that lasso's coefficients, and `variances[j]` the Schur complement of the new column.
    The diagonal of `penalty` must bar each gene from its own regression. Returns infinity, and stops, if `fitted`
    would become indefinite or a lasso does not converge.
    """
    gradient, column = np.empty(len(corr)), np.empty(len(corr))
    largest = 0.0
    for j in range(start, stop):
        if not descend(fitted, corr[j], penalty[j], flag(False), tol, coefs[j], gradient):
            return np.inf
        explained = 0.0
        for k in range(len(corr)):
            column[k] = corr[j, k] - gradient[k]
            explained += coefs[j, k] * column[k]
        variances[j], column[j] = 1 - explained, 1.0
        if variances[j] < -1e-9:
            return np.inf
        squared_change = 0.0
        for k in range(len(corr)):
            squared_change += (column[k] - fitted[j, k]) ** 2
        largest = max(largest, np.sqrt(squared_change))
        for k in range(len(corr)):
            fitted[j, k] = fitted[k, j] = column[k]
    return largest
