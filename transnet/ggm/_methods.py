"""The methods that users choose among: an estimator of the precision matrix, and a test of each pair."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from transnet._utils.checks import check_above, check_choice, check_whole
from transnet._utils.parallel import map_tasks
from transnet.ggm._arrays import GeneError
from transnet.ggm._check import GeneChecks
from transnet.ggm._edges import COEXPRESSION, DIRECT, KINDS, Statistics, Tests
from transnet.ggm._estimators.debias import debias, debiased_statistics, with_sandwich_variance
from transnet.ggm._estimators.estimate import Estimate
from transnet.ggm._estimators.nodewise import ant
from transnet.ggm._estimators.table import DEFAULT_METHOD, ESTIMATORS, METHODS, Estimator
from transnet.ggm._fit import Edges, clean, clean_prepared, find_edges
from transnet.ggm._group import RANK_METHODS, Cleaned, Group, Measured, Samples, pearson
from transnet.ggm._neighbours import strongest_entries
from transnet.ggm._pairs import Scope, correlations, pairs_with, strongest_pairs, unscreened_genes
from transnet.ggm._prepare import CORRELATIONS, prepare
from transnet.ggm._sources import SourceWeights, weigh_sources
from transnet.ggm._statistics import calibrated_z
from transnet.ggm._subsamples import Refit

# Independent samples, beyond one for each covariate.
MIN_TARGET_SIZE = 20
MIN_SOURCE_SIZE = 10
# As measured: ranking, pooling and repairing a rank correlation.
_MATRICES_FOR_RANKS = 8


class EdgeTest(NamedTuple):
    matrices: float  # genes x genes, as measured at its peak
    threshold_step: float | None = None  # as in Tests


EDGE_TESTS = {
    "calibrated": EdgeTest(2.2),
    "guided": EdgeTest(2.2),  # the calibrated test, which the sources reach through the estimate alone
    "debiased": EdgeTest(12, 0.0),
    "authors": EdgeTest(12, 0.01),
    "debiased_bh": EdgeTest(12),  # the same statistic, with Benjamini and Hochberg's threshold in place of Algorithm 2
    "ant": EdgeTest(20),
}
#: What users choose from. "auto" is the estimator's own.
TESTS = ("auto", "calibrated", "debiased", "ant")


@dataclass(frozen=True)
class Recipe:
    """The options of a fit."""

    method: str = DEFAULT_METHOD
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
        """Algorithm 2 lists edges at any FDR, so it serves only to reproduce what was published."""
        name = self.estimator.test if self.test == "auto" else self.test
        return "debiased_bh" if EDGE_TESTS[name].threshold_step is not None and not self.is_as_published else name

    @property
    def is_as_published(self) -> bool:
        own = self.estimator
        return not own.weighs_samples and self.n_hidden == 0 and self.correlation_used == "pearson"

    @property
    def correlation_used(self) -> str:
        return self.estimator.correlation if self.correlation == "auto" else self.correlation

    @property
    def can_reduce(self) -> bool:
        """Whether a group's sums of squares and products are all that the fit needs of its values."""
        return self.estimator.weighs_samples and self.correlation not in RANK_METHODS

    @property
    def tests_alone(self) -> bool:
        """Whether the edges and the weights of the sources are found without the estimate."""
        return self.edge_test == "calibrated" and self.estimator.sources != "all"

    @property
    def allows_for_ties(self) -> bool:
        """Whether the test holds for a gene that is zero in nearly all samples."""
        return self.edge_test in ("calibrated", "guided", "debiased_bh") and self.estimator.tolerates_gaps

    @property
    def cleaning(self) -> tuple:
        """All that decides how groups are cleaned, and which of them can be used."""
        own = self.estimator
        return self.correlation_used, self.n_hidden, own.weighs_samples, own.tolerates_gaps, self.allows_for_ties

    def clean(self, samples: Samples) -> Group:
        """All that an estimate needs."""
        weigh = self.estimator.weighs_samples
        return clean(self._needed(samples), self.correlation_used, weigh=weigh, n_hidden=self.fixed_factors)

    def clean_for_tests(self, samples: Samples) -> Cleaned:
        prepared = prepare(samples := self._needed(samples), self.correlation_used, weigh=self.estimator.weighs_samples)
        return clean_prepared(Measured.of(samples), prepared, self.fixed_factors)

    def _needed(self, samples: Samples) -> Samples:
        return samples._replace(others=samples.others[:, :0]) if self.n_hidden == 0 else samples

    def peak_matrices(self, n_sources: int) -> float:
        """How many genes x genes matrices the fit holds at once."""
        fixed, per_source = self.estimator.matrices
        for_ranks = _MATRICES_FOR_RANKS * (self.correlation in RANK_METHODS)
        return max(fixed + per_source * n_sources, EDGE_TESTS[self.edge_test].matrices) + for_ranks


@dataclass(frozen=True)
class Network:
    estimate: Estimate | None  # a network around some genes has none
    sources: SourceWeights
    tests: dict[str, Tests]  # by kind
    checks: GeneChecks | None
    unscreened: np.ndarray  # as `unscreened_genes` gives them


