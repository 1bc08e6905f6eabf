"""Which genes of two data sets are the same, and which columns of one."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._genes.annotation import are_human, current_symbols, follow_ncbi, symbols_by_id
from transnet._genes.symbols import (
    DATE,
    ENSEMBL_ID,
    alternatives,
    are_entrez_ids,
    are_row_numbers,
    entrez_ids,
    gene_ids,
    gene_symbols,
    name_parts,
    unversioned,
)

ABSENT = -1
# What stands where a probe has no symbol: a mark, a word for none, or a description such as "hypothetical protein".
_NO_SYMBOL = re.compile(r"(?i)[\W_]*|0|n/?a|nan|null|none|unknown|unannotated|novel|control|empty|.*\w \w.*")
# No array has more probes for a gene. A commoner name is that of a family, such as Y_RNA, or stands for none.
_MOST_PROBES = 40


class GenePairs(NamedTuple):
    columns: np.ndarray  # for each gene of the cohort, its place in the reference, or ABSENT
    ways: dict[str, int]  # how many genes each kind of name matched
    ambiguous: list[str]  # genes left unmatched because their name stands for several


def pair_genes(cohort: AnnData, reference: AnnData) -> GenePairs:
    """Match one to one, by the surest kind of name first."""
    own, theirs = _keys(cohort), _keys(reference)
    columns, taken = np.full(cohort.n_vars, ABSENT), np.zeros(reference.n_vars, bool)
    ways: dict[str, int] = {}
    ambiguous = set()
    for way in own:
        mine = {gene: key for gene, key in enumerate(own[way]) if key and columns[gene] == ABSENT}
        free = {gene: key for gene, key in enumerate(theirs[way]) if key and not taken[gene]}
        here, there = Counter(mine.values()), Counter(free.values())
        place = {key: gene for gene, key in free.items()}
        for gene, key in mine.items():
            if here[key] == there[key] == 1:
                columns[gene], taken[place[key]] = place[key], True
                ways[way] = ways.get(way, 0) + 1
            elif there[key]:
                ambiguous.add(gene)
    return GenePairs(columns, ways, [cohort.var_names[gene] for gene in sorted(ambiguous) if columns[gene] == ABSENT])


def symbols_of(adata: AnnData) -> np.ndarray:
    """Each gene's symbol, wherever the data set keeps it; empty where it has none."""
    return np.array(_keys(adata)["symbol"], object)


def repeated_genes(adata: AnnData) -> dict[str, np.ndarray]:
    """The columns of each gene that has several, as with an array's probes. Two Ensembl ids are two genes."""
    names = np.array(adata.var_names, object)
    ids = names if (found := gene_ids(adata)) is None else found
    labels = next(found for found in (gene_symbols(adata), entrez_ids(adata), ids) if found is not None)
    keys = [
        next((_ensembl(one) for one in (gene_id, name) if ENSEMBL_ID.fullmatch(one)), label)
        for name, gene_id, label in zip(names, ids, labels, strict=True)
    ]
    shared = pd.Series(keys)[lambda keys: keys.duplicated(keep=False)]
    return {
        key: columns.to_numpy()
        for key, columns in shared.groupby(shared, sort=False).groups.items()
        # 1-Mar was MARCH1 in one row and MARC1 in the other.
        if len(columns) <= _MOST_PROBES and not _NO_SYMBOL.fullmatch(key) and not DATE.fullmatch(key)
    }


def _keys(adata: AnnData) -> dict[str, list[str]]:
    """Each kind of name for each gene, empty where it has none."""
    names = [str(name).strip() for name in adata.var_names]
    columns = [found for found in (gene_symbols(adata), entrez_ids(adata), gene_ids(adata)) if found is not None]
    # A gene without an entry in such a column has its name there.
    columns = [np.where(found == names, "", found) for found in columns]
    # Numbers beside a column of real names, or without gaps, say only where a gene stands.
    stand_ins = bool(columns) and all(map(str.isdecimal, names)) and not are_entrez_ids(names)
    numbered = stand_ins or are_row_numbers(names)
    own_names = [""] * len(names) if numbered else names
    in_order = [*columns[:1], own_names, *columns[1:]] if gene_symbols(adata) is not None else [own_names, *columns]
    spellings = [[part for name in gene for part in name_parts(str(name))] for gene in zip(*in_order, strict=True)]
    ensembl = [next((_ensembl(part) for part in parts if ENSEMBL_ID.fullmatch(part)), "") for parts in spellings]
    entrez = [next(filter(str.isdecimal, parts), "") for parts in spellings]
    symbol = [next(filter(_is_symbol, parts), "") for parts in spellings]
    human, by_entrez = symbols_by_id(), are_entrez_ids(entrez)
    translated = [
        own or human.get(found) or (human.get(number, "") if by_entrez else "")
        for own, found, number in zip(symbol, ensembl, entrez, strict=True)
    ]
    # Of several genes that a name lists, the first is tried first.
    listed = [alternatives(name) for name in translated]
    is_human, as_ncbi = are_human(name for some in listed for name in some), follow_ncbi(translated)
    current = [[_current(name, as_ncbi) if is_human else name for name in some] for some in listed]
    return {
        "Ensembl id": ensembl,
        "name": own_names if columns else names,
        "symbol": symbol,
        "numeric id": entrez,
        "symbol of a human id": translated,
        "symbol, ignoring case": [name.upper() for name in translated],
        "a former symbol or an alias": [some[0] for some in current],
        "the last of several symbols": [some[-1] for some in current],
    }


def _current(name: str, as_ncbi: bool) -> str:
    """Today's symbol. An alias of several genes stays as it is."""
    return symbols[0] if len(symbols := current_symbols(name, as_ncbi)) == 1 else name


def _ensembl(name: str) -> str:
    # The copy of a gene on the Y chromosome is a row of its own.
    return unversioned(name) + ("_PAR_Y" if name.upper().endswith("_PAR_Y") else "")


def _is_symbol(name: str) -> bool:
    return any(map(str.isalpha, name)) and not ENSEMBL_ID.fullmatch(name)
