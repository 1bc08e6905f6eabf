"""The Dantzig programme and CLIME, solved exactly."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from transnet.ggm._arrays import GeneError, as_matrix, as_square
from transnet.ggm._solvers.cvxpy import Solver, check_solver, import_cvxpy
from transnet.ggm._solvers.path import solve_path


class InfeasibleError(GeneError):
    """No vector meets the constraints of `column` at the penalty asked for."""


def dantzig(
    A: ArrayLike,
    B: ArrayLike,
    lam: ArrayLike,
    *,
    solver: Solver = "native",
    n_jobs: int | None = None,
) -> np.ndarray:
    """The X of least l1 norm in each column with ``max |A X - B| <= lam``.

    Parameters
    ----------
    A
        Any matrix. A symmetric one is fastest.
    B
        A matrix or vector with as many rows as `A`.
    lam
        A penalty, or a sequence of them, which one pass solves together.
    solver
        ``"native"`` follows each column's solution as the penalty falls, and certifies the answer by its feasibility
        and duality gap. ``"cvxpy"`` gives the programme, as written above, to HiGHS.
    n_jobs
        Threads. `None` uses every core.

    Returns
    -------
    X, with a first axis over the penalties if `lam` is a sequence.

    Raises
    ------
    InfeasibleError
        If some column has no solution at some penalty.

    Examples
    --------
    >>> dantzig(np.eye(2), [1.0, 0.2], 0.25).tolist()
    [0.75, 0.0]
    """
    check_solver(solver)
    matrix = as_matrix(A, "A")
    is_vector = np.ndim(B) == 1
    rhs = as_matrix(np.reshape(B, (-1, 1)) if is_vector else B, "B")
    if len(rhs) != len(matrix):
        raise ValueError(f"A has {len(matrix)} rows, but B has {len(rhs)}.")
    asked = np.asarray(lam, dtype=float)
    if asked.ndim > 1 or not asked.size or not (np.isfinite(asked) & (asked >= 0)).all():
        raise ValueError(f"lam must be a finite number of at least 0, or a sequence of them, not {lam!r}.")
    rising, order = np.unique(asked, return_inverse=True)
    if solver == "native":
        solutions = _solve_native(matrix, rhs, rising[::-1].copy(), n_jobs)[::-1]
    else:
        solutions = [_solve_cvxpy(matrix, rhs, value) for value in rising]
    result = np.stack([solutions[at] for at in order]) if asked.ndim else solutions[0]
    return result[..., 0] if is_vector else result


def clime(cov: ArrayLike, lam: ArrayLike, *, solver: Solver = "native", n_jobs: int | None = None) -> np.ndarray:
    """CLIME (Cai, Liu & Luo 2011): ``dantzig(cov, I, lam)``. It neither scales, adds a ridge nor symmetrises.

    Parameters
    ----------
    cov
        A covariance or correlation matrix.
    lam, solver, n_jobs
        As in `dantzig`.

    Examples
    --------
    >>> clime([[1.0, 0.5], [0.5, 1.0]], 0.1).round(3).tolist()
    [[1.133, -0.467], [-0.467, 1.133]]
    """
    matrix = as_square(cov, "cov")
    return dantzig(matrix, np.eye(len(matrix)), lam, solver=solver, n_jobs=n_jobs)


def _solve_native(matrix: np.ndarray, rhs: np.ndarray, lams: np.ndarray, n_jobs: int | None) -> list[np.ndarray]:
    rows, columns = matrix.shape
    if rows != columns or not (np.abs(matrix - matrix.T) <= 1e-14 * np.abs(matrix)).all():
        # This symmetric programme splits into the one asked for and one whose answer is zero.
        matrix = np.block([[np.zeros((columns, columns)), matrix.T], [matrix, np.zeros((rows, rows))]])
        rhs = np.vstack([np.zeros((columns, rhs.shape[1])), rhs])
    matrix, scale = _equilibrate(matrix)
    unit = np.exp2(np.round(np.log2(scale).mean()))
    scaled_rhs = sparse.csc_array(rhs) * scale[:, None]
    path = solve_path(matrix, scaled_rhs.tocsc(), lams * unit, weights=scale / unit, n_jobs=n_jobs)
    if len(path.infeasible):
        worst = path.infeasible[np.argmax(path.reached[path.infeasible])]
        raise _infeasible(int(worst), lams[-1], f"It needs at least {path.reached[worst] / unit:.6g}")
    return [(solution * scale[:, None]).toarray()[:columns] for solution in path.certified()]


def _equilibrate(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """D A D with each row's largest entry near one, and D (Ruiz's scaling). Powers of two lose no digits."""
    scale = np.ones(len(matrix))
    for _ in range(30):
        largest = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
        factor = np.exp2(-np.trunc(np.log2(np.where(largest > 0, largest, 1)) / 2))
        if (factor == 1).all():
            break
        matrix, scale = matrix * factor * factor[:, None], scale * factor
    return matrix, scale


def _solve_cvxpy(matrix: np.ndarray, rhs: np.ndarray, lam: float) -> np.ndarray:
    cp = import_cvxpy()
    x, b = cp.Variable(matrix.shape[1]), cp.Parameter(len(matrix))
    programme = cp.Problem(cp.Minimize(cp.norm1(x)), [cp.norm_inf(matrix @ x - b) <= lam])
    solution = np.empty((matrix.shape[1], rhs.shape[1]))
    for column in range(rhs.shape[1]):
        b.value = rhs[:, column]
        with np.errstate(invalid="ignore"):  # cvxpy multiplies infinite bounds by zero
            programme.solve(solver=cp.HIGHS, warm_start=False)
        if x.value is None:
            raise _infeasible(column, lam, "Use a larger penalty")
        solution[:, column] = x.value
    return solution


def _infeasible(column: int, lam: float, advice: str) -> InfeasibleError:
    cause = "the matrix is singular, as with more genes than samples or duplicate genes"
    return InfeasibleError(column, f"is infeasible at the penalty {lam:.6g}: {cause}. {advice}")
