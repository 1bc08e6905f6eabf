"""A test's result, and the edges that follow from it at any FDR."""

from dataclasses import dataclass

import numpy as np

from transnet.ggm._edges.pairs import count_pairs
from transnet.ggm._edges.select import benjamini_hochberg, qvalues_of, select_edges, two_sided, weighted_pvalues
from transnet.ggm._edges.statistics import Partials, Statistics


@dataclass(frozen=True)
class TestedPairs:
    """Flat arrays over pairs of genes, with ``first < second``."""

    first: np.ndarray
    second: np.ndarray
    partial_corr: np.ndarray
    #: The 95% interval of the partial correlation.
    ci_low: np.ndarray
    ci_high: np.ndarray
    #: Standard normal where there is no edge, with the sign of the partial correlation.
    z: np.ndarray
    #: The least FDR at which the pair is an edge.
    qval: np.ndarray
    #: The same without the sources as a prior.
    qval_target: np.ndarray


@dataclass(frozen=True, eq=False)
class Tests:
    n_genes: int
    pairs: tuple[np.ndarray, np.ndarray] | None  # None is all, in the order of np.triu_indices
    statistics: Statistics | Partials
    prior: np.ndarray | None = None  # the code of each pair's weight, from `prior_codes`
    # With a step, Algorithm 2 selects the edges, searching in such steps. Otherwise the q-values do.
    threshold_step: float | None = None
    qval: np.ndarray | None = None  # where they are known, and their weights are not

    def edges(self, fdr: float = 1) -> TestedPairs:
        """The pairs that are edges at `fdr`: at 1, all."""
        z, n_pairs = self.statistics.z.astype(float, copy=False), count_pairs(self.n_genes)
        pvalues = two_sided(z)
        weighted = pvalues if self.prior is None else weighted_pvalues(pvalues, self.prior)
        if fdr == 1:
            at = np.arange(len(z))
        elif self.threshold_step is not None:
            at = np.flatnonzero(select_edges(z, fdr, n_tests=n_pairs, step=self.threshold_step))
        elif self.qval is not None:
            at = np.flatnonzero(self.qval <= fdr)
        else:
            at = np.flatnonzero(weighted <= fdr * (weighted <= fdr).sum() / n_pairs)
            at = at[benjamini_hochberg(weighted[at], n_pairs) <= fdr]
        qval = qval_target = qvalues_of(pvalues, at, n_pairs)
        if self.prior is not None:
            qval = qvalues_of(weighted, at, n_pairs)
        numbers = (self.statistics.partial_corr[at].astype(float), *self.statistics.interval(at), z[at])
        return TestedPairs(*self._genes(at), *numbers, qval if self.qval is None else self.qval[at], qval_target)  # type: ignore[call-arg]

    def _genes(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.pairs is not None:
            return self.pairs[0][at].astype(np.int64), self.pairs[1][at].astype(np.int64)
        starts = np.cumsum(np.r_[0, self.n_genes - 1 : 0 : -1])
        first = starts.searchsorted(at, "right") - 1
        return first, at - starts[first] + first + 1
