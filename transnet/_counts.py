"""Library sizes, which must be taken while a sample still has all its genes."""

from __future__ import annotations

import numpy as np
from anndata import AnnData
from scipy import sparse

from transnet._samples import read_blocks
from transnet._storage import Block

LIBRARY_SIZE = "library_size"
# With fewer genes, dividing by their sum ties the genes to each other.
MIN_LIBRARY_GENES = 200


def are_counts(block: Block) -> bool:
    values = block.data if sparse.issparse(block) else block
    return not (np.any(values < 0) or np.any(values > np.floor(values)))


def row_sums(block: Block) -> np.ndarray:
    """The sum of each row's values that are not missing."""
    if not sparse.issparse(block):
        return np.nansum(block, axis=1, dtype=np.float64)
    block = block.astype(np.float64)
    block.data[np.isnan(block.data)] = 0
    return np.ravel(block.sum(axis=1))


def library_sizes(adata: AnnData, rows: np.ndarray) -> np.ndarray | None:
    """What `obs["library_size"]` should hold once genes are removed; None if it exists or `X` is not a library."""
    if LIBRARY_SIZE in adata.obs.columns or adata.n_vars < MIN_LIBRARY_GENES:
        return None
    sums = []
    for block in read_blocks(adata, rows):
        if not are_counts(block):
            return None
        sums.append(row_sums(block))
    return np.concatenate(sums)
