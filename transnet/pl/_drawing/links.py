"""The stored edges by gene position, which is what layouts and matrices need."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from transnet._data.samples import Label
from transnet._store import Entry, StoredNetworks, fdr_levels, rests_on_sources
from transnet.ggm import DIRECT


class Links(NamedTuple):
    """Pairs of genes, strongest first, each with a signed value."""

    first: np.ndarray
    second: np.ndarray
    value: np.ndarray
    borrowed: np.ndarray | None = None  # whether an edge rests on the sources
    marked: np.ndarray | None = None  # whether its genes are neighbours or related

    @property
    def ends(self) -> np.ndarray:
        return np.column_stack([self.first, self.second])

    def take(self, rows: np.ndarray | slice) -> Links:
        return Links(*(None if column is None else column[rows] for column in self))  # type: ignore[arg-type]

    def within(self, genes: np.ndarray) -> Links:
        return self.take(np.isin(self.first, genes) & np.isin(self.second, genes))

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


def measure(kind: str) -> str:
    """What the value of an edge is called."""
    return "Partial correlation" if kind == DIRECT else "Correlation beyond broad factors"


def at_level(entry: Entry, fdr: float | None, target: Label | Sequence[Label] | None = None) -> str:
    """Networks may have been fitted at different levels."""
    levels = fdr_levels(entry, fdr, target) if isinstance(entry, StoredNetworks) else [entry.level(fdr)]
    return f"at FDR {' or '.join(f'{level:g}' for level in levels)}"
