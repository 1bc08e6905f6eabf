"""Stage 6. From each pair's z scores in the target, t, and in the sources, s, to its q-value, by empirical Bayes.

    (t, s) = (the edge in the target, the edge in the sources) + standard normal noise

The prior is a mixture, whose weights are learnt from many pairs together. Its components are:

    in the sources          in the target
    no edge                 no edge; or an edge of its own
    an edge of some size    no edge; or as strong as in the sources, or stronger; or reversed

So sources count for as much as this target bears them out. No component is weaker in the target: such edges pass for a
mixture of absent and equal ones, which errs on the safe side.

    lfsr = the local false sign rate: the chance, given t and s, that the target has no edge with the sign of t
    qval = a margin times the mean of -log(1 - lfsr), over the list of the pairs whose lfsr is no larger

That is a little above the mean lfsr, and much above it where a list would be filled up with surely false pairs. The
mean is taken over the whole list, and over each gene's list and then the genes. The larger counts, so that the sure
edges of a few hubs cannot pay for doubtful ones elsewhere.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from transnet._utils.parallel import spans
from transnet.ggm._arrays import PAIRS_IN_CACHE, in_blocks
from transnet.ggm._solvers import kernels

# The sizes of edges, as z scores: the least in the sources and in the target alone, and the ratio of each to the next.
# Each stands for a normal spread of this share around it. Weaker edges cannot be told from the bulk.
_LEAST_IN_SOURCES, _LEAST_OWN, _NEXT_SIZE, _SIZE_SPREAD = 3.0, 2.0, 1.6, 0.22
# How many times as strong as in the sources an edge is in the target, and the share by which that varies. A wider
# spread would take in absent edges.
_GAINS, _GAIN_SPREAD = _NEXT_SIZE ** np.arange(5), 0.13
# An edge that the target shares has at least this z score there, and a reversed one that. Weaker ones would look like
# absent edges, and let those pass for present.
_LEAST_PRESENT, _LEAST_REVERSED = 0.8, 2.5
# The pseudocounts of each size: absent edges, so that few pairs prove little; present ones, with the gains of all
# sizes together; and, for each sign, edges that are absent as often as those of both signs together.
_PSEUDO_ABSENT, _PSEUDO_PRESENT, _PSEUDO_FOR_SIGN = 1, 5, 100
# The weights are estimates too, and a list is longest where they happen to flatter it.
_MARGIN = 1.2
# The pairs are counted on a grid: t in these steps up to the largest, and s in steps that are as fine near zero.
_STEP, _LARGEST_T = 0.2, 12.0
_T_GRID = np.arange(-_LARGEST_T, _LARGEST_T + _STEP / 2, _STEP)
# Expectation-maximisation creeps, so after its first rounds each step is lengthened, by nearly as much as is stable.
_ROUNDS, _FIRST_ROUNDS, _STRIDE = 220, 20, 1.9
# A pair with a larger lfsr is on no list.
_LARGEST_LFSR = 0.99
_LARGEST_LOG_ODDS, _LARGEST_LOSS = float(special.logit(_LARGEST_LFSR)), -math.log1p(-_LARGEST_LFSR)
# Pairs whose losses differ by less than this share, or are all below the least, join a list together.
_BIN_WIDTH, _LEAST_LOSS = 0.04, 1e-5
_BINS = math.ceil(math.log(_LARGEST_LOSS / _LEAST_LOSS) / _BIN_WIDTH) + 1
_NO_PAIRS = np.empty(0, np.int64)


class Scores(NamedTuple):
    """An entry for each of some pairs."""

    first: np.ndarray
    second: np.ndarray
    t: np.ndarray
    s: np.ndarray

    def subset(self, keep: np.ndarray | slice) -> "Scores":
        return Scores(*(column[keep] for column in self))

    def blocks(self, among: np.ndarray | None) -> Iterator["Scores"]:
        """The pairs in that mask, or all, a few at a time."""
        for block in spans(len(self.t), PAIRS_IN_CACHE):
            yield self.subset(block if among is None else block.start + np.flatnonzero(among[block]))


class Mixture(NamedTuple):
    """The fitted prior, as what follows from it."""

    log_odds: np.ndarray  # those of the lfsr: the sign of t (positive first) x s x t
    log_ratio: np.ndarray  # s x t: the log of how many times likelier t is, given s, than if the target had no edge
    first_row: int  # the place of the first s on an endless grid
    in_sources: float  # the share of the pairs that have an edge in the sources
    borne_out: float  # the share of those that the target has too, with the same sign

    @classmethod
    def fit(cls, scores: Scores, among: np.ndarray | None, ratio: float, total: int, stand_ins: np.ndarray) -> Self:
        """`ratio` is t over s for an edge that is as strong in both.

        Further pairs, up to `total`, are like those at the positions `stand_ins`, or else have no edge.
        """
        chosen = scores.s if among is None else scores.s[among]
        lowest, highest = _row(np.array([chosen.min(initial=0), chosen.max(initial=0)]))
        steps = np.arange(int(np.floor(lowest)), int(np.ceil(highest)) + 1)
        s_grid, shape = 4 * np.sinh(steps * _STEP / 4), (len(steps), len(_T_GRID))

        def on_grid(some: Scores) -> np.ndarray:
            cells = _cell(_row(some.s) - int(steps[0]), _column(some.t))
            return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)

        counts = reduce(np.add, map(on_grid, scores.blocks(among)))
        if len(stand_ins) and (untested := total - counts.sum()):
            counts = counts + on_grid(scores.subset(stand_ins)) * untested / len(stand_ins)

        parts = _components(np.abs(s_grid).max(), ratio)
        in_target = _density(_T_GRID, parts.t, parts.t_spread)
        in_sources = _density(s_grid, parts.s, _SIZE_SPREAD * parts.s)
        weights = _fit_weights(in_target, in_sources, parts, counts, total)

        # The z score of the target's edge, given t and the component.
        edge = (parts.t + parts.t_spread**2 * _T_GRID[:, None]) / np.sqrt(1 + parts.t_spread**2)
        edge /= parts.t_spread + 1e-12
        agreement = np.where(parts.t == 0, -np.inf, [edge, -edge])
        wrong, right = ((in_sources * weights) @ (in_target * special.ndtr(z)).mT for z in (-agreement, agreement))
        theirs, ours = weights[parts.s != 0].sum(), weights[parts.s * parts.t > 0].sum()
        log_odds = np.log(wrong + 1e-300) - np.log(right + 1e-300)
        log_ratio = np.log((wrong[0] + right[0] + 1e-300) / np.outer(in_sources @ weights, in_target[:, 0]))
        return cls(log_odds, log_ratio, int(steps[0]), float(theirs), float(ours / theirs))

    def log_likelihood_ratio(self, t: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.log_ratio.take(_cell(*self._places(t, s)))

    def _places(self, t: np.ndarray, s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.clip(_row(s) - self.first_row, 0, len(self.log_ratio) - 1), _column(t)

    def losses(self, t: np.ndarray, s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the pairs that could be on a list, and their -log(1 - lfsr)."""
        log_odds = np.empty_like(t)
        kernels.mixture.interpolate(self.log_odds, t, *self._places(t, s), log_odds)
        at = np.flatnonzero(log_odds < _LARGEST_LOG_ODDS)
        return at, np.log1p(np.exp(log_odds[at]))


