"""A test's result, and the edges that follow from it at any FDR.

Only what cannot be derived is kept, because a target has millions of pairs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from transnet._utils.checks import check_fraction

#: The kinds of edge. A direct one holds the neighbours of both genes fixed, and co-expression holds no gene fixed.
KINDS = DIRECT, COEXPRESSION = "direct", "coexpression"
Z_95 = float(special.ndtri(0.975))
_NEARLY_ONE = 1 - 1e-9
# A pair counts for at least its correlation in the target less this many standard errors, whatever the sources show.
_SURE_ERRORS = 3.0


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

    @classmethod
    def given_nothing(cls, corr: np.ndarray, size: int) -> "Partials":
        return cls(corr, np.zeros(len(corr), np.uint8), size)

    @cached_property
    def z(self) -> np.ndarray:
        z = z_score(self.partial_corr.astype(float), self.dof())
        z[self.tied] = self.tied_z
        return z / self.spread

    def dof(self, at: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.maximum(self.size - 2.0 - self.n_given[at], 0.5)

    def interval(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        corr, dof = self.partial_corr[at].astype(float), self.dof(at)
        # Where ties lowered a significant z, the interval widens with it.
        gaussian, bounded = np.abs(z_score(corr, dof)), np.abs(self.z[at]) * self.spread
        widening = self.spread * np.where(gaussian > Z_95, gaussian / np.maximum(bounded, 1), 1)
        margin = Z_95 * widening / np.sqrt(np.maximum(dof - 1, 0.5))
        return np.tanh(fisher(corr) - margin), np.tanh(fisher(corr) + margin)


class HeldFixed(NamedTuple):
    """The lists of `Neighbours` in a target, end to end."""

    genes: np.ndarray  # the shortlist that they are numbered by
    lengths: np.ndarray
    members: np.ndarray


class Ranking(NamedTuple):
    """The q-values of stages 6 and 7. A pair that is not among them has one of 1."""

    at: np.ndarray  # positions among the tested pairs
    qval: np.ndarray


class Borrowing(NamedTuple):
    """What the mixture learnt of the sources, from the pairs that are not marked."""

    source_edges: float  # how many pairs have an edge in them
    borne_out: float  # the share of those that the target has too
    weight: float  # their share in the order of a list


@dataclass(frozen=True)
class TestedPairs:
    """Flat arrays over pairs of genes, with ``first < second``."""

    first: np.ndarray
    second: np.ndarray
    partial_corr: np.ndarray
    #: The 95% interval of the partial correlation.
    ci_low: np.ndarray
    ci_high: np.ndarray
    #: Standard normal where there is no edge, with the sign of the partial correlation.
    z: np.ndarray
    #: The least FDR at which the pair is an edge.
    qval: np.ndarray
    #: The same from the target alone.
    qval_target: np.ndarray


@dataclass(frozen=True, eq=False)
class Tests:
    n_genes: int
    pairs: tuple[np.ndarray, np.ndarray] | None  # None is all, in the order of np.triu_indices
    total: int  # the pairs that the FDR is over, tested or not
    statistics: Statistics | Partials
    ranking: Ranking | None = None  # without one, the q-values are Benjamini and Hochberg's
    # With a step, Algorithm 2 selects the edges, searching in such steps. Otherwise the q-values do.
    threshold_step: float | None = None
    # The positions of the pairs that get their FDR apart.
    marked: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    held_fixed: HeldFixed | None = None  # by the default test of direct edges
    plain_corr: np.ndarray | None = None  # each pair's ordinary correlation in the target
    source_corr: np.ndarray | None = None  # its `partial_corr` in the pooled sources
    borrowing: Borrowing | None = None

    def edges(self, fdr: float = 1) -> TestedPairs:
        """The pairs that are edges at `fdr`: at 1, all."""
        return self._numbers(self._positions(fdr))

    def pair(self, first: int, second: int) -> TestedPairs:
        """That one, with ``first < second``, or none if it was not tested."""
        if self.pairs is not None:
            return self._numbers(np.flatnonzero((self.pairs[0] == first) & (self.pairs[1] == second)))
        return self._numbers(self._among_all(np.array([first]), np.array([second])))

    def positions_of(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Those of some tested pairs, with ``first < second``."""
        if self.pairs is None:
            return self._among_all(first, second)
        keys = self.pairs[0].astype(np.int64) * self.n_genes + self.pairs[1]
        return keys.searchsorted(first.astype(np.int64) * self.n_genes + second)

    def strength(self, at: np.ndarray) -> np.ndarray:
        """What a list is ordered by: the mean correlation in the target and in the sources, or else the size of z."""
        if self.borrowing is None or self.source_corr is None or not isinstance(self.statistics, Partials):
            return np.abs(self.statistics.z[at])
        own, weight = self.statistics.partial_corr[at].astype(float), self.borrowing.weight
        together = (1 - weight) * np.abs(own) + weight * self.source_corr[at] * np.sign(own)
        return np.maximum(together, np.abs(own) - _SURE_ERRORS * (1 - own**2) / np.sqrt(self.statistics.dof(at)))

    def _numbers(self, at: np.ndarray) -> TestedPairs:
        qval = own = self._target_qvalues(at)
        if self.ranking is not None:
            qval = np.ones(len(self.statistics.z))
            qval[self.ranking.at] = self.ranking.qval
            qval = qval[at]
        statistics = self.statistics
        numbers = (statistics.partial_corr[at].astype(float), *statistics.interval(at), statistics.z[at].astype(float))
        return TestedPairs(*self._genes(at), *numbers, qval, own)  # type: ignore[call-arg]

    def keys(self, fdr: float) -> np.ndarray:
        """The `pair_keys` of the edges, which take less time than their numbers."""
        first, second = self._genes(self._positions(fdr))
        return first * self.n_genes + second

    def _positions(self, fdr: float) -> np.ndarray:
        if fdr == 1:
            return np.arange(len(self.statistics.partial_corr))
        if self.threshold_step is not None:
            return np.flatnonzero(select_edges(self.statistics.z, fdr, n_tests=self.total, step=self.threshold_step))
        if self.ranking is not None:
            return self.ranking.at[self.ranking.qval <= fdr].astype(np.int64)
        at = np.flatnonzero(self._pvalues <= fdr)
        return at[self._target_qvalues(at) <= fdr]

    @cached_property
    def _pvalues(self) -> np.ndarray:
        return two_sided(self.statistics.z.astype(float, copy=False))

    def _target_qvalues(self, at: np.ndarray) -> np.ndarray:
        each = families(self.marked, len(self._pvalues), self.total)
        return apart([partial(self._qvalues_among, *family) for family in each], at, self.marked)

    def _qvalues_among(self, among: np.ndarray, n_tests: int, at: np.ndarray) -> np.ndarray:
        if len(at) == among.sum():
            return benjamini_hochberg(self._pvalues[among], n_tests)
        # For a few pairs, this saves most of the time.
        rising = np.sort(self._pvalues[among])
        return _rising_qvalues(rising, n_tests)[rising.searchsorted(self._pvalues[at])]

    def _genes(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.pairs is not None:
            return self.pairs[0][at].astype(np.int64), self.pairs[1][at].astype(np.int64)
        first = self._starts.searchsorted(at, "right") - 1
        return first, at - self._starts[first] + first + 1

    def _among_all(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The positions of pairs with ``first < second``, where all were tested."""
        return self._starts[first] + second - first - 1

    @property
    def _starts(self) -> np.ndarray:
        """The position of each gene's first pair, among all pairs."""
        return np.cumsum(np.r_[0, self.n_genes - 1 : 0 : -1])


def z_score(corr: np.ndarray, dof: np.ndarray | int) -> np.ndarray:
    """The normal score of a correlation's t statistic, by Wallace's (1959) bound, which errs towards zero."""
    return np.sign(corr) * np.sqrt(-(dof - 0.5) * np.log1p(-np.minimum(corr**2, _NEARLY_ONE)))


def fisher(corr: np.ndarray) -> np.ndarray:
    return np.arctanh(np.clip(corr, -_NEARLY_ONE, _NEARLY_ONE))


def two_sided(z: np.ndarray) -> np.ndarray:
    return 2 * special.ndtr(-np.abs(z))


def simes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The p-value of two tests together."""
    return np.minimum(2 * np.minimum(first, second), np.maximum(first, second))


def benjamini_hochberg(pvalues: np.ndarray, n_tests: int | None = None) -> np.ndarray:
    """q-values. Tests beyond those given, up to `n_tests`, count as having a p-value of one.

    Parameters
    ----------
    pvalues
        One for each test that was made.
    n_tests
        The number of hypotheses, if that is more.

    Examples
    --------
    >>> benjamini_hochberg(np.array([0.01, 0.5])).tolist()
    [0.02, 0.5]
    """
    order, qvalues = np.argsort(pvalues), np.empty(len(pvalues))
    qvalues[order] = _rising_qvalues(pvalues[order], n_tests or len(pvalues))
    return qvalues


def families(marked: np.ndarray, n: int, total: int, *, always: bool = False) -> list[tuple[np.ndarray, int]]:
    """The masks of those of n tests that share an FDR, each with the number of pairs that it stands for.

    They are the unmarked pairs and then, if any are marked or `always`, those and all.
    """
    is_marked = np.zeros(n, bool)
    is_marked[marked] = True
    each = [(~is_marked, total - len(marked)), (is_marked, len(marked)), (np.ones(n, bool), total)]
    return each if len(marked) or always else each[:1]


def apart(qvalues: Sequence[Callable[[np.ndarray], np.ndarray]], at: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The q-values at some positions, from a function that gives them for each of the `families`.

    A marked pair must also pass among all pairs. Otherwise a few marked ones would be a second chance for a false list.
    """
    theirs, found = np.isin(at, marked), np.empty(len(at))
    if not theirs.all():
        found[~theirs] = qvalues[0](at[~theirs])
    if theirs.any():
        found[theirs] = np.maximum(*(among(at[theirs]) for among in qvalues[1:]))
    return found


def _rising_qvalues(rising: np.ndarray, n_tests: int) -> np.ndarray:
    return np.minimum(np.minimum.accumulate((rising * n_tests / np.arange(1, len(rising) + 1))[::-1])[::-1], 1)


def select_edges(z: ArrayLike, fdr: float = 0.1, *, n_tests: int | None = None, step: float = 0.0) -> np.ndarray:
    """Algorithm 2 of Li, Cai & Li (equation 23): a mask of the z scores at or beyond its threshold.

    The threshold is the least t in ``[0, sqrt(2 log m - 2 log log m)]`` with
    ``2 m (1 - Phi(t)) / max(R(t), 1) <= fdr``, or else ``sqrt(2 log m)``, which rejects whatever `fdr` is.

    Parameters
    ----------
    z
        A z score for each pair, or their symmetric matrix, whose diagonal is ignored.
    n_tests
        m, if there are more pairs than those given.
    step
        Search t in steps of this size, as the authors' code does with 0.01.

    Examples
    --------
    >>> select_edges([5.0, -4.0, 0.3, 1.0, -0.2, 0.1]).tolist()
    [True, True, False, False, False, False]
    """
    check_fraction(fdr, "fdr", allow_one=True)
    size = np.abs(np.asarray(z, dtype=float))
    if np.isnan(size).any() or size.ndim not in (1, 2) or size.shape[0] != size.shape[-1]:
        raise ValueError("z must be a vector or a square matrix without missing values.")
    if size.ndim == 2:
        mask, upper = np.zeros(size.shape, bool), np.triu_indices(len(size), 1)
        mask[upper] = select_edges(size[upper], fdr, n_tests=n_tests, step=step)
        return mask | mask.T
    m = n_tests or len(size)
    if m < 2:
        return two_sided(size) <= fdr
    # The least threshold that r discoveries would justify, for r = 1, 2, ...
    thresholds = -special.ndtri(fdr * np.arange(1, len(size) + 1) / (2 * m))
    if step:
        thresholds = np.ceil(thresholds / step) * step
    justified = np.sort(size)[::-1] >= thresholds
    justified[0] = True
    valid = thresholds[justified & (thresholds <= np.sqrt(2 * np.log(m) - 2 * np.log(np.log(m))))]
    return size >= (valid.min() if len(valid) else np.sqrt(2 * np.log(m)))
