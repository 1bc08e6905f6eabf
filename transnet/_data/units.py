"""What kind of values a matrix holds, and library sizes, which must be taken before genes are removed."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from scipy import sparse

from transnet._data.blocks import Block

Units = Literal["counts", "tpm", "log"]

LIBRARY_SIZE = "library_size"
# The key in `uns` for the number of genes that a reader summed.
LIBRARY_GENES = "library_genes"
# With fewer genes, dividing by their sum ties the genes to each other.
MIN_LIBRARY_GENES = 200
# TPM sum to a million, so fractional values with a sum well above are estimated counts, as from RSEM or Salmon.
MAX_TPM_SUM = 1.5e6
MAX_LOG_VALUE = 30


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
    """The sum of each row, or None unless the rows are counts of many genes. Other data cost one block to tell."""
    sums: list[np.ndarray] = []
    for block in blocks:
        if not sums and (block.shape[1] < MIN_LIBRARY_GENES or guess_units([block]) != "counts"):
            return None
        sums.append(row_sums(block))
    return np.concatenate(sums)


def _values(block: Block) -> np.ndarray:
    return block.data if sparse.issparse(block) else block
