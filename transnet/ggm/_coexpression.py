"""Stages 3 and 5, for co-expression. Pool the sources gene by gene, and score the pairs, with no gene held fixed.

    a gene's weight in a source = exp(-(d - 1) / 2), and at most one

d is how far the gene's mean in that source lies below its mean in the target, in standard deviations, beyond what the
median gene's does. A source that does not express a gene has only noise to say of it.

The null and the mixture are learnt from the pairs of a fixed sample of genes, so a pair gets the same q-value whichever
genes were asked for.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from transnet.ggm._arrays import in_blocks, some_genes
from transnet.ggm._donors import Pool
from transnet.ggm._edges import Partials, z_score
from transnet.ggm._group import Cleaned, Group, Measured, gram, total_size, unit_columns
from transnet.ggm._pairs import ALL_PAIRS_UP_TO, Pairs, Scope, choose_pairs, correlations, fixed_sample, most_correlated
from transnet.ggm._sources import weigh_sources
from transnet.ggm._statistics import Given, Scale, Scored, bound_for_ties, donor_terms, learn_scale

# A source counts in full for a gene that is up to so many standard deviations lower there, and e times less for every
# so many more.
_FREE_SHORTFALL, _SHORTFALL_PER_E = 1.0, 2.0
# The share of an edge that shows in a small target, beside what its size predicts: sphering turns down more of it.
_DILUTION = 0.6
# The sources' greatest share in the variance of a joint z score, however many samples they have.
_MOST_FOR_SOURCES = 0.7
# The scale alone needs no more pairs than these, which give its spreads to a third of a percent.
_PAIRS_FOR_SCALE = 300_000
# Of too many pairs, so many are kept for their correlation in all groups pooled, and so many for the target's alone.
_KEPT_BY_POOL, _KEPT_BY_TARGET = 1_500_000, 200_000


class Correlated:
    """Some groups pooled. The sources' are the same for every subsample of the target, so what follows is kept."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.groups, self.size, self.columns = groups, total_size(groups), unit_columns(groups)
        self.donors = Pool.of(groups, sparse.eye_array(p := groups[0].n_genes, format="csc"))
        self._matrix = gram(self.columns) if p <= ALL_PAIRS_UP_TO else None

    def block(self, genes: np.ndarray, others: np.ndarray | slice) -> np.ndarray:
        """Genes x others, as a new array."""
        if self._matrix is None:
            return self.columns[:, genes].T @ self.columns[:, others]
        return self._matrix[genes][:, others]

    def of_pairs(self, pairs: Pairs, around: np.ndarray | None) -> Partials:
        if self._matrix is None:
            return Partials.given_nothing(correlations(self.columns, pairs, around), self.size)
        matrix = self._matrix
        corr = in_blocks(lambda first, second: matrix.take(first * len(matrix) + second), *pairs[:2])
        return Partials.given_nothing(corr.astype(np.float32, copy=False), self.size)


def pool_sources(
    target: Cleaned, sources: Sequence[Cleaned], weights: np.ndarray, genes: np.ndarray | None = None
) -> Correlated | None:
    """The sphered sources that have any weight, with each gene's column multiplied by its own: all, or these `genes`.

    Beyond that they count alike: weights that suit the strongest pairs suit few of a genome's programmes.
    """
    pooled = []
    for source in (source for source, weight in zip(sources, weights, strict=True) if weight > 0):
        group, by_gene = source.as_source, gene_weights(target.measured, source.measured)
        own, others = np.split(by_gene.astype(group.rows.dtype), [group.n_genes])
        group = group.with_rows(group.rows * own, others=group.others[:, : len(others)] * others)
        pooled.append(group if genes is None else group.of_genes(genes))
    return Correlated(pooled) if pooled else None


def gene_weights(target: Measured, source: Measured) -> np.ndarray:
    """For the network's genes, and for as many of the others as both groups have."""
    count = min(len(target.mean), len(source.mean))
    shortfall, in_both = target.mean[:count] - source.mean[:count], target.sd[:count] * source.sd[:count] > 0
    if not in_both.any():
        return np.ones(count)
    # A silent gene hardly varies, so its own standard deviation is no yardstick.
    sd = np.maximum(source.sd[:count], np.median(source.sd[:count][in_both]))
    shortfall = (shortfall - np.median(shortfall[in_both])) / sd
    return np.exp(-np.clip(shortfall - _FREE_SHORTFALL, 0, 20) / _SHORTFALL_PER_E)


