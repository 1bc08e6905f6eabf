"""What a test finds for each pair. Only what cannot be derived is kept, because a target has millions of pairs."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

Z_95 = float(special.ndtri(0.975))
_NEARLY_ONE = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Statistics:
    """Those of any test."""

    partial_corr: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray
    z: np.ndarray

    def interval(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.ci_low[at], self.ci_high[at]


@dataclass(frozen=True, eq=False)
class Partials:
    """Partial correlations, each given some genes, from which z and the interval follow."""

    partial_corr: np.ndarray
    n_given: np.ndarray
    size: int
    # How many times wider than standard the null distribution is.
    spread: float = 1.0
    # The positions of the pairs whose z ties have lowered, and what they lowered it to.
    tied: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    tied_z: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))

    @cached_property
    def z(self) -> np.ndarray:
        z = z_score(self.partial_corr.astype(float), self.dof())
        z[self.tied] = self.tied_z
        return z / self.spread

    def dof(self, at: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.maximum(self.size - 2.0 - self.n_given[at], 0.5)

    def interval(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        partial, dof = self.partial_corr[at].astype(float), self.dof(at)
        # Where ties lowered a significant z, the interval widens with it.
        gaussian, bounded = np.abs(z_score(partial, dof)), np.abs(self.z[at]) * self.spread
        widening = self.spread * np.where(gaussian > Z_95, gaussian / np.maximum(bounded, 1), 1)
        margin = Z_95 * widening / np.sqrt(np.maximum(dof - 1, 0.5))
        return np.tanh(fisher(partial) - margin), np.tanh(fisher(partial) + margin)


def z_score(partial: np.ndarray, dof: np.ndarray) -> np.ndarray:
    """The normal score of a correlation's t statistic, by Wallace's (1959) bound, which errs towards zero."""
    return np.sign(partial) * np.sqrt(-(dof - 0.5) * np.log1p(-np.minimum(partial**2, _NEARLY_ONE)))


def fisher(partial: np.ndarray) -> np.ndarray:
    return np.arctanh(np.clip(partial, -_NEARLY_ONE, _NEARLY_ONE))
