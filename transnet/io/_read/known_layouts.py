"""The layout of a table: that of a known program or format if it fits, or else the plain one."""

from dataclasses import replace
from typing import NamedTuple

from transnet._genes.symbols import spelling
from transnet._utils.delimited import NUMBER
from transnet._utils.files import CutShortError, lines
from transnet._utils.messages import listing
from transnet._utils.terms import option
from transnet.io._read.request import Request
from transnet.io._read.sample_table import geo_samples
from transnet.io._read.tables.layout import Layout, described_by, name_column, plain_layout, split_columns
from transnet.io._read.tables.table import GCT_VERSIONS, Table
from transnet.io._read.tables.titles import SAMPLE_NAMES, titles_names

# No program writes more columns than this for one sample.
_WIDEST_SAMPLE_FILE = 25
_BED_NAMES = 3


class Program(NamedTuple):
    """What a program writes for each sample."""

    name: str
    # How the names of its files end. In a folder, the first of these that is found is read.
    endings: tuple[str, ...]
    # The titles by which its files are known: first that of the names, last that of the values to read.
    titles: tuple[str, ...]
    annotations: tuple[str, ...] = ()
    # The title of the effective lengths, if the program estimates reads from transcripts.
    length: str | None = None


STAR = Program("STAR", ("ReadsPerGene.out.tab",), ("gene_id", "stranded_first", "stranded_second", "unstranded"))
HTSEQ = Program("HTSeq", (".htseq.counts", ".htseq_counts.txt"), ("gene_id", "count"), ("gene_name",))
STRINGTIE = Program(
    "StringTie", ("gene_abund.tab", "gene.abundance.txt"), ("Gene ID", "Coverage", "TPM"), ("Gene Name",)
)
PROGRAMS = (
    Program("Salmon", ("quant.genes.sf", "quant.sf"), ("Name", "EffectiveLength", "NumReads"), (), "EffectiveLength"),
    Program("kallisto", ("abundance.tsv",), ("target_id", "eff_length", "est_counts"), (), "eff_length"),
    Program(
        "RSEM", (".isoforms.results",), ("transcript_id", "IsoPct", "expected_count"), ("gene_id",), "effective_length"
    ),
    Program("RSEM", (".genes.results",), ("gene_id", "effective_length", "expected_count"), (), "effective_length"),
    Program("STAR at the GDC", ("star_gene_counts.tsv",), STAR.titles, ("gene_name", "gene_type")),
    STRINGTIE,
    STAR,
    HTSEQ,
)


def find_layout(table: Table, request: Request, among_several: bool = False) -> Layout:
    layout = _one_sample(table, request, among_several)
    if layout is None:
        layout = next(filter(None, (known(table, request) for known in MATRICES)), None)
        if layout is not None and request.genes_in == "columns":
            raise ValueError(f"{table.name} is in a format that has genes in rows. Leave out {option('genes_in')}.")
        layout = layout or plain_layout(table, request)
    header = layout.table.header
    if not layout.value_columns:
        raise ValueError(f"{table.name} has no columns of expression values. Its header was read as {listing(header)}.")
    if unnamed := [k + 1 for k in layout.value_columns if not header[k]]:
        raise ValueError(f"{table.name}: column {unnamed[0]} has values but no name in the header.")
    return layout


def _one_sample(table: Table, request: Request, among_several: bool) -> Layout | None:
    """The layout of a file that holds one sample, or None."""
    if request.genes_in == "columns":
        return None
    table, program = _recognised(table)
    if program is None:
        return _one_column(table, request) if among_several and table.preview else None
    header = list(map(spelling, table.header))
    names, values = (header.index(spelling(program.titles[k])) for k in (0, -1))
    notes = [k for k, title in enumerate(header) if k == names or title in map(spelling, program.annotations)]
    columns = request.columns or [table.header[values]]
    layout = split_columns(Layout(table, "rows", names, program=program.name), Request(columns=columns))
    layout.annotation_columns = [k for k in notes if k not in layout.value_columns]
    if len(layout.value_columns) != 1:
        raise ValueError(
            f"{table.name} is one sample from {program.name}, so {option('columns')} must name one column."
        )
    if request.columns is None and program.length and spelling(program.length) in header:
        layout.length_column = header.index(spelling(program.length))
    # Programs that estimate counts write decimal points, but a spreadsheet may have saved the file since.
    has_commas = any("," in cell for cells in table.preview for cell in cells[2:])
    return replace(layout, decimal=".") if program.length and not has_commas else layout


