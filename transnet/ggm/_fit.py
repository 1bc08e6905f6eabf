"""Compose an estimator and a test into one target's network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from transnet._utils.checks import check_above, check_choice, check_whole
from transnet.ggm._arrays import GeneError
from transnet.ggm._edges.sources import SourceReport, choose_sources
from transnet.ggm._edges.table import EDGE_TESTS, TESTS
from transnet.ggm._edges.tested import Tests
from transnet.ggm._estimators.estimate import Estimate
from transnet.ggm._estimators.table import ESTIMATORS, METHODS, Estimator
from transnet.ggm._groups.group import RANK_METHODS, Group
from transnet.ggm._groups.inner_factors import remove_shared_factors
from transnet.ggm._groups.prepare import CORRELATIONS

# Independent samples, beyond one for each covariate.
MIN_TARGET_SIZE = 20
MIN_SOURCE_SIZE = 10
# As measured: ranking, pooling and repairing a rank correlation.
_MATRICES_FOR_RANKS = 8


@dataclass(frozen=True)
class Recipe:
    """The options of a fit."""

    method: str = "trans_clime"
    test: str = "auto"
    correlation: str = "auto"
    penalty: float | None = None
    n_hidden: int | str | None = None  # "auto" is from the data; None is the method's own choice

    def __post_init__(self) -> None:
        for option, choices in (("method", METHODS), ("test", TESTS), ("correlation", CORRELATIONS)):
            check_choice(getattr(self, option), option, choices)
        if self.penalty is not None:
            check_above(self.penalty, "penalty")
        n_hidden = self.estimator.n_hidden if self.n_hidden is None else self.n_hidden
        if isinstance(n_hidden, str) and n_hidden != "auto":
            raise ValueError(f"n_hidden must be 'auto' or a whole number, not {n_hidden!r}.")
        object.__setattr__(self, "n_hidden", n_hidden if n_hidden == "auto" else check_whole(n_hidden, "n_hidden", 0))

    @property
    def fixed_factors(self) -> int | None:
        """The number of hidden factors, unless the data are to decide."""
        return self.n_hidden if isinstance(self.n_hidden, int) else None

    @property
    def estimator(self) -> Estimator:
        return ESTIMATORS[self.method]

    @property
    def edge_test(self) -> str:
        return self.estimator.test if self.test == "auto" else self.test

    @property
    def preparation(self) -> dict[str, Any]:
        """The options for `prepare`."""
        correlation = self.estimator.correlation if self.correlation == "auto" else self.correlation
        return {"correlation": correlation, "weigh": self.estimator.weighs_samples, "n_hidden": self.fixed_factors}

    @property
    def can_reduce(self) -> bool:
        """Whether a group's sums of squares and products are all that the fit needs of its values."""
        return self.estimator.weighs_samples and self.correlation not in RANK_METHODS

    def peak_matrices(self, n_sources: int) -> float:
        """How many genes x genes matrices the fit holds at once."""
        fixed, per_source = self.estimator.matrices
        for_ranks = _MATRICES_FOR_RANKS * (self.correlation in RANK_METHODS)
        return max(fixed + per_source * n_sources, EDGE_TESTS[self.edge_test].matrices) + for_ranks


@dataclass(frozen=True)
class Network:
    estimate: Estimate
    sources: SourceReport
    tests: Tests


def fit_network(recipe: Recipe, target: Group, sources: Sequence[Group], seed: int) -> Network:
    report, target, used = _settle_sources(recipe, target, sources)
    estimate = _estimate(recipe, target, used, seed)
    return Network(estimate, report, EDGE_TESTS[recipe.edge_test](lambda: estimate, target, used))


def fit_estimate(recipe: Recipe, target: Group, sources: Sequence[Group], seed: int) -> Estimate:
    _, target, used = _settle_sources(recipe, target, sources)
    return _estimate(recipe, target, used, seed)


def fit_tests(recipe: Recipe, target: Group, sources: Sequence[Group], seed: int) -> Tests:
    """The tests of `fit_network`, without its estimate unless they need that."""
    _, target, used = _settle_sources(recipe, target, sources)
    return EDGE_TESTS[recipe.edge_test](partial(_estimate, recipe, target, used, seed), target, used)


def _settle_sources(recipe: Recipe, target: Group, sources: Sequence[Group]) -> tuple[SourceReport, Group, list[Group]]:
    """The verdict on each source, and the target and the sources that are used, as the fit takes them."""
    if recipe.estimator.sources != "chosen":
        return SourceReport.unjudged(len(sources)), target, list(sources) if recipe.estimator.sources == "all" else []
    report = choose_sources(target, sources)
    groups = [target, *compress(sources, report.used)]
    target, *used = remove_shared_factors(groups) if recipe.n_hidden == "auto" else groups
    return report, target, used


def _estimate(recipe: Recipe, target: Group, sources: Sequence[Group], seed: int) -> Estimate:
    if not recipe.estimator.tolerates_gaps and not target.scale.all():
        raise GeneError(int(np.argmin(target.scale)), "is constant in a subset of the target's samples")
    return recipe.estimator.fit(target, sources, recipe.penalty, np.random.default_rng(seed))
