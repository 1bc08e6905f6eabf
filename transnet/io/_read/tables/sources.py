"""The rows of a delimited file, a workbook or a Parquet file, a batch at a time."""

import csv
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from io import BufferedReader, BytesIO, StringIO
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from pyarrow import compute
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from transnet._utils.delimited import LONGEST_CELL, MISSING, NUMBER, cells_by_line, separator_of, split_lines
from transnet._utils.files import CutShortError, existing, lines, opened, suffix
from transnet._utils.parallel import threads
from transnet._utils.terms import option
from transnet._utils.workbook import WORKBOOK_SUFFIXES, cell_text, sheet_cells

Bytes: TypeAlias = bytes | bytearray
# The number of the first line, and the columns of text followed by those of numbers.
Batch: TypeAlias = tuple[int, pa.Table]

# Each call of pyarrow costs some time for every column, so a block must hold hundreds of GTEx's rows.
BLOCK_BYTES = 2**25
BATCH_CELLS = 2**22
# Below this size, loading numba takes longer than dropping unwanted columns saves.
LARGE_FILE_BYTES = 2**28
# Splitting takes twice as long as unpacking, so more threads would wait.
_SPLITTING_THREADS = 2
# The first rows are looked at one cell at a time, so of very wide ones a dozen must do.
_HEAD_CHARACTERS, _FEWEST_HEAD_ROWS = 500_000, 12


@dataclass(frozen=True)
class Wanted:
    """The cells to read: below row `after`, of a table that is `width` wide."""

    after: int
    width: int
    text: Sequence[int]
    numbers: Sequence[int] = ()
    # The type to try for `numbers`. Where it fails they come as text.
    number_type: Callable[[], pa.DataType] = pa.string
    allow_short_rows: bool = False


def open_source(path: Path, sheet: str | None = None) -> "Text | Parquet":
    if suffix(path) in WORKBOOK_SUFFIXES:
        return Sheet(path, sheet)
    if sheet is not None:
        raise ValueError(f"{option('sheet')} applies to xlsx files, not to {path.name}.")
    return Parquet(path) if suffix(path) in (".parquet", ".pq") else Text(path)


