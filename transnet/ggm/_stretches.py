"""Stretches of a chromosome whose genes move together, as an arm does that tumours gain or lose.

A gene's regional correlation is that with the sum of the genes around it, but for those close enough to be marked
anyway. It is in a stretch if most genes near it have such a correlation, so a few true partners make none.
"""

from typing import NamedTuple

import numpy as np

from transnet.ggm._arrays import dot_columns, standardise
from transnet.ggm._group import Group

#: In bases. Enhancers and small changes of copy number act within this distance.
NEARBY = 1_000_000
# The genes on each side that make the sum, and that vote. A chromosome with fewer genes in all cannot show a stretch.
_FLANK = 10
# The median regional correlation must pass this many standard errors of a single one, which is about four of its own.
# It must also pass that size, below which a large sample shows the faint regional effects that every tissue has.
_LEAST_Z, _LEAST_CORRELATION = 1.5, 0.1


class Loci(NamedTuple):
    """An entry for each gene."""

    chromosome: np.ndarray  # numbered from one, or zero where it is unknown
    position: np.ndarray


def find_stretches(group: Group, loci: Loci) -> np.ndarray:
    """Each gene's chromosome if the gene is in a stretch, and otherwise zero."""
    found, least = np.zeros_like(loci.chromosome), max(_LEAST_Z / np.sqrt(group.size), _LEAST_CORRELATION)
    for chromosome in np.flatnonzero(np.bincount(loci.chromosome)[1:] > _FLANK) + 1:
        genes = np.flatnonzero(loci.chromosome == chromosome)
        genes = genes[np.argsort(loci.position[genes], kind="stable")]
        corr = _regional_correlations(group.rows[:, genes], loci.position[genes])
        votes = np.convolve(np.pad(corr > least, _FLANK, "symmetric"), np.ones(2 * _FLANK + 1), "valid")
        found[genes[votes > _FLANK]] = chromosome
    return found


def _regional_correlations(rows: np.ndarray, position: np.ndarray) -> np.ndarray:
    running = np.pad(np.cumsum(rows, axis=1), ((0, 0), (1, 0)))
    start, stop = position.searchsorted(position - NEARBY), position.searchsorted(position + NEARBY, "right")
    before = running[:, start] - running[:, np.maximum(start - _FLANK, 0)]
    after = running[:, np.minimum(stop + _FLANK, len(position))] - running[:, stop]
    return dot_columns(rows, standardise(before + after)[0]) / len(rows)
