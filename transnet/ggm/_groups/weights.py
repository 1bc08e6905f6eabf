"""Weights near one over each sample's squared distance from the others, which undo a scale common to its genes.

They are those of a multivariate t distribution with tails as heavy as the samples', so Gaussian samples keep about one.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from transnet.ggm._groups.linear import residuals, standardise

# The fewest degrees of freedom of the t distribution. They matter only with few genes.
_HEAVIEST_TAIL = 4.0
_REWEIGHTINGS = 2
# With mostly identical samples the median distance is next to nothing, so it counts as this share of the mean.
_LEAST_TYPICAL = 0.1
# A sample at the very centre counts as lying at this share of the typical distance.
_NEAREST = 0.05
# A sample of which the covariates leave less than this has no distance to speak of.
_LEAST_LEFT = 1e-6


class Tails(NamedTuple):
    """The distribution of squared distances over p genes."""

    typical: float
    heaviness: float  # one over the degrees of freedom
    p: int

    @classmethod
    def of(cls, distance: np.ndarray, p: int) -> Self:
        typical = float(max(np.median(distance), _LEAST_TYPICAL * distance.mean(), np.finfo(float).tiny))
        # The log of a chi-square with d degrees of freedom has the variance trigamma(d / 2), or about 2 / d.
        excess = np.log(np.maximum(distance / typical, _NEAREST)).var() - special.polygamma(1, p / 2)
        return cls(typical, float(np.clip(excess / 2, 0, 1 / _HEAVIEST_TAIL)), p)

    def weights(self, distance: np.ndarray) -> np.ndarray:
        strength = self.p * self.heaviness
        return (1 + strength) / (1 + strength * np.maximum(distance / self.typical, _NEAREST))


def sample_weights(standardised: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The distance is Mahalanobis's, so that a sample far along a strong direction of covariance is not wild."""
    n, p = standardised.shape
    weights = np.ones(n)
    for _ in range(_REWEIGHTINGS):
        root = np.sqrt(weights)[:, None]
        basis = np.linalg.qr(design * root)[0]
        rows, left = standardise(residuals(standardised * root, basis))[0], 1 - (basis**2).sum(axis=1)
        if n < p:
            leverage = 1 - p * np.diag(np.linalg.inv(rows @ rows.T + p * np.eye(n)))
        else:
            leverage = distances(rows, metric(rows))
        # The distance from the fit to all other samples.
        if (free := left > _LEAST_LEFT).any():
            distance = leverage[free] / (left - leverage)[free] / weights[free]
            weights[free] = Tails.of(distance, p).weights(distance)
    return weights


def residual_weights(rows: np.ndarray, basis: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """New weights, from the weighted residuals on `basis`, where those have no strong direction left."""
    left, weights = 1 - (basis**2).sum(axis=1), weights.copy()
    if (free := left > _LEAST_LEFT).any():
        distance = np.einsum("ij,ij->i", rows, rows)[free] / (left * weights)[free]
        weights[free] = Tails.of(distance, rows.shape[1]).weights(distance)
    return weights


def metric(rows: np.ndarray) -> np.ndarray:
    # A ridge of p / n on the correlation matrix fades as samples grow, and with it any bias that the weights bring.
    return np.linalg.inv(rows.T @ rows + rows.shape[1] * np.eye(rows.shape[1]))


def distances(rows: np.ndarray, metric: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows @ metric, rows)


def weighted_residuals(standardised: np.ndarray, design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    root = np.sqrt(weights)[:, None]
    return standardise(residuals(standardised * root, np.linalg.qr(design * root)[0]))[0]
