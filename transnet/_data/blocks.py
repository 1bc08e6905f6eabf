"""Rows and columns of a matrix, read in the way that suits its storage."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, TypeAlias

import h5py
import numpy as np
from scipy import sparse

# A NumPy array or a SciPy CSR matrix.
Block: TypeAlias = Any
RowReader: TypeAlias = Callable[[np.ndarray], Block]

# 64 MB in double precision: small beside any machine's memory, large beside the cost of a read.
CHUNK_VALUES = 2**23
# HDF5 builds a selection column by column, so beyond this many it is faster to read whole rows.
HDF5_COLUMNS = 1000


def is_dask(stored: Any) -> bool:
    return hasattr(stored, "map_blocks")


def blocks(stored: Any, rows: np.ndarray, columns: np.ndarray) -> Iterator[Block]:
    """Yield copies of `stored[rows][:, columns]`, some rows at a time. Indices may come in any order."""
    if not len(rows) or not len(columns):
        yield np.empty((len(rows), len(columns)), stored.dtype)
        return
    ascending_columns, column_order = np.unique(columns, return_inverse=True)
    read = _row_reader(stored, np.unique(rows), ascending_columns)
    for some_rows in _pieces(rows, len(columns)):
        ascending_rows, row_order = np.unique(some_rows, return_inverse=True)
        block = read(ascending_rows)
        if not np.array_equal(some_rows, ascending_rows):
            block = block[row_order]
        yield block if np.array_equal(columns, ascending_columns) else block[:, column_order]


def dense(block: Block) -> np.ndarray:
    return block.toarray() if sparse.issparse(block) else block


def has_negatives(block: Block) -> bool:
    return bool(np.any((block.data if sparse.issparse(block) else block) < 0))


def row_sums(block: Block) -> np.ndarray:
    """The sum of each row's values that are not missing."""
    if not sparse.issparse(block):
        return block.sum(axis=1, where=np.isfinite(block), dtype=np.float64)
    block = block.astype(np.float64)
    block.data[~np.isfinite(block.data)] = 0
    return np.ravel(block.sum(axis=1))


def grouped_sums(parts: Iterable[Block], groups: np.ndarray) -> np.ndarray:
    """Groups x columns: the sums of rows that come some at a time. `groups` numbers each row's group from 0."""
    membership = sparse.csc_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    sums, start = np.zeros(()), 0
    for block in parts:
        sums = sums + dense(membership[:, start : start + block.shape[0]] @ block.astype(np.float64))
        start += block.shape[0]
    return sums


def stack(parts: list[Block], axis: int = 0) -> Block:
    if len(parts) == 1:
        return parts[0]
    if sparse.issparse(parts[0]):
        return (sparse.hstack if axis else sparse.vstack)(parts, format="csr")
    return np.concatenate(parts, axis=axis)


def matrix_part(stored: Any, rows: np.ndarray, columns: np.ndarray) -> Any:
    """`rows` by `columns`: in memory, unless the matrix is Dask's."""
    if not is_dask(stored):
        return stack(list(blocks(stored, rows, columns)))
    if not np.array_equal(columns, np.arange(stored.shape[1])):
        stored = stored[:, columns]
    return stored if np.array_equal(rows, np.arange(stored.shape[0])) else stored[rows]


def _pieces(indices: np.ndarray, width: int) -> list[np.ndarray]:
    step = max(CHUNK_VALUES // max(width, 1), 1)
    return [indices[start : start + step] for start in range(0, len(indices), step)]


def _row_reader(stored: Any, rows: np.ndarray, columns: np.ndarray) -> RowReader:
    """A function from some of `rows` to their values in `columns`. All indices ascend."""
    if is_dask(stored):
        return _dask_reader(stored, rows, columns)
    if isinstance(stored, h5py.Dataset) and len(columns) <= min(HDF5_COLUMNS, stored.shape[1] // 2):
        return partial(_read_hdf5_columns, stored, columns=columns)
    if hasattr(stored, "oindex"):
        return lambda some: stored.oindex[some, columns]
    if getattr(stored, "format", None) == "csc":
        selected = stack([stored[:, some][rows].tocsr() for some in _pieces(columns, stored.shape[0])], axis=1)
        return lambda some: selected[np.searchsorted(rows, some)]
    if isinstance(stored, np.ndarray):
        return partial(_take, stored, columns=columns)
    return lambda some: stack([stored[piece][:, columns] for piece in _pieces(some, stored.shape[1])])


def _take(block: Any, rows: np.ndarray, columns: np.ndarray) -> Block:
    if sparse.issparse(block):
        return block.tocsr()[rows][:, columns]
    # Whole rows are copied several times as fast as chosen values. The columns ascend.
    return np.asarray(block)[rows if len(columns) == block.shape[1] else np.ix_(rows, columns)]


def _read_hdf5_columns(stored: h5py.Dataset, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    # HDF5 takes a list on one axis only, so the rows are read as ranges.
    window = rows // max(CHUNK_VALUES // len(columns), 1)
    ranges = np.split(rows, np.flatnonzero(np.diff(window)) + 1)
    return stack([stored[some[0] : some[-1] + 1, columns][some - some[0]] for some in ranges])


def _dask_reader(stored: Any, rows: np.ndarray, columns: np.ndarray) -> RowReader:
    """Compute only the chunks that hold wanted values. Dask's own indexing would redo a chunk for each piece."""
    row_chunks, column_chunks = _by_chunk(rows, stored.chunks[0]), _by_chunk(columns, stored.chunks[1])

    @lru_cache(maxsize=1)
    def band(i: int) -> Block:
        parts = [_take(stored.blocks[i, j].compute(), row_chunks[i], found) for j, found in column_chunks.items()]
        return stack(parts, axis=1)

    def read(some: np.ndarray) -> Block:
        wanted = _by_chunk(some, stored.chunks[0])
        return stack([band(i)[np.searchsorted(row_chunks[i], found)] for i, found in wanted.items()])

    return read


def _by_chunk(indices: np.ndarray, sizes: tuple[int, ...]) -> dict[int, np.ndarray]:
    """The position of each of the ascending `indices` within its chunk, for the chunks that have any."""
    starts = np.cumsum([0, *sizes])
    parts = np.split(indices, np.searchsorted(indices, starts[1:-1]))
    return {k: part - starts[k] for k, part in enumerate(parts) if len(part)}
