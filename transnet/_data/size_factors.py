"""How deeply each sample of a group was sequenced, in a way that one dominant transcript cannot move."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from transnet._data.blocks import Block
from transnet._data.genome import Genome
from transnet._data.units import row_sums

MEDIAN_OF_RATIOS, TRIMMED_TOTALS = "the median of ratios", "totals without dominant genes"
# The median of ratios needs this many genes that every sample has, with a geometric mean of at least this many counts.
# Ratios of smaller counts take too few values, and single cells have no such genes.
_LEAST_GENES_FOR_MEDIAN, _LEAST_COUNT_FOR_MEDIAN = 100, 5
# A dominant gene has over this share of some sample's counts, as in scanpy, and too many for that to be chance.
_DOMINANT_SHARE, _LEAST_DOMINANT_COUNT = 0.05, 20


class Census(NamedTuple):
    """What one pass over a group's counts tells."""

    totals: np.ndarray  # of each sample
    measured: np.ndarray  # whether a gene has any value that is not missing
    log_mean: np.ndarray  # each gene's mean logarithm; NaN unless it is positive in every sample
    dominant: np.ndarray

    @classmethod
    def of(cls, counts: Genome) -> "Census":
        totals, (missing, positive, logs) = [], np.zeros((3, counts.n_genes))
        dominant = np.zeros(counts.n_genes, bool)
        for block in counts.blocks():
            totals.append(row_sums(block))
            limit = np.maximum(_DOMINANT_SHARE * totals[-1], _LEAST_DOMINANT_COUNT)
            *sums, above = _sparse_tally(block, limit) if sparse.issparse(block) else _dense_tally(block, limit)
            missing, positive, logs, dominant = missing + sums[0], positive + sums[1], logs + sums[2], dominant | above
        n = counts.n_samples
        return cls(np.concatenate(totals), missing < n, np.where(positive == n, logs / n, np.nan), dominant)


def size_factors(counts: Genome, census: Census) -> tuple[np.ndarray, str]:
    """Each sample's factor, and the name of the rule. Every sample must have counts."""
    if np.sum(census.log_mean >= np.log(_LEAST_COUNT_FOR_MEDIAN)) >= _LEAST_GENES_FOR_MEDIAN:
        everywhere = np.isfinite(census.log_mean)
        ratios = (np.log(chunk) - census.log_mean[everywhere] for chunk in counts.genes(everywhere).chunks())
        return np.exp(np.concatenate([np.median(some, axis=1) for some in ratios])), MEDIAN_OF_RATIOS
    rest = census.totals - np.concatenate([row_sums(block) for block in counts.genes(census.dominant).blocks()])
    # A cell with nothing but dominant genes is shallower than any other.
    counted = rest > 1e-9 * census.totals
    rest = np.where(counted, rest, rest[counted].min()) if counted.any() else census.totals
    return rest / np.median(rest), TRIMMED_TOTALS


def _dense_tally(block: Block, limit: np.ndarray) -> tuple[np.ndarray, ...]:
    finite: Block = np.isfinite(block)
    positive = finite & (block > 0)
    logs = np.log(np.where(positive, block, 1), dtype=np.float64)
    return (~finite).sum(axis=0), positive.sum(axis=0), logs.sum(axis=0), (block > limit[:, None]).any(axis=0)


def _sparse_tally(block: Block, limit: np.ndarray) -> tuple[np.ndarray, ...]:
    block.sum_duplicates()
    *sums, _ = _dense_tally(block.data[None], np.zeros(1))
    above = block.data > np.repeat(limit, np.diff(block.indptr))
    *sums, above = (np.bincount(block.indices, weights, block.shape[1]) for weights in (*sums, above))
    return *sums, above > 0
