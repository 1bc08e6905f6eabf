"""Test each pair's difference in partial correlation between two groups. Neither borrows from the other."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from transnet.ggm._calibrated import fisher
from transnet.ggm._group import Group, pearson
from transnet.ggm._neighbours import Evidence, Neighbours, find_neighbours, partial_correlations, regression
from transnet.ggm._pairs import ALL_PAIRS_UP_TO, count_pairs, kept_pairs, most_correlated
from transnet.ggm._parallel import map_blocks, spans
from transnet.ggm._select import benjamini_hochberg, two_sided
from transnet.ggm._shared_donors import donor_persistence, shared_rows

_SCREENED = 850_000
# Pairs beyond this z under the Gaussian variance get their variance measured too.
_PROMISING_Z = 2.0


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
    variance = variance_a + variance_b - 2 * np.minimum(overlap, 0.95) * np.sqrt(variance_a * variance_b)
    difference = fisher(partial_a) - fisher(partial_b)

    promising = np.flatnonzero(difference**2 > _PROMISING_Z**2 * variance)
    blocks = [
        (first[some], second[some], chosen[some], variance_a[some], variance_b[some])
        for some in (promising[span] for span in spans(len(promising), 100_000 // max(len(a.rows), len(b.rows))))
    ]
    measured = np.concatenate(map_blocks(_measured_variance, blocks, a, b, lists, label="Measuring variances"))
    variance[promising] = np.maximum(variance[promising], measured)
    z = difference / np.sqrt(variance)
    return Differences(first, second, partial_a, partial_b, z, benjamini_hochberg(two_sided(z), count_pairs(p)))


def _neighbours_of_both(a: Evidence, b: Evidence, together: Evidence) -> list[Neighbours]:
    # Four lists are joined for a pair, not two, so each is kept shorter.
    return [find_neighbours(own, together, budget=min(a.size, b.size) * 4 // 5) for own in (a, b)]


def _measured_variance(block: tuple[np.ndarray, ...], a: Group, b: Group, lists: np.ndarray) -> np.ndarray:
    """The sum of squares of each donor's influence on the difference, which assumes no distribution."""
    first, second, chosen, variance_a, variance_b = block
    given = np.sort(lists[chosen].reshape(len(chosen), chosen.shape[1] * lists.shape[1]))
    given[:, 1:][np.diff(given) == 0] = -1
    given = np.sort(given)
    given = given[:, (given >= 0).any(axis=0)]
    on_a = _influence(a.rows, first, second, given) * np.sqrt(variance_a / len(a.rows))[:, None]
    on_b = _influence(b.rows, first, second, given) * np.sqrt(variance_b / len(b.rows))[:, None]
    in_a, in_b = shared_rows(a, b)
    return (on_a**2).sum(axis=1) + (on_b**2).sum(axis=1) - 2 * (on_a[:, in_a] * on_b[:, in_b]).sum(axis=1)


def _influence(rows: np.ndarray, first: np.ndarray, second: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Pairs x samples: the influence function of Fisher's z, whose variance is one on Gaussian data."""
    predictors, pair = rows.T[given] * (given >= 0)[:, :, None], rows.T[np.column_stack([first, second])]
    scatter = predictors @ predictors.mT + 1e-6 * np.eye(given.shape[1])
    residuals = pair - np.linalg.solve(scatter, predictors @ pair.mT).mT @ predictors
    x, y = (residuals / np.sqrt((residuals**2).mean(axis=2, keepdims=True) + 1e-12)).swapaxes(0, 1)
    r = (x * y).mean(axis=1, keepdims=True)
    return (x * y - r * (x**2 + y**2) / 2) / np.maximum(1 - r**2, 1e-9)
