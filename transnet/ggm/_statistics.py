"""Stage 5. Give each pair a z score in the target, t, and one in the pooled sources, s.

    z = the normal score of the pair's partial correlation, given the neighbours of both genes or, for
        co-expression, given no gene

Donors who recur make the sources repeat some of the target's noise. Their labels give that part for each pair, and it
is subtracted. `_null.py` then turns the two z scores into t and s.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from transnet._utils.parallel import map_blocks, spans
from transnet.ggm._arrays import some_genes, standardise
from transnet.ggm._donors import Pool, unlabelled_overlap
from transnet.ggm._edges import Borrowing, HeldFixed, Partials, Ranking, Tests, z_score
from transnet.ggm._group import Evidence, Group, stack, total_size
from transnet.ggm._neighbours import Neighbours, shortlist, shortlisted_evidence, source_neighbours, target_neighbours
from transnet.ggm._null import LEAST_OWN_VARIANCE, LEAST_PAIRS, UNLIKELY_Z, Null, bulk_slope
from transnet.ggm._pairs import Pairs, Scope, choose_pairs, most_correlated, pair_keys
from transnet.ggm._solvers import kernels

# Pairs in a block: worth sending to a cluster, and under a second's work. With residuals, pairs x samples in a block.
_PAIRS_IN_BLOCK, _RESIDUALS_IN_BLOCK = 10_000, 100_000
# Of too many pairs, the target and the sources each keep so many. That is hundreds for every direct edge of a genome.
_KEPT_BY_SIDE = 250_000
# So many pairs with genes outside the network give the null's spread to half a percent.
_PAIRS_FOR_NULL = 90_000


class Side(NamedTuple):
    """The target, or the pooled sources, for direct edges."""

    groups: Sequence[Group]
    evidence: Evidence
    neighbours: Neighbours
    genes: np.ndarray  # the shortlist that all those are of, ascending
    start: Evidence | np.ndarray | None = None  # what the target's neighbours were first sought in

    @classmethod
    def of_target(cls, target: Group, genes: np.ndarray, start: Evidence | np.ndarray | None) -> Side:
        own = shortlisted_evidence([target], genes)
        return cls([target.of_genes(genes)], own, target_neighbours(own, start), genes, start)

    def redone(self, target: Group) -> Side:
        """For other samples of the target."""
        return self.of_target(target, self.genes, self.start)

    def held_fixed(self) -> HeldFixed:
        return self.neighbours.packed(self.genes)

    def promising(self, around: np.ndarray | None = None) -> np.ndarray:
        """The keys of the pairs that are worth a test: neighbours, and those whose residuals correlate most."""
        genes, p, to_residuals = self.genes, len(self.genes), self.to_residuals().astype(np.float32)
        left = standardise(stack(self.groups, np.float32) @ to_residuals)[0]
        own = None if around is None else genes.searchsorted(around)
        keys = most_correlated(left, self.groups[0].lots, own, _KEPT_BY_SIDE)
        keys = np.r_[self.neighbours.pair_keys(), keys]
        return pair_keys(genes[keys // p], genes[keys % p], self.evidence.candidates)

    def to_residuals(self) -> sparse.csc_array:
        return self.neighbours.to_residuals(self.evidence)

    def given(self, pairs: Pairs) -> Given:
        chosen = self.neighbours.rows_for_pairs(pairs.first, pairs.second)
        return Given(pairs.first, pairs.second, chosen, self.neighbours.lists)

    def partials(self, given: Given) -> Partials:
        return given.partials(self.evidence)


class Given(NamedTuple):
    """Pairs of genes, each given the union of its `chosen` rows of `lists`, which are padded with -1."""

    first: np.ndarray
    second: np.ndarray
    chosen: np.ndarray
    lists: np.ndarray

    @classmethod
    def nothing(cls, pairs: Pairs) -> Given:
        return cls(pairs.first, pairs.second, np.zeros((len(pairs.first), 0), np.int64), np.empty((0, 0), np.int64))

    def partials(self, evidence: Evidence) -> Partials:
        blocks = [tuple(part[span] for part in self[:3]) for span in spans(len(self.first), _PAIRS_IN_BLOCK)]
        shared = evidence.corr, self.lists, (self.lists >= 0).sum(axis=1)
        partial, rank = map(
            np.concatenate, zip(*map_blocks(_condition, blocks, *shared, label="Testing pairs"), strict=True)
        )
        return Partials(partial.astype(np.float32), rank.astype(np.uint8), evidence.size)

    def blocks(self, at: np.ndarray, n: int, *more: np.ndarray) -> list[tuple[np.ndarray, ...]]:
        """The pairs `at`, and their entries of `more`, in parts that `pair_residuals` can hold for n samples."""
        return [
            tuple(part[at[span]] for part in (*self[:3], *more)) for span in spans(len(at), _RESIDUALS_IN_BLOCK // n)
        ]


class Scored(NamedTuple):
    n_genes: int
    pairs: Pairs
    target: Partials  # its z is t
    source_corr: np.ndarray | None
    t: np.ndarray
    s: np.ndarray  # zero without sources
    ratio: float  # the mean of t over that of s, for an edge that is equally strong in both
    held_fixed: HeldFixed | None = None

    def tests(self, marked: np.ndarray, ranking: Ranking | None = None, borrowing: Borrowing | None = None) -> Tests:
        """Without a ranking, the q-values are Benjamini and Hochberg's."""
        tests = Tests(self.n_genes, self.pairs.listed(self.n_genes), self.pairs.total, self.target, ranking)
        return replace(
            tests, marked=marked, held_fixed=self.held_fixed, source_corr=self.source_corr, borrowing=borrowing
        )


