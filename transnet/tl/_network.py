"""Fit gene networks."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from transnet import _store
from transnet._data.samples import Label, as_labels
from transnet._data.subset import writable
from transnet._genes.lookup import Query
from transnet._genes.relations import Related
from transnet._study import (
    Loaded,
    Study,
    assign_roles,
    changed_groups,
    check_has_sources,
    check_memory,
    genes_around,
    load,
    related_genes,
    sample_names,
)
from transnet._utils.checks import as_seed, check_fraction
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import logger
from transnet._utils.parallel import map_tasks, threads
from transnet._utils.terms import option, record
from transnet.get._notes import report_outcome
from transnet.ggm import Cleaned, Recipe, SourceWeights, fit_network


@shared_parameters
def network(
    adata: AnnData,
    groupby: str | None,
    *,
    target: Label | Iterable[Label] | None = None,
    sources: Label | Iterable[Label] | None = None,
    around: Query | None = None,
    method: str = "empirical_bayes",
    test: str = "auto",
    correlation: str = "auto",
    fdr: float = 0.1,
    penalty: float | None = None,
    n_hidden: int | str | None = None,
    donor_key: str | None = None,
    covariates: str | Iterable[str] | None = None,
    layer: str | None = None,
    mask_var: str | ArrayLike | None = None,
    key_added: str = "transnet",
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the genes that depend on each other in each target, with help from related groups.

    One fit gives two lists, each with its own FDR (:doc:`/concepts`). *Direct* edges hold the other genes, the
    covariates and the hidden factors fixed. *Co-expression* holds only the covariates fixed, and turns the hidden
    factors down, so that a tissue's cell types and programmes stay in.

    Parameters
    ----------
    $expression
    groupby
        The column of `obs` that holds the tissues or cell types. `None` fits all samples as one group, ``"all"``.
    $new_targets
    sources
        The groups to learn from. `None` is all others. The default method weighs them.
    around
        Test only the pairs with one of these genes, and seek their partners among all genes of the data: one gene, or
        a list, a file or a GO term, as :func:`transnet.pp.select_gene_set` takes them. A gene's co-expressed partners
        are the same whichever others are named. Such a fit is far quicker, and has no precision matrix.
    method
        ``"empirical_bayes"`` is transnet's own. ``"trans_clime"`` is the estimator and the test of Li, Cai & Li
        (2023), on groups that are prepared as for the default. :doc:`/choosing` has the others.
    test
        ``"auto"`` is the method's own. ``"calibrated"`` is the default method's, ``"debiased"`` is the paper's
        equations 18 and 21, and ``"ant"`` that of Ren et al. (2015).
    correlation
        ``"pearson"``, ``"normal_scores"`` (ranks on a bell curve), ``"spearman"`` or ``"kendall"``. ``"auto"`` takes
        each group's normal scores unless it looks Gaussian, and is Pearson's for the published methods.
    fdr
        The false discovery rate of the edges that :func:`transnet.get.edges` lists by default.
    penalty
        The constant c of the estimator's penalty ``2 c sqrt(log p / n)``. `None` chooses it from the data.
    n_hidden
        The number of hidden factors to take out of each group: unrecorded causes, such as RNA quality or the mix of
        cell types, that move many genes at once. ``"auto"`` lets each group's data decide, and 0 turns this off.
        Unless there are none, co-expression turns down as many as it needs to, whatever their number.
        `None` is ``"auto"``, and 0 for the two published methods.
    $donor_key
    $covariates
    $layer
    $mask_var
    $key_added
    rng
        The seed of the validation folds. The default test's edges do not depend on it.
    $n_jobs
    $copy

    Returns
    -------
    `None`, or the copy. Sets this field, which :mod:`transnet.get` and :mod:`transnet.pl` read:

    `uns[key_added]`
        A network for each target (:doc:`/stored-format`). Networks of other targets stay, each with its own FDR, if
        they have the same genes and other parameters, and their data have not changed.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20)
    >>> tn.tl.network(adata, "tissue", target="target")
    >>> "g1" in tn.get.edges(adata, gene="g0")["gene_b"].tolist()
    True
    """
    recipe, seed = Recipe(method, test, correlation, penalty, n_hidden), as_seed(rng)
    check_fraction(fdr, "fdr", allow_one=True)
    study = Study(adata, groupby, donor_key=donor_key, covariates=covariates, layer=layer, mask_var=mask_var)
    _store.check_writable(adata, key_added, copy=copy)
    sources = None if sources is None else sorted(as_labels(sources))
    roles = assign_roles(study, target, sources, uses_sources=recipe.estimator.sources != "none")
    if around is not None and not recipe.tests_alone:
        raise ValueError(f"{option('around')} needs the default method and test. The others fit all pairs at once.")
    genes = None if around is None else genes_around(study, around, roles.targets)
    check_memory(study, roles, recipe, genes)
    related = related_genes(study)
    with threads(n_jobs), study.naming_genes():
        loaded = load(study, roles, recipe)
        check_has_sources(loaded.roles, recipe)
        labels = list(loaded.cleaned)
        tasks = [[labels.index(label) for label in (t, *loaded.roles.sources(t))] for t in roles.targets]
        shared = list(loaded.cleaned.values()), recipe, genes, related, seed, float(fdr)
        fits = map_tasks(_fit, tasks, *shared, genes=len(study.columns), label="Targets")
        both = zip(roles.targets, fits, strict=True)
        networks = [_described(study, loaded, recipe, label, *fit, float(fdr)) for label, fit in both]

    params = {**study.params, **asdict(recipe), "sources": sources, "fdr": float(fdr), "rng": seed}
    params["around"] = None if genes is None else study.genes.names[genes].tolist()
    if related.loci is None and key_added not in adata.uns:
        logger.warning(
            "No pair is marked as neighbouring or related, as the genes are not known human ones and have no columns "
            "'chromosome', 'start' and 'end'."
        )
    adata = writable(adata, copy)
    _store.add_networks(adata, key_added, params, study.genes, networks, partial(changed_groups, study))
    logger.info(f"Added {len(networks)} network(s) of {len(study.columns)} genes to {record(key_added)}.")
    report_outcome(networks, study.genes)
    return adata if copy else None


