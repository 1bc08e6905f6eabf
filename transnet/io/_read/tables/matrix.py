"""The named rows of a table with their numbers, of which only the wanted part is held in memory."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from anndata import AnnData
from pyarrow import compute
from tqdm.auto import tqdm

from transnet._data import plain
from transnet._data.blocks import dense, has_negatives, row_sums
from transnet._data.other_genes import MOST_OTHER_GENES, Columns, choose, shuffled
from transnet._data.size_factors import LIBRARY_GENES, LIBRARY_SIZE
from transnet._genes.symbols import ENTREZ_COLUMNS, ID_COLUMNS, spelling
from transnet._utils.delimited import MISSING, NUMBER
from transnet._utils.files import CutShortError
from transnet._utils.machine import is_watched
from transnet._utils.messages import listing, logger, warn
from transnet._utils.terms import option
from transnet.io._read.request import Request, with_donors
from transnet.io._read.tables.annotations import column_names, gene_columns, gene_keys, sample_columns
from transnet.io._read.tables.doubts import doubtful, other_rows
from transnet.io._read.tables.layout import Layout
from transnet.io._read.tables.sources import as_text, flat
from transnet.io._read.tables.table import Table
from transnet.io._read.tables.titles import titles_names

# Where the genes are columns, how widely each is detected is known only at the end. So many are kept to choose from.
_CANDIDATES = 4 * MOST_OTHER_GENES
# So many genes are enough to judge the samples by.
_GENES_TO_JUDGE = 60
# Until the genes are matched, a column of `var` with this name marks those that are only there as a sample.
IS_OTHER = "_is_other"
# 1.234 and 1,234: a fraction, or thousands.
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)$"
# So many numbers are enough to show the decimal mark.
_CELLS_FOR_MARK = 200_000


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
            f"descriptions of the {columns}. {_remedy_for_rows(layout)}"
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


class Numbers:
    """Converts the `columns` of a table. The first batch that has a point or comma settles the decimal mark."""

    def __init__(self, table: Table, columns: Sequence[int], decimal: str | None) -> None:
        self.table, self.columns, self.decimal = table, columns, decimal

    def arrow_type(self) -> pa.DataType:
        """The type that pyarrow can parse without misreading a mark."""
        return {None: pa.int64(), ".": pa.float64(), ",": pa.string()}[self.decimal]

    def convert(self, cells: pa.Table, lines: np.ndarray, names: np.ndarray) -> np.ndarray:
        """The `lines` and `names` of the rows are for the error."""
        if not pa.types.is_string(cells.field(0).type):
            parts = [np.asarray(batch.to_tensor(null_to_nan=True), float) for batch in cells.to_batches() if len(batch)]
            return parts[0] if len(parts) == 1 else np.concatenate(parts)
        values = self._from_text(flat(cells), lines, names).cast(pa.float64())
        return values.to_numpy(zero_copy_only=False).reshape(len(self.columns), -1).T

    def _from_text(self, cells: pa.Array, lines: np.ndarray, names: np.ndarray) -> pa.Array:
        cells = compute.utf8_trim_whitespace(cells)
        text = cells = compute.if_else(compute.is_in(cells, pa.array(sorted(MISSING))), None, cells)
        self.decimal = self.decimal or self._decimal_mark(cells.drop_null())
        if self.decimal != ",":
            try:
                return text.cast(pa.float64())
            except pa.ArrowInvalid:
                pass
        mark = self.decimal or "."
        gap = rf"[{'.,'.replace(mark, '')}'\pZ]"
        is_grouped = compute.match_substring_regex(text, rf"^[-+]?[1-9]\d{{0,2}}({gap}\d{{3}})+([{mark}]\d*)?$")
        text = compute.if_else(is_grouped, compute.replace_substring_regex(text, gap, ""), text)
        if mark == ",":
            text = compute.replace_substring(compute.replace_substring(text, ".", "?"), ",", ".")
        is_bad = compute.invert(compute.match_substring_regex(text, _NUMBER)).fill_null(False)
        if len(bad := np.flatnonzero(is_bad)):
            first = int(bad[np.argmin(bad % len(lines))])
            column, row = divmod(first, len(lines))
            if NUMBER.fullmatch(cell := cells[first].as_py()):
                remedy = f"Write numbers with the decimal mark {mark!r}, or pass {option('decimal')}."
            else:
                this_row = f"the row {names[row]!r}" if names[row] else "the row"
                remedy = (
                    f"Write a missing value as NA, delete {this_row} if it holds no values, or choose the columns "
                    f"that do with {option('columns')}."
                )
            raise ValueError(
                f"{self.table.name}, line {lines[row]}, column {self.table.header[self.columns[column]]!r}: "
                f"{cell!r} is not a number. {remedy}"
            )
        return text

    def _decimal_mark(self, cells: pa.Array) -> str | None:
        """The point or the comma, or None if all numbers are whole."""
        has_mark = compute.or_(compute.match_substring(cells, "."), compute.match_substring(cells, ","))
        marked = _matching(cells.filter(has_mark)[:_CELLS_FOR_MARK], r"^[-+]?[\d.,\pZ']*\d")
        if not len(marked):
            return None
        if len(clear := marked.filter(compute.invert(compute.match_substring_regex(marked, _EITHER)))):
            # The last mark is the decimal one, unless it comes twice.
            commas = _matching(clear, r"^[^,]*,[^.,]*$|\..*\.[^,]*$")
            return "," if 2 * len(commas) > len(clear) else "."
        # With three decimals throughout, or whole numbers of 1000 and more without one, a point is decimal.
        whole = cells.filter(compute.invert(has_mark))
        has_small, has_large = (len(_matching(whole, rf"^-?[1-9]\d{digits}$")) for digits in ("{0,2}", "{3,}"))
        if not len(_matching(marked, ",")) and (self.table.source.is_typed or has_large or not has_small):
            return "."
        raise ValueError(
            f"{self.table.name}: {marked[0].as_py()!r} may be a fraction or a number of thousands. Pass the file's "
            f"decimal mark as {option('decimal', '.')} or {option('decimal', ',')}."
        )


def read_rows(layout: Layout, columns: list[int], request: Request) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield batches of the annotation columns as text and of `columns` as numbers, and check that no row is lost."""
    table, notes = layout.table, layout.annotation_columns
    numbers = Numbers(table, columns, request.decimal or layout.decimal)
    count, others = 0, []
    with tqdm(total=layout.declared_rows, desc=table.name, unit=" rows", delay=3, disable=not is_watched()) as progress:
        try:
            for first_line, cells in table.batches(notes, numbers=columns, number_type=numbers.arrow_type):
                labels = as_text(cells.select(range(len(notes))))
                cells, lines = cells.select(range(len(notes), cells.num_columns)), first_line + np.arange(len(cells))
                progress.update(len(cells))
                names = _names(labels, layout)
                if (is_other := np.isin(names, list(other_rows(list(names), layout.rows_are, request)))).any():
                    others += list(names[is_other])
                    cells = cells.filter(pa.array(~is_other))
                    labels, names, lines = labels[~is_other], names[~is_other], lines[~is_other]
                if not len(cells):
                    continue
                values = numbers.convert(cells, lines, names)
                keep = (labels != "").any(axis=1)
                keep[~keep] = ~np.isnan(values[~keep]).all(axis=1)
                if layout.name_column is not None and len(unnamed := lines[keep & (names == "")]):
                    raise ValueError(
                        f"{table.name}, line {unnamed[0]} has no name in column {layout.name_column + 1}. Add one, "
                        f"or choose another column with {option('name_column')}."
                    )
                count += int(keep.sum())
                yield (labels, values) if keep.all() else (labels[keep], values[keep])
        except CutShortError as error:
            if layout.declared_rows is None:
                raise
            raise CutShortError(f"{error} It declares {layout.declared_rows} genes.") from None
    if not count:
        raise ValueError(f"{table.name} has no rows of data.")
    if others and not layout.program:
        found = f"Left out the rows {listing(others)} of {table.name}, which are no {layout.rows_are}."
        logger.warning(f"{found} {_remedy_for_rows(layout)}")
    count += len(others)
    if layout.declared_rows is not None and count != layout.declared_rows:
        message = f"{table.name} declares {layout.declared_rows} genes but has {count}"
        if count < layout.declared_rows and not request.allow_truncated:
            raise ValueError(
                f"{message}: it is cut short. Download it again, or pass {option('allow_truncated', True)}."
            )
        warn(f"{message}.")


def _remedy_for_rows(layout: Layout) -> str:
    if layout.rows_are == "samples":
        return f"If one is, list it in {option('samples')}."
    return f"If one is, rename it or, for a name of up to three letters, pass {option('name_column')}."


def _names(labels: np.ndarray, layout: Layout) -> np.ndarray:
    """The column of names in `labels`, in which a gene without a symbol now has its id."""
    if layout.name_column is None:
        return np.full(len(labels), "", object)
    table, notes = layout.table, layout.annotation_columns
    names = labels[:, notes.index(layout.name_column)]
    for position, k in enumerate(notes):
        if k != layout.name_column and spelling(table.header[k]) in (*ID_COLUMNS, *ENTREZ_COLUMNS):
            is_blank = np.isin(names, ("", "NA")) & ~np.isin(labels[:, position], ("", "NA"))
            names[is_blank] = labels[is_blank, position]
    return names


def _matching(cells: pa.Array, pattern: str) -> pa.Array:
    return cells.filter(compute.match_substring_regex(cells, pattern))