def fit_network(recipe: Recipe, target: Cleaned, sources: Sequence[Cleaned], scope: Scope, seed: int) -> Network:
    own, theirs = target.without_factors, [source.without_factors for source in sources]
    if recipe.tests_alone:
        weights = weigh_sources(own, theirs)
        find = partial(find_edges, target, sources, scope, confounded=recipe.n_hidden != 0, weights=weights)
        estimating = [partial(_estimate, recipe, own, weights.apply(theirs), seed)] * (scope.around is None)
        # The direct edges reuse the memory that the estimate frees. Around some genes, no task takes much of it.
        parts: list[Callable] = [*estimating, partial(find, [DIRECT]), partial(find, [COEXPRESSION])]
        *estimates, direct, coexpressed = map_tasks(operator.call, parts, genes=own.n_genes * len(estimating))
        estimate, edges = next(iter(estimates), None), coexpressed._replace(tests=direct.tests | coexpressed.tests)
    else:
        weights = _weights(recipe, own, theirs)
        estimate = found = _estimate(recipe, own, weights.apply(theirs), seed)
        edges = _test(recipe, target, sources, scope, KINDS, lambda: found)
    # Where both kinds have all pairs, the plain correlations of the direct edges serve for both.
    kinds = [DIRECT] if all(one.pairs is None for one in edges.tests.values()) else KINDS
    tests = edges.tests | {kind: _with_plain_corr(edges.tests[kind], target.measured, scope) for kind in kinds}
    return Network(estimate, weights, tests, edges.checks, unscreened_genes(own.lots, scope.around))


def fit_estimate(recipe: Recipe, target: Group, sources: Sequence[Group], seed: int) -> Estimate:
    return _estimate(recipe, target, _weights(recipe, target, sources).apply(sources), seed)


def fit_tests(
    recipe: Recipe,
    target: Cleaned,
    sources: Sequence[Cleaned],
    scope: Scope,
    seed: int,
    kinds: Sequence[str] = (DIRECT,),
) -> dict[str, Tests]:
    """The tests of `fit_network`, without its estimate unless they need that."""
    estimate = partial(fit_estimate, recipe, target.without_factors, [one.without_factors for one in sources], seed)
    return _test(recipe, target, sources, scope, kinds, estimate).tests


def refitter(
    recipe: Recipe,
    target: Cleaned,
    sources: Sequence[Cleaned],
    scope: Scope,
    seed: int,
    kinds: Sequence[str],
    fdr: float,
) -> Callable[[Cleaned], dict[str, Tests]]:
    """`fit_tests` for subsamples of the target, of which only the edges at that `fdr` are wanted."""
    if recipe.edge_test == "calibrated":
        return Refit.of(target, sources, scope, kinds, fdr, recipe.n_hidden != 0)
    return partial(fit_tests, recipe, sources=sources, scope=scope, seed=seed, kinds=kinds)


def _with_plain_corr(tests: Tests, target: Measured, scope: Scope) -> Tests:
    pairs = tests.pairs or pairs_with(np.arange(tests.n_genes), tests.n_genes)
    return replace(tests, plain_corr=correlations(target.rows, pairs, scope.around))


def _weights(recipe: Recipe, target: Group, sources: Sequence[Group]) -> SourceWeights:
    if recipe.estimator.sources == "chosen":
        return weigh_sources(target, sources)
    return SourceWeights.unjudged(len(sources), float(recipe.estimator.sources == "all"))


def _estimate(recipe: Recipe, target: Group, sources: Sequence[Group], seed: int) -> Estimate:
    if not recipe.estimator.tolerates_gaps and not target.scale.all():
        raise GeneError(int(np.argmin(target.scale)), "is constant in a subset of the target's samples")
    return recipe.estimator.fit(target, sources, recipe.penalty, np.random.default_rng(seed))


def _test(
    recipe: Recipe,
    target: Cleaned,
    sources: Sequence[Cleaned],
    scope: Scope,
    kinds: Sequence[str],
    estimate: Callable[[], Estimate],
) -> Edges:
    """The methods differ in their direct edges only."""
    name, own, find = (
        recipe.edge_test,
        target.without_factors,
        partial(find_edges, target, confounded=recipe.n_hidden != 0),
    )
    if name == "calibrated":
        return find(sources, scope, kinds)
    if name == "guided":
        direct = find([], scope, [DIRECT], guide=strongest_entries(estimate().standardised, own.size)).tests
    else:
        direct = {DIRECT: _published_test(name, own, scope, estimate, recipe.n_hidden != 0)}
    rest = find(sources, scope, [COEXPRESSION]) if COEXPRESSION in kinds else Edges({})
    return rest._replace(tests=direct | rest.tests)


def _published_test(
    name: str, target: Group, scope: Scope, estimate: Callable[[], Estimate], confounded: bool
) -> Tests:
    n, p, step = target.size, target.n_genes, EDGE_TESTS[name].threshold_step
    # With ranks this is the covariance of the normal scores, whose variance is the Gaussian one. Kendall's is not.
    cov = pearson([target])
    if name == "ant":
        found = ant(cov, n)
        statistics = Statistics(found.partial_corr, found.partial_corr_low, found.partial_corr_high, found.z)
    else:
        initial, as_authors = estimate().standardised.toarray(), name == "authors"
        cov *= n / (n - 1) if as_authors else 1
        debiased = debias(initial, cov, n, upper_variance=as_authors)
        debiased = with_sandwich_variance(debiased, initial, cov) if name == "debiased_bh" else debiased
        statistics = debiased_statistics(debiased, np.diag(initial))
    pairs, at = strongest_pairs(statistics.z, target.lots, scope)
    kept = replace(statistics, **{name: values[at].astype(np.float32) for name, values in vars(statistics).items()})
    if name == "debiased_bh":
        kept = replace(kept, z=calibrated_z(kept.z, target, pairs, confounded=confounded))
    # Algorithm 2 has one threshold for all pairs, and stays as it was published.
    marked = (scope if step is None else Scope()).marks(pairs, p)
    return Tests(p, pairs.listed(p), pairs.total, kept, threshold_step=step, marked=marked)
