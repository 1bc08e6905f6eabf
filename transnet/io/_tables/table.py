"""The header and rows of a delimited file or a spreadsheet, however it was saved."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from statistics import median_high
from typing import NamedTuple
from zipfile import BadZipFile

from transnet._utils.files import existing, lines, suffix
from transnet._utils.messages import listing, unknown
from transnet._utils.terms import option

PREVIEW_ROWS = 60
GCT_VERSIONS = ("#1.2", "#1.3")
MISSING = frozenset(["", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "-", "."])
NUMBER = re.compile(r"[-+]?(?:[\d.,]*\d[\d.,]*(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE)


class Row(NamedTuple):
    """Cells joined by tabs, since splitting a row of 17,000 samples would cost more than parsing it."""

    number: int
    text: str

    @property
    def cells(self) -> list[str]:
        return self.text.split("\t")


@dataclass
class Table:
    name: str
    delimiter: str
    above: list[Row]
    header: list[str]
    rows: Iterator[Row]
    preview: list[list[str]] = field(init=False)

    def __post_init__(self) -> None:
        self.read_ahead()

    def read_ahead(self) -> None:
        """Put the cells of the next rows in `preview`, without using them up."""
        if not (ahead := list(islice(self.rows, PREVIEW_ROWS))):
            raise ValueError(f"{self.name} has no rows of data below its header.")
        self.preview = [(row.cells + [""] * len(self.header))[: len(self.header)] for row in ahead]
        self.rows = chain(ahead, self.rows)


def open_table(path: Path, sheet: str | None = None) -> Table:
    if suffix(path) in (".xls", ".ods", ".parquet", ".rds"):
        raise ValueError(f"Cannot read {path.name}: save it as xlsx, CSV or TSV.")
    if suffix(path) in (".xlsx", ".xlsm"):
        delimiter, rows = "\t", _sheet_rows(path, sheet)
    elif sheet is not None:
        raise ValueError(f"{option('sheet')} applies to xlsx files, not to {path.name}.")
    else:
        text = lines(path)
        first = list(islice(text, PREVIEW_ROWS))
        delimiter = _delimiter(first)
        rows = _text_rows(chain(first, text), delimiter, path.name)
    rows = (row for row in rows if row.text.strip("\t"))
    top = list(islice(rows, PREVIEW_ROWS))
    if len(top) < 2:
        raise ValueError(f"{path.name} has no rows of data.")
    start, header = _header(top)
    body = (row for row in chain(top[start + 1 :], rows) if not _is_remark(row))
    return Table(path.name, delimiter, top[:start], header, body)


def _is_remark(row: Row) -> bool:
    return row.text.startswith("#") and not row.text.startswith("#N/A")


def _delimiter(first: list[str]) -> str:
    """The separator that gives the most rows one width. Commas lose a tie, as they may be decimal."""

    def agreement(delimiter: str) -> int:
        widths = Counter(len(next(csv.reader([line[:100_000]], delimiter=delimiter), ())) for line in first)
        # Wide rows are cut off above, so they only have to be wide.
        wide = sum(count for width, count in widths.items() if width > 1000)
        return max([wide, *(count for width, count in widths.items() if width > 1)])

    best = max("\t;|,", key=agreement)
    return best if 2 * agreement(best) >= agreement(" ") else " "


def _text_rows(text: Iterator[str], delimiter: str, name: str) -> Iterator[Row]:
    numbered = enumerate(text, 1)
    for number, line in numbered:
        if '"' not in line and " " not in line and "\xa0" not in line and (delimiter == "\t" or "\t" not in line):
            yield Row(number, line.replace(delimiter, "\t"))
            continue
        # A quoted cell may go on over the next lines.
        source = chain([line.strip(" ") + "\n"], (more + "\n" for _, more in numbered))
        try:
            yield _row(number, next(csv.reader(source, delimiter=delimiter, skipinitialspace=True)))
        except csv.Error as error:
            raise ValueError(f"{name}, line {number}: a quote is not closed ({error}).") from None


def _row(number: int, cells: Iterable[object]) -> Row:
    return Row(number, "\t".join("" if cell is None else " ".join(str(cell).split()) for cell in cells))


def _sheet_rows(path: Path, sheet: str | None) -> Iterator[Row]:
    from openpyxl import load_workbook

    try:
        book = load_workbook(existing(path), read_only=True, data_only=True)
    except (BadZipFile, KeyError) as error:
        raise ValueError(f"{path.name} is not a complete xlsx file: {error}") from None
    try:
        sheets = {found.title: found for found in book.worksheets}
        for found in sheets.values():
            found.reset_dimensions()
        if sheet is None:
            tables = [title for title, found in sheets.items() if _holds_table(found.iter_rows(values_only=True))]
            if len(tables) > 1:
                raise ValueError(
                    f"{path.name} has tables in the sheets {listing(tables)}. Choose with {option('sheet')}, "
                    "or for the "
                    "sample table with samples=pandas.read_excel(path, sheet_name)."
                )
            sheet = (tables or list(sheets))[0]
        if sheet not in sheets:
            raise unknown("sheet", sheet, sheets)
        rows = [list(cells) for cells in sheets[sheet].iter_rows(values_only=True)]
    finally:
        book.close()
    width = max(map(len, rows), default=0)
    return (_row(number, cells + [None] * (width - len(cells))) for number, cells in enumerate(rows, 1))


def _holds_table(rows: Iterable[tuple[object, ...]]) -> bool:
    return sum(len(cells) - cells.count(None) > 1 for cells in islice(rows, PREVIEW_ROWS)) > 1


def _header(top: list[Row]) -> tuple[int, list[str]]:
    """The position and cells of the first row that is as wide as the data. What is above it is a title."""
    rows = [row.text.rstrip("\t").split("\t") for row in top]
    width = median_high(len(cells) for cells in rows[len(rows) // 2 :])
    wide = [k for k, cells in enumerate(rows) if len(cells) >= width and sum(map(bool, cells)) >= width / 2]
    start = wide[0] if wide else 0
    while start + 1 < len(rows) and _precedes_header(top, rows, start):
        start += 1
    # R's write.table leaves out the header of the row names.
    if start and len(top[start - 1].cells) == width - 1 and _is_data(rows, start) and rows[0][0] not in GCT_VERSIONS:
        return start - 1, ["", *rows[start - 1]]
    return start, rows[start]


def _precedes_header(top: list[Row], rows: list[list[str]], k: int) -> bool:
    if k == 1 and rows[0][0] in GCT_VERSIONS:
        return True
    # The last remark can be the header, as BED's "#chr" is. Gaps mark a row of headings over groups of columns.
    if _is_remark(top[k]) and _is_remark(top[k + 1]):
        return True
    return (_is_remark(top[k]) or "" in rows[k][1:]) and all(rows[k + 1][1:]) and not _is_data(rows, k + 1)


def _is_data(rows: list[list[str]], k: int) -> bool:
    """Whether row `k` has a number, or a label that comes again in its column."""
    again = (cell and cell == other for later in rows[k + 1 :] for cell, other in zip(rows[k], later, strict=False))
    return any(NUMBER.fullmatch(cell) for cell in rows[k][1:]) or any(again)
