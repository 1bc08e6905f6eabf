"""The header and first rows of a table, however it was saved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile
from operator import not_
from pathlib import Path
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from transnet._utils.delimited import MISSING, NUMBER
from transnet.io._read.tables.sources import Batch, Parquet, Text, Wanted, as_text, is_remark, open_source

PREVIEW_ROWS = 60
GCT_VERSIONS = ("#1.2", "#1.3")


class Row(NamedTuple):
    number: int
    cells: list[str]


@dataclass
class Table:
    path: Path
    source: Text | Parquet
    top: list[Row]  # the first rows that are not empty
    header: list[str]
    start: int  # where in `top` the data start
    preview: list[list[str]] = field(init=False)

    def __post_init__(self) -> None:
        width = len(self.header)
        rows = (row.cells for row in self.top[self.start :])
        self.preview = [(cells + [""] * width)[:width] for cells in rows if not is_remark(cells, width)]

    @property
    def name(self) -> str:
        return self.path.name

    def column(self, k: int) -> list[str]:
        """The first cells below a title."""
        return [cells[k] for cells in self.preview]

    def is_text(self, k: int) -> bool:
        filled = (cells[k] for cells in self.preview if cells[k] not in MISSING)
        return is_word(next(filled, "")) and all(map(is_word, filled))

    def without_header(self, titles: Sequence[str]) -> "Table":
        """The same table, where what was taken for the header is the first row of data."""
        return replace(self, header=list(titles), start=self.start - 1)

    def skipping(self, n_rows: int) -> tuple[list[list[str]], "Table"]:
        """The first rows below the header, and the table of the rest."""
        top = _top(self.source, n_rows) if n_rows else self.top
        skipped = [row.cells for row in top[self.start : self.start + n_rows]]
        return skipped, replace(self, top=top, start=self.start + len(skipped))

    def batches(self, text: Sequence[int], **options: Any) -> Iterator[Batch]:
        after = self.top[self.start - 1].number if self.start else 0
        return self.source.batches(Wanted(after, len(self.header), text, **options))

    def as_frame(self, columns: Sequence[int]) -> pd.DataFrame:
        """These columns as text, under their positions and without empty rows."""
        parts = (as_text(cells) for _, cells in self.batches(columns, allow_short_rows=True))
        cells = np.concatenate([np.empty((0, len(columns)), object), *parts])
        return pd.DataFrame(cells[(cells != "").any(axis=1)], columns=columns, dtype=object)


def open_table(path: Path, sheet: str | None = None) -> Table:
    source = open_source(path, sheet)
    if not (top := _top(source)):
        raise ValueError(f"{path.name} has no rows of data.")
    position, header = (0, top[0].cells) if isinstance(source, Parquet) else _header(top)
    return Table(path, source, top, header, position + 1)


def _top(source: Text | Parquet, extra: int = 0) -> list[Row]:
    return [Row(number, cells) for number, cells in enumerate(source.head(PREVIEW_ROWS, extra), 1) if any(cells)]


def is_word(cell: str) -> bool:
    """Whether a cell is text, as opposed to a number, even a badly written one, or a spreadsheet's error."""
    return not NUMBER.fullmatch(cell) and not cell.startswith("#") and any(letter.isalpha() for letter in cell)


def counts_rows(cells: list[str]) -> bool:
    """Whether these are the row numbers that R and pandas write."""
    return any(cells == [str(start + k) for k in range(len(cells))] for start in (0, 1))


def _has_hash(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and cells[0] != "#N/A"


def _header(top: list[Row]) -> tuple[int, list[str]]:
    """The position and cells of the first row that is as wide as the data. What is above it is a title."""
    rows = [list(dropwhile(not_, reversed(row.cells)))[::-1] for row in top]
    body = [cells for cells in rows if not _has_hash(cells)] or rows
    width = median_high(len(cells) for cells in body[len(body) // 2 :])
    wide = [k for k, cells in enumerate(rows) if len(cells) >= width and sum(map(bool, cells)) >= width / 2]
    start = _past_headings(rows, wide[0] if wide else 0)
    # R's write.table leaves out the header of the row names.
    if start and len(top[start - 1].cells) == width - 1 and _is_data(rows, start) and rows[0][0] not in GCT_VERSIONS:
        return start - 1, ["", *rows[start - 1]]
    return start, rows[start]


def _past_headings(rows: list[list[str]], k: int) -> int:
    if k <= 1 and rows[0][0] in GCT_VERSIONS and len(rows) > 2:
        return 2
    if _has_hash(rows[k]):
        plain = next((j for j in range(k, len(rows)) if not _has_hash(rows[j])), len(rows))
        if plain < len(rows) and _is_header(rows, plain):
            return _past_headings(rows, plain)
        # The last remark can be the header, as BED's "#chr" is, unless it is a row of values whose name starts so.
        wide = [j for j in range(k, plain) if len(rows[j]) >= len(rows[k])]
        return max((j for j in wide if not any(map(NUMBER.fullmatch, rows[j][1:]))), default=wide[-1])
    # Gaps mark a row of headings over groups of columns.
    return k + 1 if "" in rows[k][1:] and k + 1 < len(rows) and _is_header(rows, k + 1) else k


def _is_header(rows: list[list[str]], k: int) -> bool:
    return all(rows[k][1:]) and not _is_data(rows, k)


def _is_data(rows: list[list[str]], k: int) -> bool:
    """Whether row `k` has a number, or a label that comes again in its column."""
    again = (cell and cell == other for later in rows[k + 1 :] for cell, other in zip(rows[k], later, strict=False))
    return any(NUMBER.fullmatch(cell) for cell in rows[k][1:]) or any(again)
