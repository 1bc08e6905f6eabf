"""Stage 7. Ask of each gene whether the target bears it out, so that the FDR holds for one gene's list too.

The mixture of stage 6 speaks for the average gene. It would give a gene that has left its programme those partners
from the sources that happen to lean its way. So a pair may borrow only at an FDR that both its genes allow. Otherwise
it needs the q-value that it would have if s were zero.

For co-expression, a gene is correlated, in the target, with the sum of its best partners in the sources:

    it may borrow from the FDR of  p / 0.8,    and have partners of its own from that of  Simes's p / 0.2

A gene without partners then gets any with a chance of at most the FDR, whatever the sources say. No gene has enough
direct edges to pass such a test, so there it may borrow from its posterior probability of having lost them all.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from transnet._utils.parallel import map_threads, spans
from transnet.ggm._arrays import dot_columns, standardise
from transnet.ggm._edges import two_sided, z_score
from transnet.ggm._pairs import GENES_IN_STRIP
from transnet.ggm._posterior import Mixture, Scores

# The sum is over so many partners, each weighted by the cube of s, so that a few strong ones are not drowned.
_PARTNERS = 20
# The share of a gene's allowed error that goes to the sources' partners. The rest is for partners of its own.
_SHARE_FOR_SOURCES = 0.8
# Simes's rule looks at so many of a gene's largest correlations. Leaving out the others errs on the safe side.
_LARGEST = 200
# The share of the genes that have lost their direct edges is the least of these whose log-likelihood is within that of
# the best. Where genes have one edge each, any share fits about as well, and a large one would cost true edges.
_SHARES_LOST, _AS_LIKELY = 0.01 * 2.0 ** np.arange(7), 3.0
# From this s, a pair is surely an edge of the sources.
_EDGE_IN_SOURCES = 5.0

#: Some genes x all: their correlations in the target and, if there are sources, their s.
Rows = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | None]]


class GeneChecks(NamedTuple):
    """An entry for each gene whose co-expression was checked. Without sources, only `simes` has a meaning."""

    genes: np.ndarray  # ascending
    simes: np.ndarray  # the p-value that it has any partner, by the target alone
    z: np.ndarray  # that of its correlation with its partners in the sources
    partner: np.ndarray  # the best of those
    partner_s: np.ndarray

    @classmethod
    def of(cls, genes: np.ndarray, rows: Rows, samples: list[np.ndarray], size: int, spread: float) -> Self:
        """`samples` are the target's, before and after sphering, and `spread` is that of its null."""
        strips = [genes[strip] for strip in spans(len(genes), GENES_IN_STRIP)]
        found = map_threads(_check, strips, rows, samples, size - 2, spread, label="Checking genes")
        return cls(genes, *map(np.concatenate, zip(*found, strict=True)))

    @property
    def has_partners(self) -> np.ndarray:
        """In the sources."""
        return np.abs(self.partner_s) > _EDGE_IN_SOURCES

    @property
    def borrows_from(self) -> np.ndarray:
        """The least FDR at which each gene may borrow."""
        return np.minimum(special.ndtr(-self.z) / _SHARE_FOR_SOURCES, 1)

    def least_qvalues(self, n_genes: int, *, has_sources: bool) -> np.ndarray:
        """2 x all genes: the FDR from which a gene may borrow, and that from which it may have partners of its own."""
        least = np.ones((2, n_genes))
        least[:, self.genes] = (self.borrows_from, self.simes / (1 - _SHARE_FOR_SOURCES)) if has_sources else self.simes
        return least


def chance_of_losing_edges(scores: Scores, mixture: Mixture, n_genes: int) -> np.ndarray:
    """For each gene, that the target has none of its direct edges in the sources. Their t are about independent."""
    edges = scores.subset(np.abs(scores.s) > _EDGE_IN_SOURCES)
    evidence = np.tile(mixture.log_likelihood_ratio(edges.t, edges.s), 2)
    for_keeping = np.bincount(np.r_[edges.first, edges.second], evidence, n_genes)
    likelihoods = [np.logaddexp(np.log(share), np.log1p(-share) + for_keeping).sum() for share in _SHARES_LOST]
    share = _SHARES_LOST[np.argmax(np.array(likelihoods) > max(likelihoods) - _AS_LIKELY)]
    return special.expit(special.logit(share) - for_keeping)


def _check(genes: np.ndarray, rows: Rows, samples: list[np.ndarray], dof: int, spread: float) -> tuple[np.ndarray, ...]:
    (corr, s), itself = rows(genes), (np.arange(len(genes)), genes)
    corr[itself] = 0
    simes = _simes(corr, dof, spread)
    if s is None:
        return simes, np.zeros(len(genes)), genes, np.zeros(len(genes))
    s[itself] = 0
    partners = np.argpartition(np.abs(s), -min(_PARTNERS, s.shape[1]))[:, -_PARTNERS:]
    s = np.take_along_axis(s, partners, axis=1).astype(float)
    plain, sphered = (_correlation_with_sum(values, genes, partners, s**3) for values in samples)
    # Sphering hides much of a large programme, so the plain correlation may help. Factors can fake it, so only by half.
    following, best = np.maximum(sphered, (plain + sphered) / 2), (itself[0], np.abs(s).argmax(axis=1))
    return simes, z_score(following, dof) / spread, partners[best], s[best]


def _correlation_with_sum(values: np.ndarray, genes: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = standardise(np.einsum("ijk,jk->ij", values[:, others], weights))[0]
    return dot_columns(values[:, genes], sums) / len(values)


def _simes(corr: np.ndarray, dof: int, spread: float) -> np.ndarray:
    count, n_tests = min(_LARGEST, corr.shape[1]), corr.shape[1] - 1
    largest = np.sort(np.partition(np.abs(corr), -count)[:, -count:]).astype(float)
    return (two_sided(z_score(largest, dof) / spread) * n_tests / np.arange(count, 0, -1)).min(axis=1, initial=1)
