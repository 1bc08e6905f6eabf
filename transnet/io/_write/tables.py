"""Tables to CSV, TSV and xlsx, with every name kept as text."""

import csv
import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from transnet._utils.messages import listing, logger
from transnet._utils.terms import option
from transnet.io._write.legend import legend
from transnet.io._write.methods import methods
from transnet.io._write.results import Results

_SHEET_ROWS, _CELL_CHARACTERS = 2**20 - 1, 2**15 - 1
_CUT = " ... (cut at the limit of a cell; a .csv file holds all)"
# In characters: the narrowest and the widest column of a sheet, and the rows that decide.
_NARROWEST_COLUMN, _WIDEST_COLUMN, _ROWS_FOR_WIDTH = 11, 70, 200
# What a spreadsheet takes for the start of a formula, unless it is a number.
_FORMULA = re.compile(r"(?![+-]\d*\.?\d+\Z)[=+\-@\t\r]")
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_text(table: pd.DataFrame, path: Path, separator: str, *, escape_formulas: bool) -> None:
    texts = texts_in(table)
    if formulas := {name: f"'{name}" for name in texts if escape_formulas and _FORMULA.match(name)}:
        logger.warning(
            f"In {path.name}, {listing(formulas)} got a leading apostrophe, so that spreadsheets do not run them as "
            f"formulas. {option('escape_formulas', False)} writes them as they are."
        )
        table = table.replace(formulas)
    # Before Python 3.13 a carriage return is quoted only if it ends the lines, or if all text is.
    quoting = csv.QUOTE_NONNUMERIC if any("\r" in name for name in texts) else csv.QUOTE_MINIMAL
    table.to_csv(path, sep=separator, index=False, quoting=quoting)


def write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    from xlsxwriter import Workbook

    for name, table in tables.items():
        if len(table) > _SHEET_ROWS:
            raise ValueError(f"A sheet holds {_SHEET_ROWS:,} rows, but there are {len(table):,} {name}. Write .csv.")
    # In memory, so that a full disk raises an ordinary OSError.
    with Workbook(content := BytesIO(), {"in_memory": True}) as workbook:
        for name, table in tables.items():
            sheet = workbook.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for k, (title, column) in enumerate(table.items()):
                first = [str(title), *column.head(_ROWS_FOR_WIDTH - 1)]
                longest = max(len(cell) for cell in first if isinstance(cell, str))
                sheet.set_column(k, k, min(max(longest + 2, _NARROWEST_COLUMN), _WIDEST_COLUMN))
                _write_cell(sheet, 0, k, str(title))
                write = _cell_writer(sheet, column.to_numpy())
                for row, cell in enumerate(column.to_numpy(object, na_value=""), 1):
                    write(row, k, cell)
    path.write_bytes(content.getvalue())


def _cell_writer(sheet: Any, cells: np.ndarray) -> Callable[[int, int, Any], object]:
    """Most columns are of one type, and need no look at each cell."""
    if cells.dtype.kind in "iuf" and np.isfinite(cells).all():
        return sheet.write_number
    if set(map(type, cells)) == {str} and all(0 < len(text) <= _CELL_CHARACTERS for text in set(cells)):
        return sheet.write_string
    return partial(_write_cell, sheet)


def _write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    """By its type, as `sheet.write` would make a formula or a link of some names."""
    if isinstance(value, bool | np.bool_):
        sheet.write_boolean(row, column, bool(value))
    elif isinstance(value, float | int | np.number) and math.isfinite(value):
        sheet.write_number(row, column, value)
    elif len(text := str(value)) > _CELL_CHARACTERS:
        sheet.write_string(row, column, text[: _CELL_CHARACTERS - len(_CUT)] + _CUT)
    elif text:
        sheet.write_string(row, column, text)


def texts_in(table: pd.DataFrame) -> list[str]:
    """Every distinct text in the table and its header."""
    cells = pd.unique(table.select_dtypes(exclude=["number", "bool"]).to_numpy().ravel())
    return [cell for cell in dict.fromkeys([*table.columns, *cells]) if isinstance(cell, str)]


def sheets(results: Results, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The tables, and then the parameters, the legend and the methods."""
    paragraphs, references = methods(results, tables)
    described = {**tables, "parameters": results.parameters()}
    return described | {
        "legend": legend(described, results.kind),
        "methods": pd.DataFrame({"methods": [*paragraphs, *references]}),
    }
