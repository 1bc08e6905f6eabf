"""Weights near one over each sample's squared distance from the others, which undo a scale common to its genes."""

import numpy as np

from transnet.ggm._groups.linear import residuals, standardise

# The degrees of freedom of the multivariate t whose weights are used. They matter only with few genes.
_TAIL = 4.0
_REWEIGHTINGS = 2
# With mostly identical samples the median distance is next to nothing, so it counts as this share of the mean.
_LEAST_TYPICAL = 0.1
# A sample at the very centre counts as lying at this share of the typical distance.
_NEAREST = 0.05


def sample_weights(standardised: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The distance is Mahalanobis's, so that a sample far along a strong direction of covariance is not wild."""
    n, p = standardised.shape
    # A ridge of p / n on the correlation matrix fades as samples grow, and with it any bias that the weights bring.
    ridge, weights = p, np.ones(n)
    for _ in range(_REWEIGHTINGS):
        rows = weighted_residuals(standardised, design, weights)
        if n < p:
            leverage = 1 - ridge * np.diag(np.linalg.inv(rows @ rows.T + ridge * np.eye(n)))
        else:
            leverage = distances(rows, metric(rows))
        distance = leverage / (1 - leverage) / weights
        weights = tail_weights(distance, typical_distance(distance), p)
    return weights


def metric(rows: np.ndarray) -> np.ndarray:
    return np.linalg.inv(rows.T @ rows + rows.shape[1] * np.eye(rows.shape[1]))


def distances(rows: np.ndarray, metric: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows @ metric, rows)


def typical_distance(distance: np.ndarray) -> float:
    return float(max(np.median(distance), _LEAST_TYPICAL * distance.mean(), np.finfo(float).tiny))


def tail_weights(distance: np.ndarray, typical: float, p: int) -> np.ndarray:
    return (_TAIL + p) / (_TAIL + p * np.maximum(distance / typical, _NEAREST))


def weighted_residuals(standardised: np.ndarray, design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    root = np.sqrt(weights)[:, None]
    return standardise(residuals(standardised * root, np.linalg.qr(design * root)[0]))[0]
