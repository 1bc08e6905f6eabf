"""Lasso regressions of one gene on the others, from their correlation matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from transnet._utils.messages import listing, warn
from transnet._utils.parallel import map_blocks, spans
from transnet.ggm._matrices import CollinearError
from transnet.ggm._solvers import kernels
from transnet.ggm._solvers.cvxpy import Solver, check_solver, import_cvxpy

_TOL = 1e-7
_BLOCK = 128

_Fits = tuple[sparse.csr_array, np.ndarray, np.ndarray]  # coefficients, residual variances, converged


@dataclass(frozen=True)
class NodewiseLasso:
    """The lasso with penalty `lam`, or the scaled lasso, on a semidefinite correlation matrix."""

    corr: np.ndarray
    lam: float
    scaled: bool
    solver: Solver = "native"
    n_jobs: int | None = None

    def fit(
        self, responses: np.ndarray, left_out: np.ndarray | None = None, start: sparse.csr_array | None = None
    ) -> tuple[sparse.csr_array, np.ndarray]:
        """Coefficients (a row for each response) and residual variances.

        Each regression may leave out one more gene, and begin at its row of `start`.
        """
        check_solver(self.solver)
        left_out = responses if left_out is None else left_out
        start = sparse.csr_array((len(responses), len(self.corr))) if start is None else start
        if not len(responses):
            return start, np.empty(0)
        if self.solver == "cvxpy":
            fits = [_fit_cvxpy(responses, left_out, self.corr, self.lam, self.scaled)]
        else:
            blocks = [(responses[span], left_out[span], start[span]) for span in spans(len(responses), _BLOCK)]
            fits = map_blocks(_fit_native, blocks, self.corr, self.lam, self.scaled, n_jobs=self.n_jobs)
        coefs, variances, converged = zip(*fits, strict=True)
        variance, unfinished = np.concatenate(variances), ~np.concatenate(converged)
        if self.scaled and (variance < kernels.lasso.EXACT_FIT).any():
            raise CollinearError(np.unique(responses[variance < kernels.lasso.EXACT_FIT]))
        if unfinished.any():
            warn(
                f"The lasso did not converge for column(s) {listing(np.unique(responses[unfinished]))}. "
                "Drop near-duplicate genes or use a larger penalty."
            )
        return sparse.vstack(coefs, format="csr"), variance


def _fit_native(
    block: tuple[np.ndarray, np.ndarray, sparse.csr_array], corr: np.ndarray, lam: float, scaled: bool
) -> _Fits:
    responses, left_out, start = block
    coefs, variances, converged = start.toarray(), np.empty(len(responses)), np.empty(len(responses), bool)
    kernels.lasso.regress_rows(
        corr, responses.astype(np.int64), left_out.astype(np.int64), lam, scaled, _TOL, coefs, variances, converged
    )
    # Finding nonzeros in a flat mask is several times faster than SciPy's conversion from dense.
    rows, columns = np.divmod(np.flatnonzero(coefs != 0), len(corr))
    return sparse.csr_array((coefs[rows, columns], (rows, columns)), shape=coefs.shape), variances, converged


def _fit_cvxpy(responses: np.ndarray, left_out: np.ndarray, corr: np.ndarray, lam: float, scaled: bool) -> _Fits:
    cp = import_cvxpy()
    values, vectors = np.linalg.eigh(corr)
    X = (vectors * np.sqrt(values.clip(0))).T  # X'X = corr, so it stands for the data over sqrt(n)
    coefs, variances = np.zeros((len(responses), len(corr))), np.ones(len(responses))
    converged = np.ones(len(responses), bool)
    for row, (response, other) in enumerate(zip(responses, left_out, strict=True)):
        predictors = np.setdiff1d(np.arange(len(corr)), [response, other])
        if not len(predictors):
            continue
        b, sigma = cp.Variable(len(predictors)), cp.Variable()
        residual = X[:, response] - X[:, predictors] @ b
        loss = cp.quad_over_lin(residual, sigma) / 2 + sigma / 2 if scaled else cp.sum_squares(residual) / 2
        programme = cp.Problem(cp.Minimize(loss + lam * cp.norm1(b)))
        programme.solve(solver=cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9)
        coefs[row, predictors] = np.where(np.abs(b.value) > 1e-5, b.value, 0)  # an interior point has no exact zeros
        variances[row], converged[row] = np.sum(residual.value**2), programme.status == cp.OPTIMAL
    return sparse.csr_array(coefs), variances, converged
