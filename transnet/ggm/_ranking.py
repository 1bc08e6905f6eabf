"""Stages 6 and 7 for the pairs of each kind, with the marked pairs apart from the others."""

from typing import NamedTuple

import numpy as np

from transnet.ggm._arrays import in_blocks
from transnet.ggm._check import GeneChecks, chance_of_losing_edges
from transnet.ggm._coexpression import Coexpression
from transnet.ggm._edges import Borrowing, Ranking, Tests, families
from transnet.ggm._pairs import Scope, count_pairs
from transnet.ggm._posterior import Mixture, Posterior, Scores
from transnet.ggm._statistics import Scored

# In the order of a list, the sources count by their samples, but for at most this share.
_MOST_FOR_SOURCES = 0.8


class Shortlist(NamedTuple):
    """The pairs that could be on a list, before their genes are checked."""

    scored: Scored
    marked: np.ndarray  # positions among the scored pairs
    at: np.ndarray  # the same
    qval: np.ndarray
    unaided: np.ndarray  # their q-values if s were zero
    mixture: Mixture  # that of the pairs that are not marked
    n_pairs: int  # the pairs that it speaks for

    @property
    def genes(self) -> np.ndarray:
        """Those that are in some pair."""
        return np.union1d(*(np.flatnonzero(np.bincount(ends[self.at])) for ends in self.scored.pairs[:2]))

    def tests(self, borrowing_from: np.ndarray, alone_from: np.ndarray) -> Tests:
        """For each gene, the least FDR at which it may borrow, and that at which it may have partners of its own."""
        borrowing_from, alone_from = borrowing_from.astype(np.float32), alone_from.astype(np.float32)

        def allowed(at: np.ndarray, qval: np.ndarray, unaided: np.ndarray) -> np.ndarray:
            for gene in (ends[at] for ends in self.scored.pairs[:2]):
                qval = np.maximum(qval, np.minimum(borrowing_from[gene], np.maximum(alone_from[gene], unaided)))
            return qval

        qval, borrowing = in_blocks(allowed, self.at, self.qval, self.unaided), None
        if self.scored.source_corr is not None:
            weight = min(1 / (1 + self.scored.ratio**2), _MOST_FOR_SOURCES)
            borrowing = Borrowing(self.mixture.in_sources * self.n_pairs, self.mixture.borne_out, weight)
        return self.scored.tests(self.marked, Ranking(self.at[qval < 1], qval[qval < 1]), borrowing)


def rank_direct(scored: Scored, scope: Scope) -> Tests:
    """The mixture is learnt from the pairs themselves, since what is held fixed depends on the genes that are there."""
    if scored.source_corr is None:
        return scored.tests(scope.marks(scored.pairs, scored.n_genes))
    found = _shortlist(scored, scored, scope, scored.pairs.total)
    lost = chance_of_losing_edges(_scores(scored), found.mixture, scored.n_genes)
    return found.tests(lost, np.zeros(len(lost)))


def rank_coexpression(coexpression: Coexpression, prepared: np.ndarray, scope: Scope) -> tuple[Tests, GeneChecks]:
    """The genes that are checked are those that were asked for, and all that could be their partners."""
    target, genes = coexpression.target, np.arange(prepared.shape[1])
    is_sampled = np.isin(genes, coexpression.sampled)
    found = _shortlist(coexpression.score(scope), coexpression.sample, scope, count_pairs(len(genes)), is_sampled)
    if scope.around is not None:
        genes = np.union1d(scope.around, found.genes)
    samples, spread = [prepared, target.rows], coexpression.scale.null.spread
    checks = GeneChecks.of(genes, coexpression.rows_of, samples, target.size, spread)
    return found.tests(*checks.least_qvalues(target.n_genes, has_sources=coexpression.theirs is not None)), checks


def _shortlist(
    scored: Scored, sample: Scored, scope: Scope, n_pairs: int, whole_lists: np.ndarray | None = None
) -> Shortlist:
    """With a posterior for each family of pairs, learnt from that family in the `sample`."""
    marked = scope.marks(scored.pairs, scored.n_genes)
    in_sample = marked if sample is scored else scope.marks(sample.pairs, sample.n_genes)
    each = families(in_sample, len(sample.t), sample.pairs.total, always=bool(len(marked)))
    posteriors = [
        Posterior.fit(
            _scores(sample), sample.ratio, n, whole_lists, None if among.all() else among, sample.pairs.stand_ins
        )
        for among, n in each
    ]

    def qvalues(t: np.ndarray, s: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """A marked pair must also pass among all pairs, as in `apart`."""
        found = posteriors[0].qvalues(t, s)
        if len(theirs):
            found[theirs] = np.maximum(*(posterior.qvalues(t[theirs], s[theirs]) for posterior in posteriors[1:]))
        return found

    qval = qvalues(scored.t, scored.s, marked)
    at = np.flatnonzero(qval < 1).astype(np.int32)
    unaided = qval[at]
    if scored.source_corr is not None:
        unaided = qvalues(scored.t[at], np.zeros(len(at), np.float32), at.searchsorted(marked[qval[marked] < 1]))
    return Shortlist(scored, marked, at, qval[at], unaided, posteriors[0].mixture, n_pairs)


def _scores(scored: Scored) -> Scores:
    return Scores(scored.pairs.first, scored.pairs.second, scored.t, scored.s)
