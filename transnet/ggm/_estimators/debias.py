"""The universal debiasing of Li, Cai & Li (section 3), for any initial estimate."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from transnet._utils.checks import check_fraction
from transnet.ggm._arrays import GeneError, as_square, dot_columns
from transnet.ggm._edges import Z_95, Statistics


@dataclass(frozen=True)
class Debiased:
    """Symmetric genes x genes matrices."""

    #: ``O + O' - O' S O`` (equation 18).
    precision: np.ndarray
    #: The square root of equation 21.
    standard_error: np.ndarray

    @property
    def z(self) -> np.ndarray:
        """With the sign of the precision entry, which is opposite to the partial correlation's."""
        return self.precision / self.standard_error

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper confidence limits of the precision entries."""
        check_fraction(level, "level")
        margin = special.ndtri((1 + level) / 2) * self.standard_error
        return self.precision - margin, self.precision + margin


def debias(estimate: ArrayLike, cov: ArrayLike, n: int, *, upper_variance: bool = False) -> Debiased:
    """Debias a precision estimate O with the covariance S of the target's `n` samples.

    The variance is ``(O_ii O_jj + O_ij O_ji) / n``. With `upper_variance` it has ``O_ij^2`` (i < j) for the last
    product, as in the authors' code.

    Parameters
    ----------
    estimate, cov
        O and S, each genes x genes.
    n
        The number of samples.
    upper_variance
        Use the authors' variance.

    Examples
    --------
    >>> debias(0.9 * np.eye(2), np.eye(2), 100).precision.round(2).tolist()
    [[0.99, 0.0], [0.0, 0.99]]
    """
    initial, cov = as_square(estimate, "estimate"), as_square(cov, "cov")
    if initial.shape != cov.shape:
        raise ValueError(f"estimate has {len(initial)} genes, but cov has {len(cov)}.")
    if n < 1:
        raise ValueError(f"n must be the number of samples, not {n!r}.")
    diagonal = np.diag(initial)
    if (diagonal <= 0).any():
        raise GeneError(int(np.argmin(diagonal)), "has no positive diagonal entry to test with. Use a smaller penalty")
    columns = sparse.csr_array(initial.T)
    quadratic = columns @ np.ascontiguousarray((columns @ cov).T)
    cross = np.triu(initial) ** 2 + np.triu(initial, 1).T ** 2 if upper_variance else initial * initial.T
    independent = np.outer(diagonal, diagonal)
    # An estimate far from symmetric could otherwise have a negative variance.
    variance = np.maximum(independent + cross, independent / 2) / n
    return Debiased(initial + initial.T - (quadratic + quadratic.T) / 2, np.sqrt(variance))


def with_sandwich_variance(debiased: Debiased, estimate: np.ndarray, cov: np.ndarray) -> Debiased:
    """With ``(O' S O)_ii (O' S O)_jj`` for ``O_ii O_jj`` in the variance, for the pairs where that is larger.

    The two agree if O inverts S. A column that took over edges which the target lacks does not, and varies more.
    """
    ratio = dot_columns(estimate, cov @ estimate) / np.diag(estimate)
    return replace(debiased, standard_error=debiased.standard_error * np.sqrt(np.maximum(np.outer(ratio, ratio), 1)))


def debiased_statistics(debiased: Debiased, initial_diagonal: np.ndarray) -> Statistics:
    """All pairs, on the scale of partial correlations."""
    first, second = np.triu_indices(len(initial_diagonal), 1)
    # A penalised diagonal is too small already. Where debiasing lowers it further, that is noise, and may reach zero.
    root = np.sqrt(np.maximum(np.diag(debiased.precision), initial_diagonal))
    scale = root[first] * root[second]
    partial, error = -debiased.precision[first, second] / scale, debiased.standard_error[first, second] / scale
    centre, low, high = (np.clip(partial + side * Z_95 * error, -1, 1) for side in (0, -1, 1))
    return Statistics(centre, low, high, partial / error)
