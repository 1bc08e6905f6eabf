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
from transnet.ggm._arrays import in_blocks

#: The kinds of edge. A direct one holds the neighbours of both genes fixed, and co-expression holds no gene fixed.
KINDS = DIRECT, COEXPRESSION = "direct", "coexpression"
Z_95 = float(special.ndtri(0.975))
_NEARLY_ONE = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Statistics:
    """Those of any test."""

    partial_corr: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray
    z: np.ndarray

    def of(self, at: np.ndarray) -> "Statistics":
        """Those of the pairs at some positions, in double precision."""
        return Statistics(*(column[at].astype(float) for column in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Partials:
    """Partial correlations, each given some genes, from which z and the interval follow."""

    partial_corr: np.ndarray
    n_given: np.ndarray
    size: int
    # How many times wider than standard the null distribution is.
    spread: float = 1.0
    # The ascending positions of the pairs whose z ties have lowered, and what they lowered it to.
    tied: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    tied_z: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))

    @classmethod
    def given_nothing(cls, corr: np.ndarray, size: int) -> "Partials":
        return cls(corr, np.zeros(len(corr), np.uint8), size)

    @cached_property
    def z(self) -> np.ndarray:
        return self._z(np.float64)

    @cached_property
    def quick_z(self) -> np.ndarray:
        """The same in single precision, which serves for ranking and takes a quarter of the time."""
        return self._z(np.float32)

    def _z(self, precision: type[np.floating]) -> np.ndarray:
        def gaussian(corr: np.ndarray, n_given: np.ndarray) -> np.ndarray:
            dof = precision(self.size - 2) - (n_given if n_given.any() else 0)
            return z_score(corr.astype(precision, copy=False), np.maximum(dof, 0.5))

        z = in_blocks(gaussian, self.partial_corr, self.n_given)
        z[self.tied] = self.tied_z
        z /= self.spread
        return z

    def dof(self, at: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.maximum(self.size - 2.0 - self.n_given[at], 0.5)

    def of(self, at: np.ndarray) -> Statistics:
        corr, dof = self.partial_corr[at].astype(float), self.dof(at)
        gaussian = z_score(corr, dof)
        z = look_up(self.tied, self.tied_z, at, gaussian) / self.spread
        # Where ties lowered a significant z, the interval widens with it.
        widening = np.where(np.abs(gaussian) > Z_95, np.abs(gaussian) / np.maximum(np.abs(z) * self.spread, 1), 1)
        margin = Z_95 * (self.spread * widening) / np.sqrt(np.maximum(dof - 1, 0.5))
        return Statistics(corr, np.tanh(fisher(corr) - margin), np.tanh(fisher(corr) + margin), z)


class HeldFixed(NamedTuple):
    """The lists of `Neighbours` in a target, end to end."""

    genes: np.ndarray  # the shortlist that they are numbered by
    lengths: np.ndarray
    members: np.ndarray


class Ranking(NamedTuple):
    """The q-values of stages 6 and 7. A pair that is not among them has one of 1."""

    at: np.ndarray | None  # ascending positions among the tested pairs, or None for all
    qval: np.ndarray

    def of(self, at: np.ndarray) -> np.ndarray:
        return self.qval[at] if self.at is None else look_up(self.at, self.qval, at, 1)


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
        return self.numbers(self.positions(fdr))

    def keys(self, fdr: float) -> np.ndarray:
        """The `pair_keys` of the edges, which take less time than their numbers."""
        return self.keys_at(self.positions(fdr))

    def positions(self, fdr: float) -> np.ndarray:
        """Those of the edges among the tested pairs, ascending."""
        if fdr == 1:
            return np.arange(len(self.statistics.partial_corr))
        if self.threshold_step is not None:
            return np.flatnonzero(select_edges(self.statistics.z, fdr, n_tests=self.total, step=self.threshold_step))
        if self.ranking is not None:
            passing = np.flatnonzero(self.ranking.qval <= fdr)
            return passing if self.ranking.at is None else self.ranking.at[passing].astype(np.int64)
        at = np.flatnonzero(self._pvalues <= fdr)
        return at[self.target_qvalues(at) <= fdr]

    def numbers(self, at: np.ndarray) -> TestedPairs:
        own = self.target_qvalues(at)
        qval = own if self.ranking is None else self.ranking.of(at).astype(float)
        return TestedPairs(*self.genes_at(at), **vars(self.statistics.of(at)), qval=qval, qval_target=own)

    def keys_at(self, at: np.ndarray) -> np.ndarray:
        first, second = self.genes_at(at)
        return first * self.n_genes + second

    def genes_at(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.pairs is not None:
            return self.pairs[0][at].astype(np.int64), self.pairs[1][at].astype(np.int64)
        first = self.starts.searchsorted(at, "right") - 1
        return first, at - self.starts[first] + first + 1

    @cached_property
    def starts(self) -> np.ndarray:
        """The position of each gene's first pair, where all were tested."""
        return np.cumsum(np.r_[0, self.n_genes - 1 : -1 : -1])

    def target_qvalues(self, at: np.ndarray) -> np.ndarray:
        """Benjamini and Hochberg's, which rank all pairs."""
        each = families(self.marked, len(self._pvalues), self.total)
        return apart([partial(self._qvalues_among, *family) for family in each], at, self.marked)

    def _qvalues_among(self, among: np.ndarray, n_tests: int, at: np.ndarray) -> np.ndarray:
        rising, wanted, qvalues = np.sort(self._pvalues[among]), self._pvalues[at], np.empty(len(at))
        # A search for values in order stays in the cache.
        order = np.argsort(wanted)
        qvalues[order] = _rising_qvalues(rising, n_tests)[rising.searchsorted(wanted[order])]
        return qvalues

    @cached_property
    def _pvalues(self) -> np.ndarray:
        return in_blocks(lambda z: two_sided(z.astype(float, copy=False)), self.statistics.z)


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray, default: ArrayLike) -> np.ndarray:
    """The value of each wanted key, or the default where the ascending `keys` lack it."""
    if not len(keys):
        return np.full(len(wanted), default)
    at = np.minimum(keys.searchsorted(wanted.astype(keys.dtype, copy=False)), len(keys) - 1)
    return np.where(keys[at] == wanted, values[at], default)


def z_score(corr: np.ndarray, dof: np.ndarray | float) -> np.ndarray:
    """The normal score of a correlation's t statistic, by Wallace's (1959) bound, which errs towards zero."""
    return np.copysign(np.sqrt((0.5 - dof) * np.log1p(np.maximum(-corr * corr, -_nearly_one(corr)))), corr)


def _nearly_one(corr: np.ndarray) -> float:
    return min(_NEARLY_ONE, 1 - float(np.finfo(np.result_type(corr, 0.0)).eps))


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
