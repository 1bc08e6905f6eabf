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
    if reference is None:
        n, half_ranks = len(samples), _twice_the_ranks(np.ascontiguousarray(samples.T)).T
    else:
        n, genes = reference.shape[1], zip(reference, np.ascontiguousarray(samples.T), strict=True)
        half_ranks = np.array([known.searchsorted(x) + known.searchsorted(x, "right") + 1 for known, x in genes]).T
    return special.ndtri((np.arange(1, 2 * n + 2) / 2 - 3 / 8) / (n + 1 / 4))[half_ranks - 1]


def _twice_the_ranks(genes: np.ndarray) -> np.ndarray:
    """As twice SciPy's `rankdata` along the rows, in a fifth of the time."""
    order, n = np.argsort(genes), genes.shape[1]
    ordered, doubled = np.take_along_axis(genes, order, axis=1), np.tile(2 * np.arange(1, n + 1), (len(genes), 1))
    tied = np.flatnonzero((ordered[:, 1:] == ordered[:, :-1]).any(axis=1))
    doubled[tied] = _run_starts(ordered[tied]) + n + 1 - _run_starts(ordered[tied, ::-1])[:, ::-1]
    ranks = np.empty_like(doubled)
    np.put_along_axis(ranks, order, doubled, axis=1)
    return ranks


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    """For each entry of sorted rows, the position of the first that equals it."""
    is_new = ordered != np.roll(ordered, 1, axis=1)
    return np.maximum.accumulate(is_new * np.arange(ordered.shape[1]), axis=1)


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
    pairs = len(samples) * (len(samples) - 1) // 2
    return (pairs - _run_starts(np.sort(np.ascontiguousarray(samples.T))).sum(axis=1)) / max(pairs, 1)
