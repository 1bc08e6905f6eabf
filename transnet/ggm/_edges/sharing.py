"""Test whether the partial correlations of chosen pairs differ among groups. None borrows from another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse, special

from transnet._utils.parallel import map_blocks, map_threads, spans
from transnet.ggm._arrays import spread_genes
from transnet.ggm._edges.conditioning import pair_residuals, partial_correlations, residual_blocks
from transnet.ggm._edges.influence import MOST_OVERLAP, influence, to_donors
from transnet.ggm._edges.neighbours import Evidence, Neighbours, find_neighbours, select_neighbours
from transnet.ggm._edges.null import excess_spread
from transnet.ggm._edges.pairs import count_pairs, pair_keys
from transnet.ggm._edges.select import benjamini_hochberg, two_sided
from transnet.ggm._edges.statistics import fisher
from transnet.ggm._groups.donors import donor_persistence
from transnet.ggm._groups.group import Group, pearson
from transnet.ggm._solvers.forward import regression

# The neighbours that a gene has in single groups only: at most this many, and one for this many samples.
_MOST_OWN, _SAMPLES_PER_OWN = 4, 16
# Pairs below this p-value under the Gaussian variance must pass a test that measures the variance too.
_PROMISING = 0.05
# The share of the error budget for the pairs that are neighbours in the pooled groups.
_BUDGET_FOR_NEIGHBOURS = 0.5
# The chance that one more group is said to stand out when the rest are equal.
_STANDS_OUT = 0.05
# The pairs of this many genes give the spread of the null to about 2%.
_FAIR_GENES = 70
# Factors that are learnt from few genes take a little of each edge with them, unequally among the groups, which the
# bulk does not show. As measured, the variance grows by about this times the factors per gene; and the most allowed.
_MARGIN_PER_FACTOR, _MOST_MARGIN = 4.0, 0.2
# Pairs x groups x groups: some megabytes.
_COVARIANCES_IN_BLOCK = 500_000


@dataclass(frozen=True)
class Sharing:
    partial_corr: np.ndarray  # pairs x groups
    stands_out: np.ndarray  # pairs x groups. It has a meaning only where the groups differ.
    pval: np.ndarray
    qval: np.ndarray


def share_pairs(groups: Sequence[Group], first: np.ndarray, second: np.ndarray) -> Sharing:
    """The pairs may have been chosen from these same data: the q-values pay for all pairs of the genes."""
    if not len(first):
        return Sharing(np.empty((0, len(groups))), np.empty((0, len(groups)), bool), np.empty(0), np.empty(0))
    p, budget, pooled = groups[0].n_genes, min(group.size for group in groups), Evidence.of(groups)
    common = find_neighbours(Evidence(pooled.corr, budget), pooled)
    lists = _side_by_side(common.lists, _own_neighbours(groups, pooled, common, budget))
    persistence = _persistence(groups, regression(pooled.corr, common.lists[:p]))
    # After the chosen pairs comes a fair sample, whose bulk shows how much noise the hidden factors have left.
    fair = spread_genes(p, _FAIR_GENES if any(group.factors.count for group in groups) else 0)
    n_chosen, (first, second) = len(first), np.hstack([[first, second], fair[np.array(np.triu_indices(len(fair), 1))]])
    chosen = np.column_stack([common.rows_for_pairs(first, second), len(common.lists) + np.c_[first, second]])

    found = [partial_correlations(pearson([group]), lists, first, second, chosen) for group in groups]
    partial, rank = (np.column_stack(part) for part in zip(*found, strict=True))
    variance = 1 / np.maximum(np.array([group.size for group in groups]) - 3 - rank, 0.5)
    variance *= 1 + np.minimum(_MARGIN_PER_FACTOR * np.array([g.factors.count for g in groups]) / p, _MOST_MARGIN)

    def gaussian(function: Callable[..., Any], pairs: np.ndarray) -> list[Any]:
        parts = (pairs[span] for span in spans(len(pairs), _COVARIANCES_IN_BLOCK // len(groups) ** 2))
        blocks = [(fisher(partial[some]), variance[some], first[some], second[some]) for some in parts]
        return map_threads(_under_gaussian, blocks, persistence, function)

    variance *= excess_spread(np.vstack(gaussian(_departures, np.arange(n_chosen, len(first)))).ravel()) ** 2
    tested = gaussian(lambda *given: (_pvalues(*given), _standing_out(*given)), np.arange(n_chosen))
    pval, stands_out = map(np.concatenate, zip(*tested, strict=True))

    promising = np.flatnonzero(pval < _PROMISING)
    longest = max(len(group.rows) for group in groups)
    blocks = [(first[s], second[s], chosen[s], variance[s]) for s in residual_blocks(promising, 4 * longest)]
    rows = [np.asfortranarray(group.rows) for group in groups]  # a gene's values side by side, for speed
    measured = map_blocks(_score_test, blocks, rows, to_donors(groups), lists, label="Checking differences")
    pval[promising] = np.maximum(pval[promising], np.concatenate(measured))
    weights = _weights(pair_keys(first, second, p)[:n_chosen], np.unique(common.pair_keys()), count_pairs(p))
    return Sharing(partial[:n_chosen], stands_out, pval, benjamini_hochberg(pval / weights, count_pairs(p)))


def _own_neighbours(groups: Sequence[Group], pooled: Evidence, common: Neighbours, budget: int) -> np.ndarray:
    """Those beyond the common ones that most groups choose. Without them a specific edge shifts those beside it."""
    p = common.n_genes
    genes, votes = np.arange(p), sparse.csr_array((p, p))
    for group in groups:
        lists = select_neighbours(Evidence.of([group]), pooled, genes, genes, budget=budget)
        is_new = (lists >= 0) & (lists[:, :, None] != common.lists[:p, None, :]).all(axis=2)
        owner, slot = np.nonzero(is_new)
        # A neighbour that is chosen earlier is the stronger.
        votes = votes + sparse.csr_array((1 / is_new.cumsum(axis=1)[owner, slot], (owner, lists[owner, slot])), (p, p))
    own = np.full((p, min(_MOST_OWN, budget // _SAMPLES_PER_OWN)), -1)
    for gene in genes:
        row = slice(*votes.indptr[gene : gene + 2])
        best = votes.indices[row][np.argsort(-votes.data[row], kind="stable")][: own.shape[1]]
        own[gene, : len(best)] = best
    return own


def _side_by_side(*parts: np.ndarray) -> np.ndarray:
    """Lists of genes in one array, no wider than the longest."""
    width = max(1, *((part >= 0).sum(axis=1).max() for part in parts))
    padded = (np.pad(part, ((0, 0), (0, width)), constant_values=-1)[:, :width] for part in parts)
    return np.vstack(list(padded))


def _persistence(groups: Sequence[Group], fit: sparse.csc_array) -> np.ndarray:
    """Genes x groups x groups. The product of two genes' entries is the correlation of the groups' estimates."""
    result = np.zeros((groups[0].n_genes, len(groups), len(groups)))
    for (k, a), (m, b) in combinations(enumerate(groups), 2):
        shared, persistence = donor_persistence(a, b, fit, fit)
        result[:, k, m] = result[:, m, k] = persistence * np.sqrt(shared / np.sqrt(len(a.rows) * len(b.rows)))
    return result


def _under_gaussian(block: tuple[np.ndarray, ...], persistence: np.ndarray, function: Callable[..., Any]) -> Any:
    """`function` of the pairs' values and of their contrasts, with the covariance that Gaussian data have."""
    values, variance, first, second = block
    overlap = persistence[first] * persistence[second] + np.eye(values.shape[1])
    return function(values, _contrasts(overlap, np.sqrt(variance)))


