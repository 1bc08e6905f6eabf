"""The named rows of a table, with their numbers."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyarrow import compute
from tqdm.auto import tqdm

from transnet._genes.symbols import ENTREZ_COLUMNS, ID_COLUMNS, spelling
from transnet._utils.delimited import MISSING, NUMBER
from transnet._utils.files import CutShortError
from transnet._utils.machine import is_watched
from transnet._utils.messages import listing, logger, warn
from transnet._utils.terms import option
from transnet.io._read.request import Request
from transnet.io._read.tables.doubts import other_rows
from transnet.io._read.tables.layout import Layout
from transnet.io._read.tables.sources import as_text, flat
from transnet.io._read.tables.table import Table

# 1.234 and 1,234: a fraction, or thousands.
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)$"
# So many numbers are enough to show the decimal mark.
_CELLS_FOR_MARK = 200_000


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
        logger.warning(f"{found} {remedy_for_rows(layout)}")
    count += len(others)
    if layout.declared_rows is not None and count != layout.declared_rows:
        message = f"{table.name} declares {layout.declared_rows} genes but has {count}"
        if count < layout.declared_rows and not request.allow_truncated:
            raise ValueError(
                f"{message}: it is cut short. Download it again, or pass {option('allow_truncated', True)}."
            )
        warn(f"{message}.")


def remedy_for_rows(layout: Layout) -> str:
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
