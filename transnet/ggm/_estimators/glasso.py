"""Penalised likelihood: the graphical lasso, SCAD and the multi-task graphical lasso."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from transnet._utils.checks import check_above, check_choice
from transnet._utils.messages import warn
from transnet.ggm._matrices import CollinearError
from transnet.ggm._solvers.cvxpy import Solver
from transnet.ggm._solvers.weighted_glasso import WeightedGlasso

_SCAD_SHAPE = 3.7  # Fan & Li's a
_SEARCH_TOL = 1e-2
_FINAL_TOL = 1e-3
_MAX_REWEIGHTINGS = 500
_PATH = 0.8 ** np.arange(31)  # shares of the least penalty that leaves no edge


@dataclass(frozen=True)
class PenalisedFit:
    """The `precision` at the penalty `lam`, which had the least `criterion` among the `lams` tried."""

    precision: np.ndarray
    lam: float
    lams: np.ndarray
    criterion: np.ndarray


def glasso(cov: ArrayLike, penalty: ArrayLike, *, solver: Solver = "native") -> np.ndarray:
    """Estimate the precision matrix by the graphical lasso (Friedman, Hastie & Tibshirani 2008).

    It minimises::

        tr(cov O) - log det O + sum over i != j of penalty_ij |O_ij|

    Parameters
    ----------
    cov
        A covariance matrix, or a correlation matrix if the genes' units should not matter. It may be singular.
        An indefinite one is first passed through `repair_correlation`.
    penalty
        A number, or a symmetric matrix in which infinity forbids an edge. The diagonal is never penalised.
    solver
        ``"native"`` is block coordinate ascent on the dual. ``"cvxpy"`` solves the programme as written above.

    Returns
    -------
    A symmetric, positive definite matrix with exact zeros.

    Raises
    ------
    CollinearError
        If `cov` is singular where the penalty is zero, so that there is no solution.

    Examples
    --------
    >>> np.linalg.inv(glasso([[1, 0.6], [0.6, 1]], 0.1)).round(3).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    problem, weights = WeightedGlasso(cov, solver), np.asarray(penalty, float)
    if weights.shape not in ((), problem.cov.shape):
        raise ValueError(f"penalty must be a number or have the shape {problem.cov.shape}, not {weights.shape}.")
    if not (weights >= 0).all():
        raise ValueError("penalty must not be negative or missing.")
    if not np.allclose(weights, weights.T, atol=0):
        raise ValueError("penalty must be symmetric.")
    return problem.solve((weights + weights.T) / 2)


def scad(cov: ArrayLike, lam: float, *, solver: Solver = "native") -> np.ndarray:
    """Estimate the precision matrix with the SCAD penalty (Lam & Fan 2009), which leaves large entries unshrunk.

    From the graphical lasso at `lam`, it refits with the penalty's slope at the last estimate (a = 3.7)::

        penalty_ij = min(lam, max(a lam - |O_ij|, 0) / (a - 1))

    until the estimate settles, at a stationary point of the objective, which is not convex. It stops when no entry
    moves by more than 0.001 of ``sqrt(O_ii O_jj)``, or with a warning after 500 refits. Duplicate genes raise a
    `CollinearError`, since large entries have no penalty.

    Parameters
    ----------
    cov
        A correlation matrix: the slope compares `lam` with precision entries, so units matter. Otherwise as in
        `glasso`.
    lam
        The penalty on small entries.
    solver
        As in `glasso`.

    Examples
    --------
    >>> np.linalg.inv(scad([[1, 0.6], [0.6, 1]], 0.1)).round(3).tolist()
    [[1.0, 0.6], [0.6, 1.0]]
    """
    return _scad(WeightedGlasso(cov, solver), check_above(lam, "lam"), _FINAL_TOL)


