"""Trans-CLIME and the default edge test on plain arrays."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from transnet._utils.checks import check_choice
from transnet._utils.parallel import threads
from transnet.ggm._arrays import GeneError, as_matrix
from transnet.ggm._edges import DIRECT, TestedPairs
from transnet.ggm._estimators.estimate import Estimate
from transnet.ggm._estimators.table import DEFAULT_METHOD
from transnet.ggm._group import Samples
from transnet.ggm._methods import MIN_SOURCE_SIZE, MIN_TARGET_SIZE, Recipe, fit_estimate, fit_tests
from transnet.ggm._pairs import EVERY_PAIR

_METHODS = {
    "default": DEFAULT_METHOD,
    "prepared": "trans_clime",
    "paper": "trans_clime_paper",
    "authors": "trans_clime_authors",
}


def trans_clime(
    target: ArrayLike,
    sources: Sequence[ArrayLike],
    *,
    variant: Literal["default", "prepared", "paper", "authors"] = "default",
    penalty: float | None = None,
    correlation: str = "auto",
    rng: int = 0,
    n_jobs: int | None = None,
) -> Estimate:
    """Estimate the target's precision matrix with the help of related studies (Li, Cai & Li 2023).

    Parameters
    ----------
    target
        Samples x genes.
    sources
        A samples x genes array for each source.
    variant
        ``"default"`` is the estimate of transnet's default method, which only follows the paper's plan. The paper's
        equations 9 to 12 are ``"prepared"``, as in ``method="trans_clime"``, or ``"paper"``, on the values as they
        are. ``"authors"`` has the steps of their R code.
    penalty, correlation, rng, n_jobs
        As in :func:`transnet.tl.network`.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(400, 3)).cumsum(axis=1)
    >>> (trans_clime(x[:100], [x[100:]]).precision[0] < -0.5).tolist()
    [False, True, False]
    """
    check_choice(variant, "variant", _METHODS)
    recipe = Recipe(_METHODS[variant], correlation=correlation, penalty=penalty)
    if not len(sources):
        raise ValueError("sources must hold at least one array.")
    with threads(n_jobs):
        own, *others = map(recipe.clean, _samples(target, sources))
        return fit_estimate(recipe, own, others, rng)


def calibrated_test(
    target: ArrayLike, sources: Sequence[ArrayLike] = (), *, correlation: str = "auto", n_jobs: int | None = None
) -> TestedPairs:
    """Test each pair of genes as :func:`transnet.tl.network` does by default (:doc:`/method`).

    Parameters
    ----------
    target, sources, correlation, n_jobs
        As in :func:`trans_clime`. There need be no source.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(400, 3)).cumsum(axis=1)
    >>> pairs = calibrated_test(x[:100], [x[100:]])
    >>> pairs.first[pairs.qval < 0.01].tolist(), pairs.second[pairs.qval < 0.01].tolist()
    ([0, 1], [1, 2])
    """
    recipe = Recipe(correlation=correlation)
    with threads(n_jobs):
        own, *others = map(recipe.clean_for_tests, _samples(target, sources))
        return fit_tests(recipe, own, others, EVERY_PAIR, 0)[DIRECT].edges()


def _samples(target: ArrayLike, sources: Sequence[ArrayLike]) -> list[Samples]:
    named = {"target": target, **{f"sources[{k}]": source for k, source in enumerate(sources)}}
    arrays = {name: as_matrix(samples, name) for name, samples in named.items()}
    p = arrays["target"].shape[1]
    for name, samples in arrays.items():
        least = MIN_TARGET_SIZE if name == "target" else MIN_SOURCE_SIZE
        if len(samples) < least or samples.shape[1] != max(p, 2):
            raise ValueError(f"{name} needs {least} samples or more of {max(p, 2)} genes, but is {samples.shape}.")
        if (constant := np.ptp(samples, axis=0) == 0).any():
            raise GeneError(int(np.argmax(constant)), f"is constant in {name}")
    return [Samples.of(samples) for samples in arrays.values()]