class DonorTerms(NamedTuple):
    """A number for each gene, whose products are those of the pairs."""

    shared: np.ndarray  # the correlation of z in the target and in the sources
    repeated: np.ndarray  # what recurring donors add to the variance of z in the sources

    def of_pairs(self, pairs: Pairs) -> DonorTerms:
        return DonorTerms(*map(pairs.product, self))

    @property
    def spread(self) -> np.ndarray:
        return np.sqrt(np.maximum(1 + self.repeated - self.shared**2, LEAST_OWN_VARIANCE))

    def beyond(self, own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """The z of some pairs in the sources, less what it repeats of that in the target."""
        return (theirs - self.shared * own) / self.spread


def donor_terms(target: Pool, sources: Pool) -> DonorTerms:
    return DonorTerms(target.shared_with(sources), sources.repeated())


class Scale(NamedTuple):
    """What turns the z scores of any pair into t and s."""

    n_genes: int
    null: Null
    donors: DonorTerms | None = None
    ratio: float = 1.0

    def scored(self, pairs: Pairs, own: Partials, theirs: Partials | None) -> Scored:
        z, found = own.quick_z, replace(own, spread=self.null.spread)
        if theirs is None or self.donors is None:
            return Scored(self.n_genes, pairs, found, None, z / found.spread, np.zeros_like(z), self.ratio)
        s = self.null.source_scores(z, self.donors.of_pairs(pairs).beyond(z, theirs.quick_z))
        return Scored(self.n_genes, pairs, found, theirs.partial_corr, z / found.spread, s, self.ratio)


def learn_scale(
    pairs: Pairs,
    own: Partials,
    theirs: Partials | None,
    donors: DonorTerms | None,
    sides: Sequence[Sequence[Group]],
    to_residuals: Sequence[sparse.csc_array],
    *,
    confounded: bool,
    by_bulk: bool,
    by_genome: bool,
) -> Scale:
    """From the fair pairs or, if `by_genome` and the genes are a selection from one, from their pairs with the rest.

    `sides` are the target and the sources. Their slope is that of the bulk if `by_bulk`, and else that of the donors.
    """
    (target,), sources = sides
    fair = slice(None) if pairs.fair.all() else pairs.fair
    z, pooled = own.quick_z[fair], None
    if theirs is not None and donors is not None:
        terms = donors.of_pairs(pairs._replace(first=pairs.first[fair], second=pairs.second[fair]))
        pooled, widened = terms.beyond(z, theirs.quick_z[fair]), float(terms.spread.mean())
    if by_genome and target.others.any(axis=0).sum() > target.n_genes:
        z, pooled = _across_genome(sides, to_residuals, donors) or (z, pooled)
    if theirs is None or pooled is None:
        return Scale(target.n_genes, Null.of(z, None, 0, target, confounded=confounded))

    slope = bulk_slope(z, pooled) if by_bulk else unlabelled_overlap(target, sources, to_residuals[0]) / widened
    null = Null.of(z, pooled, float(slope), target, confounded=confounded)
    # An equally strong edge has a z in proportion to the root of the samples. The slopes took some of it from s.
    equal, taken = math.sqrt(_mean_dof(own) / _mean_dof(theirs)), float(terms.shared.mean()) + null.slope * widened
    ratio = equal * widened * null.source_spread / max(1 - taken * equal, LEAST_OWN_VARIANCE) / null.target_spread
    return Scale(target.n_genes, null, donors, ratio)


def _mean_dof(partials: Partials) -> float:
    return max(partials.size - 2 - float(partials.n_given.mean()), 0.5)


def _across_genome(
    sides: Sequence[Sequence[Group]], to_residuals: Sequence[sparse.csc_array], donors: DonorTerms | None
) -> tuple[np.ndarray, np.ndarray | None] | None:
    """The z in the target and in any sources of some of the network's genes, given their neighbours, with others."""
    sides, genes = [side for side in sides if side], some_genes(sides[0][0].lots)
    count = min(group.others.shape[1] for side in sides for group in side)
    in_each = [np.any([group.others[:, :count].any(axis=0) for group in side], axis=0) for side in sides]
    others = np.flatnonzero(np.all(in_each, axis=0))[: _PAIRS_FOR_NULL // len(genes)]
    if not len(others):
        return None
    outside, z = [[group.with_rows(group.others[:, others]) for group in side] for side in sides], []
    for side, beside, residual in zip(sides, outside, to_residuals, strict=False):
        left, scale = standardise(stack(side) @ residual[:, genes])
        corr = left.T @ stack(beside) / math.sqrt(len(left))
        z.append(z_score(corr, total_size(side) - 2 - (residual.nnz / residual.shape[0] - 1)))
    if donors is None:
        return z[0].ravel(), None
    theirs = donor_terms(*(Pool.of(side, sparse.eye_array(len(others), format="csc")) for side in outside))
    terms = DonorTerms(*(np.outer(own[genes], other) for own, other in zip(donors, theirs, strict=True)))
    # A gene that all sources lack has no score there.
    return z[0][scale > 0].ravel(), terms.beyond(*z)[scale > 0].ravel()


class Direct(NamedTuple):
    """The pairs that are tested for a direct edge, with the neighbours of their genes."""

    n_genes: int
    pairs: Pairs
    known: Pairs  # the same pairs, by the genes that the sides know
    target: Side
    # What the pooled sources say of each pair, whatever the target's samples are.
    sources: Sequence[Group] = ()
    theirs: Partials | None = None
    their_residuals: sparse.csc_array | None = None
    their_donors: Pool | None = None

    @classmethod
    def of(cls, target: Group, sources: Sequence[Group], scope: Scope, guide: np.ndarray | None = None) -> Direct:
        genes = shortlist(target, sources, scope)
        if sources:
            pooled, groups = shortlisted_evidence(sources, genes), [source.of_genes(genes) for source in sources]
            theirs = Side(groups, pooled._replace(size=total_size(sources)), source_neighbours(pooled), genes)
        sides = [Side.of_target(target, genes, pooled), theirs] if sources else [Side.of_target(target, genes, guide)]
        pairs = choose_pairs(target.lots, lambda: [side.promising(scope.around) for side in sides], scope, genes)
        found = cls(target.n_genes, pairs, known := pairs.within(genes), sides[0])
        if not sources:
            return found
        partials, to_residuals = theirs.partials(theirs.given(known)), theirs.to_residuals()
        return cls(*found[:4], groups, partials, to_residuals, Pool.of(groups, to_residuals))

    def of_pairs(self, pairs: Pairs, kept: np.ndarray | slice) -> Direct:
        """With these pairs alone, which are those in the mask `kept`."""
        theirs = self.theirs and Partials(self.theirs.partial_corr[kept], self.theirs.n_given[kept], self.theirs.size)
        return self._replace(pairs=pairs, known=pairs.within(self.target.genes), theirs=theirs)

    def redone(self, target: Group) -> Direct:
        """For other samples of the target."""
        return self._replace(target=self.target.redone(target))

    def score(self, *, confounded: bool) -> Scored:
        (group,), given = self.target.groups, self.target.given(self.known)
        own, to_residuals = bound_for_ties(self.target.partials(given), group, given), [self.target.to_residuals()]
        donors = self.their_donors and donor_terms(Pool.of([group], to_residuals[0]), self.their_donors)
        to_residuals += [] if self.their_residuals is None else [self.their_residuals]
        sides = [group], self.sources
        # Strong edges leak into the factors, and what that does to the other pairs of a set, only its own bulk shows.
        how = {"confounded": confounded, "by_bulk": confounded, "by_genome": self.pairs.fair.sum() < LEAST_PAIRS}
        scale = learn_scale(self.known, own, self.theirs, donors, sides, to_residuals, **how)
        scored = scale.scored(self.known, own, self.theirs)
        return scored._replace(n_genes=self.n_genes, pairs=self.pairs, held_fixed=self.target.held_fixed())


def calibrated_z(z: np.ndarray, group: Group, pairs: Pairs, *, confounded: bool) -> np.ndarray:
    """The z scores of another test, with the default's allowance for ties and for what is left of the factors."""
    dof = group.size - 2
    found = Partials.given_nothing(np.sign(z) * np.sqrt(-np.expm1(-(z.astype(float) ** 2) / (dof - 0.5))), group.size)
    bounded, z = bound_for_ties(found, group, Given.nothing(pairs)), z.copy()
    z[bounded.tied] = bounded.tied_z
    return z / np.float32(Null.of(z[pairs.fair], None, 0, group, confounded=confounded).spread)


def bound_for_ties(found: Partials, group: Group, given: Given) -> Partials:
    """Lower the z of two skewed genes to that of a Poisson tail with the moments of their permutation distribution.

    The correlation of two rarely expressed genes counts the few samples that have both.
    """
    n, skew = group.size, np.einsum("ij,ij,ij->j", group.rows, group.rows, group.rows) / len(group.rows)
    is_skewed = np.abs(skew) > UNLIKELY_Z * np.sqrt(6 / n)
    if is_skewed.sum() < 2:
        return found
    at = np.flatnonzero(is_skewed[given.first] & is_skewed[given.second])
    excess = (skew[given.first[at]] * skew[given.second[at]]) ** 2
    # Given other rare genes, what is left of a gene can lie in fewer samples still, and with either sign.
    gaussian = z_score(found.partial_corr[at].astype(float), found.dof(at))
    strong = np.abs(gaussian) > UNLIKELY_Z
    blocks = given.blocks(at[strong], len(group.rows))
    measured = np.concatenate(map_blocks(_excess_kurtosis, blocks, group.rows, given.lists, label="Checking ties"))
    excess[strong] = np.maximum(excess[strong], measured)
    # A Poisson variable's excess kurtosis and its squared skewness are both one over its mean.
    mean = 1 / np.maximum(excess / n, 1e-6)
    tail = special.gammainc(mean + np.abs(found.partial_corr[at]) * np.sqrt(found.dof(at) * mean), mean)
    largest = -special.ndtri(np.minimum(tail, 0.499))
    lowered = np.abs(gaussian) > largest
    z = np.copysign(largest, gaussian)[lowered]
    return replace(found, tied=at[lowered].astype(np.int32), tied_z=z.astype(np.float32))


def pair_residuals(
    rows: np.ndarray, lists: np.ndarray, first: np.ndarray, second: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """2 x pairs x samples: the residuals of standardised rows, whose correlation is the partial correlation."""
    given = np.sort(lists[chosen].reshape(len(chosen), chosen.shape[1] * lists.shape[1]))
    given[:, 1:][np.diff(given) == 0] = -1
    given[(given == first[:, None]) | (given == second[:, None])] = -1
    given = np.sort(given)
    given = given[:, (given >= 0).any(axis=0)]
    left = rows.T[np.column_stack([first, second])]
    if given.size:
        predictors = rows.T[given]
        predictors[given < 0] = 0
        scatter = predictors @ predictors.mT + 1e-8 * np.eye(given.shape[1])
        left -= np.linalg.solve(scatter, predictors @ left.mT).mT @ predictors
        left /= np.sqrt(np.einsum("ijk,ijk->ij", left, left)[:, :, None] / len(rows) + 1e-12)
    return left.swapaxes(0, 1)


def _condition(block: tuple[np.ndarray, ...], *shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return kernels.cholesky.condition_pairs(*shared, *block)


def _excess_kurtosis(block: tuple[np.ndarray, ...], rows: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """That of the residuals' correlation under permutation, times the number of samples."""
    squares = pair_residuals(rows, lists, *block) ** 2
    return np.maximum((squares**2).mean(axis=2) - 3, 0).prod(axis=0)
