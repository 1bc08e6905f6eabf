"""Which genes of two data sets are the same."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from anndata import AnnData

from transnet._data.symbols import ENSEMBL_ID, gene_ids, gene_symbols, unversioned
from transnet._gene_sets.ontology import human_translations

ABSENT = -1
IGNORING_CASE = "symbol, ignoring case"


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


def _keys(adata: AnnData) -> dict[str, list[str]]:
    """Each kind of name for each gene, empty where it has none."""
    names = [str(name).strip() for name in adata.var_names]
    symbols, ids = gene_symbols(adata), gene_ids(adata)
    if (symbols is not None or ids is not None) and _are_row_numbers(names):
        symbols, ids = (None if found is None else np.where(found == names, "", found) for found in (symbols, ids))
        names = [""] * len(names)
    spellings = [
        [part for found in (symbols, names, ids) if found is not None for part in str(found[gene]).split("|")]
        for gene in range(len(names))
    ]
    ensembl = [next((_ensembl(part) for part in parts if ENSEMBL_ID.fullmatch(part)), "") for parts in spellings]
    entrez = [next(filter(str.isdigit, parts), "") for parts in spellings]
    symbol = [next(filter(_is_symbol, parts), "") for parts in spellings]
    translated = [own or _human_symbol(found) for own, found in zip(symbol, ensembl, strict=True)]
    return {
        "Ensembl id": ensembl,
        "name": names,
        "symbol": symbol,
        "numeric id": entrez,
        "symbol of a human Ensembl id": translated,
        IGNORING_CASE: [name.upper() for name in translated],
    }


def _are_row_numbers(names: list[str]) -> bool:
    """As AnnData makes them up, perhaps with some filtered out since. Entrez ids are far sparser."""
    return all(map(str.isdigit, names)) and max(map(int, names)) <= 10 * len(names)


def _ensembl(name: str) -> str:
    # The copy of a gene on the Y chromosome is a row of its own.
    return unversioned(name) + ("_PAR_Y" if name.upper().endswith("_PAR_Y") else "")


def _is_symbol(name: str) -> bool:
    return any(map(str.isalpha, name)) and not ENSEMBL_ID.fullmatch(name)


def _human_symbol(ensembl_id: str) -> str:
    symbols = human_translations().get(ensembl_id, ())
    return symbols[0] if len(symbols) == 1 else ""
