"""The genes of `X` beside those in `obsm["other_genes"]`, read as one matrix."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from anndata import AnnData
from scipy import sparse

from transnet._data.blocks import Block, blocks, dense, stack
from transnet._data.other_genes import OTHER_GENES, Columns
from transnet._data.samples import matrix
from transnet._data.views import behind


class Genome(NamedTuple):
    """Some samples by the genes of one or more stored matrices."""

    parts: tuple[Columns, ...]
    base: float | None = None  # that of a logarithm to undo

    @classmethod
    def of(cls, adata: AnnData, rows: np.ndarray, layer: str | None = None) -> "Genome":
        """The genes of `var` alone."""
        whole, stored_rows, columns = behind(adata)
        return cls((Columns(matrix(whole, layer), stored_rows[rows], columns),))

    @classmethod
    def lost_by(cls, adata: AnnData, rows: np.ndarray) -> "Genome | None":
        """The other genes alone, if there are any."""
        whole, stored_rows, _ = behind(adata)
        if OTHER_GENES not in whole.obsm or not (stored := whole.obsm[OTHER_GENES]).shape[1]:
            return None
        return cls((Columns(stored, stored_rows[rows], np.arange(stored.shape[1])),))

    @classmethod
    def whole(cls, adata: AnnData, rows: np.ndarray, layer: str | None = None, *, with_lost: bool = True) -> "Genome":
        """Both, unless the other genes are in other units."""
        lost = cls.lost_by(adata, rows) if with_lost else None
        return cls(cls.of(adata, rows, layer).parts + (() if lost is None else lost.parts))

    @property
    def n_samples(self) -> int:
        return len(self.parts[0].rows)

    @property
    def n_genes(self) -> int:
        return sum(len(part.columns) for part in self.parts)

    def genes(self, mask: np.ndarray) -> "Genome":
        masks = np.split(mask, np.cumsum([len(part.columns) for part in self.parts])[:-1])
        parts = [part._replace(columns=part.columns[kept]) for part, kept in zip(self.parts, masks, strict=True)]
        return self._replace(parts=tuple(part for part in parts if len(part.columns)) or (parts[0],))

    def blocks(self) -> Iterator[Block]:
        """Some rows at a time, dense or CSR."""
        stored = reduce(_side_by_side, (blocks(*part) for part in self.parts))
        return stored if self.base is None else (_unlogged(block, self.base) for block in stored)

    def chunks(self) -> Iterator[np.ndarray]:
        """Some rows at a time, as dense float64 arrays."""
        return (np.asarray(dense(block), dtype=np.float64, order="C") for block in self.blocks())

    def by_group(self, groups: Sequence[np.ndarray]) -> Iterator[tuple[int, Block]]:
        """Blocks of each group's samples, which must ascend, with the group's number.

        One pass serves all groups: where they are interleaved, a pass for each would read a Dask chunk for each.
        """
        numbers = np.full(self.n_samples, -1)
        for k, positions in enumerate(groups):
            numbers[positions] = k
        wanted, start = np.flatnonzero(numbers >= 0), 0
        for block in self._replace(parts=tuple(part._replace(rows=part.rows[wanted]) for part in self.parts)).blocks():
            here = numbers[wanted[start : start + block.shape[0]]]
            start += block.shape[0]
            for k in (present := np.unique(here).tolist()):
                yield k, block if len(present) == 1 else block[here == k]


def _unlogged(block: Block, base: float) -> Block:
    natural = block * np.log(base)
    return natural.expm1() if sparse.issparse(natural) else np.expm1(natural)


def _side_by_side(lefts: Iterator[Block], rights: Iterator[Block]) -> Iterator[Block]:
    """Join two matrices that come in blocks of different heights."""
    left, right = next(lefts), next(rights)
    while left is not None and right is not None:
        n = min(left.shape[0], right.shape[0])
        pair = [left[:n], right[:n]]
        yield stack(pair if all(map(sparse.issparse, pair)) else [dense(block) for block in pair], axis=1)
        left = left[n:] if n < left.shape[0] else next(lefts, None)
        right = right[n:] if n < right.shape[0] else next(rights, None)
