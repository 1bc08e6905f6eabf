"""From one regression for each gene: the precision matrix, its graph, and tests and intervals for each pair."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import ndtri

from transnet._utils.checks import check_above, check_choice, check_fraction
from transnet._utils.parallel import map_blocks
from transnet.ggm._edges import two_sided
from transnet.ggm._matrices import CollinearError, as_semidefinite_correlation
from transnet.ggm._solvers import kernels
from transnet.ggm._solvers.cvxpy import Solver
from transnet.ggm._solvers.nodewise import NodewiseLasso

_PAIRS_IN_BLOCK = 512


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


@dataclass(frozen=True)
class AntResult:
    """What `ant` finds among `n_genes` genes. Each array has one entry for each pair, with ``first < second``.

    `_se` is a standard error, and `_low` and `_high` bound an interval. `z` has the sign of `partial_corr`, and
    `pval` is two-sided.
    """

    n_genes: int
    first: np.ndarray
    second: np.ndarray
    precision: np.ndarray
    precision_se: np.ndarray
    precision_low: np.ndarray
    precision_high: np.ndarray
    partial_corr: np.ndarray
    partial_corr_se: np.ndarray
    partial_corr_low: np.ndarray
    partial_corr_high: np.ndarray
    z: np.ndarray
    pval: np.ndarray


def ant(
    cov: ArrayLike,
    n: float,
    *,
    pairs: ArrayLike | None = None,
    lam0: float | None = None,
    level: float = 0.95,
    statistic: Literal["fisher", "wald"] = "fisher",
    solver: Solver = "native",
    n_jobs: int | None = None,
) -> AntResult:
    """Estimate and test precision entries and partial correlations (Ren, Sun, Zhang & Zhou 2015).

    Genes i and j are each regressed on the other p - 2 by the scaled lasso. The inverse of the residuals' covariance
    estimates the 2 x 2 block of the precision matrix O, and their correlation r the partial correlation. With d
    degrees of freedom, the variances are ``(O_ii O_jj + O_ij^2) / d`` and ``(1 - r^2)^2 / d``.

    Parameters
    ----------
    cov
        A covariance or correlation matrix. An indefinite one is first passed through `repair_correlation`.
        The variances are those of Pearson's correlation on Gaussian data: too small for a rank correlation.
    n
        The number of samples.
    pairs
        Positions of genes, two to a row. `None` is every pair, in the order of ``np.triu_indices(p, 1)``.
    lam0
        The penalty. `None` is ``sqrt(2 log(p / sqrt(n)) / n)``, or 0 where ``p <= sqrt(n)``.
    level
        The intervals' confidence level.
    statistic
        ``"fisher"`` is ``z = arctanh(r) sqrt(d)``, where d is n - 3 less the number of genes that either regression
        selects. ``"wald"`` is the published ``z = r sqrt(n) / (1 - r^2)`` with d = n, whose far tails are too heavy
        for FDR control at a few hundred samples. The estimates are the same.
    solver, n_jobs
        As in `scaled_lasso`.

    Raises
    ------
    CollinearError
        If other genes fit some gene exactly.

    Examples
    --------
    >>> chain = [[1, 0.6, 0.36], [0.6, 1, 0.6], [0.36, 0.6, 1]]
    >>> result = ant(chain, n=100)
    >>> (result.pval < 0.01).tolist()
    [True, False, True]
    """
    check_choice(statistic, "statistic", ("fisher", "wald"))
    check_fraction(level, "level")
    n = check_above(n, "n", 3)
    corr, sd = as_semidefinite_correlation(cov)
    first, second = _as_pairs(pairs, len(corr))
    if lam0 is None:
        lam0 = np.sqrt(2 * max(np.log(len(corr) / np.sqrt(n)), 0) / n)
    lasso = NodewiseLasso(corr, check_above(lam0, "lam0", or_equal=True), True, solver, n_jobs)

    covariance, variances, selected = _pair_residuals(lasso, first, second)
    spread = np.sqrt(variances[0] * variances[1])
    r = covariance / spread
    unexplained = 1 - r**2
    if (exact := unexplained * variances.min(axis=0) < kernels.lasso.EXACT_FIT).any():
        raise CollinearError(np.union1d(first[exact], second[exact]))
    diagonal = 1 / (spread * unexplained * sd[first] * sd[second])  # sqrt(O_ii O_jj)
    precision = -r * diagonal

    quantile = ndtri((1 + level) / 2)
    with np.errstate(divide="ignore"):  # with no degree of freedom left, nothing is known
        unit_se = 1 / np.sqrt(np.maximum(n - 3 - selected, 0) if statistic == "fisher" else n)
    precision_se, r_se = diagonal * np.sqrt(1 + r**2) * unit_se, unexplained * unit_se
    if statistic == "fisher":
        fisher = np.arctanh(r)
        z, low, high = fisher / unit_se, np.tanh(fisher - quantile * unit_se), np.tanh(fisher + quantile * unit_se)
    else:
        z, low, high = r / r_se, np.maximum(r - quantile * r_se, -1), np.minimum(r + quantile * r_se, 1)
    return AntResult(
        n_genes=len(corr),
        first=first,
        second=second,
        precision=precision,
        precision_se=precision_se,
        precision_low=precision - quantile * precision_se,
        precision_high=precision + quantile * precision_se,
        partial_corr=r,
        partial_corr_se=r_se,
        partial_corr_low=low,
        partial_corr_high=high,
        z=z,
        pval=two_sided(z),
    )


def ant_threshold(result: AntResult, xi: float = 2.0) -> np.ndarray:
    """Mark the pairs that pass family-wise thresholding: ``|O_ij| >= se_ij sqrt(2 xi log p)``.

    With `xi` of 2 or more, the chance of any false edge among all pairs tends to zero as p grows.

    Parameters
    ----------
    result
        What `ant` found.
    xi
        The larger, the fewer edges.

    Examples
    --------
    >>> ant_threshold(ant([[1, 0.6, 0.36], [0.6, 1, 0.6], [0.36, 0.6, 1]], n=100)).tolist()
    [True, False, True]
    """
    cutoff = np.sqrt(2 * check_above(xi, "xi") * np.log(result.n_genes))
    return np.abs(result.precision) >= cutoff * result.precision_se


def _as_pairs(pairs: ArrayLike | None, genes: int) -> tuple[np.ndarray, np.ndarray]:
    if genes < 2:
        raise ValueError("cov must have at least two genes.")
    if pairs is None:
        return np.triu_indices(genes, 1)
    table = np.atleast_2d(pairs)
    if table.shape[1:] != (2,) or not table.size or table.dtype.kind not in "iu":
        raise ValueError(f"pairs must hold integer positions, two to a row, but is {table.dtype} {table.shape}.")
    first, second = table.min(axis=1), table.max(axis=1)
    if (wrong := (first < 0) | (second >= genes) | (first == second)).any():
        raise ValueError(f"pairs must join two different genes of 0 to {genes - 1}, not {table[wrong][0].tolist()}.")
    return first, second


def _pair_residuals(
    lasso: NodewiseLasso, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair: its residuals' covariance, their two variances, and how many genes the regressions select."""
    corr, identity = lasso.corr, sparse.eye_array(len(lasso.corr), format="csr")
    is_asked = np.zeros(len(corr), bool)
    is_asked[first] = is_asked[second] = True
    genes, row_of_gene = np.flatnonzero(is_asked), np.cumsum(is_asked) - 1
    responses, partners = np.stack([first, second]), np.stack([second, first])
    rows = row_of_gene[responses]

    # Leaving out a gene that the lasso did not select changes nothing, so one fit a gene serves most pairs.
    coefs, variances = lasso.fit(genes)
    weights, support = identity[genes] - coefs, coefs.astype(bool).astype(np.int32)
    covariance = (weights @ (weights @ corr).T)[rows[0], rows[1]]
    shared = (support @ support.T).toarray()[rows[0], rows[1]]

    needs_refit = support.toarray()[rows, partners] > 0
    new_coefs, new_variances = lasso.fit(responses[needs_refit], partners[needs_refit], coefs[rows[needs_refit]])
    rows[needs_refit] = len(genes) + np.arange(len(new_variances))
    weights = sparse.vstack([weights, identity[responses[needs_refit]] - new_coefs], format="csr")
    support = sparse.vstack([support, new_coefs.astype(bool)], format="csr")
    changed = np.flatnonzero(needs_refit.any(axis=0))
    blocks = np.array_split(rows[:, changed], 1 + len(changed) // _PAIRS_IN_BLOCK, axis=1)
    covariance[changed] = np.concatenate(map_blocks(_covariances, blocks, weights, corr, n_jobs=lasso.n_jobs))
    shared[changed] = support[rows[0, changed]].multiply(support[rows[1, changed]]).sum(axis=1)

    return covariance, np.append(variances, new_variances)[rows], support.sum(axis=1)[rows].sum(axis=0) - shared


def _covariances(rows: np.ndarray, weights: sparse.csr_array, corr: np.ndarray) -> np.ndarray:
    """The covariance of the two weighted sums of genes that each column of `rows` picks."""
    return weights[rows[0]].multiply(weights[rows[1]] @ corr).sum(axis=1)