def tune_glasso(
    cov: ArrayLike,
    n: float,
    *,
    method: Literal["glasso", "scad"] = "glasso",
    gamma: float = 0.0,
    solver: Solver = "native",
) -> PenalisedFit:
    """Fit `glasso` or `scad` at the penalty with the least extended BIC (Foygel & Drton 2010).

    The criterion is::

        n (tr(cov O) - log det O) + edges (log n + 4 gamma log p)

    The penalty falls by a fifth at a time from the least that leaves no edge, until it is below
    ``sqrt(log p / n)`` and the criterion is rising for a second step from its best. With p > n it can fall without
    end, so the search also stops, with a warning, at a best fit whose genes average more than n / 2 neighbours.

    Parameters
    ----------
    cov, solver
        As in `glasso`.
    n
        The number of samples.
    method
        The estimator.
    gamma
        0 is BIC. 0.5 is the usual extended BIC, which keeps fewer edges.

    Examples
    --------
    >>> fit = tune_glasso([[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]], n=100, method="scad")
    >>> (fit.precision != 0).astype(int).tolist()
    [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    """
    check_choice(method, "method", ("glasso", "scad"))
    problem = WeightedGlasso(cov, solver)
    n, gamma = check_above(n, "n", 1), check_above(gamma, "gamma", or_equal=True)
    return _choose(
        np.abs(np.triu(problem.cov, 1)).max() * _PATH,
        lambda lam, tol: problem.solve(lam) if method == "glasso" else _scad(problem, lam, tol),
        lambda precision: _bic(problem.cov, n, precision, gamma),
        _noise(problem.cov, n),
        n,
    )


def multitask_glasso(
    covs: Sequence[ArrayLike], sizes: ArrayLike, lam: float | None = None, *, solver: Solver = "native"
) -> PenalisedFit:
    """Estimate several groups' precision matrices with zeros in common (Guo, Levina, Michailidis & Zhu 2011).

    It finds a stationary point of::

        sum over k of w_k (tr(cov_k O_k) - log det O_k) + 2 lam sum over i != j of sqrt(sum over k of |O_k,ij|)

    by refitting each group's graphical lasso with the penalty ``lam / (w_k sqrt(sum over k of |O_k,ij|))``, starting
    from ridge estimates. ``w_k = sqrt(n_k / mean n)`` is 1 for groups of one size, and penalises smaller groups more.
    It stops when no entry of any group moves by more than 0.001 of ``sqrt(O_ii O_jj)``, or with a warning after 500
    refits.

    Parameters
    ----------
    covs
        One matrix for each group, on the same genes. Pass correlations unless the groups share their units.
    sizes
        The groups' numbers of samples.
    lam
        The penalty. `None` takes the least sum of the groups' BIC, along a path as in `tune_glasso`.
    solver
        As in `glasso`.

    Returns
    -------
    A fit whose `precision` is groups x genes x genes.

    Examples
    --------
    >>> covs = [[[1, 0.6], [0.6, 1]], [[1, -0.5], [-0.5, 1]]]
    >>> np.sign(multitask_glasso(covs, [100, 200]).precision[:, 0, 1]).tolist()
    [-1.0, 1.0]
    """
    problems = [WeightedGlasso(cov, solver, f"covs[{k}]") for k, cov in enumerate(covs)]
    if len(shapes := {problem.cov.shape for problem in problems}) != 1:
        raise ValueError(f"covs must hold matrices of one shape, not {sorted(shapes)}.")
    if np.shape(sizes) != (len(problems),):
        raise ValueError(f"sizes must have one entry for each of the {len(problems)} covs.")
    counts = np.array([check_above(size, "sizes", 1) for size in np.asarray(sizes).tolist()])
    group_weights = np.sqrt(counts / counts.mean())[:, None, None]
    start = np.stack([_ridge(problem.cov, n) for problem, n in zip(problems, counts, strict=True)])

    def slopes(precisions: np.ndarray) -> np.ndarray:
        return 1 / np.sqrt(np.abs(precisions).sum(axis=0).clip(1e-300)) / group_weights

    def fit_at(value: float, tol: float) -> np.ndarray:
        return _reweight(problems, start, lambda precisions: value * slopes(precisions), tol)

    def criterion(precisions: np.ndarray) -> float:
        return sum(_bic(problems[k].cov, n, precisions[k]) for k, n in enumerate(counts))

    if lam is not None:
        precisions = fit_at(check_above(lam, "lam"), _FINAL_TOL)
        return PenalisedFit(precisions, float(lam), np.array([lam]), np.array([criterion(precisions)]))
    return _choose(
        np.abs(np.triu([problem.cov for problem in problems] / slopes(start), 1)).max() * _PATH,
        fit_at,
        criterion,
        np.mean([_noise(problem.cov, counts.mean()) for problem in problems]) / np.median(slopes(start)),
        counts.mean(),
    )


