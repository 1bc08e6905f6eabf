"""Candidates: the genes that go with a list of genes, its *seeds*, more than with genes that are drawn by lot.

z is a pair's `closeness`, over the spread of all z of the seed, so that a seed with many partners has no more say than
one with few. A marked pair is left out.

    a gene's score = (the mean over the seeds of max(z, 0)^1.5, less what genes drawn by lot give) / sqrt(their spread)

The list's best genes then vote too, a little. That places a gene whose pairs with the seeds are all marked.

A candidate must pass two tests, so its p-value is the larger of theirs.

1. Lists that are drawn by lot do not do as well. For those, the seeds' ranks u among the gene's partners are uniform,
   however many partners it has. The seeds with u < tau support the gene, and the sum of their log(tau / u) has a known
   distribution: it is the truncated product of Zaykin et al. (2002).
2. The gene is co-expressed with some seed. The seeds of one programme are much alike, so a chance correlation with one
   is a correlation with all, and would pass the first test. The harmonic mean of the pairs' p-values (Wilson 2019)
   allows for that.

A seed is scored and tested in the same way, by the other seeds of its list alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from transnet._utils.parallel import map_threads, spans
from transnet.ggm._arrays import some_genes
from transnet.ggm._coexpression import Coexpression
from transnet.ggm._pairs import Scope, in_one_stretch

#: So many genes are kept for each list, beside its seeds.
MOST_CANDIDATES = 1000
# So many genes stand for those drawn by lot.
_BY_LOT = 1000
# A seed supports a gene if it is among so many of its closest, but at most among this share of all genes.
_CLOSEST, _MOST_SHARE = 300, 0.2
# So many of the best genes vote too, and count for this share of the seeds. More would let them take over a weak list.
_LEADERS, _FOR_LEADERS = 15, 0.15
# The null distribution is tabulated at so many points, evenly in the root of the statistic.
_POINTS = 200
# Smaller p-values could not be inverted and summed in single precision.
_LEAST_P = 1e-30
# A seed may be among the genes drawn by lot, and must not outrank itself.
_BEYOND_ROUNDING = 1.0001
_TINY = np.finfo(np.float32).eps
# Enough for BLAS to run at full speed, in little memory.
_PAIRS_IN_STRIP, _LEAST_IN_STRIP, _LISTS_IN_BLOCK = 500_000, 256, 64


@dataclass(frozen=True)
class Candidates:
    """The first four fields have a row for each list, with the best gene first. A row ends in -1 if genes ran out."""

    gene: np.ndarray
    score: np.ndarray
    pval: np.ndarray
    own_z: np.ndarray  # the supporting seeds' mean z with the gene, in the target alone
    seeds: np.ndarray  # 3 x the entries of the lists: each seed's share of other genes that it outscores, pval, own_z
    support: sparse.csr_array  # seeds x genes, among all genes: log(tau / u) where a seed supports a gene


class _Pairs(NamedTuple):
    """Each is voters x some genes."""

    z: np.ndarray
    relative: np.ndarray  # z over the spread of all z of the voter, or zero for a marked pair
    in_target: np.ndarray  # z by the target alone
    marked: np.ndarray


class _Count(NamedTuple):
    total: np.ndarray  # lists x genes: the sum of the votes
    left_out: sparse.csr_array  # lists x genes: the number of voters whose pair with the gene is marked
    support: sparse.csr_array  # voters x genes: log(tau / u), where that is positive
    in_target: sparse.csr_array  # the same, times the pair's z in the target
    inverse_p: sparse.csr_array  # for the same pairs, one over their p-value


class _Ballot:
    """The votes of any genes for all genes, beside those of genes drawn by lot. No genes x genes matrix is held."""

    def __init__(self, coexpression: Coexpression, marked: sparse.csr_array, stretch: np.ndarray | None) -> None:
        self._coexpression, self._stretch, self._p = coexpression, stretch, marked.shape[0]
        self._marked = marked + sparse.eye_array(self._p, dtype=bool, format="csr")
        self._by_lot = some_genes(coexpression.target.lots, _BY_LOT)
        self._n_closest = max(round(min(_CLOSEST / self._p, _MOST_SHARE) * len(self._by_lot)), 1)
        self.tau = self._n_closest / len(self._by_lot)
        by_strip = self._for_each_strip(self._by_lot, self._null)
        self._usual, self._spread, self._closest = map(np.concatenate, zip(*by_strip, strict=True))

    def count(self, lists: sparse.csr_array) -> _Count:
        """`lists` is lists x genes. Its genes are the voters."""
        voters, total = np.unique(lists.indices), np.empty(lists.shape, np.float32)
        of_voters = lists[:, voters]

        def of_strip(strip: slice, pairs: _Pairs) -> list[sparse.csr_array]:
            votes = (_votes(pairs.relative) - self._usual[strip]) * ~pairs.marked / np.sqrt(self._spread[strip])
            total[:, strip], closest = of_voters @ votes, self._closest[strip]
            voter, gene = at = np.nonzero(pairs.relative > np.maximum(closest.min(axis=1), 0) * _BEYOND_ROUNDING)
            rank = (closest[gene] > pairs.relative[at][:, None] * _BEYOND_ROUNDING).sum(axis=1) + 0.5
            support = np.log(self._n_closest / rank).astype(np.float32)
            # z is the larger of two scores, which at most doubles its p-value.
            values = support, support * pairs.in_target[at], 1 / np.maximum(2 * special.ndtr(-pairs.z[at]), _LEAST_P)
            rows = (sparse.csr_array((one, (voters[voter], gene)), (self._p, len(closest))) for one in values)
            return [of_voters @ sparse.csr_array(pairs.marked), *rows]

        parts = zip(*self._for_each_strip(voters, of_strip), strict=True)
        return _Count(total, *(sparse.hstack(part, format="csr") for part in parts))

    def _null(self, strip: slice, pairs: _Pairs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each gene, the mean and the spread of its votes, and its largest z."""
        votes, closest = _votes(pairs.relative), np.partition(pairs.relative.T, -self._n_closest)[:, -self._n_closest :]
        return votes.mean(axis=0), np.maximum(votes.std(axis=0), _TINY), closest.copy()

    def _for_each_strip(self, voters: np.ndarray, function: Callable[[slice, _Pairs], Any]) -> list[Any]:
        listed = self._marked[voters].tocsc()

        def pairs_with(genes: np.ndarray | slice, spread: np.ndarray | float) -> _Pairs:
            z, in_target = self._coexpression.closeness(voters, genes)
            marked = listed[:, genes].toarray("C")
            marked |= in_one_stretch(self._stretch, voters[:, None], np.arange(self._p)[genes])
            return _Pairs(z, z * ~marked / spread, in_target, marked)

        spread = np.maximum(pairs_with(self._by_lot, 1).relative.std(axis=1, keepdims=True), _TINY)
        width = max(_PAIRS_IN_STRIP // len(voters), _LEAST_IN_STRIP)
        return map_threads(
            lambda strip: function(strip, pairs_with(strip, spread)), spans(self._p, width), label="Scoring genes"
        )


def find_candidates(coexpression: Coexpression, genes: np.ndarray, lists: sparse.csr_array, scope: Scope) -> Candidates:
    """`coexpression` is of some `genes`. `lists` is lists x all genes, of zeros and ones, and `scope` is of all too."""
    n_all, lists = lists.shape[1], lists[:, genes]
    stretch = None if scope.stretch is None else scope.stretch[genes]
    ballot = _Ballot(coexpression, scope.marked_matrix(n_all)[genes][:, genes], stretch)
    count, blocks = ballot.count(lists), spans(lists.shape[0], _LISTS_IN_BLOCK)
    sizes, members = lists.sum(axis=1, dtype=np.float32)[:, None], np.split(lists.indices, lists.indptr[1:-1])

    def by_seeds(block: slice) -> list[tuple[np.ndarray, np.ndarray]]:
        scores = count.total[block] / np.maximum(sizes[block] - count.left_out[block].toarray(), 1)
        return [(_best(*row, _LEADERS), _outscored(*row)) for row in zip(scores, members[block], strict=True)]

    leaders, outscored = zip(*chain.from_iterable(map_threads(by_seeds, blocks)), strict=True)
    # Each list's leaders together count for a share of its seeds.
    ends = np.cumsum([0, *map(len, leaders)])
    weights = np.repeat(_FOR_LEADERS * sizes[:, 0] / _LEADERS, np.diff(ends))
    led = sparse.csr_array((weights, np.concatenate(leaders), ends), lists.shape)
    by_leaders = ballot.count(led)

    def by_both(block: slice) -> list[tuple[np.ndarray, ...]]:
        voting = (1 + _FOR_LEADERS) * sizes[block] - (count.left_out[block] + by_leaders.left_out[block]).toarray()
        scores = (count.total[block] + by_leaders.total[block]) / np.maximum(voting, _FOR_LEADERS * sizes[block] / 2)
        sums = ((lists[block] @ part).toarray() for part in (count.support, count.in_target, count.inverse_p))
        return [_tested(ballot.tau, *row) for row in zip(scores, members[block], *sums, strict=True)]

    best, of_best, of_seeds = zip(*chain.from_iterable(map_threads(by_both, blocks)), strict=True)
    support = count.support.tocoo()
    among_all = sparse.csr_array(
        (support.data, tuple(genes.astype(np.int32)[end] for end in support.coords)), (n_all, n_all)
    )
    seeds = np.vstack([np.concatenate(outscored), np.hstack(of_seeds)]).astype(np.float32)
    score, pval, own_z = np.stack(of_best, axis=1)
    return Candidates(np.append(genes, -1).astype(np.int32)[np.array(best)], score, pval, own_z, seeds, among_all)


def _votes(z: np.ndarray) -> np.ndarray:
    return (positive := np.maximum(z, 0)) * np.sqrt(positive)


def _best(score: np.ndarray, seeds: np.ndarray, count: int) -> np.ndarray:
    """At most so many of the genes other than the seeds, the best first."""
    others = np.delete(np.arange(len(score)), seeds)
    others = others[np.argpartition(-score[others], count)[:count]] if len(others) > count else others
    return others[np.argsort(-score[others], kind="stable")]


def _outscored(score: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """For each seed, the share of the other genes that it outscores."""
    return np.sort(np.delete(score, seeds)).searchsorted(score[seeds]) / max(len(score) - len(seeds), 1)


def _tested(
    tau: float, score: np.ndarray, seeds: np.ndarray, evidence: np.ndarray, in_target: np.ndarray, inverse_p: np.ndarray
) -> tuple[np.ndarray, ...]:
    """One list's best genes; their score, pval and own_z; and the last two of its seeds."""
    genes = np.r_[seeds, best := _best(score, seeds, MOST_CANDIDATES)]
    harmonic_mean = len(seeds) / np.maximum(inverse_p[genes], len(seeds))
    pval = np.maximum(truncated_product_pvalues(evidence[genes], len(seeds), tau), harmonic_mean)
    numbers = np.array([score[genes], pval, in_target[genes] / np.maximum(evidence[genes], _TINY)], np.float32)
    lacking = (0, min(MOST_CANDIDATES, len(score)) - len(best))
    return (
        np.pad(best, lacking, constant_values=-1),
        np.pad(numbers[:, len(seeds) :], [(0, 0), lacking]),
        numbers[1:, : len(seeds)],
    )


def truncated_product_pvalues(evidence: np.ndarray, size: int, tau: float) -> np.ndarray:
    """The chance of so large a sum of max(log(tau / u), 0) over `size` uniform u."""
    roots, log_chances = _null(size, tau)
    return np.where(evidence > 0, np.exp(np.interp(np.sqrt(evidence), roots, log_chances)), 1)


@lru_cache(maxsize=1024)
def _null(size: int, tau: float) -> tuple[np.ndarray, np.ndarray]:
    """The number of terms is binomial, and each term is exponential."""
    hits = np.arange(1, size + 1)
    chances = special.bdtrc(hits - 1, size, tau) - special.bdtrc(hits, size, tau)
    hits, chances = hits[chances > _LEAST_P], chances[chances > _LEAST_P]
    roots = np.linspace(0, np.sqrt(hits.max() - 2 * np.log(_LEAST_P)), _POINTS)
    return roots, np.log(np.maximum(chances @ special.gammaincc(hits[:, None], roots**2), _LEAST_P))
