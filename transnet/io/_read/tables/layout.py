"""Which cells of a table are expression values, and which way round they lie."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial

import numpy as np
import pandas as pd

from transnet._genes.symbols import ENTREZ_COLUMNS, SYMBOL_COLUMNS, spelling
from transnet._utils.delimited import MISSING, NUMBER
from transnet._utils.messages import listing, logger, unknown
from transnet._utils.terms import option
from transnet.io._read.request import Axis, Request
from transnet.io._read.tables import titles
from transnet.io._read.tables.annotations import column_names
from transnet.io._read.tables.doubts import doubtful, other_rows
from transnet.io._read.tables.sources import Parquet
from transnet.io._read.tables.table import Table, counts_rows, is_word

# The share of names by which one way round must beat the other.
_CLEAR_MAJORITY = 0.4
# A table with a row for each value has no more columns than this. Olink's have about 30.
_WIDEST_LONG_TABLE = 50
# In such a table at least this share of the pairs of a sample and a gene has a row, and of the rows a pair of its own.
_FILLED, _DISTINCT = 0.5, 0.8
# With fewer, rows and columns can share their names by chance.
_FEWEST_SHARED_NAMES = 3


@dataclass
class Layout:
    table: Table
    genes_in: Axis
    name_column: int | None  # None if the rows have no names
    annotation_columns: list[int] = field(default_factory=list)
    value_columns: list[int] = field(default_factory=list)
    is_plain: bool = False  # no format says which of its rows and columns are samples
    # What a file says of itself, and of each column by its position.
    declared_rows: int | None = None
    column_annotations: pd.DataFrame | None = None
    decimal: str | None = None
    # The program that wrote it, if the file is of one sample.
    program: str | None = None
    length_column: int | None = None  # the effective lengths that its counts are to be scaled by

    @property
    def value_titles(self) -> list[str]:
        return [self.table.header[k] for k in self.value_columns]

    @property
    def columns_are(self) -> titles.Kind:
        return "samples" if self.genes_in == "rows" else "genes"

    @property
    def rows_are(self) -> titles.Kind:
        return "genes" if self.genes_in == "rows" else "samples"


def plain_layout(table: Table, request: Request) -> Layout:
    """The layout of a table of no known kind."""
    whole = _with_header(table, request)
    fields, table = whole.skipping(_count_describing_rows(whole, None, request))
    # The first row may hold groups or panels, and a later one the names.
    titles_repeat = len(set(table.header)) < len(table.header)
    if titles_repeat and (naming := [k for k, cells in enumerate(fields) if len(set(cells)) >= len(table.header)]):
        table, fields[naming[0]] = replace(table, header=fields[naming[0]][: len(table.header)]), table.header
    if (names := name_column(table, request)) is not None:
        _refuse_square(table, names)
        _refuse_long(table, names)
    genes_in = request.genes_in or ("columns" if names is None else _orientation(table, names, request))
    rows_are: titles.Kind = "genes" if genes_in == "rows" else "samples"
    more, table = table.skipping(_count_describing_rows(table, rows_are, request) if names == 0 else 0)
    layout = split_columns(Layout(table, genes_in, names, is_plain=True), request)
    # TCGA's matrices have a second header, which says "normalized_count" under each sample.
    fields = [cells for cells in fields + more if spelling(cells[0]) not in titles.NAMES or len(set(cells[1:])) > 1]
    layout.column_annotations = described_by(fields, table, names or 0)
    _refuse_doubtful_columns(layout, request)
    return layout


def described_by(rows: list[list[str]], table: Table, names: int = 0) -> pd.DataFrame | None:
    """What some rows say of each column of the table."""
    if not rows:
        return None
    described = pd.DataFrame(rows, dtype=object).T.reindex(range(len(table.header)))
    return described.set_axis(column_names(list(described.loc[names])), axis=1)


def split_columns(layout: Layout, request: Request, leading: int = 0) -> Layout:
    """Tell annotations from values, by `columns`, the sample table, or else their titles and cells.

    The format makes the `leading` columns annotations.
    """
    table, names, header = layout.table, layout.name_column, layout.table.header
    filled = [k for k, title in enumerate(header) if title or any(table.column(k))]
    filled = [k for k in filled if k >= (names or 0) or not _holds_row_numbers(table, k)]
    others = [k for k in filled if k >= leading and k != names]
    if layout.is_plain:
        numbers = [k for k in others if not table.is_text(k)]
        titled = titles.sure_titles([header[k] for k in others], layout.columns_are)
    else:
        numbers, titled = others, {title for title in header if spelling(title) in titles.GENE_ANNOTATIONS}
    described = ({*others} - {*numbers}) | {k for k in others if header[k] in titled}
    if layout.genes_in == "rows":
        described = {k for k in described if not request.lists(header[k])}
    else:
        described |= {k for k in others if header[k] == request.groupby}
    values = sorted({*others} - described)
    if request.columns is not None:
        values = [k for k in _chosen_columns(table, request.columns, values, numbers) if k != names]
    # Columns that are excluded one by one describe the rows. Those that a pattern passes over may be thousands.
    excluded = [k for k in others if f"!{header[k]}" in (request.columns or ())]
    notes = ({*filled} - {*others}) | ({*described, *excluded} - {*values})
    return replace(layout, value_columns=values, annotation_columns=sorted(notes))


def _chosen_columns(table: Table, patterns: Sequence[str], usual: list[int], numbers: list[int]) -> list[int]:
    """Those that are named or fit a pattern, and not after a "!". A lone "*" stands for the `usual` ones."""
    header, chosen = table.header, set(usual if all(pattern.startswith("!") for pattern in patterns) else ())
    for pattern in sorted(patterns, key=lambda pattern: pattern.startswith("!")):
        bare = pattern.removeprefix("!")
        found = set(usual) if bare == "*" else {k for k, title in enumerate(header) if title == bare}
        found = found or {k for k in numbers if fnmatchcase(header[k].casefold(), bare.casefold())}
        if not found:
            raise unknown(f"column of numbers in {table.name}:", bare, (header[k] for k in numbers))
        chosen = chosen | found if bare == pattern else chosen - found
    return sorted(chosen)


def _refuse_doubtful_columns(layout: Layout, request: Request) -> None:
    table, kind, names = layout.table, layout.columns_are, layout.value_titles
    if request.columns is None and (doubt := doubtful(names, kind, partial(_first_values, layout), request)):
        odd, reason = [names[k] for k in doubt[0]], doubt[1]
        raise ValueError(
            f"The columns {listing(odd)} of {table.name} may not be {kind}: {reason}. Choose the {kind} by names or "
            f"a pattern, as in {option('columns', [f'!{name}' for name in odd[:5]])}, or take these too with "
            f"{option('columns', '*')}." + f" A table in {option('samples')} also settles it." * (kind == "samples")
        )


def _first_values(layout: Layout) -> np.ndarray:
    cells = np.array(layout.table.preview, object)[:, layout.value_columns]
    # Decimal commas become points. Where they mark thousands, all columns change alike.
    text = pd.Series(cells.ravel(), dtype=object).str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").to_numpy(float).reshape(cells.shape)


def _with_header(table: Table, request: Request) -> Table:
    if request.header is False:
        return table.without_header(["", *(f"column_{k}" for k in range(2, len(table.header) + 1))])
    first, *rest = table.header
    values = [cell for k, cell in enumerate(rest, 1) if cell not in MISSING and not table.is_text(k)]
    if request.header or not values or not all(map(NUMBER.fullmatch, values)):
        return table
    # Samples may be numbered, and genes may go by Entrez ids.
    are_ids = all(cell.isdigit() for cell in values) and len(set(values)) == len(values)
    is_plain_word = first.replace(" ", "").isalpha() and not titles.is_gene(first)
    is_vouched_for = titles.titles_names(first) or (is_plain_word and counts_rows(values))
    if spelling(first) in ("", *titles.NAMES):
        return table
    if are_ids and (is_vouched_for or all(map(request.lists, values))):
        return table
    raise ValueError(
        f"{table.name} seems to have no header: its first row is {listing(table.header, 3)}. Add the names, or pass "
        f"{option('header', False)} to number the columns. If these are the names, pass {option('header', True)}."
    )


def _count_describing_rows(table: Table, among: titles.Kind | None, request: Request) -> int:
    """How many rows below the header describe the columns: those of text, and those titled so `among` the rest."""
    if len(table.preview) < 2 or len(table.header) < 3 or isinstance(table.source, Parquet):
        return 0
    numbers = [
        k for k in range(1, len(table.header)) if any(NUMBER.fullmatch(cells[k]) for cells in table.preview[::-1])
    ]
    titled = other_rows(table.column(0), among, request) if among else set()
    for position, cells in enumerate(table.preview):
        name, filled = cells[0], [cells[k] for k in numbers if cells[k] not in MISSING]
        if titles.is_gene(name):
            return position
        # A gene that says "ND" for every sample is missing, and no description.
        is_text = 2 * len(filled) > len(numbers) > 1 and all(map(is_word, filled))
        is_text = is_text and (len(set(filled)) > 1 or not re.search(r"\d", name))
        is_titled = name in titled or (among == "genes" and name == request.groupby)
        if not (is_text or is_titled) or (among == "samples" and request.lists(name)):
            return position
    return 0


def name_column(table: Table, request: Request) -> int | None:
    """The column that names the rows."""
    if not table.preview:
        raise ValueError(f"{table.name} has no rows of data.")
    if request.name_column is False:
        return None
    if request.name_column is not None:
        if request.name_column not in table.header:
            raise unknown(f"column of {table.name}:", request.name_column, table.header)
        return table.header.index(request.name_column)
    second = spelling("".join(table.header[1:2]))
    is_shifted = not table.header[0] and second in ("gene", "sample", *SYMBOL_COLUMNS) and not request.lists(second)
    if is_shifted and table.is_text(0) and all(map(NUMBER.fullmatch, table.column(1))):
        raise ValueError(
            f"The header of {table.name} seems to lack a name, as {table.header[1]!r} stands over numbers. Add it or, "
            f"if the header is right, pass {option('name_column', '')}."
        )
    k = _likeliest_names(table)
    title, cells = table.header[k], [cell for cell in table.column(k) if cell not in MISSING]
    are_stated = bool(cells) and all(map(request.lists, cells))
    if not all(map(NUMBER.fullmatch, cells)) or titles.titles_names(title) or counts_rows(cells) or are_stated:
        return k
    if request.genes_in != "rows" and titles.is_gene(title) and titles.gene_share(table.header) > _CLEAR_MAJORITY:
        logger.warning(
            f"{table.name} has no sample names, so its rows were numbered. If it has, pass {option('name_column')}."
        )
        return None
    raise ValueError(
        f"{table.name} seems to have no names for its rows: its column {title!r} holds numbers ({listing(cells, 2)}). "
        f"Add the names, or pass {option('name_column', False)} to number the rows. If these are the names, pass "
        f"{option('name_column', title)}."
    )


def _likeliest_names(table: Table) -> int:
    """The first column, unless it counts the rows or holds something else and another is titled as the names."""
    header = table.header
    first = next(k for k, title in enumerate(header) if title or any(table.column(k)))
    titled = [k for k, title in enumerate(header) if spelling(title) in titles.NAMES]
    if first in titled:
        return first
    if counts_rows(table.column(first)):
        following = table.column(first + 1) if first + 1 < len(header) else []
        is_names = following and table.is_text(first + 1) and len(set(following)) == len(following)
        return first + 1 if is_names or first + 1 in titled else titled[0] if titled else first
    title = spelling(header[first])
    # What is left of the row numbers after sorting or filtering. Beside symbols, such numbers may be Entrez ids.
    if titled and title in titles.UNTITLED and _holds_row_numbers(table, first):
        return first if spelling(header[titled[0]]) in SYMBOL_COLUMNS else titled[0]
    is_other = not table.is_text(first) or title in titles.GENE_ANNOTATIONS | titles.SAMPLE_ANNOTATIONS
    if titled and title not in ("", "id") and is_other:
        return titled[0]
    # Names may also follow the values.
    if not titles.titles_names(header[first]) and all(map(NUMBER.fullmatch, table.column(first))):
        texts = (k for k in range(len(header)) if table.is_text(k) and titles.titles_names(header[k]))
        return next(texts, first)
    return first


def _holds_row_numbers(table: Table, k: int) -> bool:
    cells, title = table.column(k), spelling(table.header[k])
    return (title in titles.UNTITLED and all(cell.isdigit() for cell in cells)) or (
        title == "id" and counts_rows(cells)
    )


def _orientation(table: Table, names: int, request: Request) -> Axis:
    """Ask the sample table, then the names themselves, then the title of the names."""
    labels = [names, *(k for k in range(len(table.header)) if k != names and table.is_text(k))]
    across = [title for k, title in enumerate(table.header) if k not in labels and title]
    down = [table.column(k) for k in labels]
    found = {spelling(table.header[k]) for k in labels}

    def sample_share(names: Collection[str]) -> float:
        return sum(map(request.lists, names)) / max(len(names), 1)

    for evidence in (
        sample_share(across) - sample_share(down[0]),
        max(map(titles.gene_share, down[:2])) - titles.gene_share(across),
        bool(found & {*titles.GENE_NAMES, *ENTREZ_COLUMNS, "description"}) - bool(found & titles.SAMPLE_ANNOTATIONS),
    ):
        if abs(evidence) > _CLEAR_MAJORITY:
            return "rows" if evidence > 0 else "columns"
    raise ValueError(
        f"Cannot tell whether the genes of {table.name} are its rows ({listing(down[0], 2)}) or its columns "
        f"({listing(across, 2)}). Pass {option('genes_in', 'rows')} or {option('genes_in', 'columns')}."
    )


def _refuse_square(table: Table, names: int) -> None:
    down, across = table.column(names), [title for k, title in enumerate(table.header) if k != names]
    if all(map(NUMBER.fullmatch, down)) and (counts_rows(down) or down != across[: len(down)]):
        return
    # R writes HLA.A above the column of the row HLA-A.
    rows, columns = ({re.sub(r"\W", ".", name) for name in some} for some in (down, across))
    if len(rows) >= _FEWEST_SHARED_NAMES and rows <= columns:
        raise ValueError(
            f"{table.name} has the same names for its rows and its columns ({listing(down, 3)}), as a matrix of "
            "correlations or distances has. A network needs the expression values of the samples."
        )


def _refuse_long(table: Table, names: int) -> None:
    """Refuse a table in which two columns of names are crossed, so that a row holds one gene of one sample."""
    header = table.header
    if len(header) > _WIDEST_LONG_TABLE or 2 * titles.gene_share(header) > 1:
        return
    named = [k for k, title in enumerate(header) if k == names or spelling(title) in titles.NAMES]
    labels = [k for k, title in enumerate(header) if k in named or table.is_text(k) or titles.titles_names(title)]
    # In either order of its rows, the first ones of such a table repeat a name.
    if len(labels) < 2 or all(len(set(table.column(k))) == len(table.preview) for k in labels):
        return
    cells = table.as_frame(labels)
    cells = cells[cells[names] != ""]
    sizes = cells.nunique()
    crossing = [k for k in labels if 1 < sizes[k] <= len(cells) / 2]
    for j, k in ((j, k) for j in crossing if j in named for k in crossing if k != j):
        pairs = len(cells[[j, k]].drop_duplicates())
        if pairs > _DISTINCT * len(cells) and pairs > _FILLED * sizes[j] * sizes[k]:
            raise ValueError(
                f"{table.name} is a long table, with a row for each pair of {header[j]!r} and {header[k]!r}. Turn it "
                "into one of genes by samples, as a pivot table or R's pivot_wider does."
            )
