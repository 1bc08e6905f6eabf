"""Which genes to condition on when a pair is tested."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from transnet._utils.parallel import map_threads
from transnet.ggm._edges.pairs import pair_keys
from transnet.ggm._groups.donors import design_effect
from transnet.ggm._groups.group import Group, pearson, total_size
from transnet.ggm._solvers.forward import (
    select_forward,
    significant_gains,
)

# The chance that a gene gets a neighbour by noise alone. Such neighbours soak up the signal of true edges.
# But without sources nothing else finds the weaker neighbours, and missing those makes false edges.
_NOISE_LEVEL, _NOISE_LEVEL_ALONE = 0.05, 0.15
# A neighbour in the sources is worth a degree of freedom if it would have this z score in the target.
_RELEVANT_Z = 1.5
# A pair's test costs the cube of its lists' length. The sources stop short, to leave room for the target's own.
_MOST, _MOST_FROM_SOURCES = 30, 25
# Two lists then take at most half of the degrees of freedom.
_SAMPLES_PER_NEIGHBOUR, _SAMPLES_PER_SOURCE_NEIGHBOUR = 4, 6


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Rows of genes padded with -1: one for each gene, then one for each gene with one of its neighbours barred."""

    lists: np.ndarray
    barred: np.ndarray  # gene * p + neighbour for those later rows, ascending

    @property
    def n_genes(self) -> int:
        return len(self.lists) - len(self.barred)

    def pair_keys(self) -> np.ndarray:
        """Those of the pairs of neighbours."""
        return pair_keys(*np.divmod(self.barred, self.n_genes), self.n_genes)

    def rows_for_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.column_stack(map_threads(lambda ends: self._rows_for(*ends), [(first, second), (second, first)]))

    def _rows_for(self, genes: np.ndarray, partners: np.ndarray) -> np.ndarray:
        """The row that each gene uses when it is tested with its partner."""
        keys = genes * self.n_genes + partners
        at = np.searchsorted(self.barred, keys)
        return np.where(np.append(self.barred, -1)[at] == keys, self.n_genes + at, genes)


class Evidence(NamedTuple):
    """A correlation matrix and the number of independent samples behind it."""

    corr: np.ndarray
    size: int

    @classmethod
    def of(cls, groups: Sequence[Group]) -> Evidence:
        return cls(pearson(groups), round(total_size(groups) / design_effect(groups)))


def select_neighbours(
    target: Evidence,
    sources: Evidence | np.ndarray | None,
    genes: np.ndarray,
    barred: np.ndarray,
    *,
    budget: int | None = None,
) -> np.ndarray:
    """Forward selection for each gene, without its `barred` one: first in the sources, then on in the target.

    The sources may be lists that were chosen already.
    The lists are kept short enough for `budget` samples, by default the target's.
    """
    p, budget, lists = len(target.corr), budget or target.size, None
    if isinstance(sources, np.ndarray):
        lists = sources[genes]
    elif sources is not None:
        gains = significant_gains(
            sources.size,
            p,
            min(budget // _SAMPLES_PER_SOURCE_NEIGHBOUR, sources.size // _SAMPLES_PER_NEIGHBOUR, _MOST_FROM_SOURCES),
            _NOISE_LEVEL,
        )
        lists = select_forward(sources.corr, genes, barred, np.maximum(gains, _RELEVANT_Z**2 / budget))
    level = _NOISE_LEVEL_ALONE if sources is None else _NOISE_LEVEL
    gains = significant_gains(target.size, p, min(budget // _SAMPLES_PER_NEIGHBOUR, _MOST), level)
    return select_forward(target.corr, genes, barred, gains, lists)


def find_neighbours(
    target: Evidence, sources: Evidence | np.ndarray | None, *, budget: int | None = None
) -> Neighbours:
    """Each gene's neighbours, and its neighbours as they would be without each of them.

    A pair is tested on lists that were chosen without the other gene. Otherwise the partner hides the true neighbour
    that it stands in for, and attracts genes that happen to flatter it: both make false edges.
    """
    p = len(target.corr)
    full = select_neighbours(target, sources, np.arange(p), np.arange(p), budget=budget)
    owner, slot = np.nonzero(full >= 0)
    keys = np.sort(owner * p + full[owner, slot])
    return Neighbours(np.vstack([full, select_neighbours(target, sources, *np.divmod(keys, p), budget=budget)]), keys)


def strongest_entries(estimate: sparse.csc_array, size: int) -> np.ndarray:
    """For each column of a precision estimate, the list of its largest entries that `size` samples can afford."""
    lists = np.full((estimate.shape[1], min(size // _SAMPLES_PER_SOURCE_NEIGHBOUR, _MOST_FROM_SOURCES)), -1)
    for gene, (start, end) in enumerate(pairwise(estimate.indptr)):
        others, values = estimate.indices[start:end], np.abs(estimate.data[start:end])
        relevant = (others != gene) & (values > values[others == gene].sum() * _RELEVANT_Z / np.sqrt(size) / 2)
        chosen = others[relevant][np.argsort(-values[relevant], kind="stable")][: lists.shape[1]]
        lists[gene, : len(chosen)] = chosen
    return lists
