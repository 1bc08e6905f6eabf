"""A sample of the genes that were cut away, kept so that hidden factors can still be learnt from the whole genome.

`obsm["other_genes"]` is samples x genes, dense, sparse or Dask as X was, and in the units of X. Its columns have no
names. A group that lacks one of them has NaN or a constant there.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse

from transnet._data.blocks import blocks, is_dask, matrix_part, stack

OTHER_GENES = "other_genes"
# Factors from this many genes hardly differ from those of the whole genome.
MOST_OTHER_GENES = 3000
# Enough to tell how often a gene is detected.
_SAMPLES_TO_RANK = 500


class Columns(NamedTuple):
    """Some columns of a matrix as it is stored."""

    stored: Any
    rows: np.ndarray  # where each sample of the AnnData is in it
    columns: np.ndarray


def shuffled(names: Iterable[object]) -> np.ndarray:
    """The positions of `names` in an order that looks random, and depends on the names alone."""
    return np.argsort([crc32(str(name).encode()) for name in names], kind="stable")


def most_detected(detected: np.ndarray) -> np.ndarray:
    """The mask of the genes to keep, from how often each is detected. Of equal ones, the first are kept."""
    keep = np.zeros(len(detected), bool)
    keep[np.argsort(-detected, kind="stable")[:MOST_OTHER_GENES]] = True
    return keep


def choose(candidates: Sequence[Columns], sample_names: Iterable[object]) -> list[Columns]:
    """The most widely detected of the candidates, if they are too many."""
    counts = [len(part.columns) for part in candidates]
    if sum(counts) > MOST_OTHER_GENES:
        some = np.sort(shuffled(sample_names)[:_SAMPLES_TO_RANK])
        keep = np.split(
            most_detected(np.concatenate([_detected(part, some) for part in candidates])), np.cumsum(counts)
        )
        candidates = [part._replace(columns=part.columns[kept]) for part, kept in zip(candidates, keep, strict=False)]
    return [part for part in candidates if len(part.columns)]


def joined(parts: Sequence[Columns]) -> Any:
    """One matrix, stored in the way of the first part."""
    first, *rest = (matrix_part(part.stored, part.rows, np.sort(part.columns)) for part in parts)
    if not rest:
        return first
    if is_dask(first):
        import dask.array as da

        return da.hstack([first, *(part if is_dask(part) else da.from_array(part, asarray=False) for part in rest)])
    rest = [part.compute() if is_dask(part) else part for part in rest]
    if sparse.issparse(first):
        return stack([first, *map(sparse.csr_array, rest)], axis=1)
    return stack([first, *(part.toarray() if sparse.issparse(part) else part for part in rest)], axis=1)


def _detected(part: Columns, samples: np.ndarray) -> np.ndarray:
    found = np.zeros(len(part.columns))
    for block in blocks(part.stored, part.rows[samples], part.columns):
        found += np.ravel((abs(block) > 0).sum(axis=0))
    return found
