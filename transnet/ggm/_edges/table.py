"""The table of tests: the last stage of a network."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from transnet.ggm._edges.ant import ant
from transnet.ggm._edges.calibrated import calibrated_tests
from transnet.ggm._edges.debias import debias, debiased_statistics
from transnet.ggm._edges.neighbours import strongest_entries
from transnet.ggm._edges.pairs import strongest_pairs
from transnet.ggm._edges.statistics import Statistics
from transnet.ggm._edges.tested import Tests
from transnet.ggm._estimators.estimate import Estimate
from transnet.ggm._groups.group import Group, pearson

# Not every test needs the estimate, so it comes as a function.
Run = Callable[[Callable[[], Estimate], Group, Sequence[Group]], Tests]


class EdgeTest(NamedTuple):
    run: Run
    matrices: float  # genes x genes, as measured at its peak
    threshold_step: float | None = None  # as in Tests

    def __call__(self, estimate: Callable[[], Estimate], target: Group, sources: Sequence[Group]) -> Tests:
        return replace(self.run(estimate, target, sources), threshold_step=self.threshold_step)


def _calibrated(estimate: Callable[[], Estimate], target: Group, sources: Sequence[Group]) -> Tests:
    return calibrated_tests(target, sources)


def _guided(estimate: Callable[[], Estimate], target: Group, sources: Sequence[Group]) -> Tests:
    """The calibrated test, which the sources reach through the estimate alone."""
    return calibrated_tests(target, [], strongest_entries(estimate().standardised, target.size))


def _debiased(
    estimate: Callable[[], Estimate], target: Group, sources: Sequence[Group], *, as_authors: bool = False
) -> Tests:
    # With ranks this is the covariance of the normal scores, whose variance is the Gaussian one. Kendall's is not.
    cov, n, initial = pearson([target]), target.size, estimate().standardised.toarray()
    if as_authors:
        cov *= n / (n - 1)
    debiased = debias(initial, cov, n, upper_variance=as_authors)
    return _screened(debiased_statistics(debiased, np.diag(initial)), target.n_genes)


def _ant(estimate: Callable[[], Estimate], target: Group, sources: Sequence[Group]) -> Tests:
    found = ant(pearson([target]), target.size)
    statistics = Statistics(found.partial_corr, found.partial_corr_low, found.partial_corr_high, found.z)
    return _screened(statistics, target.n_genes)


def _screened(statistics: Statistics, p: int) -> Tests:
    keep, pairs = strongest_pairs(statistics.z, p)
    return Tests(p, pairs, Statistics(*(values[keep].astype(np.float32) for values in vars(statistics).values())))


EDGE_TESTS = {
    "calibrated": EdgeTest(_calibrated, 2.2),
    "guided": EdgeTest(_guided, 2.2),
    "debiased": EdgeTest(_debiased, 12, 0.0),
    "authors": EdgeTest(partial(_debiased, as_authors=True), 12, 0.01),
    "ant": EdgeTest(_ant, 20),
}
#: What users choose from. "auto" is the estimator's own.
TESTS = ("auto", "calibrated", "debiased", "ant")