def _noise(cov: np.ndarray, n: float) -> float:
    """The size of the larger chance covariances."""
    return float(np.sqrt(np.log(len(cov)) / n) * np.median(np.diag(cov)))


def _ridge(cov: np.ndarray, n: float) -> np.ndarray:
    return np.linalg.inv(cov + 2 * np.sqrt(np.log(len(cov)) / n) * np.diag(np.diag(cov)))


def _scad(problem: WeightedGlasso, lam: float, tol: float) -> np.ndarray:
    def slopes(precisions: np.ndarray) -> np.ndarray:
        return ((_SCAD_SHAPE * lam - np.abs(precisions)) / (_SCAD_SHAPE - 1)).clip(0, lam)

    return _reweight([problem], np.zeros((1, *problem.cov.shape)), slopes, tol)[0]


def _reweight(
    problems: list[WeightedGlasso], start: np.ndarray, penalties_at: Callable[[np.ndarray], np.ndarray], tol: float
) -> np.ndarray:
    """Minimise a concave penalty by its tangents (Zou & Li 2008), until no entry moves by `tol` of its scale."""
    precisions = start.copy()
    for _ in range(_MAX_REWEIGHTINGS):
        change = 0.0
        for problem, last, penalty in zip(problems, precisions, penalties_at(precisions), strict=True):
            precision = problem.solve(penalty, 10 * tol)  # rough, as the penalty is about to change
            scale = np.sqrt(np.diag(precision))
            change = max(change, (np.abs(precision - last) / scale / scale[:, None]).max())
            last[:] = precision
        if change <= tol:
            break
    else:
        warn(f"The estimate had not settled after {_MAX_REWEIGHTINGS} reweightings. Use a larger penalty.")
    penalties = penalties_at(precisions)
    return np.stack([problem.solve(penalty, tol**2) for problem, penalty in zip(problems, penalties, strict=True)])


def _bic(cov: np.ndarray, n: float, precision: np.ndarray, gamma: float = 0) -> float:
    edges = np.count_nonzero(np.triu(precision, 1))
    loss = np.vdot(cov, precision) - np.linalg.slogdet(precision).logabsdet
    return float(n * loss + edges * (np.log(n) + 4 * gamma * np.log(len(cov))))


def _choose(
    lams: np.ndarray,
    fit_at: Callable[[float, float], np.ndarray],
    criterion: Callable[[np.ndarray], float],
    noise_lam: float,
    n: float,
) -> PenalisedFit:
    """Walk down `lams` with rough fits until the criterion has passed its least value, then fit there in full."""
    scores: list[float] = []
    for lam in lams:
        try:
            precision = fit_at(lam, _SEARCH_TOL)
        except CollinearError as error:
            if not scores:
                raise
            warn(f"The search stopped before the penalty {lam:.3g}, which has no solution. {error}")
            break
        scores.append(criterion(precision))
        # Above the noise, edges are shrunk so far that they may cost more than they gain: a rise there is no end.
        if lam <= noise_lam and len(scores) > 2 and scores[-1] > scores[-2] > min(scores):
            break
        neighbours = np.count_nonzero(precision, axis=-1).mean() - 1
        if scores[-1] < min(scores[:-1], default=-np.inf) and neighbours > n / 2:
            warn(f"BIC was still falling at {neighbours:.0f} neighbours a gene, too many for {n:.0f} samples to judge.")
            break
    best = float(lams[np.argmin(scores)])
    return PenalisedFit(fit_at(best, _FINAL_TOL), best, lams[: len(scores)], np.array(scores))