class Posterior(NamedTuple):
    """It gives any pair the q-value that it would have among the pairs that it was learnt from."""

    mixture: Mixture
    losses: np.ndarray  # -log(1 - lfsr) of the pairs that could be on a list, as the largest of each rising bin
    means: np.ndarray  # the mean loss of the list that ends with each bin
    bins_below: np.ndarray  # for each bin, how many of those before it have pairs

    @classmethod
    def fit(
        cls,
        scores: Scores,
        ratio: float,
        total: int,
        whole_lists: np.ndarray | None = None,
        among: np.ndarray | None = None,
        stand_ins: np.ndarray = _NO_PAIRS,
    ) -> Self:
        """`whole_lists` is a mask of the genes that have all their pairs among these, if their lists are to count.

        `among` is a mask of the pairs to learn from.
        """
        mixture = Mixture.fit(scores, among, ratio, total, stand_ins)
        counted = np.zeros(1, bool) if whole_lists is None else whole_lists
        # Each counted gene has a row, and the others share the last.
        rows, largest = np.where(counted, np.cumsum(counted) - 1, counted.sum()), np.zeros(_BINS, scores.t.dtype)
        counts, sums = np.zeros((counted.sum() + 1, _BINS), np.int32), np.zeros((counted.sum() + 1, _BINS))
        for block in scores.blocks(among):
            at, losses = mixture.losses(block.t, block.s)
            ends = rows.take([block.first[at], block.second[at]], mode="clip")
            kernels.mixture.tally(losses, _bins(losses), ends, counts, sums, largest)
        is_filled = counts.any(axis=0)
        whole = np.cumsum(sums.sum(axis=0)[is_filled]) / np.cumsum(counts.sum(axis=0)[is_filled])
        means = np.maximum(whole, kernels.mixture.mean_over_genes(counts[:-1], sums[:-1])[is_filled])
        return cls(mixture, largest[is_filled], np.maximum.accumulate(means), np.cumsum(is_filled) - is_filled)

    def qvalues(self, t: np.ndarray, s: np.ndarray) -> np.ndarray:
        """On straight lines between the ends of the bins."""
        ends, means = (np.r_[0, known, _LARGEST_LOSS].astype(t.dtype) for known in (self.losses, self.means))
        slopes = np.diff(means) / np.maximum(np.diff(ends), np.finfo(np.float32).tiny)
        upper = np.append(self.losses, t.dtype.type(np.inf))

        def of_block(t: np.ndarray, s: np.ndarray) -> np.ndarray:
            (at, losses), qval = self.mixture.losses(t, s), np.ones_like(t)
            line = self.bins_below.take(_bins(losses))
            line += losses > upper.take(line)
            qval[at] = np.minimum(_MARGIN * (means.take(line) + slopes.take(line) * (losses - ends.take(line))), 1)
            return qval

        return in_blocks(of_block, t, s)


