"""Pairs of genes, and which are tested and kept when there are too many."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from transnet._utils.parallel import map_threads, spans
from transnet.ggm._arrays import PAIRS_IN_CACHE, in_blocks, some_genes
from transnet.ggm._solvers import kernels

# Two million pairs are as many as are worth testing and storing for a target.
ALL_PAIRS_UP_TO = 2000
# Of more, a test that has all pairs at hand keeps so many.
_SCREENED = 1_700_000
# With the genes that a network is around, so many partners are a fair sample.
_LEAST_FAIR = 300
# Enough for BLAS to run at full speed, in little memory.
GENES_IN_STRIP = 128
# BLAS multiplies so many pairs of a strip in the time that one pair takes on its own.
_COST_OF_SINGLE_PAIR = 20


class Pairs(NamedTuple):
    """Those that are tested, in order, with ``first < second``."""

    first: np.ndarray
    second: np.ndarray
    fair: np.ndarray  # the mask of those that were kept whatever their statistics
    total: int  # with those that were screened out, over which the FDR is too
    stand_ins: np.ndarray = np.empty(0, np.int64)  # the positions of any that are a fair sample of those

    def within(self, genes: np.ndarray) -> "Pairs":
        """With the genes numbered by their place among these, which ascend."""
        place = np.cumsum(np.bincount(genes)) - 1
        return self if len(place) == len(genes) else self._replace(first=place[self.first], second=place[self.second])

    def product(self, of_genes: np.ndarray) -> np.ndarray:
        """That of the numbers of each pair's genes, or one zero for all."""
        if not (single := of_genes.astype(np.float32)).any():
            return single[:1]
        return in_blocks(lambda first, second: single[first] * single[second], self.first, self.second)

    def listed(self, p: int) -> tuple[np.ndarray, np.ndarray] | None:
        """None stands for all pairs of p genes."""
        return None if len(self.first) == count_pairs(p) else (self.first, self.second)


class Scope(NamedTuple):
    """The pairs that a user asks about."""

    around: np.ndarray | None = None  # only the pairs with one of these genes, ascending
    marked: np.ndarray = np.empty(0, np.int64)  # the ascending keys of the pairs that get their FDR apart
    stretch: np.ndarray | None = None  # as `find_stretches` gives them: so do the pairs within one

    def marks(self, pairs: Pairs, p: int) -> np.ndarray:
        """The positions of the marked ones among these pairs."""

        def are_marked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            keys, is_marked = first * p + second, in_one_stretch(self.stretch, first, second)
            listed = self.marked[slice(*self.marked.searchsorted([keys[0], keys[-1] + 1]))]
            at = keys.searchsorted(listed)
            is_marked[at[keys[at] == listed]] = True
            return is_marked

        return np.flatnonzero(in_blocks(are_marked, pairs.first, pairs.second)).astype(np.int32)

    def marked_matrix(self, p: int) -> sparse.csr_array:
        """The listed pairs, both ways round."""
        upper = sparse.csr_array((np.ones(len(self.marked), bool), np.divmod(self.marked, p)), (p, p))
        return upper + upper.T


EVERY_PAIR = Scope()


