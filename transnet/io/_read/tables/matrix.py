"""One table of expression values, of which only the wanted part is held in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data import plain
from transnet._data.blocks import dense, has_negatives, row_sums
from transnet._data.other_genes import MOST_OTHER_GENES, Columns, choose, shuffled
from transnet._data.size_factors import LIBRARY_GENES, LIBRARY_SIZE
from transnet._utils.messages import listing, logger
from transnet._utils.terms import option
from transnet.io._read.request import Request, with_donors
from transnet.io._read.tables.annotations import column_names, gene_columns, gene_keys, sample_columns
from transnet.io._read.tables.doubts import doubtful
from transnet.io._read.tables.layout import Layout
from transnet.io._read.tables.rows import read_rows, remedy_for_rows
from transnet.io._read.tables.titles import titles_names

# Where the genes are columns, how widely each is detected is known only at the end. So many are kept to choose from.
_CANDIDATES = 4 * MOST_OTHER_GENES
# So many genes are enough to judge the samples by.
_GENES_TO_JUDGE = 60
# Until the genes are matched, a column of `var` with this name marks those that are only there as a sample.
IS_OTHER = "_is_other"


class KeptGenes:
    """Takes a file's genes a batch at a time, and never holds much more than twice the sample that it keeps."""

    def __init__(self, sample_names: Sequence[str], name_position: int | None) -> None:
        """Files that are to be joined must keep the same genes. They do if the names at `name_position` decide."""
        self._sample_names, self._name_position = sample_names, name_position
        self._parts: list[tuple[np.ndarray, ...]] = []

    def add(self, labels: np.ndarray, values: np.ndarray, is_other: np.ndarray) -> None:
        """`values` is genes by samples."""
        self._parts.append((labels, values, is_other))
        if sum(part[2].sum() for part in self._parts) > 2 * MOST_OTHER_GENES:
            self._parts = [self.result()]

    def result(self) -> tuple[np.ndarray, ...]:
        """The labels, values and `is_other` of the kept genes, in the order of the file."""
        labels, values, is_other = map(np.concatenate, zip(*self._parts, strict=True))
        keep, others, by_lot = ~is_other, np.flatnonzero(is_other), self._name_position is None
        candidates = others if by_lot else others[shuffled(labels[others, self._name_position])]
        columns = Columns(values.T, np.arange(values.shape[1]), candidates)
        for part in choose([columns], self._sample_names, by_lot=by_lot):
            keep[part.columns] = True
        return labels[keep], values[keep], is_other[keep]


def read_matrix(layout: Layout, request: Request) -> AnnData:
    """The wanted samples. With a gene set: the genes that may be in it, and a sample of the others."""
    table, rows, columns = layout.table, layout.rows_are, layout.columns_are
    numbers = [table.header[k] for k in layout.annotation_columns if k != layout.name_column and not table.is_text(k)]
    guessed = [title for title in numbers if not titles_names(title) and f"!{title}" not in (request.columns or ())]
    if layout.is_plain and guessed:
        logger.warning(
            f"The columns {listing(guessed)} of {table.name} were read as descriptions of the {rows}. If one holds a "
            f"{columns[:-1]}, name it as in {option('columns', ['*', guessed[0]])}."
        )
    if layout.is_plain and layout.column_annotations is not None:
        logger.warning(
            f"The rows {listing(layout.column_annotations)} of {table.name} are no {rows}, so they were read as "
            f"descriptions of the {columns}. {remedy_for_rows(layout)}"
        )
    return (_read_genes_in_rows if layout.genes_in == "rows" else _read_genes_in_columns)(layout, request)


def _described_columns(layout: Layout) -> pd.DataFrame:
    names, described = plain.index(layout.value_titles), layout.column_annotations
    return pd.DataFrame(index=names) if described is None else described.loc[layout.value_columns].set_axis(names)


