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

from transnet.ggm._donors import Pool
from transnet.ggm._edges import Partials, z_score
from transnet.ggm._group import Cleaned, Group, Measured, total_size, unit_columns
from transnet.ggm._pairs import Pairs, Scope, choose_pairs, correlations, fixed_sample, most_correlated
from transnet.ggm._sources import weigh_sources
from transnet.ggm._sphere import as_source
from transnet.ggm._statistics import Given, Scale, Scored, bound_for_ties, donor_terms, learn_scale

# A source counts in full for a gene that is up to so many standard deviations lower there, and e times less for every
# so many more.
_FREE_SHORTFALL, _SHORTFALL_PER_E = 1.0, 2.0
# The share of an edge that shows in a small target, beside what its size predicts: sphering turns down more of it.
_DILUTION = 0.6
# The sources' greatest share in the variance of a joint z score, so that what only the target has still shows.
_MOST_FOR_SOURCES = 0.7
# A higher correlation could round to one, whose z is infinite.
_HIGHEST = 0.9999
# Of too many pairs, so many are kept for their correlation in all groups pooled, and so many for the target's alone.
_KEPT_BY_POOL, _KEPT_BY_TARGET = 1_500_000, 200_000


def pool_sources(target: Cleaned, sources: Sequence[Cleaned], weights: np.ndarray) -> list[Group]:
    """The sphered sources that have any weight, with each gene's column multiplied by its own.

    Beyond that they count alike: weights that suit the strongest pairs suit few of a genome's programmes.
    """
    pooled = []
    for source in (source for source, weight in zip(sources, weights, strict=True) if weight > 0):
        group = as_source(source.sphered)
        by_gene = gene_weights(target.measured, source.measured)
        pooled.append(group.with_genome(group.genome[:, : len(by_gene)] * by_gene))
    return pooled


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

    target: Group  # sphered
    sources: Sequence[Group]  # as `pool_sources` gives them
    columns: list[np.ndarray]  # the `unit_columns` of the target and of any sources
    scale: Scale
    sampled: np.ndarray  # the fixed sample of genes
    sample: Scored  # all their pairs

    @classmethod
    def of(cls, target: Group, sources: Sequence[Group], *, confounded: bool) -> Self:
        p, columns = target.n_genes, [unit_columns(groups) for groups in ([target], sources) if groups]
        sampled = fixed_sample(target.rows)
        pairs = choose_pairs(target.rows, list, Scope(sampled))
        own, theirs = _partials(target, sources, columns, pairs, sampled)

        unchanged = [sparse.eye_array(p, format="csc")] * 2
        terms = donor_terms(Pool.of([target], unchanged[0]), Pool.of(sources, unchanged[0])) if sources else None
        # Unless some group was sphered, the weak correlations that fill the bulk are co-expression too.
        bulk_is_null = any(group.components is not None for group in (target, *sources))
        every = pairs._replace(fair=np.ones(len(pairs.first), bool))
        how = {"confounded": confounded, "by_bulk": bulk_is_null, "by_genome": True}
        scale = learn_scale(every, own, theirs, terms, [[target], sources], unchanged, **how)
        scale = scale._replace(ratio=scale.ratio * (1 if target.components is None else _DILUTION))
        sample = scale.scored(pairs, own, theirs)
        return cls(target, sources, columns, scale, sampled, sample)

    @classmethod
    def among(cls, genes: np.ndarray, target: Cleaned, sources: Sequence[Cleaned]) -> Self:
        """Of these genes, as a fit with the default options has it."""
        weights = weigh_sources(target.without_factors, [source.without_factors for source in sources]).weight
        pooled = [group.of_genes(genes) for group in pool_sources(target, sources, weights)]
        return cls.of(target.sphered.of_genes(genes), pooled, confounded=True)

    def score(self, scope: Scope) -> Scored:
        """The pairs in the scope or, if they are too many, those that could be edges."""
        if scope.around is None and len(self.sampled) == self.target.n_genes:
            return self.sample
        pairs = choose_pairs(self.target.rows, lambda: self._promising(scope.around), scope)
        return self.scale.scored(pairs, *_partials(self.target, self.sources, self.columns, pairs, scope.around))

    @property
    def sources_share(self) -> float:
        return min(1 / (1 + self.scale.ratio**2), _MOST_FOR_SOURCES) if self.sources else 0.0

    def closeness(self, genes: np.ndarray, others: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Genes x others: the z score of the target and the sources together, and t."""
        corr, s = self.rows_of(genes, others)
        t = z_score(corr.clip(-_HIGHEST, _HIGHEST), self.target.size - 2) / self.scale.null.spread
        share = self.sources_share
        z = t if s is None else math.sqrt(1 - share) * t + math.sqrt(share) * s
        return z.astype(np.float32), t.astype(np.float32, copy=False)

    def rows_of(
        self, genes: np.ndarray, others: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Genes x others: the target's correlations, and about s, if there are sources."""
        own, *theirs = (columns[:, genes].T @ columns[:, others] for columns in self.columns)
        if self.scale.donors is None:
            return own, None
        shared = self.scale.donors.shared.astype(own.dtype)
        z, pooled = own * own.dtype.type(self.target.size**0.5), theirs[0]
        pooled *= total_size(self.sources) ** 0.5
        if shared.any():
            pooled -= shared[genes, None] * shared[others] * z
        return own, self.scale.null.source_scores(z, pooled)

    def _promising(self, around: np.ndarray | None) -> list[np.ndarray]:
        pooled = unit_columns([self.target, *self.sources])
        each = (pooled, _KEPT_BY_POOL), (self.columns[0], _KEPT_BY_TARGET)
        return [most_correlated(columns, around, count) for columns, count in each]


def _partials(
    target: Group, sources: Sequence[Group], columns: list[np.ndarray], pairs: Pairs, around: np.ndarray | None
) -> tuple[Partials, Partials | None]:
    own, *theirs = (
        Partials.given_nothing(correlations(part, pairs, around), size)
        for part, size in zip(columns, (target.size, total_size(sources)), strict=False)
    )
    return bound_for_ties(own, target, Given.nothing(pairs)), next(iter(theirs), None)