def in_one_stretch(stretch: np.ndarray | None, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if stretch is None or not stretch.any():
        return np.zeros(first.shape, bool)
    return (stretch[first] > 0) & (stretch[first] == stretch[second])


def with_one_of(keys: np.ndarray, genes: np.ndarray, p: int) -> np.ndarray:
    """The mask of the pairs that have one of these genes."""
    return np.isin(keys // p, genes) | np.isin(keys % p, genes)


def count_pairs(p: int, around: int | None = None) -> int:
    """Of p genes: all, or those with one of so many."""
    return p * (p - 1) // 2 - (0 if around is None else count_pairs(p - around))


def pair_keys(first: np.ndarray, second: np.ndarray, p: int) -> np.ndarray:
    return np.minimum(first, second) * p + np.maximum(first, second)


def pairs_with(own: np.ndarray, p: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and the second genes of all pairs that have one of `own`, which ascend. The pairs are in order."""
    genes = np.arange(p)
    later = [own[start:] for start in own.searchsorted(genes, "right").tolist()]
    for gene in own.tolist():
        later[gene] = genes[gene + 1 :]
    return np.repeat(genes, list(map(len, later))), np.concatenate(later)


def unscreened_genes(lots: np.ndarray, around: np.ndarray | None = None) -> np.ndarray:
    """The genes whose pairs are all kept: those with each other or, if there are any, with the genes `around`."""
    if len(lots) <= ALL_PAIRS_UP_TO:
        return np.arange(len(lots))
    return some_genes(lots) if around is None else some_genes(lots, max(ALL_PAIRS_UP_TO // len(around), _LEAST_FAIR))


def fixed_sample(lots: np.ndarray) -> np.ndarray:
    """As many genes as can have all their pairs tested."""
    p = len(lots)
    return some_genes(lots, p if p <= ALL_PAIRS_UP_TO else count_pairs(ALL_PAIRS_UP_TO) // p)


def choose_pairs(
    lots: np.ndarray,
    promising: Callable[[], Iterable[np.ndarray]],
    scope: Scope = EVERY_PAIR,
    genes: np.ndarray | None = None,
) -> Pairs:
    """The pairs in the scope, among all genes with these `lots`, or those `genes`. If they are too many, then a fair
    sample, the marked ones, and those whose keys `promising` gives.
    """
    p, around = len(lots), scope.around
    genes = np.arange(p) if genes is None else genes
    own = genes if around is None else around
    total, is_few = count_pairs(p, len(own)), count_pairs(len(genes), len(own)) <= count_pairs(ALL_PAIRS_UP_TO)
    if is_few and len(genes) == p:
        return Pairs(*pairs_with(own, p), np.ones(total, bool), total)
    fair = unscreened_genes(lots, around)
    own = fair if around is None else around
    always = pair_keys(own[:, None], genes if is_few else fair, p).ravel()
    marked = scope.marked if around is None else scope.marked[with_one_of(scope.marked, around, p)]
    keys = np.sort(np.concatenate([always, marked, *([] if is_few else promising())]))
    first, second = np.divmod(keys[np.diff(keys, prepend=-1) > 0], p)
    is_own, is_fair = np.isin(np.arange(p), own), np.isin(np.arange(p), fair)
    wanted = (first < second) & ((around is None) | is_own[first] | is_own[second])
    first, second = first[wanted], second[wanted]
    return Pairs(first, second, (is_own[first] & is_fair[second]) | (is_own[second] & is_fair[first]), total)


def most_correlated(columns: np.ndarray, lots: np.ndarray, own: np.ndarray | None, count: int) -> np.ndarray:
    """The keys of about so many pairs of the columns that have the largest products, and one of `own`."""
    p, genes = columns.shape[1], np.arange(columns.shape[1]) if own is None else own
    some = columns[:, genes[some_genes(lots[genes])]]
    least = np.quantile(np.abs(some.T @ columns), max(1 - count / count_pairs(p, len(genes)), 0))

    def strip_keys(strip: slice) -> np.ndarray:
        start = strip.start if own is None else 0
        products = columns[:, genes[strip]].T @ columns[:, start:]
        first, second = np.divmod(np.flatnonzero(np.abs(products, out=products) > least), p - start)
        return pair_keys(genes[strip][first], second + start, p)

    return np.concatenate(map_threads(strip_keys, spans(len(genes), GENES_IN_STRIP), label="Screening pairs"))


def correlations(columns: np.ndarray, pairs: Pairs | tuple[np.ndarray, ...], around: np.ndarray | None) -> np.ndarray:
    """The products of some pairs of columns of length one. The pairs are in order, and each has a gene `around`."""
    (first, second), p = pairs[:2], columns.shape[1]
    genes, found = np.arange(p) if around is None else around, np.empty(len(first), np.float32)

    def fill(strip: slice) -> None:
        rows, own = np.full(p, -1), genes[strip]
        rows[own] = np.arange(len(own))
        # Among all genes, a strip's pairs lie together, and are with later genes.
        start, at = (own[0], slice(*first.searchsorted([own[0], own[-1] + 1]))) if len(genes) == p else (0, slice(None))
        products = (columns[:, own].T @ columns[:, start:]).astype(np.float32, copy=False)
        kernels.columns.pick(products, rows, int(start), first[at], second[at], found[at])

    def fill_singly(block: slice) -> None:
        kernels.columns.multiply_pairs(by_gene, first[block], second[block], found[block])

    if len(first) * _COST_OF_SINGLE_PAIR < count_pairs(p, len(genes)):
        by_gene = np.ascontiguousarray(columns.T, np.float32)
        map_threads(fill_singly, spans(len(first), PAIRS_IN_CACHE), label="Correlations")
    else:
        map_threads(fill, spans(len(genes), GENES_IN_STRIP), label="Correlations")
    return found


def strongest_pairs(z: np.ndarray, lots: np.ndarray, scope: Scope) -> tuple[Pairs, np.ndarray]:
    """From the z of all pairs of the genes, those that are kept, and their positions in `z`."""
    p = len(lots)
    keys = pair_keys(*pairs_with(np.arange(p), p), p)
    pairs = choose_pairs(lots, lambda: [keys[np.argpartition(-np.abs(z), _SCREENED)[:_SCREENED]]], scope)
    return pairs, keys.searchsorted(pairs.first * p + pairs.second)
