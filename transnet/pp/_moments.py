"""What is known of each gene in a group after one pass over its samples."""

from typing import NamedTuple

import numpy as np
from anndata import AnnData

from transnet._data.samples import read_chunks


class Moments(NamedTuple):
    """For each gene, over its values that are not missing."""

    present: np.ndarray
    positive: np.ndarray
    zero: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    varies: np.ndarray


def gene_moments(adata: AnnData, rows: np.ndarray, layer: str | None) -> Moments:
    present, positive, zero, mean, squares = np.zeros((5, adata.n_vars))
    lowest, highest = np.full(adata.n_vars, np.inf), np.full(adata.n_vars, -np.inf)
    for chunk in read_chunks(adata, rows, layer=layer):
        finite = np.isfinite(chunk)
        count = finite.sum(axis=0)
        chunk_mean = chunk.sum(axis=0, where=finite) / np.maximum(count, 1)
        # Chan's update, since a plain sum of squares loses a small variance beside a large mean.
        weight, shift = count / np.maximum(present + count, 1), chunk_mean - mean
        squares += np.square(chunk - chunk_mean).sum(axis=0, where=finite) + shift**2 * present * weight
        mean += shift * weight
        present += count
        positive += np.sum(finite & (chunk > 0), axis=0)
        zero += np.sum(chunk == 0, axis=0)
        lowest = np.minimum(lowest, chunk.min(axis=0, where=finite, initial=np.inf))
        highest = np.maximum(highest, chunk.max(axis=0, where=finite, initial=-np.inf))
    return Moments(present, positive, zero, mean, squares / np.maximum(present - 1, 1), highest > lowest)
