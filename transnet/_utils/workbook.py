"""The cells of an xlsx file."""

from pathlib import Path
from typing import Any

from transnet._utils.files import existing, refuse_other_format
from transnet._utils.messages import listing, unknown
from transnet._utils.terms import option

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
# A sheet's table starts within this many rows.
_FIRST_ROWS = 60


def sheet_rows(path: Path) -> list[list[str]]:
    """The rows of the only sheet with a table, as text and all of one width."""
    return [list(map(cell_text, cells)) for cells in sheet_cells(path)]


def cell_text(cell: Any) -> str:
    # A workbook stores the id 101 as 101.0.
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).split())


def sheet_cells(path: Path, name: str | None = None) -> list[list[Any]]:
    """The cells of the named sheet, or of the only one with a table. An error such as #DIV/0! comes as its text."""
    from python_calamine import CalamineError, CalamineWorkbook, CellError

    with existing(path).open("rb") as file:
        if not (first_bytes := file.read(8)).startswith(b"PK"):
            refuse_other_format(path.name, first_bytes)
    try:
        with CalamineWorkbook.from_path(existing(path)) as book:
            if name is not None and name not in book.sheet_names:
                raise unknown("sheet", name, book.sheet_names)
            titles = [name] if name else book.sheet_names
            sheets = [book.get_sheet_by_name(title, load_merged_cells=True) for title in titles]
    except CalamineError as error:
        raise ValueError(f"{path.name} is not a complete xlsx file ({error}). Save or copy it again.") from None
    sheet, *others = [one for one in sheets if len(_table_rows(one.to_python(nrows=_FIRST_ROWS))) > 1] or sheets[:1]
    if others:
        raise ValueError(
            f"{path.name} has tables in the sheets {listing(one.name for one in (sheet, *others))}. Choose that of "
            f"the expression values with {option('sheet')}; any other table needs a file of its own."
        )
    stored = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[cell.value if isinstance(cell, CellError) else cell for cell in cells] for cells in stored]
    return _unmerged(rows, sheet.merged_cell_ranges)


def _table_rows(rows: list[list[Any]]) -> list[int]:
    return [k for k, cells in enumerate(rows) if len(cells) - cells.count("") > 1]


def _unmerged(rows: list[list[Any]], ranges: list) -> list[list[Any]]:
    """Each part of a merged cell gets its value. A title, a note or the top heading keeps to its first column."""
    body = set(_table_rows(rows)[1:])
    for (top, left), (bottom, right) in ranges:
        for cells in rows[top : bottom + 1]:
            for column in range(left, min(right if top in body else left, len(cells) - 1) + 1):
                cells[column] = rows[top][left]
    return rows