class Text:
    """pyarrow splits blocks of regular rows. A block with remarks, ragged rows or odd quotes is tidied for it."""

    # Whether numbers are stored as numbers, so that a point in one is a decimal point.
    is_typed = False

    def __init__(self, path: Path) -> None:
        self.path, self.separator = path, "\t"

    def head(self, n_rows: int, at_least: int = 0) -> list[list[str]]:
        found: list[str] = []
        content, size = [], 0
        with closing(lines(self.path)) as text:
            for line in text:
                # GEO's descriptions, which start with "!", are read on their own.
                found.append("" if line.startswith("!") else line)
                if line.strip() and not line.startswith(("# ", "##", "!")):
                    content.append(line)
                    size += len(line)
                is_large = size > _HEAD_CHARACTERS and len(content) >= _FEWEST_HEAD_ROWS + at_least
                if is_large or len(content) >= n_rows + at_least:
                    break
        self.separator = separator_of(content)
        return split_lines(found, self.separator, self.path.name)

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        line = wanted.after + 1
        with self._opened() as file:
            for found in _ahead(partial(self._split_if_regular, wanted=wanted), _blocks(file, wanted.after)):
                cells = found if isinstance(found, pa.Table) else self._split(self._tidied(found, line, wanted), wanted)
                yield line, cells
                line += len(cells)

    def _opened(self) -> AbstractContextManager[Any]:
        return opened(self.path)

    def _split_if_regular(self, block: Bytes, wanted: Wanted) -> pa.Table | Bytes:
        """The cells, or else the block as it is."""
        # Looking for one byte is many times quicker than looking for two.
        has_quotes, marks = b'"' in block, [mark for mark in (b"#", b"!") if mark in block]
        has_remarks = any(block.startswith(mark) or b"\n" + mark in block or b"\r" + mark in block for mark in marks)
        if has_remarks or (has_quotes and self.separator != " " and b' "' in block):
            return block
        try:
            cells = self._split(block, wanted)
        except pa.ArrowInvalid:
            return block
        return block if has_quotes and len(cells) != len(block.splitlines()) else cells

    def _split(self, block: Bytes, wanted: Wanted) -> pa.Table:
        columns = np.unique([*wanted.text, *wanted.numbers, wanted.width - 1])
        if 2 * len(columns) <= wanted.width and existing(self.path).stat().st_size >= LARGE_FILE_BYTES:
            from transnet.io._read.tables.narrow import narrowed

            if (kept := narrowed(block, self.separator, np.isin(np.arange(wanted.width), columns))) is not None:
                return self._read_csv(kept, columns.tolist(), wanted)
        return self._read_csv(block, range(wanted.width), wanted)

    def _read_csv(self, block: Bytes, columns: Sequence[int], wanted: Wanted) -> pa.Table:
        """The wanted cells of a block that has these `columns` of the table."""

        def read(number_type: pa.DataType) -> pa.Table:
            types = {str(k): pa.string() for k in wanted.text} | {str(k): number_type for k in wanted.numbers}
            return read_csv(
                pa.py_buffer(block),
                ReadOptions(column_names=list(map(str, columns)), block_size=len(block) + 1, use_threads=False),
                ParseOptions(delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False),
                ConvertOptions(include_columns=list(types), column_types=types, null_values=sorted(MISSING)),
            )

        try:
            return read(wanted.number_type())
        except pa.ArrowInvalid:
            return read(pa.string())

    def _tidied(self, block: Bytes, first_line: int, wanted: Wanted) -> bytes:
        """With a row of the table's width for each line."""
        writer = csv.writer(tidy := StringIO(), delimiter=self.separator)
        text = [line.decode("utf-8-sig") for line in block.splitlines()]
        for line, cells in enumerate(cells_by_line(text, self.separator, wanted.width, self.path.name), first_line):
            if is_remark(cells, wanted.width) or not any(map(str.strip, cells)):
                cells = []
            elif any(map(str.strip, cells[wanted.width :])):
                remedy = "The header may lack a name, or a cell may hold the separator or a stray quote."
                raise ValueError(f"{self._misfit(cells, line, wanted)} {remedy}")
            elif len(cells) < wanted.width and not wanted.allow_short_rows:
                remedy = "The file may be cut short; if values are missing, write them as NA."
                raise CutShortError(f"{self._misfit(cells, line, wanted)} {remedy}")
            writer.writerow((cells + [""] * wanted.width)[: wanted.width])
        return tidy.getvalue().encode()

    def _misfit(self, cells: list[str], line: int, wanted: Wanted) -> str:
        return f"{self.path.name}, line {line} ({cells[0][:80]!r}) has {len(cells)} cells, not {wanted.width}."


class Sheet(Text):
    """A sheet of a workbook is read as the text that it would be saved as."""

    def __init__(self, path: Path, name: str | None) -> None:
        super().__init__(path)
        rows = sheet_cells(path, name)
        texts = (cell.strip() for cells in rows for cell in cells if isinstance(cell, str))
        self.is_typed = not any("." in text and NUMBER.fullmatch(text) for text in texts)
        self.rows = [list(map(cell_text, cells)) for cells in rows]

    def head(self, n_rows: int, at_least: int = 0) -> list[list[str]]:
        return self.rows[: n_rows + at_least]

    def _opened(self) -> AbstractContextManager[Any]:
        csv.writer(text := StringIO(), delimiter=self.separator).writerows(self.rows)
        return BufferedReader(BytesIO(text.getvalue().encode()))


def is_remark(cells: Sequence[str], width: int) -> bool:
    """Whether a line starts with "!" or "#", and is no row whose name does."""
    if cells[0] == "#" or cells[0].startswith(("!", "# ", "##")):
        return True
    if cells[0] == "#N/A" or not cells[0].startswith("#"):
        return False
    has_number = len(cells) > 1 and NUMBER.fullmatch(cells[1].strip())
    return not (has_number or (len(cells) >= width and any(cells[1:])))