def _fit(
    positions: list[int],
    groups: list[Cleaned],
    recipe: Recipe,
    around: np.ndarray | None,
    related: Related,
    seed: int,
    fdr: float,
) -> tuple[dict[str, Any], SourceWeights]:
    target, *sources = (groups[at] for at in positions)
    related = related.in_groups([target.sphered])
    fit = fit_network(recipe, target, sources, related.scope(around), seed)
    encoded = _store.encode_fit(fit, target.without_factors, around, related.around(around), recipe.edge_test, fdr)
    return encoded, fit.sources


def _described(
    study: Study,
    loaded: Loaded,
    recipe: Recipe,
    target: str,
    encoded: dict[str, Any],
    weights: SourceWeights,
    fdr: float,
) -> _store.StoredNetwork:
    judged, sources = loaded.roles.sources(target), []
    for label, reason in loaded.roles.offered.items():
        if label == target:
            continue
        weighed = SourceWeights.unjudged(1, weight=0) if reason else weights
        row = {name: values[0 if reason else judged.index(label)] for name, values in vars(weighed).items()}
        row |= {"source": label, "n_samples": study.count(label), "used": row["weight"] > 0}
        row["shared_donors"] = study.individuals.shared_donors(target, label)
        sources.append(row | {"note": "" if row["used"] else reason or "it does not help to predict the target"})
    facts = {
        "target": target,
        "n_samples": study.count(target),
        "correlation": loaded.groups[target].correlation,
        "test": recipe.edge_test,
        "fdr": fdr,
    }
    factors = {label: loaded.groups[label].factors for label in (target, *judged)}
    groups = [(label, found.number, found.shares.sum(), study.fingerprint(label)) for label, found in factors.items()]
    samples = sample_names(study, target, len(loaded.groups[target].rows))
    return _store.new_network(encoded, sources, groups, samples, **facts)
