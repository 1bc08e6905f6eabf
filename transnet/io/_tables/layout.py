"""Which cells of a table are expression values, and which way round they lie."""

import re
from collections.abc import Collection, Container
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from transnet._data.symbols import ENSEMBL_ID, ID_COLUMNS, SYMBOL_COLUMNS, spelling
from transnet._gene_sets.ontology import human_translations
from transnet._utils.messages import listing
from transnet._utils.terms import option
from transnet.io._tables.sample_table import loosely
from transnet.io._tables.table import GCT_VERSIONS, MISSING, NUMBER, Table

Axis = Literal["rows", "columns"]

GENE_HEADERS = {*SYMBOL_COLUMNS, *ID_COLUMNS, "gene", "feature", "probe", "probeid", "protein", "hugosymbol"}
SAMPLE_HEADERS = {"sample", "sampleid", "samplename", "sampid", "cell", "cellid", "barcode"}
NAME_HEADERS = GENE_HEADERS | SAMPLE_HEADERS | {"name"}
# Columns that are no expression values even where they hold numbers.
GENE_ANNOTATIONS = GENE_HEADERS | {
    *("name", "description", "chr", "chrom", "chromosome", "start", "end", "strand", "length", "genelength"),
    *("entrez", "entrezid", "entrezgeneid", "gid", "pid"),
}
SAMPLE_ANNOTATIONS = SAMPLE_HEADERS | {
    *("tissue", "group", "condition", "celltype", "cluster", "batch"),
    *("donor", "donorid", "subject", "subjectid", "patient", "patientid", "age", "sex", "librarysize"),
}


@dataclass
class Layout:
    genes_in: Axis
    name_column: int
    annotation_columns: list[int]
    value_columns: list[int]
    # What a GCT file says of itself and of its samples.
    declared_rows: int | None = None
    sample_annotations: dict[str, list[str]] = field(default_factory=dict)


def find_layout(table: Table, genes_in: Axis | None, sample_ids: Container[str], groupby: str | None) -> Layout:
    is_gct = bool(table.above) and table.above[0].cells[0] in GCT_VERSIONS
    position = [spelling(cell).removeprefix("chrom") for cell in table.header[1:3]]
    is_bed = position == ["start", "end"] and spelling(table.header[0]).startswith("chr") and len(table.header) > 3
    if (is_gct or is_bed) and genes_in == "columns":
        raise ValueError(f"{table.name} is a GCT or BED file, which has genes in rows. Leave out {option('genes_in')}.")
    if is_gct:
        layout = _gct_layout(table)
    elif is_bed:
        _require_names(table, 3)
        layout = _split(table, "rows", name_column=3, leading=4)
    else:
        _require_header(table)
        names = _name_column(table)
        _require_names(table, names)
        layout = _split(table, genes_in or _orientation(table, names, sample_ids), names)
        if layout.genes_in == "columns":
            labels = [k for k in layout.value_columns if table.header[k] == groupby]
            layout.annotation_columns = sorted(layout.annotation_columns + labels)
            layout.value_columns = [k for k in layout.value_columns if k not in labels]
    if not layout.value_columns:
        raise ValueError(f"{table.name} has no columns of numbers. Its header was read as {listing(table.header)}.")
    if unnamed := [k + 1 for k in layout.value_columns if not table.header[k]]:
        raise ValueError(f"{table.name}: column {unnamed[0]} has values but no name in the header.")
    return layout


def _gct_layout(table: Table) -> Layout:
    sizes = " ".join(row.text for row in table.above[1:2]).split()
    if len(sizes) < 2 or not all(size.isdigit() for size in sizes):
        raise ValueError(f"{table.name}: the second line of a GCT file must give its numbers of genes and samples.")
    # Version 1.2 has one annotation of the genes and none of the samples.
    n_genes, n_samples, n_gene_fields, n_sample_fields = map(int, sizes if len(sizes) == 4 else [*sizes[:2], "1", "0"])
    fields = [row.cells for row in islice(table.rows, n_sample_fields)]
    if n_sample_fields:
        table.read_ahead()
    layout = _split(table, "rows", _name_column(table), leading=1 + n_gene_fields, by_content=False)
    # GTEx's own 1.3 files count Name and Description among the samples.
    miscounted = len(sizes) == 4 and n_samples == len(table.header) - 1 - n_gene_fields
    if n_samples != len(layout.value_columns) and not miscounted:
        raise ValueError(f"{table.name} declares {n_samples} samples but has {len(layout.value_columns)}.")
    layout.declared_rows = n_genes
    for cells in fields:
        cells += [""] * len(table.header)
        layout.sample_annotations[cells[0]] = [cells[k] for k in layout.value_columns]
    return layout


