"""What kind of values a matrix holds, and library sizes, which must be taken before genes are removed."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from transnet._data.blocks import Block
from transnet._data.spread import LEAST_GENES, Spread

Units = Literal["counts", "tpm", "log"]

LIBRARY_SIZE, SIZE_FACTOR = "library_size", "size_factor"
# The key in `uns` for the number of genes that a reader summed.
LIBRARY_GENES = "library_genes"
# With fewer genes, dividing by their sum ties the genes to each other.
MIN_LIBRARY_GENES = 200
# TPM sum to a million, so fractional values with a sum well above are estimated counts, as from RSEM or Salmon.
MAX_TPM_SUM = 1.5e6
# Logged read counts stay below this. Logged intensities can pass it, but not the second.
MAX_LOG_VALUE = 30
MAX_LOG_INTENSITY = 64
# No gene of a sample has more reads.
MAX_COUNT = 3e7
# Poisson counts have a variance equal to their mean; this leaves room for chance.
_LEAST_COUNT_DISPERSION = 0.75
# Counts have at least about the skew of a negative binomial, and logarithms far less.
_LEAST_COUNT_SKEW = 0.6


class _Linear(NamedTuple):
    """The least that the typical high gene shows on a linear scale."""

    skew: float
    relative_sd: float


# Where the size of the values already speaks for a linear scale, and where it does not.
_LIKELY, _PLAIN = _Linear(0.25, 0.08), _Linear(0.6, 0.35)
# Few samples may show no skew. The higher half of the means then speaks, if it spans more than logarithms do.
_WIDE, _WHEN_WIDE = 2.5, _Linear(-0.1, 0.15)
# Zeros skew logarithms too, so plain evidence comes from genes that are nearly always detected.
_NEARLY_ALWAYS = 0.9
# log(x + 1) is nearly x below this, and so as skewed.
_LEAST_CURVED = 3
# The standard deviation follows the mean to the power 1 on a linear scale, and 0 on a logarithmic one.
_LEAST_GROWTH = 0.6


def looks_unlogged(values: np.ndarray) -> bool:
    """Whether one group's dense samples x genes are counts or other linear values. Ten genes do. In doubt, no.

    >>> counts = np.random.default_rng(0).negative_binomial(5, 0.01, (50, 10))
    >>> looks_unlogged(counts), looks_unlogged(counts / 1.7), looks_unlogged(np.log2(counts + 1).round())
    (True, True, False)
    """
    if has_negatives(values) or not len((spread := Spread.of(values)).mean):
        return False
    # The second largest, as one gene may be in units of its own.
    large = np.sort(spread.largest)[-2:][0] > MAX_LOG_VALUE and spread.largest.max() < MAX_COUNT
    if not np.any(values > np.floor(values)) and spread.largest.max() < MAX_COUNT:
        overdispersed = np.median(spread.highest(0.5).dispersion) > _LEAST_COUNT_DISPERSION
        return bool(overdispersed and (large or vary_as_counts(spread)))
    return skewed_as_linear(spread) if large else plainly_linear(spread)


def vary_as_counts(spread: Spread) -> bool:
    high = spread.highest(0.1)
    return bool(
        np.median(high.dispersion) > _LEAST_COUNT_DISPERSION
        and np.median(high.skew / high.count_skew) > _LEAST_COUNT_SKEW
    )


def skewed_as_linear(spread: Spread) -> bool:
    """For values that are too large for most logarithms."""
    high = spread.highest(0.5)
    wide = high.mean[0] > 0 and high.mean[-1] > _WIDE * high.mean[0] and spread.growth() > _LEAST_GROWTH
    return _shows(high, _LIKELY) or bool(wide and _shows(high, _WHEN_WIDE))


def plainly_linear(spread: Spread) -> bool:
    """For values whose size says nothing."""
    high = spread.take(spread.detected > _NEARLY_ALWAYS).highest(0.5)
    return bool(
        len(high.mean) >= LEAST_GENES
        and np.median(high.mean) > _LEAST_CURVED
        and _shows(high, _PLAIN)
        and _shows(high.take(slice(-2, None)), _PLAIN)
        and high.growth() > _LEAST_GROWTH
    )


def _shows(genes: Spread, least: _Linear) -> bool:
    return bool(np.median(genes.skew) > least.skew and np.median(genes.relative_sd) > least.relative_sd)


def guess_units(blocks: Iterable[Block]) -> Units:
    whole, deep, largest = True, False, 0.0
    for block in blocks:
        values = _values(block)
        if np.any(values < 0):
            return "log"
        whole = whole and not np.any(values > np.floor(values))
        deep = deep or bool(np.any(row_sums(block) > MAX_TPM_SUM))
        largest = max(largest, np.max(values, where=np.isfinite(values), initial=0))
    return "counts" if whole or deep else "tpm" if largest > MAX_LOG_VALUE else "log"


def has_negatives(block: Block) -> bool:
    return bool(np.any(_values(block) < 0))


def row_sums(block: Block) -> np.ndarray:
    """The sum of each row's values that are not missing."""
    if not sparse.issparse(block):
        return block.sum(axis=1, where=np.isfinite(block), dtype=np.float64)
    block = block.astype(np.float64)
    block.data[~np.isfinite(block.data)] = 0
    return np.ravel(block.sum(axis=1))


def library_sizes(blocks: Iterable[Block]) -> np.ndarray | None:
    """The sum of each row, or None unless the rows are unlogged values of many genes. One block tells."""
    sums: list[np.ndarray] = []
    for block in blocks:
        if not sums and (block.shape[1] < MIN_LIBRARY_GENES or not _summable(block)):
            return None
        sums.append(row_sums(block))
    return np.concatenate(sums)


def _summable(block: Block) -> bool:
    units = guess_units([block])
    return units == "counts" or (units == "tpm" and bool(np.any(_values(block) > MAX_LOG_INTENSITY)))


def _values(block: Block) -> np.ndarray:
    return block.data if sparse.issparse(block) else block