def _refuse_doubtful_rows(names: pd.Index, values: np.ndarray, layout: Layout, request: Request) -> None:
    """Rows are judged as columns are, but only now, as the last ones were not known before."""
    if not layout.is_plain or layout.name_column is None or request.name_column is not None:
        return
    some = values[:, :: values.shape[1] // _GENES_TO_JUDGE + 1]
    if doubt := doubtful(list(names), layout.rows_are, some.transpose, request):
        raise ValueError(
            f"The rows {listing(names[doubt[0]])} of {layout.table.name} may not be {layout.rows_are}: {doubt[1]}. "
            "Delete them or, to take every row, name the column of their names as in "
            f"{option('name_column', layout.table.header[layout.name_column])}."
        )


def _read_genes_in_rows(layout: Layout, request: Request) -> AnnData:
    obs, chosen = _samples(_described_columns(layout), layout, request)
    batches = read_rows(layout, [layout.value_columns[k] for k in chosen], request)
    if request.genes is None:
        # A bytearray grows in place, where joining arrays would hold the values twice.
        kept, parts = bytearray(), []
        for labels, values in batches:
            kept += values.astype(request.dtype, order="C").data
            parts.append(labels)
        var = annotations(np.concatenate(parts), layout)
        values = np.frombuffer(kept, request.dtype).reshape(len(var), len(obs))
        _refuse_doubtful_rows(var.index, values, layout, request)
        return AnnData(values.T, obs=obs, var=gene_columns(var, layout.table.name))

    if layout.name_column is None:
        raise ValueError(f"The genes of {layout.table.name} have no names, so {option('gene_set')} cannot find any.")
    name_position = layout.annotation_columns.index(layout.name_column)
    genes = KeptGenes(list(obs.index), name_position if request.among_several else None)
    sizes, n_genes, negative = np.zeros(len(obs)), 0, False
    for labels, values in batches:
        sizes, n_genes, negative = sizes + row_sums(values.T), n_genes + len(values), negative or has_negatives(values)
        is_other = np.array([not request.genes.may_match(cells) for cells in labels], bool)
        genes.add(labels, values.astype(request.dtype, order="C"), is_other)
    labels, values, is_other = genes.result()
    var = gene_columns(annotations(labels, layout), layout.table.name, ~is_other).assign(**{IS_OTHER: is_other})
    adata = AnnData(values.T, obs=obs, var=var)
    if not negative:
        keep_library_sizes(adata, sizes, n_genes)
    return adata


def _read_genes_in_columns(layout: Layout, request: Request) -> AnnData:
    names = (var := _described_columns(layout)).index
    is_other = np.array([request.genes is not None and not request.genes.may_match([name]) for name in names], bool)
    others = np.flatnonzero(is_other)
    kept = np.delete(np.arange(len(names)), others[shuffled(names[others])[_CANDIDATES:]])
    parts, label_parts, sizes, negative = [], [], [], False
    for labels, values in read_rows(layout, layout.value_columns, request):
        sizes.append(row_sums(values))
        negative = negative or has_negatives(values)
        parts.append(values[:, kept].astype(request.dtype))
        label_parts.append(labels)
    obs, values = annotations(np.concatenate(label_parts), layout), np.concatenate(parts)
    _refuse_doubtful_rows(obs.index, values, layout, request)
    obs, chosen = _samples(obs, layout, request)
    adata = AnnData(values[chosen], obs=obs, var=gene_columns(var.iloc[kept], layout.table.name, ~is_other[kept]))
    if request.genes is not None:
        adata.var[IS_OTHER] = is_other[kept]
        if not negative:
            keep_library_sizes(adata, np.concatenate(sizes)[chosen], len(names))
    return adata


def annotations(labels: np.ndarray, layout: Layout) -> pd.DataFrame:
    """The annotation columns as a table of text, by the names of the rows."""
    titles = column_names([layout.table.header[k] for k in layout.annotation_columns])
    frame = pd.DataFrame(labels, columns=titles, dtype=object)
    if layout.name_column is None:
        return frame.set_axis(plain.index(range(1, len(frame) + 1)))
    names = frame.pop(titles[layout.annotation_columns.index(layout.name_column)])
    return frame.set_axis(plain.index(names))


def _samples(obs: pd.DataFrame, layout: Layout, request: Request) -> tuple[pd.DataFrame, np.ndarray]:
    # Only the sample table says which columns of a plain table are samples, unless `columns` does.
    only_listed = layout.is_plain and (layout.genes_in == "columns" or request.columns is None)
    repeated = obs.index[obs.index.duplicated()].unique()
    if len(repeated) and (request.samples is None or not only_listed or any(map(request.lists, repeated))):
        raise ValueError(f"{layout.table.name} has samples with one name: {listing(repeated)}.")
    return request.choose_samples(with_donors(sample_columns(obs, request.groupby)), layout.table.name, only_listed)


def keep_library_sizes(adata: AnnData, sizes: np.ndarray, n_genes: int) -> None:
    if LIBRARY_SIZE not in adata.obs:
        adata.obs[LIBRARY_SIZE], adata.uns[LIBRARY_GENES] = sizes, n_genes


def aligned(parts: Sequence[Any], genes: Sequence[pd.DataFrame]) -> tuple[np.ndarray, pd.DataFrame]:
    """The rows of all files by all genes, with NaN where a file lacks one. Files may share one table of `genes`."""
    distinct = {id(var): var for var in genes}
    keys = {which: gene_keys(var.index) for which, var in distinct.items()}
    var = pd.concat([var.assign(_name=var.index).set_axis(keys[which]) for which, var in distinct.items()])
    uses, var = var.index.value_counts(), var[~var.index.duplicated()]
    if len(keys) > 1 and any(uses[own].max() == 1 for own in keys.values()):
        raise ValueError("A file has none of the other files' genes. Do they all name genes in the same way?")
    wanted = var.index[~var[IS_OTHER].astype(bool)] if IS_OTHER in var else var.index
    if partial := int(np.sum(uses[wanted] < len(keys))):
        logger.warning(
            f"{partial} of the {len(wanted)} genes are not in every file, and are NaN where they are absent. A file "
            "may be cut short, or counted with another annotation."
        )
    positions = {which: var.index.get_indexer(own) for which, own in keys.items()}
    ends = np.cumsum([part.shape[0] for part in parts])
    values = np.full((ends[-1], len(var)), np.nan, np.result_type(np.float32, *{part.dtype for part in parts}))
    for rows, part, own in zip(np.split(values, ends[:-1]), parts, genes, strict=True):
        rows[:, positions[id(own)]] = dense(part)
    return values, var.set_axis(plain.index(var.pop("_name")))
