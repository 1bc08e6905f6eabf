"""Test whether a gene, or a set of genes, is wired otherwise in one group than in another.

    coherence = sum over pairs of w r / sum of |w|,    a sample's part in it = sum of w (x y - r (x^2 + y^2) / 2)

r is a pair's correlation, and x and y are its genes. The weights w come from the two groups together, so they know
nothing of a difference. The variance is that of the samples' parts, summed for each donor.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from transnet._utils.parallel import map_threads
from transnet.ggm._compare import Differences, Pooled
from transnet.ggm._edges import Z_95, benjamini_hochberg
from transnet.ggm._group import Factors, Group, stack, total_size

# A gene is also rewired if one of its pairs differs, as when it trades one partner for another. That gets this share
# of the error budget.
_BUDGET_FOR_PAIRS = 0.2
# Within a set, a pair is linked from this z score on, in the groups together.
_LINKED_Z = 3.0


class Change(NamedTuple):
    """An entry for each gene or set."""

    in_a: np.ndarray
    in_b: np.ndarray
    margin: np.ndarray  # half of the difference's 95% interval
    pval: np.ndarray


class GeneRewiring(NamedTuple):
    n_partners: np.ndarray
    change: Change
    qval: np.ndarray


class SetRewiring(NamedTuple):
    in_all: Change
    beyond_factors: Change  # the same, once the factors are out
    explained: np.ndarray  # the factors' share in the change


def rewire_genes(groups: Sequence[Group], pairs: Differences) -> GeneRewiring:
    """The first group against the others. A gene's coherence is with its unmarked partners in the groups together."""
    p, pooled = groups[0].n_genes, Pooled.of([groups[:1], groups[1:]])
    is_own = ~np.isin(np.arange(len(pairs.first)), pairs.marked)
    first, second, linked = (
        column[is_own & (pairs.linked != 0)] for column in (pairs.first, pairs.second, pairs.linked)
    )
    common = sparse.csr_array((linked, (first, second)), (p, p))
    common += common.T
    total = np.maximum(abs(common).sum(axis=0), np.finfo(float).tiny)
    squared = common * common
    terms = (lambda x: x * (x @ common) / total, lambda x: (x**2 * squared.sum(axis=0) + x**2 @ squared) / (2 * total))
    products, scales = map_threads(lambda term: list(map(term, pooled.rows)), terms)
    change = _change(pooled, products, scales, pairs.spread)

    # Over all genes, the weights of their pairs average one, so this is Bonferroni's bound for the genes as a whole.
    best = np.ones(p)
    for ends in (pairs.first, pairs.second):
        np.minimum.at(best, ends[is_own], pairs.pval[is_own] * (p - 1))
    n_partners = np.diff(common.indptr)
    # Genes without partners leave their part of the budget to those with some.
    by_partners = np.where(n_partners, change.pval * np.mean(n_partners > 0), 1)
    pval = np.minimum(by_partners / (1 - _BUDGET_FOR_PAIRS), best / _BUDGET_FOR_PAIRS).clip(max=1)
    return GeneRewiring(n_partners, change, benjamini_hochberg(pval))


def rewire_sets(plain: Sequence[Group], cleaned: Sequence[Group], sets: Sequence[np.ndarray]) -> SetRewiring:
    """The first group against the others, before and after the hidden factors are out.

    A pair's weight is its correlation in the groups together if it is linked there, and else the set's mean.
    """
    (in_all, weight), (beyond, own_weight) = _of_sets(plain, sets), _of_sets(cleaned, sets)
    shares = np.mean([(after.scale / before.scale) ** 2 for before, after in zip(plain, cleaned, strict=True)], axis=0)
    # The sum of w r has a term of the cleaned genes alone. It shrinks with the share of each gene that is left.
    left = np.array([shares[genes].mean() for genes in sets])
    own, whole = (beyond.in_a - beyond.in_b) * own_weight * left**2, (in_all.in_a - in_all.in_b) * weight
    explained = 1 - np.divide(own, whole, out=np.zeros(len(sets)), where=whole != 0).clip(0, 1)
    return SetRewiring(in_all, beyond, explained)


def as_one_group(groups: Sequence[Group]) -> Group:
    """Each centred and standardised on its own, and then pooled."""
    rows = stack(groups)
    donors, none = np.concatenate([group.donors for group in groups]), rows[:, :0]
    size, scale = total_size(groups), groups[0].scale
    rows *= np.sqrt(len(rows))
    return Group(rows, none, size, scale, groups[0].correlation, donors, none, Factors.none(rows), groups[0].lots)


def _of_sets(groups: Sequence[Group], sets: Sequence[np.ndarray]) -> tuple[Change, np.ndarray]:
    """With each set's sum of |w|."""
    pooled = Pooled.of([groups[:1], groups[1:]])
    lengths = list(map(len, pooled.rows))
    genes = np.vstack(pooled.rows).T.copy()
    counts = np.repeat(np.divide(pooled.sizes, lengths), lengths) / sum(pooled.sizes)

    def terms(members: np.ndarray) -> np.ndarray:
        x, others = genes[members], 1 - np.eye(len(members))
        common = (x * counts) @ x.T * others
        is_linked = np.abs(common) * np.sqrt(sum(pooled.sizes)) > _LINKED_Z
        w = np.where(is_linked, common, common.sum() / others.sum() * others)
        return np.r_[((w @ x) * x).sum(axis=0), (w * common).sum(axis=1) @ x**2, np.abs(w).sum()]

    found = np.reshape([terms(members) for members in sets], (len(sets), 2 * sum(lengths) + 1)).T
    weight = np.maximum(found[-1], np.finfo(float).tiny)
    products, scales = (np.split(part, lengths[:1]) for part in np.split(found[:-1] / weight, 2))
    return _change(pooled, products, scales), weight


def _change(pooled: Pooled, products: Sequence[np.ndarray], scales: Sequence[np.ndarray], spread: float = 1) -> Change:
    """From each pool's samples x statistics: the terms in x y, and those in the squares."""
    (in_a, in_b), sizes = (part.mean(axis=0) for part in products), np.array(pooled.sizes)
    parts = [own - other for own, other in zip(products, scales, strict=True)]
    parts = [
        (part - part.mean(axis=0)) / np.sqrt(len(part) * (size - 1)) for part, size in zip(parts, sizes, strict=True)
    ]
    variance = ((pooled.donors[0].T @ parts[0] - pooled.donors[1].T @ parts[1]) ** 2).sum(axis=0)
    # A small group often misses its rare large parts, so each is also given the spread of the two together.
    each = np.array([(part**2).sum(axis=0) for part in parts])
    alike = sizes**2 @ each / sizes.sum() * (1 / sizes).sum()
    variance *= spread**2 * np.maximum(alike / np.maximum(each.sum(axis=0), np.finfo(float).tiny), 1)
    t = np.divide(in_a - in_b, np.sqrt(variance), out=np.zeros(len(in_a)), where=variance > 0)
    return Change(in_a, in_b, Z_95 * np.sqrt(variance), 2 * special.stdtr(sizes.min() - 1, -np.abs(t)))
