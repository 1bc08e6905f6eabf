"""Test whether pairs' correlations, partial or not, differ among groups. None borrows from another.

The groups are cleaned together, so the same hidden factors are out of all, and a pair is given the same genes in all.
A difference must pass two tests: one with the variance of Gaussian data, and one with that which the donors show.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse, special

from transnet._utils.parallel import map_blocks, map_threads, spans
from transnet.ggm._arrays import some_genes
from transnet.ggm._donors import Pool, discounted, independent_size
from transnet.ggm._edges import (
    COEXPRESSION,
    DIRECT,
    Partials,
    apart,
    benjamini_hochberg,
    families,
    fisher,
    simes,
    two_sided,
    z_score,
)
from transnet.ggm._factors import Joined, remove_factors
from transnet.ggm._group import UNLABELLED, Evidence, Group, Samples, stack, total_size, unit_columns
from transnet.ggm._neighbours import Neighbours, select_for_target, target_neighbours
from transnet.ggm._null import bulk_spread, widening
from transnet.ggm._pairs import Pairs, Scope, choose_pairs, correlations, count_pairs, most_correlated, pair_keys
from transnet.ggm._prepare import prepare
from transnet.ggm._sphere import for_comparing, sphere, turn_down
from transnet.ggm._statistics import Given, Side, pair_residuals

# Pairs below this p-value under the Gaussian variance get the second test, if they could be listed at that FDR.
_PROMISING, _HOPEFUL_FDR = 0.05, 0.5
# Even the same donors measured twice leave a difference some variance.
_MOST_OVERLAP = 0.95
# The neighbours that a gene has in single groups only: at most this many, and one for this many samples.
_MOST_OWN, _SAMPLES_PER_OWN = 4, 16
# The share of the error budget for the pairs that are linked in the pooled groups. The rest lets a reversed pair show.
_BUDGET_FOR_LINKED = 0.7
# The FDR of those links, for co-expression.
_LINKED_FDR = 0.1
# The chance that one more group is said to stand out when the rest are equal.
_STANDS_OUT = 0.05
# The pairs of this many genes give the spread of the null to about 2%.
_FAIR_GENES = 70
# Of too many pairs, each side keeps so many of co-expression.
_KEPT_BY_SIDE = 850_000
# Pairs x groups x groups: some megabytes.
_COVARIANCES_IN_BLOCK = 500_000


@dataclass(frozen=True)
class Differences:
    first: np.ndarray
    second: np.ndarray
    partial_corr_a: np.ndarray
    partial_corr_b: np.ndarray
    z: np.ndarray  # positive where the partial correlation is larger in a
    qval: np.ndarray
    pval: np.ndarray  # over the pair's weight, which is higher if it is linked
    linked: np.ndarray  # the pair's correlation in the groups together if it is an edge there, and else zero
    spread: float  # how many times wider than standard the null was
    marked: np.ndarray  # the positions of the pairs that got their FDR apart


class Pooled(NamedTuple):
    """The samples of several pools of groups, and whose they are."""

    rows: list[np.ndarray]  # each gene has a mean square of one
    donors: list[sparse.csr_array]  # samples x the donors of all pools
    sizes: list[int]

    @classmethod
    def of(cls, pools: Sequence[Sequence[Group]]) -> Self:
        codes = np.concatenate([group.donors for pool in pools for group in pool])
        # A row without a label is a donor of its own.
        codes = np.where(codes == UNLABELLED, codes.max() + 1 + np.arange(len(codes)), codes)
        places = np.arange(len(codes)), np.unique(codes, return_inverse=True)[1]
        to_donors = sparse.csr_array((np.ones(len(codes)), places))
        # A gene's values lie side by side, for speed.
        rows = [np.asfortranarray(unit * np.sqrt(len(unit))) for unit in map(stack, pools)]
        donors = [to_donors[start:end] for start, end in pairwise(np.cumsum([0, *map(len, rows)]))]
        return cls(rows, donors, list(map(total_size, pools)))


@dataclass(frozen=True)
class Sharing:
    partial_corr: np.ndarray  # pairs x groups
    stands_out: np.ndarray  # pairs x groups. It has a meaning only where the groups differ.
    pval: np.ndarray
    qval: np.ndarray


class Together(NamedTuple):
    plain: list[Group]  # with the hidden factors still in
    cleaned: list[Group]  # with them taken out
    sphered: list[Group]  # with them turned down
    narrow: list[Group]  # with only the narrow programmes left of them, for co-expression

    def of_kind(self, kind: str) -> list[Group]:
        return self.cleaned if kind == DIRECT else self.narrow


def clean_together(samples: Sequence[Samples], correlation: str, n_hidden: int | None) -> Together:
    """Stages 1 and 2, with normal scores for all groups if any of them needs those."""
    groups = map_threads(prepare, samples, correlation)
    if any(group.correlation == "normal_scores" for group in groups):
        both = zip(groups, samples, strict=True)
        groups = [one if one.correlation == "normal_scores" else prepare(raw, "normal_scores") for one, raw in both]
    # Each waits on eigenvectors, which one thread finds, so they go side by side.
    joined = Joined.of(groups)
    stages = [
        functools.partial(remove_factors, joined, n_hidden),
        *[functools.partial(turn_down, joined)] * (n_hidden != 0),
    ]
    cleaned, *early = map_threads(operator.call, stages)
    sphered = sphere(joined, cleaned, *early)
    return Together(groups, cleaned, sphered, for_comparing(sphered))


def compare_groups(groups: Together, scope: Scope) -> dict[str, Differences]:
    """Each kind of edge in the first group against the pooled others."""
    return {DIRECT: _compare_direct(groups.cleaned, scope), COEXPRESSION: _compare_coexpression(groups.narrow, scope)}


def _compare_direct(groups: Sequence[Group], scope: Scope) -> Differences:
    """A pair is given its neighbours on either side."""
    pools, together, genes = (groups[:1], groups[1:]), discounted(groups), np.arange(groups[0].n_genes)
    evidence = [Evidence.of(pool) for pool in pools]
    # Four lists are joined for a pair, not two, so each is kept shorter.
    budget, both = min(one.size for one in evidence) * 4 // 5, zip(pools, evidence, strict=True)
    sides = [Side(pool, own, target_neighbours(own, together, budget), genes) for pool, own in both]
    pairs = choose_pairs(groups[0].lots, lambda: [side.promising() for side in sides], scope)
    in_a, in_b = (side.given(pairs) for side in sides)
    chosen, lists = np.hstack([in_a.chosen, len(in_a.lists) + in_b.chosen]), np.vstack([in_a.lists, in_b.lists])
    given, to_residuals = Given(*pairs[:2], chosen, lists), [side.to_residuals() for side in sides]
    return _differences(pools, to_residuals, pairs, given, _estimates(given, evidence), together.size, scope)


def _compare_coexpression(groups: Sequence[Group], scope: Scope) -> Differences:
    pools, unchanged = (groups[:1], groups[1:]), [sparse.eye_array(groups[0].n_genes, format="csc")] * 2
    columns, lots = [unit_columns(pool) for pool in pools], groups[0].lots
    pairs = choose_pairs(lots, lambda: [most_correlated(one, lots, None, _KEPT_BY_SIDE) for one in columns], scope)
    both = zip(columns, pools, strict=True)
    found = [Partials.given_nothing(correlations(one, pairs, None), total_size(pool)) for one, pool in both]
    estimates, size = _with_variances(found), independent_size(groups)
    return _differences(pools, unchanged, pairs, Given.nothing(pairs), estimates, size, scope)


def _differences(
    pools: Sequence[Sequence[Group]],
    to_residuals: Sequence[sparse.csc_array],
    pairs: Pairs,
    given: Given,
    estimates: tuple[np.ndarray, np.ndarray],
    size: int,
    scope: Scope,
) -> Differences:
    (partial, variance), (a,) = estimates, pools[0]
    of_a, of_b = map(Pool.of, pools, to_residuals)
    shared, repeated = (gene[pairs.first] * gene[pairs.second] for gene in (of_a.shared_with(of_b), of_b.repeated()))
    covariance = np.minimum(shared, _MOST_OVERLAP * np.sqrt(1 + repeated)) * np.sqrt(variance.prod(axis=1))
    z = -np.diff(fisher(partial))[:, 0] / np.sqrt(variance.sum(axis=1) + variance[:, 1] * repeated - 2 * covariance)
    # Estimated factors leave some noise of their own, which the bulk of the pairs shows.
    spread = bulk_spread(z[pairs.fair]) if a.has_factors else 1.0
    z /= spread

    # Where the groups are equal, their difference is independent of their pool, so that may say where to look.
    pooled = (partial / variance).sum(axis=1) / (1 / variance).sum(axis=1)
    is_linked = benjamini_hochberg(two_sided(z_score(pooled, size - 2) / spread), pairs.total) <= _LINKED_FDR
    weights = _weights(is_linked, is_linked.sum(), pairs.total)
    pval = two_sided(z) / weights
    # The second test only raises a p-value. A gene's rewiring rests on its best pair too.
    matters = (benjamini_hochberg(pval, pairs.total) <= _HOPEFUL_FDR) | (pval < 1 / a.n_genes)
    promising = np.flatnonzero(matters & (pval < _PROMISING * np.maximum(1 / weights, 1)))
    largest = np.sqrt(_measured(given, promising, variance * spread**2, pools, _cochrans_q))
    z[promising] = np.clip(z[promising], -largest, largest)
    pval[promising] = two_sided(z[promising]) / weights[promising]

    def qvalues(among: np.ndarray, n_tests: int, at: np.ndarray) -> np.ndarray:
        return benjamini_hochberg(pval[among], n_tests)[np.cumsum(among)[at] - 1]

    marked = scope.marks(pairs, a.n_genes)
    each = [functools.partial(qvalues, *family) for family in families(marked, len(z), pairs.total)]
    qval = apart(each, np.arange(len(z)), marked)
    return Differences(*pairs[:2], *partial.T, z, qval, pval, pooled * is_linked, spread, marked)  # type: ignore[call-arg]


def share_pairs(
    groups: Sequence[Group], first: np.ndarray, second: np.ndarray, kind: str, marked: np.ndarray | None = None
) -> Sharing:
    """The pairs may have been chosen from these same data: the q-values pay for all pairs of the genes.

    The pairs that the mask `marked` leaves hold their FDR without the marked ones.
    """
    if not len(first):
        return Sharing(np.empty((0, len(groups))), np.empty((0, len(groups)), bool), np.empty(0), np.empty(0))
    p, budget, pooled = groups[0].n_genes, min(group.size for group in groups), discounted(groups)
    if kind == DIRECT:
        common = target_neighbours(Evidence(pooled.corr, budget), pooled)
        lists = _side_by_side(common.lists, _own_neighbours(groups, pooled, common, budget))
        to_residuals, linked = common.to_residuals(pooled), np.unique(common.pair_keys())
    else:
        lists, to_residuals = np.empty((0, 0), np.int64), sparse.eye_array(p, format="csc")
        # As many pairs as were chosen, but by a rule that is blind to their differences.
        strength = np.abs(np.triu(pooled.corr, 1)).ravel()
        linked = np.argpartition(-strength, len(first) - 1)[: len(first)]
    persistence = _persistence(groups, to_residuals)
    # After the chosen pairs comes a fair sample, whose bulk shows how much noise the hidden factors have left.
    fair = some_genes(groups[0].lots, _FAIR_GENES if groups[0].has_factors else 0)
    n_chosen, (first, second) = len(first), np.hstack([[first, second], fair[np.array(np.triu_indices(len(fair), 1))]])
    chosen = np.zeros((len(first), 0), np.int64)
    if kind == DIRECT:
        chosen = np.column_stack([common.rows_for_pairs(first, second), len(common.lists) + np.c_[first, second]])
    given = Given(first, second, chosen, lists)
    partial, variance = _estimates(given, (Evidence.of([group]) for group in groups))

    def gaussian(function: Callable[..., Any], pairs: np.ndarray) -> list[Any]:
        parts = (pairs[span] for span in spans(len(pairs), _COVARIANCES_IN_BLOCK // len(groups) ** 2))
        blocks = [(fisher(partial[some]), variance[some], first[some], second[some]) for some in parts]
        return map_threads(_under_gaussian, blocks, persistence, function)

    departures = np.vstack(gaussian(_departures, np.arange(n_chosen, len(first)))).ravel()
    variance *= np.prod(widening(departures, max(groups, key=lambda group: group.size * group.doubt))) ** 2
    tested = gaussian(lambda *given: (_pvalues(*given), _standing_out(*given)), np.arange(n_chosen))
    pval, stands_out = map(np.concatenate, zip(*tested, strict=True))
    promising = np.flatnonzero(pval < _PROMISING)
    measured = _measured(given, promising, variance, [[group] for group in groups], _pvalues)
    pval[promising] = np.maximum(pval[promising], measured)
    weights = _weights(np.isin(pair_keys(first, second, p)[:n_chosen], linked), len(linked), count_pairs(p))
    qval = benjamini_hochberg(pval / weights, count_pairs(p))
    if marked is not None:
        qval[~marked] = benjamini_hochberg((pval / weights)[~marked], count_pairs(p))
    return Sharing(partial[:n_chosen], stands_out, pval, qval)


def _estimates(given: Given, evidence: Iterable[Evidence]) -> tuple[np.ndarray, np.ndarray]:
    """Pairs x groups: the partial correlations, and the variance of their Fisher's z on Gaussian data."""
    return _with_variances([given.partials(one) for one in evidence])


