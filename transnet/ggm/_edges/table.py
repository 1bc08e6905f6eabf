"""The table of tests: a pair statistic and a selection rule, the second and third stages of a network."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from transnet.ggm._edges.ant import ant
from transnet.ggm._edges.calibrated import calibrated_statistics
from transnet.ggm._edges.debias import debias, debiased_statistics
from transnet.ggm._edges.pairs import PairStatistics, count_pairs, strongest_pairs
from transnet.ggm._edges.select import select_edges
from transnet.ggm._estimators.estimate import Estimate
from transnet.ggm._groups.group import Group, pearson


class EdgeTest(NamedTuple):
    # Gives the statistics, and any z scores from the sources to serve as a prior. Not every test needs the estimate.
    run: Callable[[Callable[[], Estimate], Group, Sequence[Group]], tuple[PairStatistics, np.ndarray | None]]
    matrices: float  # genes x genes, as measured at its peak
    # With a step, Algorithm 2 selects the edges, searching in such steps. Otherwise the q-values do.
    threshold_step: float | None = None


def _calibrated(
    estimate: Callable[[], Estimate], target: Group, sources: Sequence[Group]
) -> tuple[PairStatistics, np.ndarray | None]:
    return calibrated_statistics(target, sources)


def _debiased(
    estimate: Callable[[], Estimate], target: Group, sources: Sequence[Group], *, as_authors: bool = False
) -> tuple[PairStatistics, None]:
    # With ranks this is the covariance of the normal scores, whose variance is the Gaussian one. Kendall's is not.
    cov, n, initial = pearson([target]), target.size, estimate().standardised.toarray()
    if as_authors:
        cov *= n / (n - 1)
    debiased = debias(initial, cov, n, upper_variance=as_authors)
    return strongest_pairs(debiased_statistics(debiased, np.diag(initial)), target.n_genes), None


def _ant(estimate: Callable[[], Estimate], target: Group, sources: Sequence[Group]) -> tuple[PairStatistics, None]:
    found = ant(pearson([target]), target.size)
    statistics = PairStatistics(
        found.first, found.second, found.partial_corr, found.partial_corr_low, found.partial_corr_high, found.z
    )
    return strongest_pairs(statistics, target.n_genes), None


EDGE_TESTS = {
    "calibrated": EdgeTest(_calibrated, 2.2),
    "debiased": EdgeTest(_debiased, 12, 0.0),
    "authors": EdgeTest(partial(_debiased, as_authors=True), 12, 0.01),
    "ant": EdgeTest(_ant, 20),
}
#: What users choose from. "auto" is the estimator's own.
TESTS = ("auto", "debiased", "ant")


def detected(test: str, z: np.ndarray, qval: np.ndarray, n_genes: int, fdr: float) -> np.ndarray:
    """The mask of the pairs that `test` selects at `fdr`."""
    step = EDGE_TESTS[test].threshold_step
    return qval <= fdr if step is None or fdr == 1 else select_edges(z, fdr, n_tests=count_pairs(n_genes), step=step)
