"""The bulk of the z scores, which is nearly all pairs without an edge, and so shows what the null really is."""

import numpy as np
from scipy import special

# The bulk lies within this many of its standard deviations, where a normal variable keeps this share of its variance.
_WINDOW = 2.0
_VARIANCE_WITHIN = 1 - _WINDOW * np.sqrt(2 / np.pi) * np.exp(-(_WINDOW**2) / 2) / (2 * special.ndtr(_WINDOW) - 1)
_REFITS = 10
# Over m pairs, the spread has a standard error of this over the root of m.
_ERROR = 1.5
# It takes about 20 genes for most pairs to have no edge.
_LEAST_PAIRS = 150


def excess_spread(z: np.ndarray) -> float:
    """How many times wider than a standard normal the bulk is, less its standard error, and at least one."""
    if len(z) < _LEAST_PAIRS:
        return 1.0
    squares, variance = np.sort(z**2), 1.0
    sums = np.cumsum(squares)
    for _ in range(_REFITS):
        within = max(int(squares.searchsorted(_WINDOW**2 * variance)), 1)
        variance = sums[within - 1] / within / _VARIANCE_WITHIN
    return max(float(np.sqrt(variance)) - _ERROR / np.sqrt(len(z)), 1.0)


def bulk_slope(z: np.ndarray, source_z: np.ndarray) -> float:
    """The slope over the bulk of the pairs, from robust spreads of the sum and difference. True edges only raise it."""
    spread, source_spread = np.median(np.abs(z)), np.median(np.abs(source_z))
    if min(spread, source_spread) == 0:
        return 0.0
    together, apart = (np.median(np.abs(source_z / source_spread + sign * z / spread)) ** 2 for sign in (1, -1))
    return float(max((together - apart) / (together + apart + 1e-12), 0) * source_spread / spread)
