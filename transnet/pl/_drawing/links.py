"""The stored edges by gene position, which is what layouts and matrices need."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from transnet._data.samples import Label, as_labels
from transnet._store import Genes, StoredNetworks, StoredTable
from transnet._utils.messages import unknown


class Links(NamedTuple):
    """Pairs of genes, strongest first, each with a signed value."""

    first: np.ndarray
    second: np.ndarray
    value: np.ndarray

    @property
    def ends(self) -> np.ndarray:
        return np.column_stack([self.first, self.second])

    def take(self, rows: np.ndarray | slice) -> Links:
        return Links(self.first[rows], self.second[rows], self.value[rows])

    def within(self, genes: np.ndarray) -> Links:
        return self.take(np.isin(self.first, genes) & np.isin(self.second, genes))

    def degrees(self, n_genes: int) -> np.ndarray:
        return np.bincount(self.ends.ravel(), minlength=n_genes)

    def matrix(self, n_genes: int) -> sparse.csr_array:
        upper = sparse.csr_array((self.value, (self.first, self.second)), shape=(n_genes, n_genes))
        return upper + upper.T


def stored_links(entry: StoredNetworks, target: Label | Sequence[Label] | None, fdr: float | None) -> dict[str, Links]:
    """Each target's edges, with their partial correlations."""
    found = {label: network.edges(entry.level(fdr)) for label, network in entry.select(target).items()}
    columns = ("first", "second", "partial_corr")
    return {label: Links(*(edges[name].to_numpy() for name in columns)) for label, edges in found.items()}


def find_genes(genes: Genes, wanted: str | Iterable[str]) -> np.ndarray:
    """The positions of genes that are given by name or by symbol, in the order given."""
    found: list[int] = []
    for gene in as_labels(wanted):
        matches = np.flatnonzero((genes.names == gene) | (genes.labels == gene))
        if not len(matches):
            raise unknown("gene", gene, [*genes.labels, *genes.names])
        found += matches.tolist()
    return np.array(list(dict.fromkeys(found)), int)


def at_level(entry: StoredNetworks | StoredTable, fdr: float | None) -> str:
    return f"at FDR {entry.level(fdr):g}"
