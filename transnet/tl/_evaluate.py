"""Compare methods by how well they predict held-out samples."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from transnet import _store
from transnet._data.samples import Label, as_labels
from transnet._data.subset import writable
from transnet._study import Study, assign_roles, check_has_sources, check_memory, load, origin_of, related_genes
from transnet._utils.checks import as_seed, check_fraction, check_whole
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import logger
from transnet._utils.parallel import map_tasks, map_threads, threads
from transnet._utils.terms import option
from transnet.ggm import (
    DEFAULT_METHOD,
    DIRECT,
    Cleaned,
    GeneError,
    Group,
    Recipe,
    Samples,
    Scope,
    clean,
    fit_estimate,
    fit_tests,
    independent,
    prediction_loss,
    without_donors,
)

# The estimate, the held-out covariance, and the eigenvectors with their workspace.
_MATRICES_FOR_LOSS = 6
_USUAL_METHODS = [DEFAULT_METHOD, "clime", "pooled_clime"]


@shared_parameters
def evaluate(
    adata: AnnData,
    groupby: str | None,
    *,
    target: Label | Iterable[Label] | None = None,
    sources: Label | Iterable[Label] | None = None,
    methods: str | Iterable[str] | None = None,
    n_folds: int = 5,
    correlation: str = "pearson",
    fdr: float = 0.1,
    n_hidden: int | str | None = None,
    donor_key: str | None = None,
    covariates: str | Iterable[str] | None = None,
    layer: str | None = None,
    mask_var: str | ArrayLike | None = None,
    key_added: str = "transnet_evaluation",
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Measure each method's held-out loss (equation 24 of Li, Cai & Li) and count its edges, for each target.

    Every method gets the same folds and tunes itself inside each. Held-out donors leave the sources too.

    Parameters
    ----------
    $expression
    groupby
        The column of `obs` that holds the groups. `None` takes all samples as one group.
    $new_targets
    $sources
    methods
        The methods to compare. `None` is ``"empirical_bayes"``, ``"clime"`` and, if there are sources,
        ``"pooled_clime"``. One that cannot be fitted to a target is named in a warning, and its figures are missing.
    n_folds
        The number of parts into which the target's samples are split.
    correlation
        That of the estimates whose loss is measured. The loss is that of the values as they stand, which Pearson's
        estimates. The edges are counted as :func:`network` finds them by default.
    fdr
        The false discovery rate at which the edges are counted.
    n_hidden
        The hidden factors to take out. All methods predict the same values, so `None` leaves the factors in if a
        published method is among them.
    $donor_key
    $covariates
    $layer
    $mask_var
    $key_added
    rng
        The seed of the folds.
    $n_jobs
    $copy

    Returns
    -------
    `None`, or the copy. Sets `uns[key_added]`, which :func:`transnet.get.evaluation` and
    :func:`transnet.pl.evaluation` read.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20)
    >>> tn.tl.evaluate(adata, "tissue", target="target", n_folds=2)
    >>> tn.get.evaluation(adata)["method"].tolist()
    ['empirical_bayes', 'clime', 'pooled_clime']
    """
    names, seed = _USUAL_METHODS if methods is None else as_labels(methods), as_seed(rng)
    if not names:
        raise ValueError("methods is empty.")
    fitted = [Recipe(method, n_hidden=n_hidden) for method in names]
    common = 0 if any(recipe.n_hidden == 0 for recipe in fitted) else fitted[0].n_hidden
    recipes = [Recipe(method, correlation=correlation, n_hidden=common) for method in names]
    n_folds = check_whole(n_folds, "n_folds", 2)
    check_fraction(fdr, "fdr", allow_one=True)
    study = Study(adata, groupby, donor_key=donor_key, covariates=covariates, layer=layer, mask_var=mask_var)
    _store.check_writable(adata, key_added, copy=copy)
    roles = assign_roles(study, target, sources, uses_sources=any(r.estimator.sources != "none" for r in recipes))
    if n_folds > (smallest := min(map(study.count, roles.targets))):
        raise ValueError(f"n_folds is {n_folds}, but the smallest target has {smallest} independent samples.")
    for recipe in recipes:
        check_memory(study, roles, recipe, keep_samples=True, matrices=_MATRICES_FOR_LOSS)

    rows: list[tuple] = []
    cleaned_by = None
    related = related_genes(study)
    with threads(n_jobs), study.naming_genes():
        for recipe, as_fitted in zip(recipes, fitted, strict=True):
            # Methods that clean their groups alike share them.
            if (way := (as_fitted.cleaning, recipe.cleaning)) != cleaned_by:
                cleaned_by, loaded = way, load(study, roles, as_fitted, keep_samples=True)
                for_loss = dict(zip(loaded.samples, map_threads(recipe.clean, [*loaded.samples.values()]), strict=True))
            if (
                methods is None
                and recipe.estimator.sources == "all"
                and not all(map(loaded.roles.sources, roles.targets))
            ):
                continue
            check_has_sources(loaded.roles, recipe)
            for label in roles.targets:
                others = loaded.roles.sources(label) if recipe.estimator.sources != "none" else []
                tasks = _fold_losses(recipe, loaded.samples[label], [for_loss[s] for s in others], n_folds, seed)
                groups = [loaded.cleaned[s] for s in (label, *others)]
                scope = related.in_groups([groups[0].sphered]).scope()
                tasks.insert(0, partial(_count_edges, as_fitted, groups, scope, seed, fdr))
                n_edges, *losses = _run(tasks, study, recipe.method, label)
                error = np.std(losses, ddof=1) / np.sqrt(n_folds)
                rows.append((label, recipe.method, np.mean(losses), error, n_edges))

    table = pd.DataFrame(rows, columns=["target", "method", "loss", "loss_se", "n_edges"])
    params = {**study.params, "correlation": correlation, "n_folds": int(n_folds), "fdr": float(fdr), "rng": seed}
    params["edges_with_factors"] = [recipe.method for recipe in fitted if recipe.n_hidden == 0]
    params |= {"n_hidden": common} | origin_of(study, roles.labels)
    params["sources"] = None if sources is None else sorted(as_labels(sources))
    adata = writable(adata, copy)
    _store.write_table(adata, key_added, "evaluation", params, study.genes, table)
    return adata if copy else None


