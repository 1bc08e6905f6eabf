"""The Dantzig programme and CLIME, solved exactly along their sparse paths."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from transnet._utils.parallel import map_blocks, spans
from transnet.ggm._arrays import GeneError, as_matrix, as_square
from transnet.ggm._solvers import kernels
from transnet.ggm._solvers.cvxpy import Solver, check_solver, import_cvxpy

# Genes x columns in a block, and its least and most columns: under a second's work, and worth a thread's while.
_WORK_IN_BLOCK, _COLUMNS_IN_BLOCK = 16_000, (8, 50)


class InfeasibleError(GeneError):
    """No vector meets the constraints of `column` at the penalty asked for."""


def dantzig(
    A: ArrayLike, B: ArrayLike, lam: ArrayLike, *, solver: Solver = "native", n_jobs: int | None = None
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


class Path(NamedTuple):
    """Where a column's path ended early, its last point stands in for the smaller penalties."""

    solutions: list[sparse.csc_array]  # one for each penalty
    reached: np.ndarray  # each column's least penalty
    infeasible: np.ndarray  # the columns that have no solution below that
    failed: np.ndarray  # the columns whose optimality could not be certified

    def certified(self) -> list[sparse.csc_array]:
        if len(self.failed):
            problem = "cannot be solved to full accuracy: the matrix is too near to singular. Use a larger penalty"
            raise GeneError(int(self.failed[0]), problem)
        return self.solutions


def solve_path(
    matrix: np.ndarray,
    rhs: sparse.csc_array,
    lams: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    max_support: int | None = None,
    n_jobs: int | None = None,
) -> Path:
    """For each column b and each of the falling `lams`, minimise ``sum w |x|`` subject to ``|A x - b| <= lam w``.

    A is symmetric and well scaled.
    """
    p, count = rhs.shape
    weights = np.ones(p) if weights is None else weights
    blocks = [rhs[:, span] for span in spans(count, int(np.clip(_WORK_IN_BLOCK // p, *_COLUMNS_IN_BLOCK)))]
    most = min(max_support or p, p)
    parts = map_blocks(_solve_block, blocks, matrix, weights, lams, most, n_jobs=n_jobs, label="Solving")
    status, reached, sizes, index, values = (np.concatenate(part) for part in zip(*parts, strict=True))
    lam_of_entry = np.repeat(np.tile(np.arange(len(lams)), count), sizes.ravel())
    solutions = []
    for at in range(len(lams)):
        here, starts = lam_of_entry == at, np.r_[0, np.cumsum(sizes[:, at])]
        solutions.append(sparse.csc_array((values[here], index[here], starts), shape=rhs.shape).sorted_indices())
    infeasible, failed = (np.flatnonzero(status == end) for end in (kernels.simplex.INFEASIBLE, kernels.simplex.FAILED))
    return Path(solutions, reached, infeasible, failed)


def unit_columns(p: int, columns: np.ndarray) -> sparse.csc_array:
    """Those columns of the identity matrix."""
    return sparse.csc_array((np.ones(len(columns)), columns, np.arange(len(columns) + 1)), shape=(p, len(columns)))


def _solve_block(
    block: sparse.csc_array, matrix: np.ndarray, weights: np.ndarray, lams: np.ndarray, max_support: int
) -> tuple[np.ndarray, ...]:
    rhs = block.T.toarray(order="C")
    # The kernel's tolerances assume a right-hand side of order one.
    scale = np.abs(rhs).max(axis=1, keepdims=True)
    scale[scale == 0] = 1
    status, reached, sizes, index, values = kernels.dantzig.solve_columns(
        matrix, rhs / scale, weights, lams / scale, max_support
    )
    return status, reached * scale[:, 0], sizes, index.copy(), values * np.repeat(scale[:, 0], sizes.sum(axis=1))
