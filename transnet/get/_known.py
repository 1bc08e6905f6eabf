"""Pairs of genes that others have found, and how many of them chance would put among the edges."""

import os
import re
from collections.abc import Iterable
from itertools import islice
from typing import TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from transnet._data import plain
from transnet._data.samples import cell_texts
from transnet._genes.lookup import GeneSet
from transnet._genes.membership import ResultGenes
from transnet._genes.relations import Related
from transnet._genes.symbols import spelling
from transnet._store import Genes, StoredNetwork
from transnet._utils.delimited import NUMBER, separator_of, split_lines
from transnet._utils.files import FilePath, existing, lines, opened, suffix
from transnet._utils.messages import listing, logger
from transnet._utils.workbook import WORKBOOK_SUFFIXES, sheet_rows
from transnet.ggm import count_pairs, with_one_of

Pairs: TypeAlias = FilePath | pd.DataFrame | Iterable[Iterable[str]]

# The two columns of symbols, as `spelling` gives them: BioGRID's two layouts, STRING's two, and our own.
_HEADERS = (
    ("officialsymbolinteractora", "officialsymbolinteractorb"),
    ("officialsymbola", "officialsymbolb"),
    ("node1", "node2"),
    ("preferrednamea", "preferrednameb"),
    ("genea", "geneb"),
)
# Any title, and the header, are within this many lines.
_HEAD = 100
# The titles of a column of organisms, as `spelling` gives them. A host is where the experiment was done.
_ORGANISM = re.compile(r"(?!host).*(organism|specie|taxon|taxid)")
_HUMAN = re.compile(r"(?i)(taxid:)?9606\b|h(omo|\.)?[\s_]?sapiens|human$")


def known_keys(adata: AnnData, genes: Genes, known: Pairs) -> np.ndarray:
    """The `pair_keys` of the known pairs among `genes`."""
    result = ResultGenes(adata, genes.names, genes.symbols)
    table = _table(known, result.are_human)
    columns = [pd.factorize(plain.index(cell_texts(column))) for _, column in table.items()]
    # Scores and row numbers can pass for Entrez ids, so columns of numbers are the last resort.
    worded = [column for column in columns if not _is_numbers(column[1])]
    ends: list[sparse.csr_array] = []
    for codes, names in worded if len(worded) > 1 else columns:
        found = result.matrix(GeneSet("the known pairs", list(names)))[codes]
        # A column that names the same gene as the first in every row has its ids, and not its partners.
        is_same = len(columns) > 2 and ends and ends[0].multiply(found).nnz == min(ends[0].nnz, found.nnz)
        ends += [found] if found.nnz and not is_same else []
        if len(ends) == 2:
            break
    if len(ends) < 2:
        last = listing(table.tail(1).to_numpy().ravel(), 4) or "no row"
        raise ValueError(
            f"known has no two columns that name genes of the network. It has {last}; "
            f"the network has {listing(genes.labels, 3)}. Give pairs of the same kind of symbol or id."
        )
    linked = ends[0].T @ ends[1]
    upper = sparse.triu(linked + linked.T, 1, format="coo")
    return upper.row.astype(np.int64) * len(genes.names) + upper.col


def against_chance(network: StoredNetwork, edges: np.ndarray, known: np.ndarray, related: bool) -> dict[str, float]:
    """From the keys of the edges and of the known pairs. Unless `related`, marked pairs count in neither."""
    from scipy.stats import hypergeom

    p, around = network.n_genes, network.around
    skipped = Related(p) if related else network.related
    known = np.unique(known if around is None else known[with_one_of(known, around, p)])
    edges, known = edges[skipped.of(edges) == 0], known[skipped.of(known) == 0]
    n_edges, n_known, n_known_pairs = len(edges), int(np.isin(edges, known).sum()), len(known)
    n_pairs = count_pairs(p, None if around is None else len(around)) - skipped.count(around)
    expected = n_edges * n_known_pairs / max(n_pairs, 1)
    pval = float(hypergeom.sf(n_known - 1, n_pairs, n_known_pairs, n_edges)) if n_known else 1.0
    fold = n_known / expected if expected else np.nan
    return {"n_edges": n_edges, "n_known": n_known, "expected": expected, "fold": fold, "pval": pval}


def known_table(edges: pd.DataFrame) -> pd.DataFrame:
    """The summary that `get.edges` leaves on its table."""
    return pd.DataFrame([{"target": label, **row} for label, row in edges.attrs["known"].items()])


