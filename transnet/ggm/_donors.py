"""Donors who recur among groups. Their samples repeat some noise, so the groups' statistics are not independent.

    the correlation of two z scores of the pair i, j = (the overlap of their donors) persistence[i] persistence[j]

A gene's persistence is the correlation between two samples of one donor. It is high where the genotype decides much.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from transnet.ggm._arrays import dot_columns, some_genes, standardise
from transnet.ggm._group import UNLABELLED, Evidence, Group, total_size
from transnet.ggm._solvers import kernels

# In standard deviations: chance makes few pairs of samples more alike, or more unlike, than the first.
# It makes few samples as like any one of the target as the second.
_FAR, _TWIN = 3.0, 4.0


class Pool(NamedTuple):
    """What some pooled groups hold of each labelled donor."""

    donors: np.ndarray  # ascending
    weights: np.ndarray  # of each donor's samples together
    sums: np.ndarray  # donors x genes: the weighted sum of their standardised residuals
    squares: np.ndarray  # each gene's sum of the squares of those terms
    squared_weights: float  # the same for the weights
    variance: float  # that sum over all samples, labelled or not

    @classmethod
    def of(cls, groups: Sequence[Group], to_residuals: sparse.csc_array) -> Self:
        donors = np.setdiff1d(np.concatenate([group.donors for group in groups]), UNLABELLED)
        p, squared_weights = to_residuals.shape[1], 0.0
        precision = groups[0].rows.dtype
        weights, sums, squares = np.zeros(len(donors)), np.zeros((len(donors), p), precision, "F"), np.zeros(p)
        for group in groups:
            if (known := group.donors != UNLABELLED).any():
                # A group has one row for each donor.
                at, left = np.where(known, donors.searchsorted(group.donors), -1), _left(group, to_residuals)
                scale = np.sqrt(dot_columns(left, left) / len(left))
                factors = (group.weight / np.where(scale > 0, scale, np.inf)).astype(precision)
                kernels.columns.add_by_donor(np.ascontiguousarray(left.T, precision), factors, at, sums.T, squares)
                weights[at[known]] += group.weight
                squared_weights += group.weight**2 * known.sum()
        variance = sum(group.weight**2 * max(len(group.rows), group.size) for group in groups)
        return cls(donors, weights, sums, squares, squared_weights, variance)

    def shared_with(self, other: "Pool") -> np.ndarray:
        """For each gene, a number. The product of two genes' is the correlation of their z in the two pools."""
        _, here, there = np.intersect1d(self.donors, other.donors, return_indices=True)
        if not len(here):
            return np.zeros(self.sums.shape[1])
        overlap = self.weights[here] * other.weights[there]
        persistence = dot_columns(self.sums[here], other.sums[there]) / overlap.sum()
        # The genes' estimates move towards their mean by the share of their spread that is sampling noise.
        persistence, n = persistence.clip(-1, 1), overlap.sum() ** 2 / (overlap @ overlap)
        noise, mean = np.mean((1 - persistence**2) ** 2) / n, persistence.mean()
        persistence = mean + max(1 - noise / (persistence.var() + 1e-12), 0) * (persistence - mean)
        return persistence * np.sqrt(overlap.sum() / np.sqrt(self.variance * other.variance))

    def repeated(self) -> np.ndarray:
        """For each gene, a number. The product of two genes' is what recurring donors add to their z's variance."""
        recurrences = self.weights @ self.weights - self.squared_weights
        if recurrences < 1e-6:
            return np.zeros(self.sums.shape[1])
        persistence = (dot_columns(self.sums, self.sums) - self.squares) / recurrences
        return persistence.clip(0, 1) * np.sqrt(recurrences / self.variance)


def _left(group: Group, to_residuals: sparse.csc_array) -> np.ndarray:
    """What the neighbours leave of each gene, on any scale."""
    return group.rows @ to_residuals.astype(group.rows.dtype) if to_residuals.nnz > group.n_genes else group.rows


def independent_size(groups: Sequence[Group]) -> int:
    """How many samples of different donors would tell as much about a typical pair as these groups pooled."""
    repeated = Pool.of(groups, sparse.eye_array(groups[0].n_genes, format="csc")).repeated() if groups[1:] else 0
    return round(total_size(groups) / (1 + np.mean(repeated) ** 2))


def as_clustered(group: Group, donors: np.ndarray) -> Group:
    """With its size divided by Kish's design effect. `donors` numbers each row's donor, from 0."""
    counts = np.bincount(donors)
    sums = sparse.eye_array(len(counts), format="csc")[:, donors] @ group.rows
    between = (sums**2 / counts[:, None]).sum() / (len(counts) - 1) / np.count_nonzero(group.scale)
    return replace(group, size=round(group.size / max(between, 1)))


def discounted(groups: Sequence[Group]) -> Evidence:
    """The pooled groups, as evidence to choose neighbours by."""
    return Evidence.of(groups)._replace(size=independent_size(groups))


def unlabelled_overlap(target: Group, sources: Sequence[Group], to_residuals: sparse.csc_array) -> float:
    """The correlation of a typical pair's z in the target and in the sources, from donors whom no label matches.

    Two samples of one donor are far more alike than others. What hidden factors leave makes as many far unlike.
    """
    to_some, total = to_residuals[:, some_genes(target.lots)], 0.0
    to_some = to_some[used := np.unique(to_some.indices)]
    own = target.rows[:, used] @ to_some
    for source in sources:
        likeness = _likeness(own, source.rows[:, used] @ to_some)
        likeness[(target.donors[:, None] == source.donors) & (source.donors != UNLABELLED)] = 0
        far = likeness[np.abs(likeness) > _FAR * likeness.std()].astype(float)
        total += source.weight * far @ np.abs(far)
    return max(total, 0) / np.sqrt(len(own) * sum(source.weight**2 * len(source.rows) for source in sources))


def with_likely_donors(target: Group, sources: Sequence[Group]) -> list[Group]:
    """All groups, with a source's sample given the donor of the target's sample that it is very like."""
    genes, n = some_genes(target.lots), len(target.rows)
    codes = np.where(target.donors == UNLABELLED, UNLABELLED - 1 - np.arange(n), target.donors)
    groups = [replace(target, donors=codes)]
    for source in sources:
        likeness = _likeness(target.rows[:, genes], source.rows[:, genes])
        is_twin = (likeness.max(axis=0) > _TWIN * likeness.std()) & ~np.isin(source.donors, codes)
        groups.append(replace(source, donors=np.where(is_twin, codes[likeness.argmax(axis=0)], source.donors)))
    return groups


def _likeness(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Samples x samples: about their correlation over the genes."""
    own, theirs = (standardise(rows.astype(np.float32))[0] for rows in (own, theirs))
    return own @ theirs.T / own.shape[1]


def without_donors(groups: Sequence[Group], donors: np.ndarray) -> list[Group]:
    """The groups without those donors' rows. One that is left with no correlation to give is dropped."""
    known = donors[donors != UNLABELLED]
    return [rest for group in groups if (rest := group.subset(~np.isin(group.donors, known))).size > 1]