def _score_test(
    block: tuple[np.ndarray, ...], rows: Sequence[np.ndarray], donors: Sequence[sparse.csr_array], lists: np.ndarray
) -> np.ndarray:
    first, second, chosen, variance = block
    given, own_row = (
        lists[chosen].reshape(len(chosen), chosen.shape[1] * lists.shape[1]),
        np.arange(len(chosen))[:, None],
    )
    given[(given == first[:, None]) | (given == second[:, None])] = -1  # a group's own neighbours may hold the partner
    residuals = [pair_residuals(values, given, first, second, own_row) for values in rows]
    partial = np.column_stack([pair.prod(axis=0).mean(axis=1) for pair in residuals])
    common = (partial / variance).sum(axis=1) / (1 / variance).sum(axis=1)
    parts = np.stack([influence(pair, common, variance[:, k]) @ donors[k] for k, pair in enumerate(residuals)], axis=1)
    spread = np.maximum(np.linalg.norm(parts, axis=2), 1e-6)
    parts /= spread[:, :, None]
    return _pvalues(partial, _contrasts(parts @ parts.mT, spread))


def _contrasts(correlation: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """For each pair, the inverse covariance of the groups' estimates, with their common mean projected out."""
    values, vectors = np.linalg.eigh(correlation)
    vectors = vectors / spread[:, :, None]
    inverse = (vectors / np.maximum(values, 1 - MOST_OVERLAP)[:, None, :]) @ vectors.mT
    sums = inverse.sum(axis=2)
    return inverse - sums[:, :, None] * sums[:, None, :] / sums.sum(axis=1)[:, None, None]


def _departures(values: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Each group's z score against the mean of the others."""
    return np.einsum("ijk,ik->ij", contrasts, values) / np.sqrt(np.maximum(np.einsum("ijj->ij", contrasts), 1e-6))


def _pvalues(values: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Simes's combination of Cochran's Q, which sees many small differences, and the largest single departure."""
    count = values.shape[1]
    spread = special.chdtrc(count - 1, np.maximum(np.einsum("ij,ijk,ik->i", values, contrasts, values), 0))
    single = count * two_sided(np.abs(_departures(values, contrasts)).max(axis=1, initial=0))
    return np.minimum(2 * np.minimum(spread, single), np.maximum(spread, single)).clip(max=1)


def _standing_out(values: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Set the farthest group aside, and go on while another departs from the rest and most groups remain."""
    count, pairs = values.shape[1], np.arange(len(values))
    out, going = np.zeros(values.shape, bool), np.ones(len(values), bool)
    for step in range(count // 2):
        size = np.where(out, 0, np.abs(_departures(values, contrasts)))
        # Two groups depart from each other equally, and then the one with the stronger edge stands out.
        farthest = np.argmax(size + 1e-6 * np.abs(values), axis=1)
        if step:
            going &= (count - step) * two_sided(size[pairs, farthest]) < _STANDS_OUT
        out[pairs[going], farthest[going]] = True
        column = contrasts[pairs, farthest]
        pivot = np.maximum(column[pairs, farthest], 1e-6)
        contrasts = contrasts - column[:, :, None] * column[:, None, :] / pivot[:, None, None]
    return out


def _weights(keys: np.ndarray, neighbours: np.ndarray, n_pairs: int) -> np.ndarray:
    """They average one over all pairs. Where the groups are equal, their differences are independent of their pool."""
    favoured = np.isin(keys, neighbours) * n_pairs / max(len(neighbours), 1)
    return 1 - _BUDGET_FOR_NEIGHBOURS + _BUDGET_FOR_NEIGHBOURS * favoured
