"""What is known of each gene in a group after one pass over its samples."""

from typing import NamedTuple

import numpy as np

from transnet._data.genome import Genome


class Moments(NamedTuple):
    """For each gene, over its values that are not missing."""

    present: np.ndarray
    positive: np.ndarray
    zero: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    varies: np.ndarray


def gene_moments(genome: Genome) -> Moments:
    present, positive, zero, mean, squares = np.zeros((5, genome.n_genes))
    lowest, highest = np.full(genome.n_genes, np.inf), np.full(genome.n_genes, -np.inf)
    for chunk in genome.chunks():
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
