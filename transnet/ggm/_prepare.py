"""Bring a group's samples as near to independent, standardised Gaussian rows as they can come."""

from __future__ import annotations

import numpy as np
from scipy import linalg, special

from transnet.ggm._group import RANK_METHODS, Group

CORRELATIONS = ("auto", "pearson", "normal_scores", *RANK_METHODS)
# The degrees of freedom of the multivariate t whose weights are used. They matter only with few genes.
_TAIL = 4.0
REWEIGHTINGS = 2


def prepare(
    samples: np.ndarray,
    *,
    covariates: np.ndarray | None = None,
    donors: np.ndarray | None = None,
    correlation: str = "auto",
    weigh: bool = True,
) -> Group:
    """Prepare finite samples x genes. A gene that is constant, given the covariates, gets a column of zeros."""
    design = design_matrix(covariates, len(samples))
    plain, scale = standardise(residuals(samples, design), floor=rounding_error(samples))
    if correlation in ("auto", "pearson"):
        rows = _weighted(plain, design) if weigh else plain
        if correlation == "auto":
            correlation = "pearson" if looks_gaussian(rows) else "normal_scores"
    if correlation != "pearson":
        plain = standardise(residuals(normal_scores(samples), design), floor=1e-10)[0] * (scale > 0)
        rows = _weighted(plain, design)
    values = None
    if correlation in RANK_METHODS or not weigh:
        values = plain * scale + samples.mean(axis=0) if correlation == "pearson" else plain
    skew = np.einsum("ij,ij,ij->j", rows, rows, rows) / len(rows)
    return Group(rows, len(samples) - design.shape[1] + 1, scale, skew, correlation, donors, values)


def design_matrix(covariates: np.ndarray | None, n: int) -> np.ndarray:
    """An orthonormal basis of the intercept and the covariates."""
    intercept = np.full((n, 1), n**-0.5)
    if covariates is None or not covariates.size:
        return intercept
    varying = standardise(residuals(covariates, intercept), floor=rounding_error(covariates))[0]
    return np.hstack([intercept, linalg.orth(varying, rcond=1e-6)])


def residuals(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return values - basis @ (basis.T @ values)


def rounding_error(values: np.ndarray) -> np.ndarray:
    return 1e-12 * np.abs(values).max(axis=0)


def standardise(centred: np.ndarray, floor: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Columns over their root mean square, and that scale. One whose scale is at most `floor` becomes zero."""
    scale = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    scale[scale <= floor] = 0
    return centred / np.where(scale > 0, scale, np.inf), scale


def normal_scores(samples: np.ndarray) -> np.ndarray:
    """Each value's normal quantile within its gene (Blom's scores). Tied values share their mean rank."""
    from scipy.stats import rankdata

    n = len(samples)
    table = special.ndtri((np.arange(2, 2 * n + 1) / 2 - 0.375) / (n + 0.25))
    return table[(2 * rankdata(samples, axis=0) - 2).astype(np.intp)]


def looks_gaussian(rows: np.ndarray) -> bool:
    """Whether the genes' mean Jarque-Bera statistic is near its Gaussian value, 2."""
    squares = rows[:, rows.any(axis=0)] ** 2
    if not squares.size:
        return True
    skew, excess = (squares * rows[:, rows.any(axis=0)]).mean(axis=0), (squares**2).mean(axis=0) - 3
    statistic = len(rows) / 6 * (skew**2 + excess**2 / 4)
    return bool(statistic.mean() <= 2 + 15 / np.sqrt(len(statistic)))


def sample_weights(standardised: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Weights near one over each sample's squared distance from the others, which undo a scale common to its genes.

    The distance is Mahalanobis's, so that a sample far along a strong direction of covariance is not taken for wild.
    """
    n, p = standardised.shape
    # A ridge of p / n on the correlation matrix fades as samples grow, and with it any bias that the weights bring.
    ridge, weights = p, np.ones(n)
    for _ in range(REWEIGHTINGS):
        rows = weighted_residuals(standardised, design, weights)
        if n < p:
            leverage = 1 - ridge * np.diag(np.linalg.inv(rows @ rows.T + ridge * np.eye(n)))
        else:
            leverage = np.einsum("ij,ij->i", rows @ np.linalg.inv(rows.T @ rows + ridge * np.eye(p)), rows)
        distance = leverage / (1 - leverage) / weights
        weights = tail_weights(distance, typical_distance(distance), p)
    return weights


def typical_distance(distance: np.ndarray) -> float:
    # With mostly identical samples the median would be next to nothing.
    return float(max(np.median(distance), 0.1 * distance.mean(), 1e-12))


def tail_weights(distance: np.ndarray, typical: float, p: int) -> np.ndarray:
    return (_TAIL + p) / (_TAIL + p * np.maximum(distance / typical, 0.05))


def weighted_residuals(standardised: np.ndarray, design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    root = np.sqrt(weights)[:, None]
    return standardise(residuals(standardised * root, np.linalg.qr(design * root)[0]))[0]


def _weighted(standardised: np.ndarray, design: np.ndarray) -> np.ndarray:
    return weighted_residuals(standardised, design, sample_weights(standardised, design))