def _table(known: Pairs, is_human: bool) -> pd.DataFrame:
    """A row for each pair."""
    if not isinstance(known, Iterable | os.PathLike):
        raise ValueError(f"known must be a file, a table or a list of pairs of genes, not {known!r}.")
    if isinstance(known, str | os.PathLike):
        table, organisms = _read(known)
    else:
        table = known if isinstance(known, pd.DataFrame) else pd.DataFrame(list(known))
        if set(table.index) == set(table.columns) and table.index.dtype.kind not in "iu":
            return _from_matrix(table)
        table, organisms = _split(table.astype(object), *_columns([list(table.columns)]))
    if organisms.size:
        return table[_of_one_organism(organisms, is_human)]
    if len(table) == table.shape[1] > 2 and set(table.iloc[1:, 0]) == set(table.iloc[0, 1:]):
        return _from_matrix(pd.DataFrame(table.iloc[1:, 1:].to_numpy(), table.iloc[1:, 0], table.iloc[0, 1:]))
    if isinstance(known, str | os.PathLike) and suffix(known) == ".sif":
        # A row of Cytoscape's format has a gene, the kind of link, and any number of partners.
        return table.drop(columns=1).melt(0)[[0, "value"]]
    return table


def _from_matrix(adjacency: pd.DataFrame) -> pd.DataFrame:
    first, second = np.nonzero(adjacency.apply(pd.to_numeric, errors="coerce").fillna(0).to_numpy(float))
    return pd.DataFrame({0: adjacency.index[first], 1: adjacency.columns[second]}, dtype=object)


def _columns(head: list[list]) -> tuple[list[int], list[int]]:
    """The two columns of genes if a known header names them, or else all; and the columns of their organisms."""
    width, rows = max(map(len, head), default=0), [list(map(spelling, cells)) for cells in head]
    named = ((titles, pair) for titles in rows for pair in _HEADERS if set(pair) <= set(titles))
    titles, pair = next(named, (max(rows, key=lambda titles: sum(map(bool, titles[1:])), default=[]), None))
    organisms = [k for k, title in enumerate(titles) if _ORGANISM.match(title)]
    return [titles.index(title) for title in pair] if pair else sorted({*range(width)} - {*organisms}), organisms


def _split(table: pd.DataFrame, genes: list[int], organisms: list[int]) -> tuple[pd.DataFrame, pd.DataFrame]:
    return table.iloc[:, genes], table.iloc[:, organisms]


def _of_one_organism(organisms: pd.DataFrame, is_human: bool) -> np.ndarray:
    """The mask of the pairs within the network's organism. Others have genes of the same symbols."""
    named = {}
    for k, (_, column) in enumerate(organisms.items()):
        codes, cells = pd.factorize(column.to_numpy(na_value=""))
        texts = cell_texts(cells)
        texts = ["" if _ORGANISM.match(spelling(text)) and not re.search(r"\d\d", text) else text for text in texts]
        # BioGRID gives each organism by its number and again by its name.
        named[k] = _is_numbers(pd.Index(texts)), np.array(["human" if _HUMAN.match(t) else t for t in texts])[codes]
    first, *others = (cells for is_number, cells in named.values() if is_number == named[0][0])
    is_within = np.all([cells == first for cells in [first, *others]], axis=0)
    found = pd.Series(first[is_within & (first != "")]).value_counts().index
    if len(found) > 1 and not (is_human and "human" in found):
        raise ValueError(
            f"The known pairs are of several organisms ({listing(found)}), whose genes may have the same symbols. "
            "Keep only the rows of the network's organism."
        )
    keep = is_within & np.isin(first, ["", "human"] if len(found) > 1 else ["", *found])
    if not keep.all():
        logger.warning(f"Left out {np.sum(~keep)} known pairs that have a gene of another organism.")
    return keep


def _is_numbers(names: pd.Index) -> bool:
    """By the last of a column's distinct values, as the first may be its title."""
    return any(NUMBER.fullmatch(name) for name in names[names != ""][-1:])


def _read(path: FilePath) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The genes and their organisms, without a header: a title or a row of column names matches no gene."""
    path = existing(path)
    if suffix(path) in WORKBOOK_SUFFIXES:
        rows = sheet_rows(path)
        return _split(pd.DataFrame(rows), *_columns(rows[:_HEAD]))
    head = [line for line in islice(lines(path), _HEAD) if line.strip()]
    separator = separator_of(head)
    cells = split_lines(head, separator, path.name)
    if (width := max(map(len, cells), default=0)) < 2:
        raise ValueError(f"{path.name} must have two columns of genes, with a pair in each row.")
    genes, organisms = _columns(cells)
    options = {"names": range(width), "usecols": genes + organisms}
    with opened(path) as file:
        try:
            sep = r"\s+" if separator == " " else separator
            table = pd.read_csv(file, sep=sep, index_col=False, dtype=object, keep_default_na=False, **options)
        except pd.errors.ParserError as error:
            raise ValueError(f"Cannot read {path.name} as a table of pairs: {error}") from None
    return table[genes], table[organisms]
