"""The default pair statistic: the target's partial correlation of two genes, given the neighbours of both."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from transnet.ggm._edges.conditioning import partial_correlations
from transnet.ggm._edges.neighbours import Evidence, find_neighbours
from transnet.ggm._edges.null import bulk_slope, excess_spread
from transnet.ggm._edges.pairs import ALL_PAIRS_UP_TO, count_pairs, is_unscreened, kept_pairs, most_correlated
from transnet.ggm._edges.select import prior_codes
from transnet.ggm._edges.statistics import Partials
from transnet.ggm._edges.tested import Tests
from transnet.ggm._edges.ties import bound_for_ties
from transnet.ggm._groups.donors import donor_slope, most_unlabelled_slope
from transnet.ggm._groups.group import Group, stack, total_size
from transnet.ggm._solvers.forward import regression

# With the unscreened pairs and the neighbours, these make about as many pairs as 2,000 genes have.
_SCREENED_IN_TARGET = 1_200_000
_SCREENED_IN_SOURCES = 500_000

# Beyond this z in the sources, a pair is too likely an edge to show what the null is.
_LIKELY_EDGE = 3.0


def calibrated_tests(target: Group, sources: Sequence[Group], guide: np.ndarray | None = None) -> Tests:
    """The target's statistics, with weights from the sources. `guide` has lists that neighbours start from."""
    p, own, pooled = target.n_genes, Evidence.of([target]), Evidence.of(sources) if sources else None
    neighbours = find_neighbours(own, pooled if guide is None else guide)
    own_fit = regression(own.corr, neighbours.lists[:p])
    fits = own_fit, regression(pooled.corr, neighbours.lists[:p]) if pooled else own_fit

    screened = []
    if p > ALL_PAIRS_UP_TO:
        screened += [neighbours.pair_keys(), most_correlated(target.rows @ fits[0], _SCREENED_IN_TARGET)]
        if sources:
            screened.append(most_correlated(stack(sources) @ fits[1], _SCREENED_IN_SOURCES))
    first, second = kept_pairs(p, *screened)
    chosen, fair = neighbours.rows_for_pairs(first, second), is_unscreened(p, first, second)

    found = Partials(*partial_correlations(own.corr, neighbours.lists, first, second, chosen), target.size)
    found = replace(found, partial_corr=found.partial_corr.astype(np.float32), n_given=found.n_given.astype(np.uint8))
    found, prior_z = bound_for_ties(found, target, neighbours.lists, first, second, chosen), None
    confounded = any(group.factors.count for group in (target, *sources))
    if pooled is not None:
        theirs = partial_correlations(pooled.corr, neighbours.lists, first, second, chosen)
        prior_z = (
            Partials(*theirs, total_size(sources)).z - donor_slope([target, *sources], fits, first, second) * found.z
        )
        # What the labels miss shows in the bulk: unlabelled donors, and factors too weak to find.
        slope = bulk_slope(found.z[fair], prior_z[fair])
        prior_z -= (slope if confounded else min(slope, most_unlabelled_slope([target, *sources], fits))) * found.z
        spread = excess_spread(prior_z[fair])
        fair &= np.abs(prior_z) < _LIKELY_EDGE * spread
        prior_z /= max(spread / np.sqrt(total_size(sources) / pooled.size), 1) if confounded else 1
    if confounded:
        found = replace(found, spread=excess_spread(found.z[fair]))
    prior = None if prior_z is None else prior_codes(found.z, prior_z, count_pairs(p))
    return Tests(p, (first, second) if screened else None, found, prior)
