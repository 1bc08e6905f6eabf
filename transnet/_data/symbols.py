"""The names that a gene goes by in `var`."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data.samples import in_memory
from transnet._utils.messages import listing, logger

SYMBOL_COLUMNS = ("genesymbol", "symbol", "hgncsymbol", "mgisymbol", "genename", "featurename", "externalgenename")
ID_COLUMNS = ("geneid", "ensemblid", "ensemblgeneid", "ensembl", "featureid")
ENSEMBL_ID = re.compile(r"(ENS[A-Z]*G\d+)(\.\d+(_\d+)?)?(_PAR_Y)?", re.IGNORECASE)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(rf"\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d( .*)?|\d\d?/\d\d?/\d+", re.IGNORECASE)


def gene_symbols(adata: AnnData) -> np.ndarray | None:
    """The symbol of each gene, or None if `var` has no column of them. A gene without one keeps its `var_names`."""
    return _text_column(adata, SYMBOL_COLUMNS)


def gene_ids(adata: AnnData) -> np.ndarray | None:
    """The id of each gene, or None if `var` has no column of them. A gene without one keeps its `var_names`."""
    return _text_column(adata, ID_COLUMNS)


def spelling(column: object) -> str:
    """A column's name without case, punctuation or plural.

    >>> spelling("Gene_Symbols")
    'genesymbol'
    """
    return re.sub(r"[\W_]", "", str(column)).casefold().removesuffix("s")


def unversioned(name: str) -> str:
    """An Ensembl id without its version. Other names keep their dots.

    >>> unversioned("ENSG00000182378.14_PAR_Y"), unversioned("AL627309.1")
    ('ENSG00000182378', 'AL627309.1')
    """
    found = ENSEMBL_ID.fullmatch(name)
    return found[1].upper() if found else name


def report_dates(names: Iterable[str], where: str) -> None:
    """Point out symbols that a spreadsheet turned into dates. 1-Mar was MARCH1 or MARC1, so none is repaired."""
    if dates := [name for name in dict.fromkeys(names) if _DATE.fullmatch(name)]:
        logger.warning(
            f"{where} has gene names that look like dates: {listing(dates)}. A spreadsheet does that to symbols "
            "such as SEPT2 and MARCH1. They match no gene until you restore them."
        )


def _text_column(adata: AnnData, spellings: Iterable[str]) -> np.ndarray | None:
    columns = {spelling(column): column for column in reversed(list(adata.var.columns))}
    for column in (columns[name] for name in spellings if name in columns):
        values = in_memory(adata.var[column])
        if not pd.api.types.is_numeric_dtype(values):
            texts = ["" if pd.isna(value) else str(value).strip() for value in values]
            return np.array([text or str(name) for text, name in zip(texts, adata.var_names, strict=True)], object)
    return None
