"""The stored edges by gene position, which is what layouts and matrices need."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from transnet._data.samples import Label
from transnet._store import Entry, StoredNetwork, StoredNetworks, fdr_levels


class Links(NamedTuple):
    """Pairs of genes, strongest first, each with a signed value."""

    first: np.ndarray
    second: np.ndarray
    value: np.ndarray
    borrowed: np.ndarray | None = None  # whether an edge needed the sources

    @property
    def ends(self) -> np.ndarray:
        return np.column_stack([self.first, self.second])

    def take(self, rows: np.ndarray | slice) -> Links:
        borrowed = None if self.borrowed is None else self.borrowed[rows]
        return Links(self.first[rows], self.second[rows], self.value[rows], borrowed)

    def within(self, genes: np.ndarray) -> Links:
        return self.take(np.isin(self.first, genes) & np.isin(self.second, genes))

    def degrees(self, n_genes: int) -> np.ndarray:
        return np.bincount(self.ends.ravel(), minlength=n_genes)

    def matrix(self, n_genes: int) -> sparse.csr_array:
        upper = sparse.csr_array((self.value, (self.first, self.second)), shape=(n_genes, n_genes))
        return upper + upper.T


def stored_links(entry: StoredNetworks, target: Label | Sequence[Label] | None, fdr: float | None) -> dict[str, Links]:
    """Each target's edges, with their partial correlations."""
    return {label: links_of(network, fdr) for label, network in entry.select(target).items()}


def links_of(network: StoredNetwork, fdr: float | None) -> Links:
    edges, level = network.edges(fdr), fdr or network.fdr
    first, second, partial_corr = (edges[name].to_numpy() for name in ("first", "second", "partial_corr"))
    return Links(first, second, partial_corr, ((edges["qval"] <= level) & (edges["qval_target"] > level)).to_numpy())


def at_level(entry: Entry, fdr: float | None, target: Label | Sequence[Label] | None = None) -> str:
    """Networks may have been fitted at different levels."""
    levels = fdr_levels(entry, fdr, target) if isinstance(entry, StoredNetworks) else [entry.level(fdr)]
    return f"at FDR {' or '.join(f'{level:g}' for level in levels)}"
