"""Compose an estimator and a test into one target's network."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from transnet._messages import unknown
from transnet.ggm._checks import GeneError, check_above
from transnet.ggm._edge_tests import EDGE_TESTS
from transnet.ggm._estimate import Estimate
from transnet.ggm._estimators import ESTIMATORS, Estimator
from transnet.ggm._group import Group
from transnet.ggm._pairs import PairStatistics, count_pairs
from transnet.ggm._parallel import map_threads
from transnet.ggm._prepare import CORRELATIONS
from transnet.ggm._select import benjamini_hochberg, two_sided, weighted_qvalues
from transnet.ggm._sources import SourceReport, choose_sources

# Independent samples, beyond one for each covariate.
MIN_TARGET_SIZE = 20
MIN_SOURCE_SIZE = 10
_TESTS = ("auto", "debiased", "ant")


@dataclass(frozen=True)
class Recipe:
    """The options of a fit."""

    method: str = "trans_clime"
    test: str = "auto"
    correlation: str = "auto"
    penalty: float | None = None

    def __post_init__(self) -> None:
        for option, choices in (("method", tuple(ESTIMATORS)), ("test", _TESTS), ("correlation", CORRELATIONS)):
            if getattr(self, option) not in choices:
                raise unknown(option, getattr(self, option), choices)
        if self.penalty is not None:
            check_above(self.penalty, "penalty")

    @property
    def estimator(self) -> Estimator:
        return ESTIMATORS[self.method]

    @property
    def is_published(self) -> bool:
        return self.estimator.own_test is not None

    @property
    def edge_test(self) -> str:
        return self.estimator.own_test or "calibrated" if self.test == "auto" else self.test

    @property
    def preparation(self) -> dict[str, Any]:
        """The options for `prepare`."""
        correlation = "pearson" if self.is_published and self.correlation == "auto" else self.correlation
        return {"correlation": correlation, "weigh": not self.is_published}


@dataclass(frozen=True)
class Network:
    estimate: Estimate
    sources: SourceReport
    statistics: PairStatistics
    qval: np.ndarray
    qval_target: np.ndarray


def fit_network(recipe: Recipe, target: Group, sources: Sequence[Group], seed: int) -> Network:
    report = _judge_sources(recipe, target, sources)
    estimate = fit_estimate(recipe, target, sources, seed, report)
    statistics, qval, qval_target = _find_edges(recipe, lambda: estimate, target, list(compress(sources, report.used)))
    if recipe.estimator.sources == "all":
        report = replace(report, used=np.ones(len(sources), bool))
    return Network(estimate, report, statistics, qval, qval_target)


def fit_estimate(
    recipe: Recipe, target: Group, sources: Sequence[Group], seed: int, report: SourceReport | None = None
) -> Estimate:
    if recipe.estimator.sources == "chosen":
        sources = list(compress(sources, (report or choose_sources(target, sources)).used))
    elif recipe.estimator.sources == "none":
        sources = []
    if recipe.is_published and not target.scale.all():
        raise GeneError(int(np.argmin(target.scale)), "is constant in a subset of the target's samples")
    return recipe.estimator.fit(target, sources, recipe.penalty, np.random.default_rng(seed))


def redo_edges(recipe: Recipe, target: Group, sources: Sequence[Group], seed: int) -> tuple[PairStatistics, np.ndarray]:
    """The statistics and q-values of `fit_network`, without the estimate unless the test needs it."""
    report = _judge_sources(recipe, target, sources)
    estimate = partial(fit_estimate, recipe, target, sources, seed, report)
    return _find_edges(recipe, estimate, target, list(compress(sources, report.used)))[:2]


def _judge_sources(recipe: Recipe, target: Group, sources: Sequence[Group]) -> SourceReport:
    return SourceReport.unjudged(len(sources)) if recipe.is_published else choose_sources(target, sources)


def _find_edges(
    recipe: Recipe, estimate: Callable[[], Estimate], target: Group, sources: Sequence[Group]
) -> tuple[PairStatistics, np.ndarray, np.ndarray]:
    """The statistics, their q-values, and their q-values without the sources' prior."""
    statistics, prior = EDGE_TESTS[recipe.edge_test].run(estimate, target, sources)
    n_pairs = count_pairs(target.n_genes)
    qvalues = map_threads(_qvalues, [None] if prior is None else [prior, None], statistics.z, n_pairs)
    return statistics, qvalues[0], qvalues[-1]


def _qvalues(prior: np.ndarray | None, z: np.ndarray, n_pairs: int) -> np.ndarray:
    return benjamini_hochberg(two_sided(z), n_pairs) if prior is None else weighted_qvalues(z, prior, n_pairs)