def _recognised(table: Table) -> tuple[Table, Program | None]:
    first = table.header
    if first[0] == "N_unmapped" and len(first) == 4:
        return table.without_header(["gene_id", "unstranded", "stranded_first", "stranded_second"]), STAR
    has_one_number = len(first) == 2 or (
        2 < len(first) <= _WIDEST_SAMPLE_FILE
        and bool(table.preview)
        and all(map(table.is_text, range(1, len(first) - 1)))
    )
    if has_one_number and first[-1].isdigit() and not titles_names(first[0]):
        attributes = ["gene_name", *(f"attribute_{k}" for k in range(2, len(first)))][: len(first) - 2]
        return table.without_header(["gene_id", *attributes, "count"]), HTSEQ
    titles = set(map(spelling, first[:_WIDEST_SAMPLE_FILE]))
    titled = (program for program in PROGRAMS if program is not HTSEQ and set(map(spelling, program.titles)) <= titles)
    return table, next(titled, None)


def _one_column(table: Table, request: Request) -> Layout | None:
    """Each of several files is a sample if it has one column of values, as those of featureCounts have."""
    if len(table.header) > _WIDEST_SAMPLE_FILE or any(known(table, request) for known in MATRICES):
        return None
    if len(table.header) == 2 and NUMBER.fullmatch(table.header[1]) and not titles_names(table.header[0]):
        table = table.without_header(["gene_id", "value"])
    if (names := name_column(table, request)) is None or spelling(table.header[names]) in SAMPLE_NAMES:
        return None
    layout = split_columns(Layout(table, "rows", names, is_plain=True), Request(columns=request.columns))
    # The one column of a sample's own file may well be titled "total".
    if not layout.value_columns:
        layout = split_columns(replace(layout, is_plain=False), Request())
    return replace(layout, program="a table") if len(layout.value_columns) == 1 else None


def _gct(table: Table, request: Request) -> Layout | None:
    if table.top[0].cells[0] not in GCT_VERSIONS:
        return None
    sizes = " ".join(cell for row in table.top[1:2] for cell in row.cells).split()
    if len(sizes) < 2 or not all(size.isdigit() for size in sizes):
        raise ValueError(f"{table.name}: the second line of a GCT file must give its numbers of genes and samples.")
    # Version 1.2 has one annotation of the genes and none of the samples.
    n_genes, n_samples, n_gene_fields, n_sample_fields = map(int, sizes if len(sizes) == 4 else [*sizes[:2], "1", "0"])
    fields, table = table.skipping(n_sample_fields)
    layout = Layout(table, "rows", name_column(table, request), declared_rows=n_genes)
    n_found = len(split_columns(layout, Request(request.samples), 1 + n_gene_fields).value_columns)
    # GTEx's own 1.3 files count Name and Description among the samples.
    miscounted = len(sizes) == 4 and n_samples == len(table.header) - 1 - n_gene_fields
    if n_samples != n_found and not miscounted:
        raise ValueError(f"{table.name} declares {n_samples} samples but has {n_found}.")
    return split_columns(replace(layout, column_annotations=described_by(fields, table)), request, 1 + n_gene_fields)


def _bed(table: Table, request: Request) -> Layout | None:
    chromosome, *position = (spelling(title) for title in table.header[:_BED_NAMES])
    is_bed = chromosome.startswith("chr") and [title.removeprefix("chrom") for title in position] == ["start", "end"]
    if not is_bed or len(table.header) <= _BED_NAMES:
        return None
    if (names := table.column(_BED_NAMES)) and all(NUMBER.fullmatch(name) and "." in name for name in names[:5]):
        raise ValueError(f"{table.name} has no names: its fourth column holds values, such as {names[0]}.")
    # The format does not say how many more columns describe the genes.
    layout = split_columns(Layout(table, "rows", _BED_NAMES, is_plain=True), request, leading=_BED_NAMES + 1)
    return replace(layout, is_plain=False)


def _geo(table: Table, request: Request) -> Layout | None:
    if (described := geo_samples(table)) is None:
        return None
    if not table.preview:
        raise ValueError(
            f"{table.name} describes its samples but has no values, as is usual for RNA-seq. Read the series' "
            f"supplementary file of counts, and give this file as {option('samples')}."
        )
    # A gzipped file that ends early is noticed when it is unpacked.
    if table.path.suffix != ".gz" and not any(
        line.startswith("!series_matrix_table_end") for line in lines(table.path)
    ):
        raise CutShortError(f"{table.name} is cut short: its table has no end. Download it again.")
    described = described.reindex(table.header).reset_index(drop=True)
    return split_columns(Layout(table, "rows", 0, column_annotations=described), request)


# Each gives the layout of a matrix, or None if the table is of another kind. All have genes in rows.
MATRICES = (_gct, _bed, _geo)
