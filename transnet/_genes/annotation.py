"""Human genes as the package's table has them: their names, positions and families. data/NOTICE has the credit."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

# How a symbol of any organism is spelled. Ids of clones, such as AL627309.1 and RP11-34P13.7, are not.
_SYMBOL = re.compile(r"[A-Z][A-Za-z0-9-]+")
_ONLY_AT_NCBI = frozenset(["ND2", "ND3", "ND4", "ND4L", "ND5", "ND6", "CYTB", "ATP6", "ATP8"])


def packaged(name: str) -> dict[str, Any]:
    return json.loads(gzip.decompress(files(__package__).joinpath("data", f"{name}.json.gz").read_bytes()))


@cache
def human_genes() -> dict[str, list]:
    """Columns, in the order of the Entrez ids, which is that of their age."""
    return packaged("human_genes")


@cache
def rows_by_name() -> dict[str, int]:
    """By symbol and by Ensembl id. Of several genes the oldest is taken, as it is seldom a read-through."""
    table, rows = human_genes(), dict[str, int]()
    for row, (symbol, ids) in enumerate(zip(table["symbols"], table["ensembl"], strict=True)):
        for name in (symbol, *ids.split()):
            rows.setdefault(name, row)
    return rows


@cache
def symbols_by_id() -> dict[str, str]:
    """The symbol of each Entrez and Ensembl id."""
    symbols = human_genes()["symbols"]
    by_ensembl = {name: symbols[row] for name, row in rows_by_name().items() if name.startswith("ENSG0")}
    return by_ensembl | dict(zip(human_genes()["entrez"], symbols, strict=True))


@cache
def entrez_by_symbol() -> dict[str, str]:
    """By upper-case symbol."""
    table = human_genes()
    return dict(zip(map(str.upper, reversed(table["symbols"])), reversed(table["entrez"]), strict=True))


@cache
def human_translations() -> dict[str, list[str]]:
    """The Ensembl ids of each symbol and the symbols of each id, by upper-case name."""
    translations = defaultdict(list)
    for symbol, ids in zip(human_genes()["symbols"], human_genes()["ensembl"], strict=True):
        for ensembl_id in ids.split():
            translations[symbol.upper()].append(ensembl_id)
            translations[ensembl_id].append(symbol)
    return dict(translations)


def is_human_symbol(name: str) -> bool:
    """Whether this is the upper-case symbol of a gene that Ensembl has too."""
    return name in human_translations() and not name.startswith("ENSG0")


def current_symbols(name: str, as_ncbi: bool = False) -> list[str]:
    """The name if it is a gene's symbol today, or else the symbols of the genes that have it as an alias.

    Among names that `follow_ncbi`, COX2 is the mitochondrial gene. Anywhere else it may as well be PTGS2.

    >>> current_symbols("ATP5A1"), current_symbols("ND5"), current_symbols("GARS"), current_symbols("JUN")
    (['ATP5F1A'], ['MT-ND5'], ['GARS1', 'GART'], ['JUN'])
    """
    if name in rows_by_name():
        return [name]
    # A symbol in upper case is that gene, whatever else has it as an alias.
    if name in _symbols_in_upper_case():
        return [_symbols_in_upper_case()[name]]
    is_upper, table = name == name.upper(), human_genes()
    # Other organisms' symbols, such as Atp5a1, are among the aliases too.
    if not is_upper and name == name.capitalize() and "orf" not in name:
        return []
    rows = map(int, _rows_by_alias().get(name.upper(), "").split())
    symbols = [table["symbols"][row] for row in rows if is_upper or name in table["aliases"][row].split()]
    return [symbol for symbol in symbols if as_ncbi and symbol.startswith("MT-")] or symbols


def follow_ncbi(names: Iterable[str]) -> bool:
    """Whether mitochondrial genes are spelled as NCBI spells them, by those that can mean nothing else."""
    return not _ONLY_AT_NCBI.isdisjoint(names)


def aliases(symbol: str) -> list[str]:
    """Former symbols among them. Other genes may have the same."""
    return human_genes()["aliases"][rows_by_name()[symbol]].split() if symbol in rows_by_name() else []


def are_human(names: Iterable[str]) -> bool:
    """Whether most of the names that look like a symbol or an id are human ones, as they are spelled."""
    spelled = [name for name in names if _SYMBOL.fullmatch(name)]
    return 2 * sum(bool(current_symbols(name)) for name in spelled) > len(spelled)


@cache
def _symbols_in_upper_case() -> dict[str, str]:
    return {symbol.upper(): symbol for symbol in human_genes()["symbols"] if not symbol.isupper()}


@cache
def _rows_by_alias() -> dict[str, str]:
    """By upper-case alias. The rows are text, as so many lists would keep the garbage collector busy."""
    rows: dict[str, str] = {}
    for row, others in enumerate(human_genes()["aliases"]):
        for alias in set(others.upper().split()) if others else ():
            rows[alias] = f"{rows.get(alias, '')} {row}"
    return rows
