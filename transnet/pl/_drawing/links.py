"""The stored edges by gene position, and the part of them that a page can show."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from transnet._data.samples import Label
from transnet._store import Entry, StoredNetworks, fdr_levels, rests_on_sources
from transnet._utils.messages import counted
from transnet._utils.terms import option
from transnet.ggm import COEXPRESSION, DIRECT

NO_GENES = np.empty(0, int)
# More edges than this cover the page.
MAX_EDGES = 5000
# So many edges for each gene that a page has room for make a hairball, even among fewer genes.
_DENSEST = 8
# So many hubs show what a cluster is, and their strongest few edges its shape. Few clusters get more hubs each.
_HUBS, _EDGES_PER_GENE = 15, 3


class Links(NamedTuple):
    """Pairs of genes, strongest first, each with a signed value."""

    first: np.ndarray
    second: np.ndarray
    value: np.ndarray
    borrowed: np.ndarray  # whether an edge rests on the sources
    marked: np.ndarray  # whether its genes are neighbours or related

    @classmethod
    def plain(cls, first: np.ndarray, second: np.ndarray, value: np.ndarray) -> Links:
        return cls(first, second, value, np.zeros(len(value), bool), np.zeros(len(value), bool))

    @property
    def ends(self) -> np.ndarray:
        return np.column_stack([self.first, self.second])

    def take(self, rows: np.ndarray | slice) -> Links:
        return Links(*(column[rows] for column in self))

    def within(self, genes: np.ndarray) -> Links:
        return self.take(np.isin(self.first, genes) & np.isin(self.second, genes))

    def leading(self, genes: np.ndarray, partners: int) -> np.ndarray:
        """The rows that are among the first so many of any of these genes."""
        ends = pd.Series(self.ends.ravel())
        ends = ends[ends.isin(genes)]
        return np.unique(ends.index[ends.groupby(ends).cumcount() < partners] // 2)

    def degrees(self, n_genes: int) -> np.ndarray:
        return np.bincount(self.ends.ravel(), minlength=n_genes)

    def matrix(self, n_genes: int) -> sparse.csr_array:
        upper = sparse.csr_array((self.value, (self.first, self.second)), shape=(n_genes, n_genes))
        return upper + upper.T


def stored_links(
    entry: StoredNetworks, target: Label | Sequence[Label] | None, fdr: float | None, *, related: bool = True
) -> dict[str, Links]:
    """Each target's edges, with their partial correlations."""
    return {label: links_of(one.edges(fdr, related=related)) for label, one in entry.select(target).items()}


def links_of(edges: pd.DataFrame) -> Links:
    first, second, partial_corr = (edges[name].to_numpy() for name in ("first", "second", "partial_corr"))
    marked = (edges["relation"] != "").to_numpy() if "relation" in edges else np.zeros(len(edges), bool)
    borrowed = edges["borrowed"].to_numpy() if "borrowed" in edges else rests_on_sources(edges)
    return Links(first, second, partial_corr, borrowed, marked)


def linked(networks: Sequence[Links]) -> np.ndarray:
    return np.unique(np.vstack([links.ends for links in networks]))


def strengths(networks: Sequence[Links], n_genes: int) -> sparse.csr_array:
    return sparse.csr_array(sum(abs(links.matrix(n_genes)) for links in networks))


def as_graph(weights: sparse.csr_array) -> Any:
    import igraph

    upper = sparse.triu(weights, format="coo")
    return igraph.Graph(weights.shape[0], np.column_stack(upper.coords), edge_attrs={"weight": upper.data})


def main_clusters(
    networks: Sequence[Links], n_genes: int, most_genes: int, named: np.ndarray = NO_GENES
) -> tuple[list[Links], str]:
    """What to draw of networks that may not fit on a page, with the genes in `named`, and what that leaves out."""
    strongest = [links.take(slice(MAX_EDGES)) for links in networks]
    genes, n_edges = linked(strongest), max(len(links.value) for links in networks)
    if len(genes) <= most_genes and n_edges <= _DENSEST * most_genes:
        return strongest, ""
    graph = as_graph(strengths(strongest, n_genes)[genes][:, genes])
    clusters = graph.community_fastgreedy("weight").as_clustering()
    graph.delete_edges(np.flatnonzero(clusters.crossing()))
    table = pd.DataFrame({"gene": genes, "cluster": clusters.membership, "own": graph.strength(weights="weight")})
    table["total"] = table.groupby("cluster")["own"].transform("sum")
    table = table.sort_values(["total", "cluster", "own"], ascending=False)
    table = table.groupby("cluster").head(max(_HUBS, most_genes // len(clusters)))
    table = table[~table["cluster"].isin(table["cluster"].iloc[most_genes:])]
    cluster_of, drawn = np.full(n_genes, np.nan), []
    cluster_of[table["gene"]] = table["cluster"]
    for links in networks:
        inside = np.flatnonzero(cluster_of[links.first] == cluster_of[links.second])
        rows = inside[links.take(inside).leading(genes, _EDGES_PER_GENE)]
        drawn.append(links.take(np.union1d(rows, links.leading(named, _EDGES_PER_GENE))))
    n_drawn = table["cluster"].nunique()
    main = f"the {n_drawn} main clusters of {len(clusters):,}" if n_drawn < len(clusters) else "each cluster"
    return drawn, f"Drawn are the hubs of {main}, with their strongest edges. Edges between clusters are left out."


def measure(kind: str) -> str:
    """What the value of an edge is called."""
    return "Partial correlation" if kind == DIRECT else "Correlation beyond broad factors"


def at_level(entry: Entry, fdr: float | None, target: Label | Sequence[Label] | None = None) -> str:
    """Networks may have been fitted at different levels."""
    levels = fdr_levels(entry, fdr, target) if isinstance(entry, StoredNetworks) else [entry.level(fdr)]
    return f"at FDR {' or '.join(f'{level:g}' for level in levels)}"


def why_no_edge(entry: StoredNetworks, fdr: float | None, target: Label | Sequence[Label] | None) -> str:
    networks = entry.select(target).values()
    if marked := sum(one.counts(fdr)[1] for one in networks):
        return f"No edge {at_level(entry, fdr, target)}, beside {marked:,} between neighbouring or related genes."
    others = [one.of_kind(COEXPRESSION) for one in networks if entry.kind == DIRECT and COEXPRESSION in one.kinds]
    count = sum(len(one.edge_keys(fdr)) for one in others)
    hint = f"{option('kind', COEXPRESSION)} has {counted(count, 'edge')}." if count else "A larger FDR may show some."
    return f"No edge {at_level(entry, fdr, target)}: no pair stands out from chance in these samples. {hint}"
