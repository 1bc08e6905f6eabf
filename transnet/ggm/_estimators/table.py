"""The table of estimators of the precision matrix."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from transnet.ggm._estimators.blend import fit_blend, fit_clime
from transnet.ggm._estimators.estimate import Estimate, penalty_level
from transnet.ggm._estimators.glasso import glasso, multitask_glasso, scad, tune_glasso
from transnet.ggm._estimators.nodewise import scaled_lasso
from transnet.ggm._estimators.published import fit_authors, fit_paper
from transnet.ggm._group import Group, correlation

DEFAULT_METHOD = "empirical_bayes"
# It makes the penalty Sun and Zhang's sqrt(2 log p / n).
_UNIVERSAL_CONSTANT = 2**-0.5


class Estimator(NamedTuple):
    fit: Callable[[Group, Sequence[Group], float | None, np.random.Generator], Estimate]
    sources: Literal["none", "chosen", "all"]
    # How many genes x genes matrices it was measured to hold at its peak, and how many more for each source.
    matrices: tuple[float, float]
    test: str = "calibrated"
    # What "auto" means to it, and whether outlying samples get less weight.
    correlation: str = "auto"
    weighs_samples: bool = True
    # Whether a source may lack a gene, or a gene be constant in a subset of the target.
    tolerates_gaps: bool = True
    n_hidden: int | str = "auto"


# The published variants take the data as they are.
_published = partial(Estimator, correlation="pearson", weighs_samples=False, tolerates_gaps=False, n_hidden=0)


def _fit_scaled_lasso(
    target: Group, sources: Sequence[Group], penalty: float | None, rng: np.random.Generator
) -> Estimate:
    constant = _UNIVERSAL_CONSTANT if penalty is None else penalty
    lam = float(penalty_level(constant, target.n_genes, target.size))
    return Estimate(
        sparse.csc_array(scaled_lasso(correlation([target]), target.size, lam, refit=True)), target.scale, constant
    )


def _fit_likelihood(
    method: Literal["glasso", "scad"],
    target: Group,
    sources: Sequence[Group],
    penalty: float | None,
    rng: np.random.Generator,
) -> Estimate:
    cov, unit = correlation([target]), float(penalty_level(1, target.n_genes, target.size))
    if penalty is None:
        fit = tune_glasso(cov, target.size, method=method)
        return Estimate(sparse.csc_array(fit.precision), target.scale, fit.lam / unit)
    precision = glasso(cov, penalty * unit) if method == "glasso" else scad(cov, penalty * unit)
    return Estimate(sparse.csc_array(precision), target.scale, penalty)


def _fit_multitask(
    target: Group, sources: Sequence[Group], penalty: float | None, rng: np.random.Generator
) -> Estimate:
    groups, unit = [target, *sources], float(penalty_level(1, target.n_genes, target.size))
    lam = None if penalty is None else penalty * unit
    fit = multitask_glasso([correlation([group]) for group in groups], [group.size for group in groups], lam)
    return Estimate(sparse.csc_array(fit.precision[0]), target.scale, fit.lam / unit)


ESTIMATORS = {
    DEFAULT_METHOD: Estimator(fit_blend, "chosen", (2.2, 0)),
    "trans_clime": Estimator(fit_paper, "all", (36, 3), "debiased"),
    "trans_clime_paper": _published(fit_paper, "all", (36, 3), "debiased"),
    "trans_clime_authors": _published(fit_authors, "all", (24, 0), "authors"),
    "clime": Estimator(fit_clime, "none", (1.2, 0)),
    "pooled_clime": Estimator(fit_clime, "all", (2.2, 0), "guided"),
    "scaled_lasso": Estimator(_fit_scaled_lasso, "none", (8, 0)),
    "glasso": Estimator(partial(_fit_likelihood, "glasso"), "none", (10, 0)),
    "scad": Estimator(partial(_fit_likelihood, "scad"), "none", (12, 0)),
    "multitask_glasso": Estimator(_fit_multitask, "all", (14, 10), "guided"),
}
METHODS = tuple(ESTIMATORS)
