"""The default pair statistic: the target's partial correlation of two genes, given the neighbours of both."""

from collections.abc import Sequence

import numpy as np

from transnet.ggm._edges.conditioning import partial_correlations
from transnet.ggm._edges.neighbours import Evidence, find_neighbours, regression
from transnet.ggm._edges.pairs import ALL_PAIRS_UP_TO, Z_95, PairStatistics, is_unscreened, kept_pairs, most_correlated
from transnet.ggm._edges.ties import bound_for_ties
from transnet.ggm._groups.donors import null_slope
from transnet.ggm._groups.group import Group, stack, total_size

# With the unscreened pairs and the neighbours, these make about as many pairs as 2,000 genes have.
_SCREENED_IN_TARGET = 1_200_000
_SCREENED_IN_SOURCES = 500_000
_NEARLY_ONE = 1 - 1e-9


def calibrated_statistics(target: Group, sources: Sequence[Group]) -> tuple[PairStatistics, np.ndarray | None]:
    """The target's statistics and, with sources, their z scores, made independent of the target's under the null."""
    p, own, pooled = target.n_genes, Evidence.of([target]), Evidence.of(sources) if sources else None
    neighbours = find_neighbours(own, pooled)
    target_fit = regression(own.corr, neighbours.lists[:p])
    source_fit = regression((pooled or own).corr, neighbours.lists[:p])

    screened = []
    if p > ALL_PAIRS_UP_TO:
        screened.append(neighbours.pair_keys())
        screened.append(most_correlated(target.rows @ target_fit, _SCREENED_IN_TARGET))
        if sources:
            screened.append(most_correlated(stack(sources) @ source_fit, _SCREENED_IN_SOURCES))
    first, second = kept_pairs(p, *screened)
    chosen = neighbours.rows_for_pairs(first, second)

    partial, rank = partial_correlations(own.corr, neighbours.lists, first, second, chosen)
    dof = target.size - 2 - rank
    gaussian_z = z_score(partial, dof)
    z = bound_for_ties(gaussian_z, partial * np.sqrt(dof), target, neighbours.lists, first, second, chosen)
    # Where ties lowered a significant z, the interval widens with it.
    widening = np.where(np.abs(gaussian_z) > Z_95, np.abs(gaussian_z) / np.maximum(np.abs(z), 1), 1)
    centre, margin = fisher(partial), Z_95 * widening / np.sqrt(dof - 1)
    statistics = PairStatistics(first, second, partial, np.tanh(centre - margin), np.tanh(centre + margin), z)
    if pooled is None:
        return statistics, None

    source_partial, rank = partial_correlations(pooled.corr, neighbours.lists, first, second, chosen)
    source_z = z_score(source_partial, np.maximum(total_size(sources) - 2 - rank, 0.5))
    fair, fits = is_unscreened(p, first, second), (target_fit, source_fit)
    overlap = null_slope([target, *sources], fits, (first, second), (z[fair], source_z[fair]))
    return statistics, source_z - overlap * z


def z_score(partial: np.ndarray, dof: np.ndarray) -> np.ndarray:
    """The normal score of a correlation's t statistic, by Wallace's (1959) bound, which errs towards zero."""
    return np.sign(partial) * np.sqrt(-(dof - 0.5) * np.log1p(-np.minimum(partial**2, _NEARLY_ONE)))


def fisher(partial: np.ndarray) -> np.ndarray:
    return np.arctanh(np.clip(partial, -_NEARLY_ONE, _NEARLY_ONE))
