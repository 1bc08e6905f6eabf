"""GTEx's downloads to AnnData."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._gene_sets.lookup import Query, Source
from transnet._utils.files import FilePath
from transnet._utils.messages import listing
from transnet._utils.terms import code
from transnet.io._read_expression import gene_matcher, read
from transnet.io._tables.request import Request
from transnet.io._tables.sample_table import read_sample_table


def read_gtex(
    expression: FilePath,
    attributes: FilePath | pd.DataFrame,
    *,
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
        The matrix, such as `gene_tpm.gct.gz` or `gene_reads.gct.gz`.
    attributes
        `SampleAttributesDS.txt`, or any table with the columns `SAMPID` and `SMTSD`.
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
    `uns["gene_set"]`, `obs["library_size"]`, `uns["library_genes"]`
        With `gene_set`: the record of the selection, each sample's sum over all genes, and their number.
    """
    table = read_sample_table(attributes)
    table = table.rename(columns=lambda name: name.upper() if name.upper() in ("SAMPID", "SMTSD") else name)
    if not {"SAMPID", "SMTSD"} <= set(table.columns):
        raise ValueError(
            f"GTEx's sample attributes have the columns SAMPID and SMTSD, but this table has {listing(table.columns)}. "
            f"Give SampleAttributesDS.txt, or use {code('tn.io.read_expression')} for another table."
        )
    table = table.drop(columns="tissue", errors="ignore").rename(columns={"SMTSD": "tissue"})
    genes = gene_matcher(gene_set, source)
    request = Request(table, "SAMPID", "tissue", tissues, genes, allow_truncated=allow_truncated, dtype=np.float32)
    return read(expression, request)
