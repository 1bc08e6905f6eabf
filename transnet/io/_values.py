"""The numbers of a table, parsed a batch of rows at a time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from transnet._text import CutShortError
from transnet.io._table import MISSING, Row, Table

BATCH_CELLS = 2**23


def decimal_mark(table: Table, columns: list[int]) -> str:
    """The point or comma that the first rows show, unless it may separate thousands."""
    cells = [row[k] for row in table.preview for k in columns[:500] if row[k] not in MISSING]
    points, commas = ([cell for cell in cells if mark in cell] for mark in ".,")
    marked = points or commas
    if not marked or (points and table.delimiter != ";"):
        return "."
    thousands = all(re.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+", cell) for cell in marked)
    if thousands and (commas or len(marked) < len(cells)):
        raise ValueError(
            f"{table.name}: {marked[0]!r} may have a decimal mark or a separator of thousands. Pass "
            f"decimal={'.' if points else ','!r} for the first; for the second, save the file without separators."
        )
    return "." if points else ","


def batches(table: Table) -> Iterator[list[Row]]:
    """The rows, each as wide as the header."""
    rows = (_fitted(row, table) for row in table.rows)
    while batch := list(islice(rows, max(BATCH_CELLS // len(table.header), 1))):
        yield batch


def _fitted(row: Row, table: Table) -> Row:
    extra = row.text.count("\t") + 1 - len(table.header)
    if not extra:
        return row
    if extra > 0 and row.text.endswith("\t" * extra):
        return Row(row.number, row.text[:-extra])
    found = f"{table.name}, line {row.number} ({row.cells[0]!r}) has {len(row.cells)} cells, not {len(table.header)}."
    if extra < 0:
        raise CutShortError(f"{found} The file may be cut short; if values are missing, write them as NA.")
    raise ValueError(f"{found} The header may lack a name, or a cell may hold the separator.")


def parse(batch: list[Row], table: Table, columns: list[int], decimal: str) -> np.ndarray:
    """`batch` by `columns` as float64."""
    import pyarrow as pa
    from pyarrow import csv

    text = "\n".join(row.text for row in batch).encode() + b"\n"
    wanted = [f"f{k}" for k in columns]
    try:
        parsed = csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(autogenerate_column_names=True, block_size=len(text) + 1, use_threads=False),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.float64()),
                null_values=sorted(MISSING),
                decimal_point=decimal,
            ),
        )
    except pa.ArrowInvalid as error:
        raise ValueError(_bad_cell(batch, table, columns, decimal) or f"{table.name}: {error}") from None
    return np.array(parsed.combine_chunks().to_batches()[0].to_tensor(null_to_nan=True).to_numpy())


def _bad_cell(batch: list[Row], table: Table, columns: list[int], decimal: str) -> str | None:
    number = re.compile(rf"[-+]?((\d+[{decimal}]?\d*|[{decimal}]\d+)(e[-+]?\d+)?|inf(inity)?|nan)", re.I | re.ASCII)
    for row in batch:
        cells = row.cells
        for k in columns:
            if cells[k] not in MISSING and not number.fullmatch(cells[k]):
                return (
                    f"{table.name}, line {row.number}, column {table.header[k]!r}: {cells[k]!r} is not a number. "
                    f"Write numbers with the decimal mark {decimal!r} (or pass decimal=) and no separator of "
                    "thousands, and missing values as NA."
                )
    return None
