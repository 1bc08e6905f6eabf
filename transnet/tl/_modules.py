"""Find the sets of genes that move together."""

from collections.abc import Iterable

import numpy as np
from anndata import AnnData

from transnet import _store
from transnet._data import plain
from transnet._data.samples import Label
from transnet._data.subset import writable
from transnet._study import (
    Study,
    assign_roles,
    load,
    reopen,
    with_every_sample,
)
from transnet._study.assignment import Assignment, given_modules
from transnet._utils.checks import as_seed, check_above, check_whole
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import logger
from transnet._utils.parallel import map_threads, threads
from transnet.ggm import Modules, Recipe, find_modules, membership, module_scores


@shared_parameters
def modules(
    adata: AnnData,
    target: Label | Iterable[Label] | None = None,
    *,
    modules: Assignment | None = None,
    borrow: bool | None = None,
    min_size: int = 10,
    resolution: float = 1.0,
    key: str = "transnet",
    key_added: str = "transnet_modules",
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the modules of each target: sets of genes that rise and fall together.

    The groups, genes, donors and covariates are those of the stored networks. Among more than 2,000 genes, a module is
    about one cell type or pathway. Among fewer, modules are broad, as WGCNA's are. :doc:`/method` has the method.

    Parameters
    ----------
    $fitted
    $targets
    modules
        Modules of your own, to store in place of finding any: a column of `var`, a Series of labels by gene, a mapping
        from names to genes, a table like that of :func:`transnet.get.modules`, or the path of one. A gene is in no
        module if its label is missing, ``"unassigned"`` or WGCNA's ``"grey"``.
    borrow
        Whether the sources help. `None` is yes if one target was fitted. Several targets each get their modules from
        their own samples, since modules that borrow from the same groups look conserved whether or not they are.
    min_size
        The fewest genes that make a module.
    resolution
        Higher values give more and smaller modules.
    $networks_key
    $key_added
    rng
        The seed of Leiden's method.
    $n_jobs
    $copy

    Returns
    -------
    `None`, or the copy. Sets `uns[key_added]`, which :func:`transnet.get.modules`,
    :func:`transnet.get.module_scores`, :func:`transnet.get.enrichment` and :func:`transnet.get.traits` read.
    Modules of other targets stay if they have the same parameters.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.pbmc()[:, :200].copy()
    >>> tn.tl.network(adata, None)
    >>> tn.tl.modules(adata)
    >>> tn.get.modules(adata)["module"].iloc[0]
    'M1'
    """
    min_size, resolution = check_whole(min_size, "min_size", 3), check_above(resolution, "resolution")
    _store.check_writable(adata, key_added, copy=copy)
    entry, seed = _store.read_networks(adata, key), as_seed(rng)
    targets, (study, fitted) = list(entry.select(target)), reopen(adata, entry)
    given = None if modules is None else given_modules(study, modules, targets, is_named=target is not None)
    borrow = len(entry.networks) == 1 if borrow is None else bool(borrow)
    borrow = borrow and given is None and fitted.estimator.sources != "none"
    roles = assign_roles(study, list(given or targets), entry.params.get("sources"), uses_sources=borrow)
    with threads(n_jobs), study.naming_genes():
        loaded = load(study, roles, Recipe(n_hidden=0))
        groups = {label: with_every_sample(study, label, one) for label, one in loaded.cleaned.items()}

        def of_target(label: str) -> _store.TargetModules:
            if given is not None:
                module, names = given[label]
                return _encode(
                    study, label, Modules(module, membership(groups[label].without_factors, module), 0), names
                )
            sources = [groups[source] for source in loaded.roles.sources(label)]
            found = find_modules(groups[label], sources, min_size=min_size, resolution=resolution, seed=seed)
            return _encode(study, label, found, _store.numbered(found.module))

        stored = map_threads(of_target, roles.targets, label="Targets")
    for one in stored:
        logger.info(f"{one.target!r} has {len(one.names)} module(s), of {(one.module >= 0).sum()} genes.")
    params: dict[str, object] = (
        {"given": True} if given else {"min_size": min_size, "resolution": resolution, "rng": seed, "borrow": borrow}
    )
    adata = writable(adata, copy)
    params |= {"fdr": _store.fdr_levels(entry, None)[0], **_store.origin(entry, key)}
    _store.add_modules(adata, key_added, params, entry.genes, stored)
    return adata if copy else None


def _encode(study: Study, label: str, found: Modules, names: list[str]) -> _store.TargetModules:
    rows = study.rows[label]
    return _store.TargetModules(
        target=label,
        module=found.module.astype(np.int32),
        membership=found.membership,
        borrowed=float(found.borrowed),
        samples=plain.strings(study.adata.obs_names[rows]),
        rows=rows,
        unit=study.individuals.units(label),
        scores=module_scores(lambda: study.chunks(label), found.module),
        covariates=study.sample_covariates(label),
        names=names,
    )