def _run(tasks: list[Callable], study: Study, method: str, target: str) -> list[float]:
    """A figure that the method cannot give is missing, so that the other methods are still compared."""
    found = map_tasks(_attempt, tasks, genes=len(study.columns), label=method)
    if errors := [one for one in found if isinstance(one, GeneError)]:
        logger.warning(
            f"{option('method', method)} failed in {len(errors)} of its {len(tasks)} fits of {target!r}, so it lacks "
            f"figures there. The gene {study.names([errors[0].column])} {errors[0].problem}."
        )
    return [np.nan if isinstance(one, GeneError) else one for one in found]


def _attempt(task: Callable[[], float]) -> float | GeneError:
    try:
        return task()
    except GeneError as error:
        return error


def _count_edges(recipe: Recipe, groups: list[Cleaned], scope: Scope, seed: int, fdr: float) -> int:
    return len(fit_tests(recipe, groups[0], groups[1:], scope, seed)[DIRECT].keys(fdr))


def _fold_losses(recipe: Recipe, target: Samples, sources: list[Group], n_folds: int, seed: int) -> list[Callable]:
    """A task for each fold."""
    adjusted = clean(target, "pearson", weigh=False, n_hidden=recipe.fixed_factors)
    if adjusted.factors.number:
        # Each fold would find other factors, and so predict other values.
        adjusted = independent(replace(adjusted, values=None, scale=np.ones(adjusted.n_genes)))
        target = Samples.of(adjusted.rows)._replace(donors=adjusted.donors)
    folds = adjusted.folds(n_folds, np.random.default_rng(seed))
    shared = (replace(recipe, n_hidden=0), target, adjusted, sources, seed)
    return [partial(_fold_loss, folds == fold, *shared) for fold in range(n_folds)]


def _fold_loss(
    held_out: np.ndarray, recipe: Recipe, target: Samples, adjusted: Group, sources: list[Group], seed: int
) -> float:
    training, test = recipe.clean(target.subset(~held_out)), adjusted.subset(held_out)
    estimate = fit_estimate(recipe, training, without_donors(sources, test.donors), seed)
    spread = np.where(training.scale > 0, training.scale / adjusted.scale, 1)
    scores = (test.rows - adjusted.rows[~held_out].mean(axis=0)) / spread
    return prediction_loss(estimate.standardised.toarray(), scores.T @ scores / len(scores))