@dataclass(frozen=True)
class Coexpression:
    """What it takes to score any pair."""

    own: Correlated  # the sphered target
    theirs: Correlated | None  # as `pool_sources` gives them
    scale: Scale
    sampled: np.ndarray  # the fixed sample of genes
    sample: Scored  # their pairs

    @classmethod
    def of(
        cls,
        target: Group,
        sources: Correlated | None,
        sampled: np.ndarray | None = None,
        pairs: Pairs | None = None,
        *,
        confounded: bool,
    ) -> Self:
        """It learns from the `pairs` of the `sampled` genes, by default from all those of the fixed sample."""
        own, sampled = Correlated([target]), fixed_sample(target.lots) if sampled is None else sampled
        pairs, groups = pairs or choose_pairs(target.lots, list, Scope(sampled)), sources.groups if sources else []
        ours, theirs = _partials(own, sources, pairs, sampled)

        unchanged = [sparse.eye_array(target.n_genes, format="csc")] * 2
        terms = donor_terms(own.donors, sources.donors) if sources else None
        # Unless some group was sphered, the weak correlations that fill the bulk are co-expression too.
        bulk_is_null = any(group.components is not None for group in (target, *groups))
        how = {"confounded": confounded, "by_bulk": bulk_is_null, "by_genome": True}
        scale = learn_scale(pairs, ours, theirs, terms, [[target], groups], unchanged, **how)
        scale = scale._replace(ratio=scale.ratio * (1 if target.components is None else _DILUTION))
        return cls(own, sources, scale, sampled, scale.scored(pairs, ours, theirs))

    @classmethod
    def among(cls, genes: np.ndarray, target: Cleaned, sources: Sequence[Cleaned]) -> Self:
        """Of these genes, as a fit with the default options has it, but for `closeness` alone."""
        weights = weigh_sources(target.without_factors, [source.without_factors for source in sources]).weight
        own, pooled = target.sphered.of_genes(genes), pool_sources(target, sources, weights, genes)
        return cls.of(own, pooled, some_genes(own.lots, max(_PAIRS_FOR_SCALE // len(genes), 1)), confounded=True)

    @property
    def target(self) -> Group:
        return self.own.groups[0]

    def score(self, scope: Scope) -> Scored:
        """The pairs in the scope or, if they are too many, those that could be edges."""
        if scope.around is None and len(self.sampled) == self.target.n_genes:
            return self.sample
        pairs = choose_pairs(self.target.lots, lambda: self._promising(scope.around), scope)
        return self.scale.scored(pairs, *_partials(self.own, self.theirs, pairs, scope.around))

    def closeness(self, genes: np.ndarray, others: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Genes x others: the larger of t and the z score of the target and the sources together; and t.

        Sources that know nothing of a pair would otherwise hide what the target shows.
        """
        corr, s = self.rows_of(genes, others)
        t = z_score(corr, self.target.size - 2) / self.scale.null.spread
        share = min(1 / (1 + self.scale.ratio**2), _MOST_FOR_SOURCES)
        z = t if s is None else np.maximum(math.sqrt(1 - share) * t + math.sqrt(share) * s, t)
        return z.astype(np.float32), t.astype(np.float32, copy=False)

    def rows_of(
        self, genes: np.ndarray, others: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Genes x others: the target's correlations, and about s, if there are sources."""
        own = self.own.block(genes, others)
        if self.theirs is None or self.scale.donors is None:
            return own, None
        shared = self.scale.donors.shared.astype(own.dtype)
        z, pooled = own * own.dtype.type(self.target.size**0.5), self.theirs.block(genes, others)
        pooled *= self.theirs.size**0.5
        if shared.any():
            pooled -= shared[genes, None] * shared[others] * z
        return own, self.scale.null.source_scores(z, pooled)

    def _promising(self, around: np.ndarray | None) -> list[np.ndarray]:
        pooled = unit_columns([self.target, *(self.theirs.groups if self.theirs else ())])
        each = (pooled, _KEPT_BY_POOL), (self.own.columns, _KEPT_BY_TARGET)
        return [most_correlated(columns, self.target.lots, around, count) for columns, count in each]


def _partials(
    own: Correlated, theirs: Correlated | None, pairs: Pairs, around: np.ndarray | None
) -> tuple[Partials, Partials | None]:
    in_target = bound_for_ties(own.of_pairs(pairs, around), own.groups[0], Given.nothing(pairs))
    return in_target, theirs.of_pairs(pairs, around) if theirs else None
