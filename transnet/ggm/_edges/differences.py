"""Test each pair's difference in partial correlation between two groups. Neither borrows from the other."""

from dataclasses import dataclass

import numpy as np

from transnet._utils.parallel import map_blocks
from transnet.ggm._edges.calibrated import fisher
from transnet.ggm._edges.conditioning import pair_residuals, partial_correlations, residual_blocks
from transnet.ggm._edges.neighbours import Evidence, Neighbours, find_neighbours, regression
from transnet.ggm._edges.pairs import ALL_PAIRS_UP_TO, count_pairs, kept_pairs, most_correlated
from transnet.ggm._edges.select import benjamini_hochberg, two_sided
from transnet.ggm._groups.donors import donor_persistence
from transnet.ggm._groups.group import Group, pearson

# From each group, so that together they are about as many pairs as 2,000 genes have.
_SCREENED = 850_000
# Pairs beyond this z under the Gaussian variance must pass a test that measures the variance too.
_PROMISING_Z = 2.0
# Even the same donors measured twice leave a difference some variance.
_MOST_OVERLAP = 0.95


@dataclass(frozen=True)
class Differences:
    first: np.ndarray
    second: np.ndarray
    partial_corr_a: np.ndarray
    partial_corr_b: np.ndarray
    z: np.ndarray  # positive where the partial correlation is larger in a
    qval: np.ndarray


def compare_groups(a: Group, b: Group) -> Differences:
    """Fisher's z of the two partial correlations, both given the pair's neighbours in either group."""
    p, cov_a, cov_b = a.n_genes, pearson([a]), pearson([b])
    in_a, in_b = _neighbours_of_both(Evidence(cov_a, a.size), Evidence(cov_b, b.size), Evidence.of([a, b]))
    fit_a, fit_b = regression(cov_a, in_a.lists[:p]), regression(cov_b, in_b.lists[:p])
    screened = []
    if p > ALL_PAIRS_UP_TO:
        screened += [in_a.pair_keys(), most_correlated(a.rows @ fit_a, _SCREENED)]
        screened += [in_b.pair_keys(), most_correlated(b.rows @ fit_b, _SCREENED)]
    first, second = kept_pairs(p, *screened)
    lists = np.vstack([in_a.lists, in_b.lists])
    chosen = np.hstack([in_a.rows_for_pairs(first, second), len(in_a.lists) + in_b.rows_for_pairs(first, second)])

    partial_a, rank_a = partial_correlations(cov_a, lists, first, second, chosen)
    partial_b, rank_b = partial_correlations(cov_b, lists, first, second, chosen)
    variance_a, variance_b = 1 / np.maximum(a.size - 3 - rank_a, 0.5), 1 / np.maximum(b.size - 3 - rank_b, 0.5)
    shared, persistence = donor_persistence(a, b, fit_a, fit_b)
    overlap = shared / np.sqrt(len(a.rows) * len(b.rows)) * persistence[first] * persistence[second]
    variance = variance_a + variance_b - 2 * np.minimum(overlap, _MOST_OVERLAP) * np.sqrt(variance_a * variance_b)
    z = (fisher(partial_a) - fisher(partial_b)) / np.sqrt(variance)

    promising = np.flatnonzero(np.abs(z) > _PROMISING_Z)
    blocks = [
        (first[some], second[some], chosen[some], variance_a[some], variance_b[some])
        for some in residual_blocks(promising, max(len(a.rows), len(b.rows)))
    ]
    largest = np.concatenate(map_blocks(_score_test, blocks, a, b, lists, label="Checking differences"))
    z[promising] = np.clip(z[promising], -largest, largest)
    return Differences(first, second, partial_a, partial_b, z, benjamini_hochberg(two_sided(z), count_pairs(p)))


def _neighbours_of_both(a: Evidence, b: Evidence, together: Evidence) -> list[Neighbours]:
    # Four lists are joined for a pair, not two, so each is kept shorter.
    return [find_neighbours(own, together, budget=min(a.size, b.size) * 4 // 5) for own in (a, b)]


def _score_test(block: tuple[np.ndarray, ...], a: Group, b: Group, lists: np.ndarray) -> np.ndarray:
    """The absolute difference over the root sum of squares of each donor's influence, which assumes no distribution.

    The influences are taken at the groups' common correlation, so one that a few samples make cannot look certain.
    """
    first, second, chosen, variance_a, variance_b = block
    in_a, in_b = (pair_residuals(group.rows, lists, first, second, chosen) for group in (a, b))
    partial_a, partial_b = in_a.prod(axis=0).mean(axis=1), in_b.prod(axis=0).mean(axis=1)
    common = (partial_a * variance_b + partial_b * variance_a) / (variance_a + variance_b)
    on_a, on_b = _influence(in_a, common, variance_a), _influence(in_b, common, variance_b)
    rows_a, rows_b = a.donors.matches(b.donors)
    variance = (on_a**2).sum(axis=1) + (on_b**2).sum(axis=1) - 2 * (on_a[:, rows_a] * on_b[:, rows_b]).sum(axis=1)
    return np.abs(partial_a - partial_b) / np.sqrt(np.maximum(variance, 1e-12))


def _influence(residuals: np.ndarray, common: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Pairs x samples: each sample's part in the correlation's departure from `common`, centred."""
    x, y = residuals
    parts = x * y - common[:, None] * (x**2 + y**2) / 2
    return (parts - parts.mean(axis=1, keepdims=True)) * np.sqrt(variance / x.shape[1])[:, None]
