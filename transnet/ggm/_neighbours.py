"""Stage 4. Choose the genes to hold fixed when a pair is tested: the neighbours of both.

A gene's neighbours are the genes that predict it. They are added one at a time, the best first, for as long as

    the share of the gene's remaining variance that the next one explains > what chance or irrelevance would give

The sources find neighbours that a small target cannot. But each costs the target a sample, so it takes only those that
are strong enough to show in it. The sources' own test needs weaker ones too, and can afford them.

A network around a few genes looks for neighbours only in a shortlist: the genes that correlate most with those few.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse

from transnet.ggm._donors import discounted
from transnet.ggm._edges import HeldFixed
from transnet.ggm._group import Evidence, Group, stack
from transnet.ggm._pairs import Scope, pair_keys, unscreened_genes, with_one_of
from transnet.ggm._solvers.forward import regression, select_forward, significant_gains

# The chance that a gene gets a neighbour by noise alone. Such neighbours soak up the signal of true edges.
# But without sources nothing else finds the weaker neighbours, and missing those makes false edges.
_NOISE_LEVEL, _NOISE_LEVEL_ALONE = 0.05, 0.15
# A neighbour matters to the target if it would have this z score there, and to the sources if a path through two like
# it would give that one to a pair without an edge.
_RELEVANT_Z, _MISLEADING_Z = 2.0, 1.6
# A pair's test costs the cube of its lists' length.
_MOST = 30
# Two lists then take at most half of the samples. The sources stop short, to leave room for the target's own.
_SAMPLES_PER_NEIGHBOUR, _SOURCES_SHARE = 4, 2 / 3
# A shortlist has this many partners of each gene, from the target and again from the sources, or that many in all.
_SHORTLISTED = 20, 500
# A table of this size spares most pairs a search.
_HASHED_KEYS = 2**22


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Rows of genes padded with -1: one for each gene, then one for each gene with one of its neighbours barred."""

    lists: np.ndarray
    barred: np.ndarray  # gene * p + neighbour for those later rows, ascending

    @classmethod
    def chosen_by(cls, select: Callable[[np.ndarray, np.ndarray], np.ndarray], p: int) -> Neighbours:
        """`select` gives the lists of some genes, each without a gene that is barred.

        A pair is tested on lists that were chosen without the other gene. Otherwise the partner hides the true
        neighbour that it stands in for, and attracts genes that happen to flatter it: both make false edges.
        """
        full = select(np.arange(p), np.arange(p))
        keys = _barred(full)
        return cls(np.vstack([full, select(*np.divmod(keys, p))]), keys)

    @classmethod
    def unpacked(cls, stored: HeldFixed) -> Neighbours:
        lists = np.full((len(stored.lengths), stored.lengths.max()), -1)
        lists[np.arange(lists.shape[1]) < stored.lengths[:, None]] = stored.members
        return cls(lists, _barred(lists[: len(stored.genes)]))

    def packed(self, genes: np.ndarray) -> HeldFixed:
        """`genes` are the shortlist that these are of."""
        is_set, smallest = self.lists >= 0, np.min_scalar_type(genes[-1])
        return HeldFixed(
            genes.astype(smallest), is_set.sum(axis=1, dtype=np.uint8), self.lists[is_set].astype(smallest)
        )

    @property
    def n_genes(self) -> int:
        return len(self.lists) - len(self.barred)

    def pair_keys(self) -> np.ndarray:
        """Those of the pairs of neighbours."""
        return pair_keys(*np.divmod(self.barred, self.n_genes), self.n_genes)

    def to_residuals(self, evidence: Evidence) -> sparse.csc_array:
        """Genes x genes: it turns rows into what each gene's neighbours leave of it."""
        return regression(evidence.corr, self.lists[: self.n_genes])

    def rows_for_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The row that each of the two genes uses when it is tested with the other. Its own, but for a few pairs."""
        p, rows = self.n_genes, np.column_stack([first, second])
        may_be_linked = np.zeros(min(p * p, _HASHED_KEYS), bool)
        may_be_linked[self.pair_keys() % _HASHED_KEYS] = True
        at = np.flatnonzero(may_be_linked.take((first * p + second) % _HASHED_KEYS))
        keys = rows[at] * p + rows[at, ::-1]
        found = self.barred.searchsorted(keys)
        rows[at] = np.where(np.append(self.barred, -1)[found] == keys, p + found, rows[at])
        return rows


def _barred(lists: np.ndarray) -> np.ndarray:
    owner, slot = np.nonzero(lists >= 0)
    return np.sort(owner * len(lists) + lists[owner, slot])


def shortlist(target: Group, sources: Sequence[Group], scope: Scope) -> np.ndarray:
    """The genes that can have a direct edge in this scope, ascending. A fair sample of all is among them."""
    p, around = target.n_genes, scope.around
    if around is None or len(fair := unscreened_genes(target.lots, around)) == p:
        return np.arange(p)
    genes = [around, fair, *np.divmod(scope.marked[with_one_of(scope.marked, around, p)], p)]
    count = max(_SHORTLISTED[0], _SHORTLISTED[1] // len(around))
    for rows in map(stack, filter(None, [[target], sources])):
        genes.append(np.argpartition(np.abs(rows[:, around].T @ rows), -count)[:, -count:].ravel())
    return np.unique(np.concatenate(genes))


def shortlisted_evidence(groups: Sequence[Group], genes: np.ndarray) -> Evidence:
    """That of the pooled groups, to choose neighbours by."""
    return discounted([group.of_genes(genes) for group in groups])._replace(left_out=groups[0].n_genes - len(genes))


def target_neighbours(target: Evidence, sources: Evidence | np.ndarray | None, budget: int | None = None) -> Neighbours:
    return Neighbours.chosen_by(partial(select_for_target, target, sources, budget=budget), len(target.corr))


def source_neighbours(sources: Evidence) -> Neighbours:
    p, relevant = sources.candidates, _MISLEADING_Z / np.sqrt(sources.size)
    gains = np.maximum(significant_gains(sources.size, p, _most(sources.size), _NOISE_LEVEL), relevant)
    return Neighbours.chosen_by(
        lambda genes, barred: select_forward(sources.corr, genes, barred, gains), len(sources.corr)
    )


def select_for_target(
    target: Evidence,
    sources: Evidence | np.ndarray | None,
    genes: np.ndarray,
    barred: np.ndarray,
    *,
    budget: int | None = None,
) -> np.ndarray:
    """First in the sources, which may be lists that were chosen already, and then on in the target.

    The lists are kept short enough for `budget` samples, by default the target's.
    """
    p, budget, lists = target.candidates, budget or target.size, None
    if isinstance(sources, np.ndarray):
        lists = sources[genes]
    elif sources is not None:
        gains = significant_gains(sources.size, p, min(_most_borrowed(budget), _most(sources.size)), _NOISE_LEVEL)
        lists = select_forward(sources.corr, genes, barred, np.maximum(gains, _RELEVANT_Z**2 / budget))
    gains = significant_gains(target.size, p, _most(budget), _NOISE_LEVEL_ALONE if sources is None else _NOISE_LEVEL)
    return select_forward(target.corr, genes, barred, gains, lists)


def strongest_entries(estimate: sparse.csc_array, size: int) -> np.ndarray:
    """For each column of a precision estimate, the list of its largest entries that `size` samples can afford."""
    lists = np.full((estimate.shape[1], _most_borrowed(size)), -1)
    for gene, (start, end) in enumerate(pairwise(estimate.indptr)):
        others, values = estimate.indices[start:end], np.abs(estimate.data[start:end])
        # A penalised estimate is far smaller than the truth.
        relevant = (others != gene) & (values > values[others == gene].sum() * _RELEVANT_Z / np.sqrt(size) / 3)
        chosen = others[relevant][np.argsort(-values[relevant], kind="stable")][: lists.shape[1]]
        lists[gene, : len(chosen)] = chosen
    return lists


def _most(size: int) -> int:
    return min(size // _SAMPLES_PER_NEIGHBOUR, _MOST)


def _most_borrowed(size: int) -> int:
    return round(_SOURCES_SHARE * _most(size))
