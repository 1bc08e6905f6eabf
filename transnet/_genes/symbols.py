"""The names that a gene goes by in `var`."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data import plain
from transnet._data.samples import cell_texts, in_memory
from transnet._genes.annotation import symbols_by_id
from transnet._utils.messages import listing, logger

SYMBOL_COLUMNS = (
    *("genesymbol", "symbol", "hgncsymbol", "hugosymbol", "approvedsymbol", "mgisymbol"),
    *("genename", "featurename", "externalgenename"),
)
ENTREZ_COLUMNS = ("entrezgeneid", "entrezid", "entrez", "entrezgene", "ncbigeneid", "locuslinkid", "locuslink")
ID_COLUMNS = ("geneid", "ensemblid", "ensemblgeneid", "ensembl", "featureid", "genestableid")
ENSEMBL_ID = re.compile(r"(ENS[A-Z]*G\d+)(\.\d+(_\d+)?)?(_PAR_Y)?", re.IGNORECASE)
# TCGA's TP53|7157, DepMap's TP53 (7157), and an Ensembl id with its symbol on either side.
_JOINED = re.compile(
    r"([^|]+)\|(\d+)|(\S+) ?\((\d+|ENS[A-Z]*G[\d.]+)\)|(.+?)[|_:](ENS[A-Z]*G[\d.]+)"
    r"|(ENS[A-Z]*G[\d.]+)[|_:](?!PAR_Y$|\d+$)(.+)"
)
# Most names, which hold no other name and no version.
_PLAIN = re.compile(r"(?!(?i:ENS))[A-Za-z0-9-]+|ENS[A-Z]*G\d+")
_SEVERAL = re.compile(r"\s*(?:///|;)\s*")
# Numbers are taken for Entrez ids if this share of them is. Row numbers and probe numbers reach 80% by chance.
_ENTREZ_SHARE = 0.9
_LARGE_ID = 2000
# Symbols are shown for numbers only if there are too many to be Entrez ids by chance.
_ENOUGH_IDS = 30
_PUNCTUATION = re.compile(r"[\W_]")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
DATE = re.compile(rf"\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d( .*)?|\d\d?/\d\d?/\d+", re.IGNORECASE)


def gene_symbols(adata: AnnData) -> np.ndarray | None:
    """The symbol of each gene, or None if `var` has no column of them. A gene without one keeps its `var_names`."""
    return _text_column(adata, SYMBOL_COLUMNS)


def known_symbols(adata: AnnData) -> np.ndarray | None:
    """`gene_symbols`, or else the symbols in names such as TP53|7157, or those of human Ensembl or Entrez ids."""
    if (symbols := gene_symbols(adata)) is not None:
        return symbols
    names = [str(name) for name in adata.var_names]
    found = [parts[0] if len(parts := name_parts(name)) > 1 and parts[0] != "?" else name for name in names]
    if (len(names) >= _ENOUGH_IDS and are_entrez_ids(names)) or any(name.startswith("ENSG") for name in found):
        found = [symbols_by_id().get(unversioned(name), name) for name in found]
    return None if found == names else np.array(found, object)


def add_symbols(adata: AnnData) -> None:
    """Put the known symbols in `var`, if it has none, so that results and plots show them."""
    if gene_symbols(adata) is None and (symbols := known_symbols(adata)) is not None:
        adata.var["gene_symbol"] = plain.categories(symbols)


def entrez_ids(adata: AnnData) -> np.ndarray | None:
    """The Entrez id of each gene, or None if `var` has no column of them. A gene without one has ""."""
    for column in (column for column in adata.var.columns if spelling(column) in ENTREZ_COLUMNS):
        return np.array(cell_texts(in_memory(adata.var[column])), object)
    return None


def name_parts(name: str) -> list[str]:
    """The symbol and the id of a name that joins them, or else the name.

    >>> name_parts("TP53|7157"), name_parts("ENSG00000141510.16_TP53"), name_parts("Y_RNA")
    (['TP53', '7157'], ['TP53', 'ENSG00000141510.16'], ['Y_RNA'])
    """
    if not (found := _JOINED.fullmatch(name)):
        return [name]
    parts = [part for part in found.groups() if part]
    return parts[::-1] if ENSEMBL_ID.fullmatch(parts[0]) else parts


def alternatives(name: str) -> list[str]:
    """The genes that an array's probe or a group of proteins may stand for.

    >>> alternatives("DDR1 /// MIR4640"), alternatives("HBA1;HBA2"), alternatives("TP53")
    (['DDR1', 'MIR4640'], ['HBA1', 'HBA2'], ['TP53'])
    """
    return _SEVERAL.split(name)


def spellings(name: str) -> list[str]:
    """The name, and each symbol and id within it, without Ensembl versions."""
    if _PLAIN.fullmatch(name):
        return [name]
    parts = dict.fromkeys([name, *(part for one in alternatives(name) for part in name_parts(one))])
    return [unversioned(part) for part in parts if part not in ("", "?")]


def are_row_numbers(names: Sequence[str]) -> bool:
    """Whether the names are numbers that leave too few gaps to be ids."""
    numbers = [int(name) for name in names if name.isdecimal()]
    return 0 < len(numbers) == len(names) and max(numbers) <= 2 * len(numbers)


def are_entrez_ids(names: Sequence[str]) -> bool:
    """Whether the names are the Entrez ids of human genes."""
    numbers = [name for name in names if name.isdecimal()]
    # A few genes that were cut from numbered ones have small numbers, most of which are also ids.
    if 2 * len(numbers) <= len(names) or are_row_numbers(numbers) or max(map(int, numbers)) < _LARGE_ID:
        return False
    return sum(number in symbols_by_id() for number in numbers) >= _ENTREZ_SHARE * len(numbers)


def gene_ids(adata: AnnData) -> np.ndarray | None:
    """The id of each gene, or None if `var` has no column of them. A gene without one keeps its `var_names`."""
    return _text_column(adata, ID_COLUMNS)


def spelling(column: object) -> str:
    """A column's name without case, punctuation or plural.

    >>> spelling("Gene_Symbols")
    'genesymbol'
    """
    return _PUNCTUATION.sub("", str(column)).casefold().removesuffix("s")


def unversioned(name: str) -> str:
    """An Ensembl id without its version. Other names keep their dots.

    >>> unversioned("ENSG00000182378.14_PAR_Y"), unversioned("AL627309.1")
    ('ENSG00000182378', 'AL627309.1')
    """
    found = ENSEMBL_ID.fullmatch(name)
    return found[1].upper() if found else name


def report_dates(names: Iterable[str], where: str) -> None:
    """Point out symbols that a spreadsheet turned into dates. 1-Mar was MARCH1 or MARC1, so none is repaired."""
    if dates := [name for name in dict.fromkeys(names) if DATE.fullmatch(name)]:
        logger.warning(
            f"{where} has gene names that look like dates: {listing(dates)}. A spreadsheet does that to symbols "
            "such as SEPT2 and MARCH1. They match no gene until you restore them."
        )


def _text_column(adata: AnnData, titles: Iterable[str]) -> np.ndarray | None:
    columns = {spelling(column): column for column in reversed(list(adata.var.columns))}
    for column in (columns[name] for name in titles if name in columns):
        values = in_memory(adata.var[column])
        if not pd.api.types.is_numeric_dtype(values):
            return plain.strings(text or name for text, name in zip(cell_texts(values), adata.var_names, strict=True))
    return None
