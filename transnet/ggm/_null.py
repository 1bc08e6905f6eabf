"""Stage 5, second part. Learn the empirical null: how the scores vary for a pair without an edge.

    t = z(target) / spread,    s = (z(sources) - slope z(target)) / spread

The slope and the spreads make t and s independent and standard normal for such a pair. Shared donors and what is left
of the hidden factors would otherwise tie and widen them. They are read from the bulk of a fair sample of pairs, nearly
all of which have no edge. Most pairs of a chosen pathway are co-expressed, so that sample is drawn from the genome.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from transnet.ggm._group import Group
from transnet.ggm._pairs import count_pairs

#: Beyond this z, a pair is too likely an edge to show what the null is.
UNLIKELY_Z = 2.5
#: However much of the target they repeat, the sources count as having this share of their variance to themselves.
LEAST_OWN_VARIANCE = 0.15
#: It takes 20 genes for most pairs to be in the bulk.
LEAST_PAIRS = count_pairs(20)
# The bulk lies within this many of its standard deviations.
_BULK = 2.0
# Over m pairs, its spread has a standard error of this over the root of m.
_BULK_ERROR = 1.5
# Factors that are left move some genes more than others, so their tails outgrow the bulk. The variances grow again, by
# this times the square of those factors' share in the variance of t.
_TAILS = 5.0


class Null(NamedTuple):
    target_spread: float = 1.0
    slope: float = 0.0
    source_spread: float = 1.0
    tails: float = 1.0  # how many times both are widened again

    @classmethod
    def of(cls, own: np.ndarray, theirs: np.ndarray | None, slope: float, target: Group, *, confounded: bool) -> Self:
        """From the z scores of a fair sample of pairs, in the target and in any sources.

        Unless `confounded`, the hidden factors were left in on purpose, and what they add to t is no error.
        """
        source_spread = 1.0
        if theirs is not None:
            source_spread = bulk_spread(theirs := theirs - slope * own)
            own = own[np.abs(theirs) < UNLIKELY_Z * source_spread]
        target_spread, tails = widening(own, target) if confounded else (1.0, 1.0)
        return cls(target_spread, slope, source_spread, tails)

    @property
    def spread(self) -> float:
        """The target's z over t."""
        return self.target_spread * self.tails

    def source_scores(self, own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """s, from the z scores in the target and in the sources."""
        return (theirs - self.slope * own) / (self.source_spread * self.tails)


def widening(z: np.ndarray, group: Group) -> tuple[float, float]:
    """How many times what is left of the group's factors widens the bulk of some z, and the tails again."""
    # Where there were factors, some of them is surely left.
    excess = max(bulk_spread(z, if_clear=not group.has_factors) ** 2 - 1, group.size * group.doubt)
    # Sphering leaves many equal factors, whose sum has no long tails.
    tails = _TAILS * (excess / (1 + excess)) ** 2 if group.components is None else 0
    return math.sqrt(1 + excess), math.sqrt(1 + tails)


def bulk_spread(z: np.ndarray, *, if_clear: bool = True) -> float:
    """How many times wider than a standard normal the bulk is, and at least one. `if_clear` takes off its error."""
    if len(z) < LEAST_PAIRS:
        return 1.0
    squares, variance = z**2, 1.0
    squares.sort()
    normal = special.chdtr(3, _BULK**2) / special.chdtr(1, _BULK**2)
    for _ in range(10):  # Each pass leaves about half of the error.
        within = max(int(squares.searchsorted(squares.dtype.type(_BULK**2 * variance))), 1)
        variance = float(squares[:within].mean()) / normal
    return max(math.sqrt(variance) - if_clear * _BULK_ERROR / math.sqrt(len(z)), 1.0)


def bulk_slope(own: np.ndarray, theirs: np.ndarray) -> float:
    """The slope of the sources' z on the target's, from robust spreads of their sum and difference.

    True edges only raise it, which errs on the safe side.
    """
    own_spread, their_spread = _median_size(own), _median_size(theirs)
    if min(own_spread, their_spread) == 0:
        return 0.0
    together, apart = (_median_size(theirs / their_spread + sign / own_spread * own) ** 2 for sign in (1, -1))
    return float(max((together - apart) / (together + apart + 1e-12), 0) * their_spread / own_spread)


def _median_size(z: np.ndarray) -> float:
    """A partition at one place takes a fifth of the time of NumPy's median."""
    return float(np.partition(np.abs(z), len(z) // 2)[len(z) // 2])
