"""The numbers of a table, parsed a batch of rows at a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from statistics import mode

import numpy as np

from transnet._utils.files import CutShortError
from transnet._utils.terms import option
from transnet.io._tables.table import MISSING, NUMBER, Row, Table

BATCH_CELLS = 2**23


def decimal_mark(table: Table, columns: list[int]) -> str | None:
    """The point or comma that the first rows show, or None if they have only whole numbers."""
    cells = [row[k] for row in table.preview for k in columns[:500] if NUMBER.fullmatch(row[k].replace(" ", ""))]
    marked = [cell for cell in cells if "." in cell or "," in cell]
    if not marked:
        return None
    if clear := [cell for cell in marked if not re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell)]:
        return mode(map(_mark_of, clear))
    # 1.234 is a fraction, unless the file is European and has whole numbers too.
    if all("." in cell for cell in marked) and (table.delimiter != ";" or marked == cells):
        return "."
    raise ValueError(
        f"{table.name}: {marked[0]!r} may be a fraction or a number of thousands. Pass the file's decimal mark as "
        f"{option('decimal', '.')} or {option('decimal', ',')}."
    )


def _mark_of(cell: str) -> str:
    last = max(".,", key=cell.rfind)
    return last if cell.count(last) == 1 else ".,".replace(last, "")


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


def parse(batch: list[Row], table: Table, columns: list[int], decimal: str | None) -> np.ndarray:
    """`batch` by `columns` as float64."""
    from pyarrow import ArrowInvalid

    with suppress(ArrowInvalid):
        return _numbers(batch, columns, decimal or ".")
    batch = _without_thousands_separators(batch, decimal)
    try:
        return _numbers(batch, columns, decimal or ".")
    except ArrowInvalid as error:
        raise ValueError(_bad_cell(batch, table, columns, decimal or ".") or f"{table.name}: {error}") from None


def _numbers(batch: list[Row], columns: list[int], decimal: str) -> np.ndarray:
    import pyarrow as pa
    from pyarrow import csv

    text = "\n".join(row.text for row in batch).encode() + b"\n"
    wanted = [f"f{k}" for k in columns]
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
    return np.array(parsed.combine_chunks().to_batches()[0].to_tensor(null_to_nan=True).to_numpy())


def _without_thousands_separators(batch: list[Row], decimal: str | None) -> list[Row]:
    separator = re.compile({".": "[, ]", ",": "[. ]", None: " "}[decimal])
    grouped = re.compile(rf"(?<![^\t])-?[1-9]\d{{0,2}}({separator.pattern}\d{{3}})+(?![^\t{decimal or '.'}])")
    return [Row(row.number, grouped.sub(lambda found: separator.sub("", found[0]), row.text)) for row in batch]


def _bad_cell(batch: list[Row], table: Table, columns: list[int], decimal: str) -> str | None:
    number = re.compile(rf"[-+]?((\d+[{decimal}]?\d*|[{decimal}]\d+)(e[-+]?\d+)?|inf(inity)?|nan)", re.I | re.ASCII)
    for row in batch:
        cells = row.cells
        for k in columns:
            if cells[k] not in MISSING and not number.fullmatch(cells[k]):
                return (
                    f"{table.name}, line {row.number}, column {table.header[k]!r}: {cells[k]!r} is not a number. "
                    f"Write numbers with the decimal mark {decimal!r} (or pass decimal=), and missing values as NA."
                )
    return None
