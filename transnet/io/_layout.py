"""Which cells of a table are expression values, and which way round they lie."""

from __future__ import annotations

import re
from collections.abc import Collection, Container
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from transnet._gene_sets.ontology import human_translations
from transnet._messages import listing
from transnet._symbols import ENSEMBL_ID, ID_COLUMNS, SYMBOL_COLUMNS, spelling
from transnet.io._sample_table import loosely
from transnet.io._table import MISSING, NUMBER, Table

Axis = Literal["rows", "columns"]

GENE_HEADERS = {*SYMBOL_COLUMNS, *ID_COLUMNS, "gene", "feature", "probe", "probeid", "protein", "hugosymbol"}
SAMPLE_HEADERS = {"sample", "sampleid", "samplename", "sampid", "cell", "cellid", "barcode"}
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
    is_gct = bool(table.above) and table.above[0].cells[0] in ("#1.2", "#1.3")
    is_bed = [spelling(cell) for cell in table.header[1:3]] in (["start", "end"], ["chromstart", "chromend"])
    if (is_gct or is_bed) and genes_in == "columns":
        raise ValueError(f"{table.name} is a GCT or BED file, which has genes in rows. Leave out genes_in=.")
    if is_gct:
        layout = _gct_layout(table)
    elif is_bed:
        layout = _split(table, "rows", {0, 1, 2, 3}, GENE_ANNOTATIONS)
        layout.name_column = 3
    else:
        _require_header(table)
        genes_in = genes_in or _orientation(table, sample_ids)
        names = GENE_ANNOTATIONS if genes_in == "rows" else SAMPLE_ANNOTATIONS | {spelling(groupby or "group")}
        layout = _split(table, genes_in, {_first_column(table)}, names)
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
    table.preview = table.preview[n_sample_fields:]
    layout = _split(table, "rows", set(range(1 + n_gene_fields)), GENE_ANNOTATIONS, by_content=False)
    # GTEx's own 1.3 files count Name and Description among the samples.
    if n_samples not in (len(layout.value_columns), len(table.header) - 1 - n_gene_fields):
        raise ValueError(f"{table.name} declares {n_samples} samples but has {len(layout.value_columns)}.")
    layout.declared_rows = n_genes
    for cells in fields:
        cells += [""] * len(table.header)
        layout.sample_annotations[cells[0]] = [cells[k] for k in layout.value_columns]
    return layout


def _split(table: Table, genes_in: Axis, leading: set[int], names: Container[str], by_content: bool = True) -> Layout:
    annotations: list[int] = []
    values: list[int] = []
    for k, title in enumerate(table.header):
        if not title and not any(cells[k] for cells in table.preview):
            continue
        is_annotation = k in leading or spelling(title) in names or (by_content and _is_text(table, k))
        (annotations if is_annotation else values).append(k)
    if not annotations:
        raise ValueError(f"{table.name} has no column of names.")
    return Layout(genes_in, _name_column(table, annotations), annotations, values)


def _first_column(table: Table) -> int:
    return next(k for k, title in enumerate(table.header) if title or any(cells[k] for cells in table.preview))


def _is_text(table: Table, column: int) -> bool:
    filled = (cells[column] for cells in table.preview if cells[column] not in MISSING)
    return _is_word(next(filled, "")) and all(map(_is_word, filled))


def _is_word(cell: str) -> bool:
    """Whether a cell is text, as opposed to a number, even a badly written one, or a spreadsheet's error."""
    return not NUMBER.fullmatch(cell) and not cell.startswith("#") and any(letter.isalpha() for letter in cell)


def _name_column(table: Table, annotations: list[int]) -> int:
    """The first column, unless it only counts the rows, as R and pandas do."""
    first = annotations[0]
    numbers = [cells[first] for cells in table.preview]
    counts_rows = any(numbers == [str(start + k) for k in range(len(numbers))] for start in (0, 1))
    named = [k for k in annotations if spelling(table.header[k]) in GENE_HEADERS | SAMPLE_HEADERS | {"name"}]
    if counts_rows and first not in named and first + 1 in annotations:
        following = [cells[first + 1] for cells in table.preview]
        return first + 1 if first + 1 in named or len(set(following)) == len(following) else first
    return first


def _require_header(table: Table) -> None:
    first, *rest = (cell for cell in table.header if cell)
    numeric = all(NUMBER.fullmatch(cell) or cell in MISSING for cell in rest)
    if rest and numeric and (_gene_share([first]) or not all(cell.isdigit() for cell in rest)):
        raise ValueError(f"{table.name} has no header: its first row is {listing(table.header, 3)}. Add the names.")


def _orientation(table: Table, sample_ids: Container[str]) -> Axis:
    """Ask the sample table, then the names themselves, then the title of the names."""
    first = _first_column(table)
    labels = [k for k in range(len(table.header)) if k == first or _is_text(table, k)]
    across = [title for k, title in enumerate(table.header) if k not in labels and title]
    down = [[cells[k] for cells in table.preview] for k in labels]
    titles = {spelling(table.header[k]) for k in labels}

    def sample_share(names: Collection[str]) -> float:
        return sum(loosely(name) in sample_ids for name in names) / max(len(names), 1)

    for evidence in (
        sample_share(across) - sample_share(down[0] if len(down) == 1 else max(down[:2], key=sample_share)),
        max(map(_gene_share, down[:2])) - _gene_share(across),
        bool(titles & (GENE_HEADERS | {"description"})) - bool(titles & SAMPLE_ANNOTATIONS),
    ):
        if abs(evidence) > 0.4:
            return "rows" if evidence > 0 else "columns"
    raise ValueError(
        f"Cannot tell whether the genes of {table.name} are its rows ({listing(down[0], 2)}) or its columns "
        f"({listing(across, 2)}). Pass genes_in='rows' or genes_in='columns'."
    )


def _gene_share(names: Collection[str]) -> float:
    # Samples are often called C2 or F3, and so are genes.
    symbols = (name.upper() in human_translations() and not re.fullmatch(r"[A-Za-z]\d*", name) for name in names)
    others = (ENSEMBL_ID.fullmatch(name) or re.fullmatch(r"(?i)gene[\W_]?\d+", name) for name in names)
    return sum(bool(symbol or other) for symbol, other in zip(symbols, others, strict=True)) / max(len(names), 1)
