"""Coordinate descent for the lasso on a Gram matrix with a unit diagonal, and with it block coordinate ascent on the
dual of the weighted graphical lasso (Friedman, Hastie & Tibshirani 2008).
"""

import numpy as np

from transnet._utils.compile import allocating_step, flag, kernel, step

BARRED = 1e30  # a penalty that keeps a coefficient at zero
EXACT_FIT = 1e-9  # a residual variance below this is zero
_MAX_SWEEPS = 100_000


@step
def _set_gradient(gram: np.ndarray, target: np.ndarray, coef: np.ndarray, gradient: np.ndarray) -> None:
    """gradient = target - gram coef."""
    for i in range(len(coef)):
        gradient[i] = target[i]
    for k in range(len(coef)):
        weight = coef[k]
        if weight != 0:
            for i in range(len(coef)):
                gradient[i] -= weight * gram[k, i]


@step
def residual_variance(target: np.ndarray, coef: np.ndarray, gradient: np.ndarray) -> float:
    """1 - 2 coef' target + coef' gram coef."""
    explained = 0.0
    for k in range(len(coef)):
        explained += coef[k] * (target[k] + gradient[k])
    return 1 - explained


@step
def _violations(coef: np.ndarray, gradient: np.ndarray, penalty: np.ndarray, scale: float) -> tuple[float, float]:
    """The sum, and the sum of squares, of the violations of optimality. Sums use SIMD, where a maximum would not."""
    total, squares = 0.0, 0.0
    for k in range(len(coef)):
        bound = scale * penalty[k]
        if_zero, if_nonzero = max(abs(gradient[k]) - bound, 0.0), abs(gradient[k] - np.copysign(bound, coef[k]))
        violation = if_zero if coef[k] == 0 else if_nonzero
        total += violation
        squares += violation * violation
    return total, squares


@step
def _sweep(gram: np.ndarray, penalty: np.ndarray, scale: float, coef: np.ndarray, gradient: np.ndarray) -> float:
    """Minimise over each coordinate in turn. Returns the largest move."""
    largest = 0.0
    for k in range(len(coef)):
        free, bound = coef[k] + gradient[k], scale * penalty[k]
        shrunk = free - np.copysign(bound, free) if abs(free) > bound else 0.0
        move = shrunk - coef[k]
        if move != 0:
            coef[k] = shrunk
            largest = max(largest, abs(move))
            for i in range(len(coef)):
                gradient[i] -= move * gram[k, i]
    return largest


@allocating_step
def _descend_within(
    working: np.ndarray,
    gram: np.ndarray,
    target: np.ndarray,
    penalty: np.ndarray,
    scaled: bool,
    tol: float,
    coef: np.ndarray,
    gradient: np.ndarray,
) -> int:
    """Sweep a compact copy of the `working` coordinates until none moves by `tol`. Returns the sweeps made."""
    size = len(working)
    small_gram, vectors = np.empty((size, size)), np.empty((4, size))
    small_target, small_penalty, small_coef, small_gradient = vectors[0], vectors[1], vectors[2], vectors[3]
    for a in range(size):
        k = working[a]
        small_target[a], small_penalty[a] = target[k], penalty[k]
        small_coef[a], small_gradient[a] = coef[k], gradient[k]
        for b in range(size):
            small_gram[a, b] = gram[k, working[b]]
    sweeps, scale = 0, 1.0
    while sweeps < 200:
        sweeps += 1
        if scaled:
            scale = np.sqrt(max(residual_variance(small_target, small_coef, small_gradient), 0.0))
        if _sweep(small_gram, small_penalty, scale, small_coef, small_gradient) <= tol:
            break
    for a in range(size):
        coef[working[a]] = small_coef[a]
    return sweeps


@allocating_step
def descend(
    gram: np.ndarray,
    target: np.ndarray,
    penalty: np.ndarray,
    scaled: bool,
    tol: float,
    coef: np.ndarray,
    gradient: np.ndarray,
) -> bool:
    """Minimise ``b' gram b / 2 - b' target + scale * sum(penalty |b|)`` from `coef`, in place.

    The scale is 1, or with `scaled` the root of the residual variance. `gradient` is left at ``target - gram coef``.
    Returns whether every optimality condition holds to `tol` times the scale, or the fit is exact.
    """
    working = np.empty(len(coef), np.int64)
    sweeps, scale = 0, 1.0
    while True:
        _set_gradient(gram, target, coef, gradient)
        if scaled:
            variance = residual_variance(target, coef, gradient)
            if variance < EXACT_FIT:
                return True
            scale = np.sqrt(variance)
        total, squares = _violations(coef, gradient, penalty, scale)
        converged = squares <= (tol * scale) ** 2
        if converged or sweeps >= _MAX_SWEEPS:
            return converged
        size, typical = 0, squares / total
        for k in range(len(coef)):
            # Among correlated genes most violations vanish once the worst ones are mended.
            if coef[k] != 0 or abs(gradient[k]) - scale * penalty[k] > typical / 2:
                working[size] = k
                size += 1
        inner_tol = max(tol * scale / 10, typical / 300)
        sweeps += _descend_within(working[:size], gram, target, penalty, scaled, inner_tol, coef, gradient)


@kernel
def regress_rows(
    gram: np.ndarray,
    responses: np.ndarray,
    left_out: np.ndarray,
    lam: float,
    scaled: bool,
    tol: float,
    coefs: np.ndarray,
    variances: np.ndarray,
    converged: np.ndarray,
) -> None:
    """Regress each response on all but itself and its `left_out`. Rows of `coefs` go from start to solution."""
    penalty, gradient = np.empty(len(gram)), np.empty(len(gram))
    for row in range(len(responses)):
        target, coef = gram[responses[row]], coefs[row]
        for k in range(len(gram)):
            penalty[k] = lam
        for k in (responses[row], left_out[row]):
            penalty[k], coef[k] = BARRED, 0.0
        converged[row] = descend(gram, target, penalty, scaled, tol, coef, gradient)
        variances[row] = residual_variance(target, coef, gradient)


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
