"""One GCT, BED, CSV, TSV or xlsx file of expression values."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from tqdm.auto import tqdm

from transnet._data import plain
from transnet._data.symbols import ENSEMBL_ID, SYMBOL_COLUMNS, report_dates, spelling
from transnet._data.units import LIBRARY_GENES, LIBRARY_SIZE, has_negatives, row_sums
from transnet._utils.files import CutShortError
from transnet._utils.messages import listing, logger, warn
from transnet._utils.terms import option
from transnet.io._tables.layout import Layout, find_layout
from transnet.io._tables.request import Request
from transnet.io._tables.sample_table import column_names, loosely, typed, with_gtex_donors
from transnet.io._tables.table import Row, Table, open_table
from transnet.io._tables.values import batches, decimal_mark, parse

# The tallies of HTSeq and STAR, and a spreadsheet's own.
SUMMARY = re.compile(r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|(grand |sub)?totals?:?|sum", re.IGNORECASE)


def read_matrix_file(path: Path, request: Request) -> AnnData:
    """The wanted samples, and at least the wanted genes."""
    table = open_table(path, request.sheet)
    ids = set() if request.samples is None else set(map(loosely, request.samples.to_numpy().ravel()))
    layout = find_layout(table, request.genes_in, ids, request.groupby)
    summaries = [k for k in layout.value_columns if SUMMARY.fullmatch(table.header[k])]
    if summaries and layout.declared_rows is None:
        logger.warning(f"Left out the summary columns of {table.name}: {listing(table.header[k] for k in summaries)}.")
        layout.value_columns = [k for k in layout.value_columns if k not in summaries]
    read = _read_genes_in_rows if layout.genes_in == "rows" else _read_genes_in_columns
    try:
        return read(table, layout, request, request.decimal or decimal_mark(table, layout.value_columns))
    except CutShortError as error:
        if layout.declared_rows is None:
            raise
        raise CutShortError(f"{error} It declares {layout.declared_rows} genes.") from None


def _read_genes_in_rows(table: Table, layout: Layout, request: Request, decimal: str | None) -> AnnData:
    names = plain.index(table.header[k] for k in layout.value_columns)
    annotations = pd.DataFrame(list(layout.sample_annotations.values()), columns=names, dtype=object).T
    annotations.columns = column_names(list(layout.sample_annotations))
    obs, chosen = _samples(typed(annotations), table, request)
    columns = [layout.value_columns[k] for k in chosen]
    # A bytearray grows in place, where joining arrays would hold the values twice.
    kept = bytearray()
    labels, sizes, n_genes, negative = [], np.zeros(len(obs)), 0, False
    for batch, batch_labels in _labelled_batches(table, layout, request):
        values = parse(batch, table, columns, decimal)
        n_genes += len(batch)
        if request.genes is not None:
            sizes += row_sums(values.T)
            negative = negative or has_negatives(values)
            wanted = [k for k, cells in enumerate(batch_labels) if request.genes.may_match(cells)]
            values, batch_labels = values[wanted], [batch_labels[k] for k in wanted]
        kept += values.astype(request.dtype).tobytes()
        labels += batch_labels
    by_gene = np.frombuffer(kept, request.dtype).reshape(len(labels), len(obs))
    adata = AnnData(by_gene.T, obs=obs, var=_genes(_annotations(labels, table, layout), table))
    if request.genes is not None and not negative:
        _keep_library_sizes(adata, sizes, n_genes)
    return adata


def _read_genes_in_columns(table: Table, layout: Layout, request: Request, decimal: str | None) -> AnnData:
    names = [table.header[k] for k in layout.value_columns]
    wanted = [k for k, name in enumerate(names) if request.genes is None or request.genes.may_match([name])]
    parts, labels, sizes, negative = [], [], [], False
    for batch, batch_labels in _labelled_batches(table, layout, request):
        values = parse(batch, table, layout.value_columns, decimal)
        sizes.append(row_sums(values))
        negative = negative or has_negatives(values)
        parts.append(values[:, wanted].astype(request.dtype))
        labels += batch_labels
    obs, chosen = _samples(_annotations(labels, table, layout), table, request)
    var = _genes(pd.DataFrame(index=plain.index(names[k] for k in wanted)), table)
    adata = AnnData(np.concatenate(parts)[chosen], obs=obs, var=var)
    if request.genes is not None and not negative:
        _keep_library_sizes(adata, np.concatenate(sizes)[chosen], len(names))
    return adata


def _labelled_batches(table: Table, layout: Layout, request: Request) -> Iterator[tuple[list[Row], list[list[str]]]]:
    """Yield rows with the cells that describe them, and check that none is lost."""
    count, summaries, last = 0, [], layout.annotation_columns[-1]
    with tqdm(total=layout.declared_rows, desc=table.name, unit=" rows", delay=3, disable=None) as progress:
        for batch in batches(table):
            rows, labels = [], []
            for row in batch:
                cells = row.text.split("\t", last + 1)
                if not (name := cells[layout.name_column]):
                    raise ValueError(f"{table.name}, line {row.number} has no name in column {layout.name_column + 1}.")
                if SUMMARY.fullmatch(name):
                    summaries.append(name)
                else:
                    rows.append(row)
                    labels.append([cells[k] for k in layout.annotation_columns])
            count += len(batch)
            progress.update(len(batch))
            if rows:
                yield rows, labels
    if count == len(summaries):
        raise ValueError(f"{table.name} has no rows of data.")
    if summaries:
        logger.warning(f"Left out the summary rows of {table.name}: {listing(summaries)}.")
    if layout.declared_rows is not None and count != layout.declared_rows:
        message = f"{table.name} declares {layout.declared_rows} genes but has {count}"
        if count < layout.declared_rows and not request.allow_truncated:
            raise ValueError(
                f"{message}: it is cut short. Download it again, or pass {option('allow_truncated', True)}."
            )
        warn(f"{message}.")


def _annotations(labels: list[list[str]], table: Table, layout: Layout) -> pd.DataFrame:
    titles = column_names([table.header[k] for k in layout.annotation_columns])
    frame = pd.DataFrame(labels, columns=titles, dtype=object)
    position = layout.annotation_columns.index(layout.name_column)
    frame.index = plain.index(frame.pop(titles[position]))
    return typed(frame)


def _samples(obs: pd.DataFrame, table: Table, request: Request) -> tuple[pd.DataFrame, np.ndarray]:
    if obs.index.has_duplicates:
        raise ValueError(
            f"{table.name} has samples with one name: {listing(obs.index[obs.index.duplicated()].unique())}."
        )
    return request.choose_samples(with_gtex_donors(obs), table.name)


def _genes(var: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Put the symbols in `gene_symbol`, and tell genes of one name apart."""
    titles = {spelling(title): title for title in var.columns}
    candidates = [titles[name] for name in SYMBOL_COLUMNS if name in titles]
    # GTEx keeps symbols under Description, where others keep sentences.
    if any(ENSEMBL_ID.fullmatch(name) for name in var.index):
        others = [titles[name] for name in ("description", "name", "gene") if name in titles]
        candidates += [title for title in others if np.mean([" " in str(cell) for cell in var[title]]) < 0.1]
    if candidates and "gene_symbol" not in var:
        var = var.rename(columns={candidates[0]: "gene_symbol"})
    report_dates([*var.index, *map(str, var.get("gene_symbol", ()))], table.name)
    if var.index.has_duplicates:
        repeated = var.index[var.index.duplicated()].unique()
        warn(
            f"{table.name} repeats the genes {listing(repeated)}. Each is kept, as NAME, NAME-1 and so on, not merged."
        )
        original = "gene_id" if "gene_symbol" in var or ENSEMBL_ID.fullmatch(repeated[0]) else "gene_symbol"
        if original not in var:
            var[original] = list(var.index)
        var.index = make_index_unique(var.index)
    return plain.frame(var)


def _keep_library_sizes(adata: AnnData, sizes: np.ndarray, n_genes: int) -> None:
    if LIBRARY_SIZE not in adata.obs:
        adata.obs[LIBRARY_SIZE], adata.uns[LIBRARY_GENES] = sizes, n_genes
