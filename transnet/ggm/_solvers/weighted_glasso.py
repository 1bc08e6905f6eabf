"""The solver behind the graphical lasso, SCAD and the multi-task graphical lasso."""

import numpy as np
from numpy.typing import ArrayLike

from transnet._utils.messages import warn
from transnet._utils.parallel import spans
from transnet.ggm._matrices import CollinearError, as_semidefinite_correlation
from transnet.ggm._solvers import kernels
from transnet.ggm._solvers.cvxpy import Solver, check_solver, import_cvxpy

_MAX_SWEEPS = 1000
_COLUMNS_IN_CALL = 64  # so that Ctrl-C is seen soon


class WeightedGlasso:
    """Minimises ``tr(cov O) - log det O + sum of penalty_ij |O_ij| over i != j``, each time from the last answer."""

    def __init__(self, cov: ArrayLike, solver: Solver = "native", name: str = "cov") -> None:
        check_solver(solver)
        self._solver = solver
        self._corr, sd = as_semidefinite_correlation(cov, name)
        self.units = np.outer(sd, sd)
        self.cov = self._corr * self.units
        self._fitted: np.ndarray | None = None
        self._coefs, self._variances = np.zeros_like(self._corr), np.ones(len(sd))

    def solve(self, penalty: np.ndarray | float, tol: float = 1e-7) -> np.ndarray:
        """The precision matrix, to a relative accuracy of about `tol`."""
        standardised = np.ascontiguousarray(np.minimum(penalty / self.units, kernels.lasso.BARRED))
        if self._solver == "cvxpy":
            return _solve_cvxpy(self._corr, standardised) / self.units
        np.fill_diagonal(standardised, kernels.lasso.BARRED)
        # The last answer is outside the new constraints, so a step from it may lose definiteness.
        if self._fitted is None or not self._ascend(self._fitted, standardised, tol):
            self._fitted = self._feasible_start(standardised)
            self._coefs[:], self._variances[:] = 0, 1
            if not self._ascend(self._fitted, standardised, tol):
                raise CollinearError([int(self._variances.argmin())])
        half = self._coefs * (-0.5 / self._variances[:, None])
        np.fill_diagonal(half, 0.5 / self._variances)
        return (half + half.T) / self.units

    def _feasible_start(self, penalty: np.ndarray) -> np.ndarray:
        """The correlations, shrunk as far as the penalty allows: definite even if they are singular."""
        shrinkage = min((penalty / np.abs(self._corr).clip(1e-30)).min(), 1)
        return (1 - shrinkage) * self._corr + shrinkage * np.eye(len(penalty))

    def _ascend(self, fitted: np.ndarray, penalty: np.ndarray, tol: float) -> bool:
        """Sweep until `fitted` settles. Returns whether it stayed positive definite."""
        genes, change = len(fitted), 1.0
        for _ in range(_MAX_SWEEPS):
            # An error in `fitted` grows in its inverse by one over the least residual variance.
            sensitivity = max(self._variances.min(), 1e-4)
            lasso_tol = max(min(change, sensitivity), tol * sensitivity) / 100  # rough is enough early on
            change = 0.0
            for span in spans(genes, _COLUMNS_IN_CALL):
                moved = kernels.lasso.update_columns(
                    span.start, span.stop, self._corr, penalty, lasso_tol, fitted, self._coefs, self._variances
                )
                if moved == np.inf:
                    return False
                change = max(change, moved)
            if max(change, lasso_tol) <= tol * sensitivity:
                break
        else:
            warn(f"The graphical lasso did not converge in {_MAX_SWEEPS} sweeps. Use a larger penalty.")
        return bool(self._variances.min() > kernels.lasso.EXACT_FIT)


def _solve_cvxpy(corr: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    cp = import_cvxpy()
    # No correlation is off by more than 2, so a higher penalty changes nothing but the conditioning.
    weights = np.minimum(penalty, 2) * (1 - np.eye(len(corr)))
    precision = cp.Variable(corr.shape, symmetric=True)
    loss = cp.trace(corr @ precision) - cp.log_det(precision)
    programme = cp.Problem(cp.Minimize(loss + cp.sum(cp.multiply(weights, cp.abs(precision)))))
    advice = "cvxpy found no solution: cov may be singular where the penalty is zero. Use a larger penalty."
    try:
        programme.solve(solver=cp.SCS, eps=1e-9)
    except cp.SolverError as error:
        raise ValueError(advice) from error
    if programme.status != cp.OPTIMAL:
        raise ValueError(advice)
    return np.where(np.abs(precision.value) > 1e-6, precision.value, 0)
