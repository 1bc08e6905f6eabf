"""The symbols, Ensembl ids and Entrez ids of human genes, from the table that the package carries."""

import json
import lzma
from collections.abc import Iterator
from functools import cache
from importlib.resources import files


@cache
def _table() -> dict[str, list[str]]:
    """Three columns, in the order of the Entrez ids."""
    return json.loads(lzma.decompress(files(__package__).joinpath("human_genes.json.xz").read_bytes()))


def ensembl_pairs() -> Iterator[tuple[str, str]]:
    """Each symbol with each of its Ensembl ids."""
    table = _table()
    return (
        (symbol, one) for symbol, ids in zip(table["symbols"], table["ensembl"], strict=True) for one in ids.split()
    )


@cache
def symbols_by_id() -> dict[str, str]:
    """The symbol of each Entrez and Ensembl id. Of several, the oldest gene's is taken: it is seldom a read-through."""
    by_ensembl = {ensembl_id: symbol for symbol, ensembl_id in reversed(list(ensembl_pairs()))}
    return by_ensembl | dict(zip(_table()["entrez"], _table()["symbols"], strict=True))


@cache
def entrez_by_symbol() -> dict[str, str]:
    """By upper-case symbol."""
    return dict(zip(map(str.upper, reversed(_table()["symbols"])), reversed(_table()["entrez"]), strict=True))


@cache
def _mapped_symbols() -> frozenset[str]:
    return frozenset(symbol.upper() for symbol, _ in ensembl_pairs())


def is_human_symbol(name: str) -> bool:
    """Whether this is the upper-case symbol of a gene that Ensembl has too."""
    return name in _mapped_symbols()
