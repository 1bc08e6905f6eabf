"""How deeply each sample of a group was sequenced, in a way that one dominant transcript cannot move."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from transnet._data.blocks import Block, dense, row_sums
from transnet._data.samples import Genome

MEDIAN_OF_RATIOS, TRIMMED_TOTALS = "the median of ratios", "totals without dominant genes"
# The median of ratios needs this many genes that every sample has, with a geometric mean of at least this many counts.
# Ratios of smaller counts take too few values, and single cells have no such genes.
_LEAST_GENES_FOR_MEDIAN, _LEAST_COUNT_FOR_MEDIAN = 100, 5
# A dominant gene has over this share of some sample's counts, as in scanpy, and too many for that to be chance.
_DOMINANT_SHARE, _LEAST_DOMINANT_COUNT = 0.05, 20
LIBRARY_SIZE, SIZE_FACTOR = "library_size", "size_factor"
# The key in `uns` for the number of genes that a reader summed.
LIBRARY_GENES = "library_genes"
# With fewer genes, dividing by their sum ties the genes to each other.
MIN_LIBRARY_GENES = 200
# So many are a genome, whatever share of the library they hold.
LEAST_GENOME = 1000


class Census(NamedTuple):
    """What one pass over a group's counts tells."""

    totals: np.ndarray  # of each sample
    measured: np.ndarray  # whether a gene has any value that is not missing
    log_mean: np.ndarray  # each gene's mean logarithm; NaN unless it is positive in every sample
    dominant: np.ndarray

    @property
    def allows_median(self) -> bool:
        return bool(np.sum(self.log_mean >= np.log(_LEAST_COUNT_FOR_MEDIAN)) >= _LEAST_GENES_FOR_MEDIAN)

    @property
    def rule(self) -> str:
        return MEDIAN_OF_RATIOS if self.allows_median else TRIMMED_TOTALS


def take_census(counts: Genome, groups: Sequence[np.ndarray]) -> list[Census]:
    totals: list[list[np.ndarray]] = [[] for _ in groups]
    tallies = np.zeros((len(groups), 4, counts.n_genes))
    for k, block in counts.by_group(groups):
        totals[k].append(row_sums(block))
        limit = np.maximum(_DOMINANT_SHARE * totals[k][-1], _LEAST_DOMINANT_COUNT)
        tallies[k] += _sparse_tally(block, limit) if sparse.issparse(block) else _dense_tally(block, limit)
    return [
        Census(np.concatenate(sums), missing < n, np.where(positive == n, logs / n, np.nan), above > 0)
        for n, sums, (missing, positive, logs, above) in zip(map(len, groups), totals, tallies, strict=True)
    ]


def size_factors(counts: Genome, groups: Sequence[np.ndarray], censuses: Sequence[Census]) -> list[np.ndarray]:
    """The factors of each group's samples, by the rule of its census."""
    needed = [np.isfinite(census.log_mean) if census.allows_median else census.dominant for census in censuses]
    read = np.any(needed, axis=0)
    found: list[list[np.ndarray]] = [[] for _ in groups]
    for k, block in counts.genes(read).by_group(groups):
        block = block[:, np.flatnonzero(needed[k][read])]
        if censuses[k].allows_median:
            ratios = np.log(dense(block), dtype=np.float64) - censuses[k].log_mean[needed[k]]
            found[k].append(np.exp(np.median(ratios, axis=1)))
        else:
            found[k].append(row_sums(block))
    return [
        np.concatenate(some) if census.allows_median else _trimmed(census.totals, np.concatenate(some))
        for some, census in zip(found, censuses, strict=True)
    ]


def factors_of(counts: Genome) -> np.ndarray:
    """Those of samples that are one group."""
    everyone = [np.arange(counts.n_samples)]
    return size_factors(counts, everyone, take_census(counts, everyone))[0]


def rise_with(levels: np.ndarray, factors: np.ndarray) -> bool:
    """Whether the samples' levels still carry the factors, and were not divided by them already."""
    logs = np.log(np.maximum(levels, np.finfo(float).eps))
    return bool(np.var(logs - np.log(factors)) <= np.var(logs))


def _trimmed(totals: np.ndarray, dominant: np.ndarray) -> np.ndarray:
    rest = totals - dominant
    # A cell with nothing but dominant genes is shallower than any other.
    counted = rest > 1e-9 * totals
    rest = np.where(counted, rest, rest[counted].min()) if counted.any() else totals
    return rest / np.median(rest)


def _dense_tally(block: Block, limit: np.ndarray) -> tuple[np.ndarray, ...]:
    finite: Block = np.isfinite(block)
    positive = finite & (block > 0)
    logs = np.log(np.where(positive, block, 1), dtype=np.float64)
    return (~finite).sum(axis=0), positive.sum(axis=0), logs.sum(axis=0), (block > limit[:, None]).any(axis=0)


def _sparse_tally(block: Block, limit: np.ndarray) -> tuple[np.ndarray, ...]:
    block.sum_duplicates()
    *sums, _ = _dense_tally(block.data[None], np.zeros(1))
    above = block.data > np.repeat(limit, np.diff(block.indptr))
    return tuple(np.bincount(block.indices, weights, block.shape[1]) for weights in (*sums, above))