def _bins(losses: np.ndarray) -> np.ndarray:
    return (np.log(np.maximum(losses / _LEAST_LOSS, 1)) / _BIN_WIDTH).astype(np.intp)


def _row(s: np.ndarray) -> np.ndarray:
    return np.arcsinh(s / 4) * (4 / _STEP)


def _column(t: np.ndarray) -> np.ndarray:
    return (np.clip(t, -_LARGEST_T, _LARGEST_T) + _LARGEST_T) / _STEP


def _cell(row: np.ndarray, column: np.ndarray) -> np.ndarray:
    return (row.round() * len(_T_GRID) + column.round()).astype(np.intp)


class _Components(NamedTuple):
    """The mean and the spread of each one's edge. The sources' edges come last, as signs x sizes x patterns."""

    t: np.ndarray
    t_spread: np.ndarray
    s: np.ndarray
    shape: tuple[int, int, int]


def _components(largest_s: float, ratio: float) -> _Components:
    own, sizes = _sizes(_LEAST_OWN, _LARGEST_T), _sizes(_LEAST_IN_SOURCES, largest_s)
    equal = np.sign(sizes) * np.clip(np.abs(sizes) * ratio, _LEAST_PRESENT, _LARGEST_T)
    turned = -np.sign(equal) * np.maximum(np.abs(equal), _LEAST_REVERSED)
    means = np.column_stack([0 * equal, np.outer(equal, _GAINS), turned])
    spreads = np.column_stack([_GAIN_SPREAD * means[:, :-1], _SIZE_SPREAD * turned])
    s = np.r_[0, 0 * own, np.repeat(sizes, means.shape[1])]
    shape = 2, len(sizes) // 2, means.shape[1]
    return _Components(np.r_[0, own, means.ravel()], np.abs(np.r_[0, _SIZE_SPREAD * own, spreads.ravel()]), s, shape)


def _sizes(least: float, largest: float) -> np.ndarray:
    """The positive ones, then the negative."""
    sizes = least * _NEXT_SIZE ** np.arange(1 + np.ceil(np.log(max(largest / least, 1)) / np.log(_NEXT_SIZE)))
    return np.r_[sizes, -sizes]


def _density(z: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Points x components, up to a constant."""
    variance = 1 + spread**2
    return np.exp(-((z[:, None] - mean) ** 2) / (2 * variance)) / np.sqrt(variance) + 1e-100


def _fit_weights(
    in_target: np.ndarray, in_sources: np.ndarray, parts: _Components, counts: np.ndarray, total: int
) -> np.ndarray:
    """By expectation-maximisation, from the components' densities and the s x t counts."""
    _, firsts, size_of = np.unique(parts.s, return_index=True, return_inverse=True)
    rows, columns, count = counts.any(axis=1), counts.any(axis=0), len(parts.s)
    weights, strides = np.r_[0.95, np.full(count - 1, 0.05 / count)], np.ones(_ROUNDS)
    strides[_FIRST_ROUNDS:-1] = _STRIDE
    kernels.mixture.fit_weights(
        weights,
        counts[np.ix_(rows, columns)].astype(float),
        float(max(total - counts.sum(), 0)),
        in_sources[np.ix_(rows, firsts)],
        size_of,
        in_target[columns].T.copy(),
        count - int(np.prod(parts.shape)),
        parts.shape[2],
        np.array([_PSEUDO_ABSENT, _PSEUDO_PRESENT, _PSEUDO_FOR_SIGN], float),
        strides,
    )
    return weights
