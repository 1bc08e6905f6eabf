"""Test each pair's difference in partial correlation between a group and one or more others. Neither side borrows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy import sparse

from transnet._utils.parallel import map_blocks
from transnet.ggm._edges.conditioning import pair_residuals, partial_correlations, residual_blocks
from transnet.ggm._edges.influence import MOST_OVERLAP, influence, to_donors
from transnet.ggm._edges.neighbours import Evidence, Neighbours, find_neighbours
from transnet.ggm._edges.null import excess_spread
from transnet.ggm._edges.pairs import ALL_PAIRS_UP_TO, count_pairs, is_unscreened, kept_pairs, most_correlated
from transnet.ggm._edges.select import benjamini_hochberg, two_sided
from transnet.ggm._edges.statistics import fisher
from transnet.ggm._groups.donors import donor_persistence
from transnet.ggm._groups.group import Group, stack, total_size
from transnet.ggm._solvers.forward import regression

# From each group, so that together they are about as many pairs as 2,000 genes have.
_SCREENED = 850_000
# Pairs beyond this z under the Gaussian variance must pass a test that measures the variance too.
_PROMISING_Z = 2.0


@dataclass(frozen=True)
class Differences:
    first: np.ndarray
    second: np.ndarray
    partial_corr_a: np.ndarray
    partial_corr_b: np.ndarray
    z: np.ndarray  # positive where the partial correlation is larger in a
    qval: np.ndarray


def compare_groups(a: Group, *others: Group) -> Differences:
    """Fisher's z of the partial correlations in `a` and in the pooled others, given the pair's neighbours in either."""
    p, of_a, of_b = a.n_genes, Evidence.of([a]), Evidence.of(others)
    in_a, in_b = _neighbours_of_both(of_a, of_b, Evidence.of([a, *others]))
    fit_a, fit_b = regression(of_a.corr, in_a.lists[:p]), regression(of_b.corr, in_b.lists[:p])
    rows_b, screened = stack(others), []
    if p > ALL_PAIRS_UP_TO:
        screened += [in_a.pair_keys(), most_correlated(a.rows @ fit_a, _SCREENED)]
        screened += [in_b.pair_keys(), most_correlated(rows_b @ fit_b, _SCREENED)]
    first, second = kept_pairs(p, *screened)
    lists = np.vstack([in_a.lists, in_b.lists])
    chosen = np.hstack([in_a.rows_for_pairs(first, second), len(in_a.lists) + in_b.rows_for_pairs(first, second)])

    def recurring(pairs_of_groups: Iterable[tuple[Group, Group]], fit: sparse.csc_array) -> np.ndarray:
        """For each pair of genes, the donors' worth of noise that these groups repeat."""
        found = (donor_persistence(one, other, fit, fit_b) for one, other in pairs_of_groups)
        return sum((shared * each[first] * each[second] for shared, each in found if shared), np.zeros(len(first)))

    partial_a, rank_a = partial_correlations(of_a.corr, lists, first, second, chosen)
    partial_b, rank_b = partial_correlations(of_b.corr, lists, first, second, chosen)
    inflation = np.maximum(1 + 2 * recurring(combinations(others, 2), fit_b) / len(rows_b), 1)
    variance_a, variance_b = (1 / np.maximum(n - 3, 0.5) for n in (a.size - rank_a, total_size(others) - rank_b))
    overlap = recurring(product([a], others), fit_a) / np.sqrt(len(a.rows) * len(rows_b) * inflation)
    covariance = np.minimum(overlap, MOST_OVERLAP) * np.sqrt(variance_a * variance_b * inflation)
    z = (fisher(partial_a) - fisher(partial_b)) / np.sqrt(variance_a + variance_b * inflation - 2 * covariance)
    # Estimated factors leave some noise of their own, which the bulk of the pairs shows.
    spread = excess_spread(z[is_unscreened(p, first, second)]) if any(g.factors.count for g in (a, *others)) else 1
    z, variance_a, variance_b = z / spread, variance_a * spread**2, variance_b * spread**2

    promising = np.flatnonzero(np.abs(z) > _PROMISING_Z)
    blocks = [
        (first[some], second[some], chosen[some], variance_a[some], variance_b[some])
        for some in residual_blocks(promising, max(len(a.rows), len(rows_b)))
    ]
    donors_a, *donors_b = to_donors([a, *others])
    # A gene's values lie side by side, for speed, and on the scale that `pair_residuals` expects.
    rows = np.asfortranarray(a.rows), np.asfortranarray(rows_b * np.sqrt(len(rows_b)))
    shared = rows, (donors_a, sparse.vstack(donors_b)), lists
    largest = np.concatenate(map_blocks(_score_test, blocks, *shared, label="Checking differences"))
    z[promising] = np.clip(z[promising], -largest, largest)
    return Differences(first, second, partial_a, partial_b, z, benjamini_hochberg(two_sided(z), count_pairs(p)))


def _neighbours_of_both(a: Evidence, b: Evidence, together: Evidence) -> list[Neighbours]:
    # Four lists are joined for a pair, not two, so each is kept shorter.
    return [find_neighbours(own, together, budget=min(a.size, b.size) * 4 // 5) for own in (a, b)]


def _score_test(
    block: tuple[np.ndarray, ...], rows: Sequence[np.ndarray], donors: Sequence[sparse.csr_array], lists: np.ndarray
) -> np.ndarray:
    """The absolute difference over the root sum of squares of each donor's influence."""
    first, second, chosen, variance_a, variance_b = block
    in_a, in_b = (pair_residuals(side, lists, first, second, chosen) for side in rows)
    partial_a, partial_b = in_a.prod(axis=0).mean(axis=1), in_b.prod(axis=0).mean(axis=1)
    common = (partial_a * variance_b + partial_b * variance_a) / (variance_a + variance_b)
    parts = influence(in_a, common, variance_a) @ donors[0] - influence(in_b, common, variance_b) @ donors[1]
    return np.abs(partial_a - partial_b) / np.maximum(np.linalg.norm(parts, axis=1), 1e-6)