def _split(table: Table, genes_in: Axis, name_column: int, leading: int = 0, by_content: bool = True) -> Layout:
    """Tell annotations from values. The format makes the `leading` columns annotations."""
    titles = GENE_ANNOTATIONS if genes_in == "rows" else SAMPLE_ANNOTATIONS
    layout = Layout(genes_in, name_column, [], [])
    for k, title in enumerate(table.header):
        is_empty = not title and not any(cells[k] for cells in table.preview)
        is_index = k < name_column and spelling(title) in ("", "id", "x", "index") and _counts_rows(table, k)
        if is_empty or is_index:
            continue
        is_annotation = k < leading or k == name_column or spelling(title) in titles
        is_annotation = is_annotation or (by_content and _is_text(table, k))
        (layout.annotation_columns if is_annotation else layout.value_columns).append(k)
    return layout


def _first_column(table: Table) -> int:
    return next(k for k, title in enumerate(table.header) if title or any(cells[k] for cells in table.preview))


def _is_text(table: Table, column: int) -> bool:
    filled = (cells[column] for cells in table.preview if cells[column] not in MISSING)
    return _is_word(next(filled, "")) and all(map(_is_word, filled))


def _is_word(cell: str) -> bool:
    """Whether a cell is text, as opposed to a number, even a badly written one, or a spreadsheet's error."""
    return not NUMBER.fullmatch(cell) and not cell.startswith("#") and any(letter.isalpha() for letter in cell)


def _name_column(table: Table) -> int:
    """The first column, unless it counts the rows or holds something else and another is titled as the names."""
    first = _first_column(table)
    title = spelling(table.header[first])
    titled = [k for k, found in enumerate(table.header) if spelling(found) in NAME_HEADERS]
    if first in titled:
        return first
    if _counts_rows(table, first):
        following = [cells[first + 1] for cells in table.preview] if first + 1 < len(table.header) else []
        is_names = following and _is_text(table, first + 1) and len(set(following)) == len(following)
        return first + 1 if is_names or first + 1 in titled else titled[0] if titled else first
    is_text = _is_text(table, first)
    if titled and title not in ("", "id") and (not is_text or title in GENE_ANNOTATIONS | SAMPLE_ANNOTATIONS):
        return titled[0]
    return first


def _counts_rows(table: Table, column: int) -> bool:
    """Whether a column is the row numbers that R and pandas write."""
    numbers = [cells[column] for cells in table.preview]
    return any(numbers == [str(start + k) for k in range(len(numbers))] for start in (0, 1))


def _require_names(table: Table, column: int) -> None:
    if all(re.fullmatch(r"-?\d+[.,]\d+", cells[column]) for cells in table.preview[:5]):
        raise ValueError(
            f"{table.name} has no names: column {column + 1} holds values, such as {table.preview[0][column]}."
        )


def _require_header(table: Table) -> None:
    first, *rest = (cell for cell in table.header if cell)
    numeric = all(NUMBER.fullmatch(cell) or cell in MISSING for cell in rest)
    if rest and numeric and (_gene_share([first]) or not all(cell.isdigit() for cell in rest)):
        raise ValueError(f"{table.name} has no header: its first row is {listing(table.header, 3)}. Add the names.")


def _orientation(table: Table, name_column: int, sample_ids: Container[str]) -> Axis:
    """Ask the sample table, then the names themselves, then the title of the names."""
    labels = [name_column, *(k for k in range(len(table.header)) if k != name_column and _is_text(table, k))]
    across = [title for k, title in enumerate(table.header) if k not in labels and title]
    down = [[cells[k] for cells in table.preview] for k in labels]
    titles = {spelling(table.header[k]) for k in labels}

    def sample_share(names: Collection[str]) -> float:
        return sum(loosely(name) in sample_ids for name in names) / max(len(names), 1)

    for evidence in (
        sample_share(across) - sample_share(down[0]),
        max(map(_gene_share, down[:2])) - _gene_share(across),
        bool(titles & (GENE_HEADERS | {"description"})) - bool(titles & SAMPLE_ANNOTATIONS),
    ):
        if abs(evidence) > 0.4:
            return "rows" if evidence > 0 else "columns"
    raise ValueError(
        f"Cannot tell whether the genes of {table.name} are its rows ({listing(down[0], 2)}) or its columns "
        f"({listing(across, 2)}). Pass {option('genes_in', 'rows')} or {option('genes_in', 'columns')}."
    )


def _gene_share(names: Collection[str]) -> float:
    # Samples are often called C2 or F3, and so are genes.
    symbols = (name.upper() in human_translations() and not re.fullmatch(r"[A-Za-z]\d*", name) for name in names)
    others = (ENSEMBL_ID.fullmatch(name) or re.fullmatch(r"(?i)gene[\W_]?\d+", name) for name in names)
    return sum(bool(symbol or other) for symbol, other in zip(symbols, others, strict=True)) / max(len(names), 1)
