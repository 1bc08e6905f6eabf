"""The rows of a delimited file, a workbook or a Parquet file, a batch at a time."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from transnet._utils.delimited import NUMBER, Bytes, OpenQuoteError, Splitter, as_text, separator_of, split_lines
from transnet._utils.files import CutShortError, existing, lines, opened, suffix
from transnet._utils.parallel import threads
from transnet._utils.terms import option
from transnet._utils.workbook import WORKBOOK_SUFFIXES, cell_text, sheet_cells

# Each call of pyarrow costs some time for every column, so a block must hold hundreds of GTEx's rows.
BLOCK_BYTES = 2**25
BATCH_CELLS = 2**22
# Below this size, loading numba takes longer than dropping unwanted columns saves.
LARGE_FILE_BYTES = 2**28
# Splitting takes twice as long as unpacking, so more threads would wait.
_SPLITTING_THREADS = 2
# The first rows are looked at one cell at a time, so of very wide ones a dozen must do.
_HEAD_CHARACTERS, _FEWEST_HEAD_ROWS = 500_000, 12
# A quoted cell may go on over this many lines.
_LONGEST_CELL = 100
# Text that is no table: how its first line starts, what the file is, and what to do.
_FIRST_LINES = (
    ("<Header>", "a NanoString nCounter (RCC) file", "Export a table of genes by samples from nSolver."),
    (r"<(\?xml|!doctype|html)", "XML or a web page", "If it was meant to be a table, download it again."),
    (r"\^(DATABASE|SERIES|DATASET|SAMPLE|PLATFORM) =", "in GEO's SOFT format", "Give the series matrix instead."),
    (r"\^HEADER|!Checksum", "a SomaScan (ADAT) file", "Export a table of proteins by samples, as SomaDataIO can."),
    (
        r"\[CEL\]|ATF\s+1(\.0)?\s*$|TYPE\ttext\ttext",
        "the raw scan of one array",
        "Summarise the arrays first, as limma does.",
    ),
    ("%%MatrixMarket", "a sparse matrix", "Name it matrix.mtx, with barcodes.tsv and features.tsv beside it."),
)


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


class Batch(NamedTuple):
    first_line: int
    cells: pa.Table  # the columns of text, then those of numbers


class Source(Protocol):
    # Whether numbers are stored as numbers, so that a point in one is a decimal point.
    is_typed: bool

    def head(self, n_rows: int, at_least: int = 0) -> list[list[str]]: ...

    def batches(self, wanted: Wanted) -> Iterator[Batch]: ...


def open_source(path: Path, sheet: str | None = None) -> Source:
    if suffix(path) in WORKBOOK_SUFFIXES:
        return Sheet(sheet_cells(path, sheet))
    if sheet is not None:
        raise ValueError(f"{option('sheet')} applies to xlsx files, not to {path.name}.")
    return Parquet(path) if suffix(path) in (".parquet", ".pq") else Text(path)


class Text:
    is_typed = False

    def __init__(self, path: Path) -> None:
        self.path, self.separator = path, "\t"

    def head(self, n_rows: int, at_least: int = 0) -> list[list[str]]:
        found: list[str] = []
        content, size = [], 0
        with closing(lines(self.path)) as text:
            for line in text:
                if not found:
                    _refuse_other_format(self.path.name, line)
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
        before = 0
        try:
            with opened(self.path) as file:
                for cells, misfits in _ahead(partial(self._split, wanted=wanted), _blocks(file)):
                    for row in misfits:
                        if before + row.number > wanted.after:
                            self._check_width(row, before + row.number, wanted)
                    skipped = max(wanted.after - before, 0)
                    if skipped < len(cells):
                        yield Batch(before + skipped + 1, cells.slice(skipped))
                    before += len(cells)
        except OpenQuoteError as error:
            raise error.located(self.path.name, before) from None

    def _split(self, block: Bytes, wanted: Wanted) -> tuple[pa.Table, list[Any]]:
        if not block.isascii():
            block = block.decode("utf-8-sig").encode()
        block, wanted = self._narrowed(self._without_remarks(block, wanted.width), wanted)
        splitter, text = Splitter(self.separator, wanted.width), dict.fromkeys(wanted.text, pa.string())
        try:
            return splitter.split(block, text | dict.fromkeys(wanted.numbers, wanted.number_type()))
        except pa.ArrowInvalid:
            return splitter.split(block, text | dict.fromkeys(wanted.numbers, pa.string()))

    def _narrowed(self, block: Bytes, wanted: Wanted) -> tuple[Bytes, Wanted]:
        """Without the unwanted columns, where that saves time."""
        columns = np.unique([*wanted.text, *wanted.numbers, wanted.width - 1])
        if self.separator == " " or 2 * len(columns) > wanted.width or self.path.stat().st_size < LARGE_FILE_BYTES:
            return block, wanted
        from transnet.io._read.tables.narrow import narrowed

        if (kept := narrowed(block, self.separator, np.isin(np.arange(wanted.width), columns))) is None:
            return block, wanted
        text, numbers = (np.searchsorted(columns, some).tolist() for some in (wanted.text, wanted.numbers))
        return kept, replace(wanted, width=len(columns), text=text, numbers=numbers)

    def _without_remarks(self, block: Bytes, width: int) -> Bytes:
        if b"#" not in block and b"!" not in block:
            return block

        def is_remark(line: Bytes) -> bool:
            if not line.startswith(b"#"):
                return line.startswith(b"!")
            return not is_named_row(line.decode().split(self.separator), width)

        return b"".join(b"\n" if is_remark(line) else line + b"\n" for line in block.splitlines())

    def _check_width(self, row: Any, line: int, wanted: Wanted) -> None:
        extra = row.actual_columns - wanted.width
        is_padded = extra > 0 and row.text.replace(" ", "").replace('""', "").endswith(self.separator * extra)
        if is_padded or not row.text.strip(f' \t\xa0"{self.separator}'):
            return
        name = row.text.partition(self.separator)[0][:80]
        found = f"{self.path.name}, line {line} ({name!r}) has {row.actual_columns} cells, not {wanted.width}."
        if row.text.count('"') % 2:
            raise ValueError(f"{found} A quote in it is not closed. Close or delete it.")
        if extra > 0:
            raise ValueError(f"{found} The header may lack a name, or a cell may hold the separator or a stray quote.")
        if not wanted.allow_short_rows:
            raise CutShortError(f"{found} The file may be cut short; if values are missing, write them as NA.")


def _refuse_other_format(name: str, first_line: str) -> None:
    for start, kind, remedy in _FIRST_LINES:
        if re.match(start, first_line.lstrip('" '), re.IGNORECASE):
            raise ValueError(f"{name} is {kind}, which transnet does not read. {remedy}")


def is_named_row(cells: Sequence[str], width: int) -> bool:
    """Whether cells that start with "#" are a row whose name does, and no remark."""
    if len(cells) > 1 and NUMBER.fullmatch(cells[1].strip()) and not cells[0].startswith(("# ", "##")):
        return True
    return len(cells) >= width and any(cells[1:]) and not cells[0].startswith(("# ", "##"))


def _blocks(file: Any) -> Iterator[bytearray]:
    """Yield whole rows. The first block is small, as its header and unknown decimal mark make it slow."""
    block = bytearray(file.read(BLOCK_BYTES // 8 + 1))
    while block:
        block += file.readline()
        is_open = b'"' in block and block.count(b'"') % 2
        for _ in range(_LONGEST_CELL if is_open else 0):
            block += (line := file.readline())
            if line.count(b'"') % 2:
                break
        yield block
        block = bytearray(BLOCK_BYTES if file.peek(1) else 0)
        del block[file.readinto(block) :]


def _ahead(split: Callable[[Bytes], Any], blocks: Iterator[bytearray]) -> Iterator[Any]:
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


class Sheet:
    def __init__(self, rows: list[list[Any]]) -> None:
        self.rows = [list(map(cell_text, cells)) for cells in rows]
        texts = (cell.strip() for cells in rows for cell in cells if isinstance(cell, str))
        self.is_typed = not any("." in text and NUMBER.fullmatch(text) for text in texts)

    def head(self, n_rows: int, at_least: int = 0) -> list[list[str]]:
        return self.rows[: n_rows + at_least]

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        rows = [
            cells if not cells[0].startswith("#") or is_named_row(cells, wanted.width) else [""] * len(cells)
            for cells in self.rows[wanted.after :]
        ]
        for line, cells in enumerate(rows, wanted.after + 1):
            if any(cells[wanted.width :]):
                raise ValueError(f"Row {line} of the sheet has more cells than the header's {wanted.width}.")
        columns = {str(k): [cells[k] for cells in rows] for k in chain(wanted.text, wanted.numbers)}
        yield Batch(wanted.after + 1, pa.table({k: pa.array(cells, pa.string()) for k, cells in columns.items()}))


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
            yield Batch(line, _cast(cells, len(wanted.text) if are_numbers else len(names)))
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