def _blocks(file: Any, skipped: int) -> Iterator[Bytes]:
    """Yield whole rows after the first `skipped` lines. The first block is small, as its decimal mark is unknown."""
    # The lines of old Macs end in a carriage return, at which `readline` does not stop.
    top = b"".join(islice(file, skipped)).splitlines(keepends=True)
    block = bytearray().join([*top[skipped:], file.read(BLOCK_BYTES // 8 + 1)])
    while block:
        block += file.readline()
        is_open = b'"' in block and block.count(b'"') % 2
        for _ in range(LONGEST_CELL if is_open else 0):
            block += (line := file.readline())
            if line.count(b'"') % 2:
                break
        yield block
        block = bytearray(BLOCK_BYTES if file.peek(1) else 0)
        del block[file.readinto(block) :]


def _ahead(split: Callable[[Bytes], Any], blocks: Iterator[Bytes]) -> Iterator[Any]:
    """`map`, where later blocks are unpacked and split while the caller works on this one."""
    yield from map(split, islice(blocks, 1))
    with threads(None) as available:
        workers = min(available, _SPLITTING_THREADS)
    if workers == 1:
        yield from map(split, blocks)
        return
    with ThreadPoolExecutor(workers) as pool:
        waiting: deque[Future[Any]] = deque()
        for block in blocks:
            waiting.append(pool.submit(split, block))
            if len(waiting) > workers:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


class Parquet:
    is_typed = True

    def __init__(self, path: Path) -> None:
        self.path = existing(path)
        with self._opened() as file:
            schema = file.schema_arrow
        # pandas stores its index last, and a range of row numbers not at all.
        index = [name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)]
        self.names = index + [name for name in schema.names if name not in index]

    def head(self, n_rows: int, at_least: int = 0) -> list[list[str]]:
        header = ["" if name.startswith("__index_level_") else name for name in self.names]
        with closing(self._read(self.names, n_rows)) as tables:
            first = next(tables, None)
        return [header] if first is None else [header, *as_text(_cast(first, len(header))).tolist()]

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        names, line = [self.names[k] for k in chain(wanted.text, wanted.numbers)], 2
        for cells in self._read(names, max(BATCH_CELLS // len(names), 1)):
            numbers = cells.schema.types[len(wanted.text) :]
            are_numbers = all(pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in numbers)
            yield line, _cast(cells, len(wanted.text) if are_numbers else len(names))
            line += len(cells)

    def _read(self, names: list[str], n_rows: int) -> Any:
        with self._opened() as file:
            for batch in file.iter_batches(n_rows, columns=names):
                yield pa.Table.from_batches([batch]).select(names)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        try:
            with ParquetFile(self.path) as file:
                yield file
        except (pa.ArrowInvalid, OSError) as error:
            raise ValueError(f"{self.path.name} is not a complete Parquet file: {error}") from None


def _cast(cells: pa.Table, n_text: int) -> pa.Table:
    """The first columns as text, and the others as numbers."""
    types = [pa.string()] * n_text + [pa.float64()] * (cells.num_columns - n_text)
    try:
        return cells.cast(pa.schema(zip(cells.column_names, types, strict=True)), safe=False)
    except pa.ArrowNotImplementedError as error:
        raise ValueError(f"A column of the Parquet file holds neither text nor numbers: {error}") from None


def flat(cells: pa.Table) -> pa.Array:
    """Columns of one type, end to end."""
    return pa.concat_arrays([chunk for column in cells.columns for chunk in column.chunks])


def as_text(cells: pa.Table) -> np.ndarray:
    """Columns of text as an array of rows, with single spaces between words and none around them."""
    if not cells.num_rows or not cells.num_columns:
        return np.empty((cells.num_rows, cells.num_columns), object)
    text = compute.replace_substring_regex(flat(cells).fill_null(""), r"[\s\pZ]+", " ")
    return compute.utf8_trim_whitespace(text).to_numpy(zero_copy_only=False).reshape(cells.num_columns, -1).T