def _with_variances(found: Sequence[Partials]) -> tuple[np.ndarray, np.ndarray]:
    variance = np.column_stack([1 / np.maximum(one.dof() - 1, 0.5) for one in found])
    return np.column_stack([one.partial_corr for one in found]).astype(float), variance


def _measured(
    given: Given,
    at: np.ndarray,
    variance: np.ndarray,
    pools: Sequence[Sequence[Group]],
    test: Callable[..., np.ndarray],
) -> np.ndarray:
    """`test` of the pairs `at` and their contrasts, with the covariance that the donors of these pools show."""
    rows, donors, _ = Pooled.of(pools)
    blocks = given.blocks(at, max(map(len, rows)), variance)
    return np.concatenate(
        map_blocks(_score_test, blocks, rows, donors, given.lists, test, label="Checking differences")
    )


def _score_test(
    block: tuple[np.ndarray, ...],
    rows: Sequence[np.ndarray],
    donors: Sequence[sparse.csr_array],
    lists: np.ndarray,
    test: Callable[..., np.ndarray],
) -> np.ndarray:
    *pairs, variance = block
    residuals = [pair_residuals(values, lists, *pairs) for values in rows]
    partial = np.column_stack([pair.prod(axis=0).mean(axis=1) for pair in residuals])
    common = (partial / variance).sum(axis=1) / (1 / variance).sum(axis=1)
    parts = np.stack([_influence(pair, common, variance[:, k]) @ donors[k] for k, pair in enumerate(residuals)], axis=1)
    spread = np.maximum(np.linalg.norm(parts, axis=2), 1e-6)
    parts /= spread[:, :, None]
    return test(partial, _contrasts(parts @ parts.mT, spread))


