"""Make each gene's values Gaussian, where they are not."""

import numpy as np
from scipy import special

# The mean of the Jarque-Bera statistic on Gaussian data, and how far a mean over p genes may lie above it, in units
# of 1 / sqrt(p). The statistic's standard deviation is 2, but its tail is long and genes are correlated.
_GAUSSIAN_MEAN, _ALLOWED_EXCESS = 2.0, 15.0


def normal_scores(samples: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Each value's normal quantile within its gene (Blom's scores). Tied values share their mean rank.

    The ranks are among the samples themselves, or among `reference`: genes x sorted values.
    """
    from scipy.stats import rankdata

    if reference is None:
        n, half_ranks = len(samples), (2 * rankdata(samples, axis=0)).astype(np.intp)
    else:
        n, genes = reference.shape[1], zip(reference, np.ascontiguousarray(samples.T), strict=True)
        half_ranks = np.array([known.searchsorted(x) + known.searchsorted(x, "right") + 1 for known, x in genes]).T
    return special.ndtri((np.arange(1, 2 * n + 2) / 2 - 3 / 8) / (n + 1 / 4))[half_ranks - 1]


def looks_gaussian(rows: np.ndarray) -> bool:
    """Whether the genes' mean Jarque-Bera statistic is near its Gaussian value."""
    varying = rows[:, rows.any(axis=0)]
    if not varying.size:
        return True
    squares = varying**2
    skew, excess = (squares * varying).mean(axis=0), (squares**2).mean(axis=0) - 3
    statistic = len(rows) / 6 * (skew**2 + excess**2 / 4)
    return bool(statistic.mean() <= _GAUSSIAN_MEAN + _ALLOWED_EXCESS / np.sqrt(len(statistic)))


def tie_chances(samples: np.ndarray) -> np.ndarray:
    """For each gene, the chance that two different samples have the same value."""
    ordered, at = np.sort(np.ascontiguousarray(samples.T)), np.arange(len(samples))
    starts = np.maximum.accumulate(np.where(ordered != np.roll(ordered, 1, axis=1), at, 0), axis=1)
    return (at - starts).sum(axis=1) / max(at.sum(), 1)
