"""Expression files, and those of GTEx, to AnnData."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data.samples import Label, as_labels
from transnet._genes.lookup import Query, Source, look_up
from transnet._genes.matching import Matcher
from transnet._utils.checks import check_choice
from transnet._utils.files import FilePath
from transnet._utils.messages import listing
from transnet._utils.terms import code, option
from transnet.io._read.paths import Paths, read
from transnet.io._read.request import Request
from transnet.io._read.sample_files import Tx2Gene, read_tx2gene
from transnet.io._read.sample_table import read_sample_table


def read_expression(
    path: Paths,
    samples: FilePath | pd.DataFrame | None = None,
    *,
    phenotypes: FilePath | pd.DataFrame | None = None,
    groupby: str | None = None,
    groups: Label | Iterable[Label] | None = None,
    gene_set: Query | None = None,
    source: Source | None = None,
    genes_in: Literal["rows", "columns"] | None = None,
    columns: str | Iterable[str] | None = None,
    name_column: str | Literal[False] | None = None,
    header: bool | None = None,
    tx2gene: Tx2Gene | None = None,
    sample_key: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    allow_truncated: bool = False,
) -> AnnData:
    """Read expression values, or only some of their groups and genes.

    From a folder with a file for each sample, it reads these files and columns:

    - Salmon: `NumReads` of `quant.genes.sf`, or else of `quant.sf`.
    - kallisto: `est_counts` of `abundance.tsv`.
    - RSEM: `expected_count` of `*.genes.results`, or else of `*.isoforms.results`.
    - STAR: the unstranded counts of `*ReadsPerGene.out.tab`, or of the GDC's `*star_gene_counts.tsv`.
    - StringTie: `TPM` of `*gene_abund.tab`, summed over the loci of a gene.
    - HTSeq, featureCounts and others: the one column of values in each table.

    A sample is named by its file without the ending, or by its folder if the files' names do not tell them apart.
    In a BED matrix the fourth column names the gene. Files of 10x Genomics and loom files are read whole.

    Parameters
    ----------
    path
        A matrix: GCT, BED, CSV, TSV or a GEO series matrix, gzipped or not; xlsx, Parquet, h5ad, zarr, loom or 10x
        Genomics; or the folder of a cBioPortal study. Or a file for each sample from Salmon, kallisto, RSEM, STAR,
        StringTie, HTSeq or featureCounts: their folder, a list, or `{sample: path}`. Or a matrix for each group, as
        `{tissue: path}` or a list, joined on all genes with NaN where a file lacks one.
    samples
        A table or DataFrame with a row for each sample. Its columns become `obs`. It settles which columns or rows of
        a plain table are samples: those that it lacks are left out. A DataFrame's columns keep their types. A file's
        column becomes numbers only if nothing is lost, so `007`, ids of 16 digits or more, and the labels `1.1` and
        `1.10` stay text. A GEO series matrix without values can serve as this table.
    phenotypes
        A table or DataFrame with a row for each donor, joined by a column of `obs` such as `donor` or `patient_id`.
    groupby
        The column that holds the groups. With a matrix for each group, the column to create: by default `"tissue"`.
    groups
        Load these groups only: labels, or patterns such as `"Brain*"`.
    gene_set, source
        Load these genes only, as in :func:`transnet.pp.select_gene_set`. The `.raw` of an h5ad or zarr file is then
        left out.
    genes_in
        Whether the genes are the `"rows"` or the `"columns"`. By default the sample table, the names or the header
        must show it.
    columns
        The columns that hold the expression values: titles, or patterns such as `"*_TPM"`. One that starts with `!` is
        left out, and `"*"` takes all columns of numbers but those with a familiar title, such as `length`. In a file
        for each sample, the one to read as it is, instead of the counts. Those of Salmon, kallisto and RSEM otherwise
        allow for the length of the transcripts, as tximport's lengthScaledTPM do.
    name_column
        The title of the column that names the rows, or `False` to number them. Without it, of several rows with one
        symbol only the most complete and highest is kept, and rows that may be no genes or samples are refused.
    header
        `True` if the first row holds names although they look like values, or `False` to number the columns.
    tx2gene
        Sum the transcripts in each sample's file to genes, by a mapping or a table of transcripts and their genes.
        With it, Salmon's and RSEM's files of transcripts are read in preference to those of genes.
    sample_key
        The column of `samples` that holds the ids. By default the one that matches the most samples.
    sheet
        The sheet of an xlsx file that has several tables.
    decimal
        The decimal mark, where the numbers do not show it.
    allow_truncated
        Read a GCT file that has fewer genes than it declares.

    Returns
    -------
    Samples by genes, with these fields:

    `X`
        The values: float64 from a table, and otherwise as stored.
    `obs`
        The tables and the file's own descriptions of samples; `donor`, for GTEx, TCGA and cBioPortal; and `sample`,
        the original name, if several matrices use the same names.
    `var`
        The file's descriptions of genes, with the symbols in `gene_symbol`.
    `uns["gene_set"]`, `obs["library_size"]`, `uns["library_genes"]`, `obsm["other_genes"]`
        With `gene_set`: the record of the selection; each sample's sum over all genes, and their number; and up to
        3,000 of the other genes, from which hidden factors are learnt.

    Examples
    --------
    >>> import pathlib, tempfile, transnet as tn
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "counts.csv")
    ...     _ = path.write_text("gene,length,a,b\\nTP53,2512,10,20\\nMYC,3721,30,40\\n")
    ...     tn.io.read_expression(path).to_df()
       TP53   MYC
    a  10.0  30.0
    b  20.0  40.0
    """
    for name, value, choices in (("genes_in", genes_in, ("rows", "columns")), ("decimal", decimal, (".", ","))):
        if value is not None:
            check_choice(value, name, choices)
    if sample_key is not None and samples is None:
        raise ValueError(f"{option('sample_key')} needs a sample table.")
    request = Request(
        samples=None if samples is None else read_sample_table(samples, sample_key),
        phenotypes=None if phenotypes is None else read_sample_table(phenotypes),
        groupby=groupby,
        groups=groups,
        genes=gene_matcher(gene_set, source),
        genes_in=genes_in,
        columns=None if columns is None else as_labels(columns),
        name_column=name_column,
        header=header,
        tx2gene=None if tx2gene is None else read_tx2gene(tx2gene),
        sheet=sheet,
        decimal=decimal,
        allow_truncated=allow_truncated,
    )
    return read(path, request)


def gene_matcher(gene_set: Query | None, source: Source | None) -> Matcher | None:
    if gene_set is None and source is not None:
        raise ValueError(f"{option('source')} needs {option('gene_set')}, the name of one of its sets.")
    return None if gene_set is None else Matcher(look_up(gene_set, source))


def read_gtex(
    expression: FilePath,
    attributes: FilePath | pd.DataFrame,
    *,
    phenotypes: FilePath | pd.DataFrame | None = None,
    tissues: str | Iterable[str] | None = None,
    gene_set: Query | None = None,
    source: Source | None = None,
    allow_truncated: bool = False,
) -> AnnData:
    """Read GTEx's gene TPM or read counts, with the tissue and donor of each sample.

    The file is read in pieces, and only the chosen tissues and genes are kept in memory.

    Parameters
    ----------
    expression
        The matrix, such as `gene_tpm.gct.gz`, `gene_reads.gct.gz` or `gene_tpm.parquet`.
    attributes
        `SampleAttributesDS.txt`, or any table with the columns `SAMPID` and `SMTSD`.
    phenotypes
        `SubjectPhenotypesDS.txt`, which adds each donor's `SEX`, `AGE` and `DTHHRDY` to `obs`.
    tissues
        Names, or patterns such as `"Brain*"`. By default all samples.
    gene_set, source
        Load these genes only, as in :func:`transnet.pp.select_gene_set`.
    allow_truncated
        Read a file that has fewer genes than it declares.

    Returns
    -------
    Samples by genes, with these fields:

    `X`
        The values, as float32.
    `obs`
        `tissue`, `donor`, and the other attributes under GTEx's names, such as `SMRIN`.
    `var`
        `gene_symbol`. The names are Ensembl ids.
    `uns["gene_set"]`, `obs["library_size"]`, `uns["library_genes"]`, `obsm["other_genes"]`
        With `gene_set`: the record of the selection; each sample's sum over all genes, and their number; and up to
        3,000 of the other genes, from which hidden factors are learnt.

    Examples
    --------
    >>> import pathlib, tempfile, pandas as pd, transnet as tn
    >>> attributes = pd.DataFrame({"SAMPID": ["GTEX-A-1", "GTEX-B-1"], "SMTSD": ["Lung", "Brain - Cortex"]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "gene_tpm.gct")
    ...     _ = path.write_text("#1.2\\n1 2\\nName Description GTEX-A-1 GTEX-B-1\\nENSG00000181449.3 SOX2 0.5 41\\n")
    ...     tn.io.read_gtex(path, attributes, tissues="Brain*").obs
               donor          tissue
    GTEX-B-1  GTEX-B  Brain - Cortex
    """
    given = read_sample_table(attributes, "SAMPID")
    table = given.frame.rename(columns=lambda name: name.upper() if name.upper() in ("SAMPID", "SMTSD") else name)
    if not {"SAMPID", "SMTSD"} <= set(table.columns):
        raise ValueError(
            f"GTEx's sample attributes have the columns SAMPID and SMTSD, but this table has {listing(table.columns)}. "
            f"Give SampleAttributesDS.txt, or use {code('tn.io.read_expression')} for another table."
        )
    table = table.drop(columns="tissue", errors="ignore").rename(columns={"SMTSD": "tissue"})
    request = Request(
        samples=replace(given, frame=table),
        phenotypes=None if phenotypes is None else read_sample_table(phenotypes),
        groupby="tissue",
        groups=tissues,
        genes=gene_matcher(gene_set, source),
        genes_in="rows",
        allow_truncated=allow_truncated,
        dtype=np.float32,
    )
    return read(expression, request)
