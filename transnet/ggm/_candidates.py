"""Candidates: the genes that go with a list of genes, its *seeds*, more than with genes that are drawn by lot.

z is a pair's co-expression in the target and the sources together, over the spread of all z of the seed, so that a seed
with many partners has no more say than one with few. A marked pair is left out.

    a gene's score = (the mean over the seeds of max(z, 0)^1.5, less what genes drawn by lot give) / sqrt(their spread)

The test asks where each seed ranks among the gene's partners. For a list that is drawn by lot those ranks u are
uniform, however many partners the gene has. The seeds with u < tau support the gene, and the sum of their log(tau / u)
has a known distribution: it is the truncated product of Zaykin et al. (2002).

A seed is scored and tested in the same way, by the other seeds of its list.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from transnet._utils.parallel import map_threads, spans
from transnet.ggm._arrays import some_genes
from transnet.ggm._coexpression import Coexpression
from transnet.ggm._pairs import Scope

#: So many genes are kept for each list, beside its seeds.
MOST_CANDIDATES = 1000
# So many genes stand for those drawn by lot.
_BY_LOT = 1000
# A seed supports a gene if it is among so many of its closest, but at most among this share of all genes.
_CLOSEST, _MOST_SHARE = 300, 0.2
# The null distribution is tabulated at so many points, evenly in the root of the statistic.
_POINTS = 200
# Smaller p-values do not fit single precision.
_LEAST_P = 1e-37
_GENES_IN_STRIP, _LISTS_IN_BLOCK = 512, 64


@dataclass(frozen=True)
class Candidates:
    """The first four fields have a row for each list, with the best gene first. A row ends in -1 if genes ran out."""

    gene: np.ndarray
    score: np.ndarray
    pval: np.ndarray  # against lists that are drawn by lot
    own_z: np.ndarray  # the supporting seeds' mean z with the gene, in the target alone
    seeds: np.ndarray  # 3 x the entries of the lists: each seed's share of other genes that it outscores, pval, own_z
    support: sparse.csr_array  # seeds x genes, among all genes: log(tau / u) where a seed supports a gene


class _Strip(NamedTuple):
    """For some genes."""

    score: np.ndarray  # lists x genes
    support: sparse.csr_array  # seeds x genes
    in_target: sparse.csr_array  # the same, times the pair's z in the target


def find_candidates(coexpression: Coexpression, genes: np.ndarray, lists: sparse.csr_array, scope: Scope) -> Candidates:
    """`coexpression` is of some `genes`. `lists` is lists x all genes, of zeros and ones, and `scope` is of all too."""
    (p, n_all), lists = (len(genes), lists.shape[1]), lists[:, genes]
    seeds, by_lot = np.unique(lists.indices), some_genes(coexpression.target.rows, _BY_LOT)
    voters, tau = np.union1d(seeds, by_lot), min(_CLOSEST / p, _MOST_SHARE)
    lists, is_by_lot = lists[:, voters], np.isin(voters, by_lot)
    left_out = (scope.marked_matrix(n_all) + sparse.eye_array(n_all, dtype=bool, format="csr"))[genes[voters]].tocsc()

    def closeness(others: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        z, own = coexpression.closeness(voters, others)
        counts = ~(left_out[:, genes[others]].toarray("C") | scope.share_a_stretch(genes[voters], genes[others]))
        return z * counts, own, counts

    spread = np.maximum(closeness(by_lot)[0].std(axis=1, keepdims=True), np.finfo(np.float32).eps)

    def of_strip(strip: slice) -> _Strip:
        z, own, counts = closeness(np.arange(p)[strip])
        z /= spread
        support = _support(z, is_by_lot, tau)
        return _Strip(_scores(z, counts, is_by_lot, lists), support, support.multiply(own).tocsr())

    strips = map_threads(of_strip, spans(p, _GENES_IN_STRIP), label="Scoring genes")
    support, in_target = (sparse.hstack([strip[k] for strip in strips], format="csr") for k in (1, 2))

    def of_lists(block: slice) -> tuple[np.ndarray, ...]:
        score, own = np.hstack([strip.score[block] for strip in strips]), lists[block]
        evidence, in_own = (own @ support).toarray(), (own @ in_target).toarray()
        return _best(score, evidence, in_own, own, voters, tau)

    *parts, of_seeds = zip(*map_threads(of_lists, spans(lists.shape[0], _LISTS_IN_BLOCK)), strict=True)
    best, score, pval, own_z = map(np.vstack, parts)
    support = support[voters.searchsorted(seeds)].tocoo()
    ends = genes[seeds][support.row].astype(np.int32), genes[support.col].astype(np.int32)
    among_all = sparse.csr_array((support.data, ends), (n_all, n_all))
    return Candidates(np.append(genes, -1).astype(np.int32)[best], score, pval, own_z, np.hstack(of_seeds), among_all)


def _scores(z: np.ndarray, counts: np.ndarray, is_by_lot: np.ndarray, lists: sparse.csr_array) -> np.ndarray:
    votes = np.maximum(z, 0)
    votes *= np.sqrt(votes)
    usual, spread = votes[is_by_lot].mean(axis=0), np.maximum(votes[is_by_lot].std(axis=0), np.finfo(np.float32).eps)
    uncounted = (lists @ sparse.csr_array(~counts, dtype=np.float32)).toarray()
    number = lists.sum(axis=1, dtype=np.float32)[:, None] - uncounted
    return (lists @ votes - number * usual) / (np.maximum(number, 1) * np.sqrt(spread))


def _support(z: np.ndarray, is_by_lot: np.ndarray, tau: float) -> sparse.csr_array:
    """Each entry's log(tau / u), where that is positive."""
    count = max(round(tau * is_by_lot.sum()), 1)
    closest = np.partition(z[is_by_lot].T, -count)[:, -count:]
    voter, gene = np.nonzero(z > np.maximum(closest.min(axis=1), 0))
    rank = (closest[gene] > z[voter, gene, None]).sum(axis=1) + 0.5
    return sparse.csr_array((np.log(count / rank).astype(np.float32), (voter, gene)), z.shape)


def _best(
    score: np.ndarray,
    evidence: np.ndarray,
    in_target: np.ndarray,
    lists: sparse.csr_array,
    voters: np.ndarray,
    tau: float,
) -> tuple[np.ndarray, ...]:
    """The fields of `Candidates` for some lists. The first three arguments are lists x genes."""
    count = min(MOST_CANDIDATES, score.shape[1])
    gene, numbers, of_seeds = (
        np.full((len(score), count), -1, np.int32),
        np.zeros((3, len(score), count), np.float32),
        [],
    )
    for k, seeds in enumerate(np.split(voters[lists.indices], lists.indptr[1:-1])):
        others = np.delete(np.arange(score.shape[1]), seeds)
        rising = others[np.argsort(score[k, others])]
        best, outscored = rising[::-1][:count], score[k, rising].searchsorted(score[k, seeds]) / max(len(others), 1)
        tested = np.r_[best, seeds]
        pval = truncated_product_pvalues(evidence[k, tested], len(seeds), tau)
        own_z = in_target[k, tested] / np.maximum(evidence[k, tested], np.finfo(np.float32).tiny)
        gene[k, : len(best)], numbers[:, k, : len(best)] = best, (score[k, best], pval[: len(best)], own_z[: len(best)])
        of_seeds.append(np.array([outscored, pval[len(best) :], own_z[len(best) :]], np.float32))
    return gene, *numbers, np.hstack(of_seeds)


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
