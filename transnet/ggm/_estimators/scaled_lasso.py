"""The precision matrix, or only its graph, from one regression for each gene."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from transnet._utils.checks import check_above, check_choice
from transnet.ggm._matrices.correlation import CollinearError, as_semidefinite_correlation
from transnet.ggm._solvers import kernels
from transnet.ggm._solvers.cvxpy import Solver
from transnet.ggm._solvers.nodewise import NodewiseLasso


def scaled_lasso(
    cov: ArrayLike,
    n: float,
    lam0: float | None = None,
    *,
    refit: bool = False,
    solver: Solver = "native",
    n_jobs: int | None = None,
) -> np.ndarray:
    """Estimate the precision matrix by the scaled lasso (Sun & Zhang 2013).

    With y gene j and X the other genes, standardised, column j minimises over b and sigma::

        |y - X b|^2 / (2 n sigma) + sigma / 2 + lam0 |b|_1

    and is ``O_jj = 1 / sigma^2``, ``O_kj = -b_k O_jj``, put back into the units of `cov`.

    Parameters
    ----------
    cov
        A covariance or correlation matrix. An indefinite one is first passed through `repair_correlation`.
    n
        The number of samples.
    lam0
        The penalty. `None` is ``sqrt(2 log p / n)``.
    refit
        Replace b and sigma by least squares on the selected genes, which undoes the shrinkage.
    solver
        ``"native"`` is coordinate descent. ``"cvxpy"`` solves the programme as written above.
    n_jobs
        Threads. `None` uses every core.

    Returns
    -------
    The genes x genes estimate, with its columns as estimated: it is not symmetric.

    Raises
    ------
    CollinearError
        If other genes fit some gene exactly.

    Examples
    --------
    >>> scaled_lasso([[1, 0.6], [0.6, 1]], n=100, refit=True).round(4).tolist()
    [[1.5625, -0.9375], [-0.9375, 1.5625]]
    """
    corr, sd = as_semidefinite_correlation(cov)
    n = check_above(n, "n", 1)
    lam0 = float(np.sqrt(2 * np.log(len(corr)) / n)) if lam0 is None else check_above(lam0, "lam0")
    selected, variances = NodewiseLasso(corr, lam0, True, solver, n_jobs).fit(np.arange(len(corr)))
    coefs = selected.toarray()
    if refit:
        coefs, variances = _least_squares(corr, coefs != 0)
    return (np.eye(len(corr)) - coefs).T / variances / np.outer(sd, sd)


def neighbourhoods(
    cov: ArrayLike,
    lam: float,
    rule: Literal["and", "or"] = "and",
    *,
    solver: Solver = "native",
    n_jobs: int | None = None,
) -> np.ndarray:
    """Select a graph by one lasso for each gene (Meinshausen & Bühlmann 2006).

    With all genes standardised, each minimises ``|y - X b|^2 / (2 n) + lam |b|_1``.

    Parameters
    ----------
    cov, solver, n_jobs
        As in `scaled_lasso`.
    lam
        The penalty, on the scale of a correlation.
    rule
        An edge needs each gene to select the other (``"and"``), or only one of them to (``"or"``).

    Returns
    -------
    A symmetric boolean adjacency matrix.

    Examples
    --------
    >>> neighbourhoods([[1, 0.6, 0.36], [0.6, 1, 0.6], [0.36, 0.6, 1]], 0.2).astype(int).tolist()
    [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    """
    check_choice(rule, "rule", ("and", "or"))
    corr, _ = as_semidefinite_correlation(cov)
    coefs, _ = NodewiseLasso(corr, check_above(lam, "lam"), False, solver, n_jobs).fit(np.arange(len(corr)))
    selected = coefs.toarray() != 0
    return selected & selected.T if rule == "and" else selected | selected.T


def _least_squares(corr: np.ndarray, selected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and residual variances of each gene on those that its row selects."""
    coefs = np.zeros_like(corr)
    for gene, chosen in enumerate(selected):
        coefs[gene, chosen] = np.linalg.lstsq(corr[np.ix_(chosen, chosen)], corr[gene, chosen])[0]
    variances = 1 - (coefs * corr).sum(axis=1)
    if (variances < kernels.lasso.EXACT_FIT).any():
        raise CollinearError(np.flatnonzero(variances < kernels.lasso.EXACT_FIT))
    return coefs, variances