def _influence(residuals: np.ndarray, common: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Pairs x samples: each sample's part in the correlation's departure from `common`, centred.

    It is taken at the groups' common correlation, so that one which a few samples make cannot look certain.
    """
    x, y = residuals
    parts = x * y - common[:, None] * (x**2 + y**2) / 2
    return (parts - parts.mean(axis=1, keepdims=True)) * np.sqrt(variance / x.shape[1])[:, None]


def _persistence(groups: Sequence[Group], to_residuals: sparse.csc_array) -> np.ndarray:
    """Genes x groups x groups. The product of two genes' entries is the correlation of the groups' estimates."""
    result = np.zeros((groups[0].n_genes, len(groups), len(groups)))
    for (k, a), (m, b) in combinations(enumerate(Pool.of([group], to_residuals) for group in groups), 2):
        result[:, k, m] = result[:, m, k] = a.shared_with(b)
    return result


def _own_neighbours(groups: Sequence[Group], pooled: Evidence, common: Neighbours, budget: int) -> np.ndarray:
    """Those beyond the common ones that most groups choose. Without them a specific edge shifts those beside it."""
    p = common.n_genes
    genes, votes = np.arange(p), sparse.csr_array((p, p))
    for group in groups:
        lists = select_for_target(Evidence.of([group]), pooled, genes, genes, budget=budget)
        is_new = (lists >= 0) & (lists[:, :, None] != common.lists[:p, None, :]).all(axis=2)
        owner, slot = np.nonzero(is_new)
        # A neighbour that is chosen earlier is the stronger.
        votes = votes + sparse.csr_array((1 / is_new.cumsum(axis=1)[owner, slot], (owner, lists[owner, slot])), (p, p))
    own = np.full((p, min(_MOST_OWN, budget // _SAMPLES_PER_OWN)), -1)
    for gene in genes:
        row = slice(*votes.indptr[gene : gene + 2])
        best = votes.indices[row][np.argsort(-votes.data[row], kind="stable")][: own.shape[1]]
        own[gene, : len(best)] = best
    return own


def _side_by_side(*parts: np.ndarray) -> np.ndarray:
    """Lists of genes in one array, no wider than the longest."""
    width = max(1, *((part >= 0).sum(axis=1).max() for part in parts))
    padded = (np.pad(part, ((0, 0), (0, width)), constant_values=-1)[:, :width] for part in parts)
    return np.vstack(list(padded))


def _under_gaussian(block: tuple[np.ndarray, ...], persistence: np.ndarray, function: Callable[..., Any]) -> Any:
    """`function` of the pairs' values and of their contrasts, with the covariance that Gaussian data have."""
    values, variance, first, second = block
    overlap = persistence[first] * persistence[second] + np.eye(values.shape[1])
    return function(values, _contrasts(overlap, np.sqrt(variance)))


def _contrasts(correlation: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """For each pair, the inverse covariance of the groups' estimates, with their common mean projected out."""
    inverse = _bounded_inverse(correlation) / (spread[:, :, None] * spread[:, None, :])
    sums = inverse.sum(axis=2)
    return inverse - sums[:, :, None] * sums[:, None, :] / sums.sum(axis=1)[:, None, None]


def _bounded_inverse(correlation: np.ndarray) -> np.ndarray:
    # Mostly no eigenvalue is below the floor, which a factorisation shows far sooner.
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(correlation - (1 - _MOST_OVERLAP) * np.eye(correlation.shape[1]))
        return np.linalg.inv(correlation)
    values, vectors = np.linalg.eigh(correlation)
    return (vectors / np.maximum(values, 1 - _MOST_OVERLAP)[:, None, :]) @ vectors.mT


def _departures(values: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Each group's z score against the mean of the others."""
    return np.einsum("ijk,ik->ij", contrasts, values) / np.sqrt(np.maximum(np.einsum("ijj->ij", contrasts), 1e-6))


def _cochrans_q(values: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    return np.maximum(np.einsum("ij,ijk,ik->i", values, contrasts, values), 0)


def _pvalues(values: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Simes's combination of Cochran's Q, which sees many small differences, and the largest single departure."""
    count = values.shape[1]
    spread = special.chdtrc(count - 1, _cochrans_q(values, contrasts))
    single = count * two_sided(np.abs(_departures(values, contrasts)).max(axis=1, initial=0))
    return simes(spread, single).clip(max=1)


def _standing_out(values: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Set the farthest group aside, and go on while another departs from the rest and most groups remain."""
    count, pairs = values.shape[1], np.arange(len(values))
    out, going = np.zeros(values.shape, bool), np.ones(len(values), bool)
    for step in range(count // 2):
        size = np.where(out, 0, np.abs(_departures(values, contrasts)))
        # Two groups depart from each other equally, and then the one with the stronger edge stands out.
        farthest = np.argmax(size + 1e-6 * np.abs(values), axis=1)
        if step:
            going &= (count - step) * two_sided(size[pairs, farthest]) < _STANDS_OUT
        out[pairs[going], farthest[going]] = True
        column = contrasts[pairs, farthest]
        pivot = np.maximum(column[pairs, farthest], 1e-6)
        contrasts = contrasts - column[:, :, None] * column[:, None, :] / pivot[:, None, None]
    return out


def _weights(is_linked: np.ndarray, n_linked: int, n_pairs: int) -> np.ndarray:
    """They average one over all pairs."""
    budget = _BUDGET_FOR_LINKED * (n_linked > 0)
    return 1 - budget + budget * is_linked * n_pairs / max(n_linked, 1)
