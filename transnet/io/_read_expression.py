"""Expression files to AnnData."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd
from anndata import AnnData

from transnet._data.samples import Label, as_labels
from transnet._gene_sets.lookup import Query, Source, look_up
from transnet._gene_sets.matching import GENE_SET_KEY, Matcher
from transnet._utils.files import FilePath, suffix
from transnet._utils.messages import unknown
from transnet._utils.terms import option
from transnet.io._anndata_file import read_anndata_file
from transnet.io._tables.join import join
from transnet.io._tables.matrix_file import read_matrix_file
from transnet.io._tables.request import Request
from transnet.io._tables.sample_table import matching, read_sample_table

ANNDATA_SUFFIXES = (".h5ad", ".zarr")


def read_expression(
    path: FilePath | Mapping[str, FilePath],
    samples: FilePath | pd.DataFrame | None = None,
    *,
    groupby: str | None = None,
    groups: Label | Iterable[Label] | None = None,
    gene_set: Query | None = None,
    source: Source | None = None,
    genes_in: Literal["rows", "columns"] | None = None,
    sample_key: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    allow_truncated: bool = False,
) -> AnnData:
    """Read an expression matrix, or only some of its groups and genes.

    Parameters
    ----------
    path
        A GCT 1.2 or 1.3, BED, CSV or TSV file, gzipped or not; an xlsx or h5ad file; a zarr store; or
        `{tissue: path}`, joined on all genes, with NaN where a file lacks one.
    samples
        A table or DataFrame with a row for each sample. Its columns become `obs`.
    groupby
        The column that holds the groups. With `{tissue: path}`, the column to create: by default `"tissue"`.
    groups
        Load these groups only: labels, or patterns such as `"Brain*"`.
    gene_set, source
        Load these genes only, as in :func:`transnet.pp.select_gene_set`.
    genes_in
        Whether the genes are the `"rows"` or the `"columns"`. By default the sample table, the names or the header
        must show it.
    sample_key
        The column of `samples` that holds the ids. By default the one that matches the most samples.
    sheet
        The sheet of an xlsx file that has several tables.
    decimal
        The decimal mark, where the first rows do not show it.
    allow_truncated
        Read a GCT file that has fewer genes than it declares.

    Returns
    -------
    Samples by genes, with these fields:

    `X`
        The values: float64 from a table, and as stored from h5ad and zarr.
    `obs`
        The sample table and the file's own descriptions of samples; `donor`, if the ids are GTEx's; and `sample`, the
        original name, if several files use the same names.
    `var`
        The file's descriptions of genes, with the symbols in `gene_symbol`.
    `uns["gene_set"]`, `obs["library_size"]`, `uns["library_genes"]`
        With `gene_set`: the record of the selection, each sample's sum over all genes, and their number.
    """
    for name, value, choices in (("genes_in", genes_in, ("rows", "columns")), ("decimal", decimal, (".", ","))):
        if value is not None and value not in choices:
            raise unknown(name, value, choices)
    if sample_key is not None and samples is None:
        raise ValueError(f"{option('sample_key')} needs a sample table.")
    table = None if samples is None else read_sample_table(samples)
    genes = gene_matcher(gene_set, source)
    return read(path, Request(table, sample_key, groupby, groups, genes, genes_in, sheet, decimal, allow_truncated))


def gene_matcher(gene_set: Query | None, source: Source | None) -> Matcher | None:
    if gene_set is None and source is not None:
        raise ValueError(f"{option('source')} needs {option('gene_set')}, the name of one of its sets.")
    return None if gene_set is None else Matcher(look_up(gene_set, source))


def read(path: FilePath | Mapping[str, FilePath], request: Request) -> AnnData:
    if isinstance(path, Mapping):
        adata = _read_tissues(path, request)
    elif isinstance(path, list | tuple):
        raise ValueError("Give several files as {tissue: path}.")
    elif suffix(path) in ANNDATA_SUFFIXES:
        return read_anndata_file(Path(path), request)
    else:
        adata = read_matrix_file(Path(path), request)
    if request.genes is not None:
        columns, record = request.genes.select(adata)
        adata = adata[:, columns].copy()
        adata.uns[GENE_SET_KEY] = record
    return adata


def _read_tissues(paths: Mapping[str, FilePath], request: Request) -> AnnData:
    if not paths:
        raise ValueError("{tissue: path} is empty.")
    files = {as_labels(label)[0]: Path(path) for label, path in paths.items()}
    if any(suffix(path) in ANNDATA_SUFFIXES for path in files.values()):
        raise ValueError(
            "{tissue: path} joins tables. Read h5ad and zarr one by one, and join them with anndata.concat."
        )
    groupby = request.groupby or "tissue"
    chosen = list(files) if request.groups is None else matching(request.groups, files, groupby)
    all_samples = replace(request, groupby=None, groups=None)
    parts = {group: read_matrix_file(files[group], all_samples) for group in chosen}
    return join(parts, groupby, whole_files=request.genes is None)
