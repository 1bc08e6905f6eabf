"""How often each edge is found again in subsamples."""

from collections.abc import Iterable

import numpy as np
from anndata import AnnData

from transnet import _store
from transnet._data.samples import Label
from transnet._data.subset import writable
from transnet._utils.checks import check_fraction, check_whole
from transnet._utils.messages import listing
from transnet._utils.parallel import map_tasks, threads
from transnet._utils.terms import code
from transnet.ggm import MIN_TARGET_SIZE, Group, Recipe, detected, fit_edges, pair_keys, without_donors
from transnet.tl._inputs.load import load
from transnet.tl._inputs.memory import check_memory
from transnet.tl._inputs.options import as_seed
from transnet.tl._inputs.roles import assign_roles
from transnet.tl._inputs.study import Samples, Study


def stability(
    adata: AnnData,
    target: Label | Iterable[Label] | None = None,
    *,
    n_subsamples: int = 50,
    fraction: float = 0.8,
    key: str = "transnet",
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Refit stored networks on subsamples of the target, and record how often each pair is an edge.

    The parameters and the FDR are those of the stored fit. Donors that a subsample leaves out leave the sources too.

    Parameters
    ----------
    adata
        The data on which :func:`network` was run.
    target
        A label or several. `None` is every stored network.
    n_subsamples
        The number of refits.
    fraction
        The share of the target's independent samples in each, drawn without replacement.
    key
        The key of the networks in `uns`.
    rng, n_jobs, copy
        As in :func:`network`.

    Returns
    -------
    `None`, or the copy. Adds to `uns[key]`, so that :func:`transnet.get.edges` has the column `stability`.
    """
    n_subsamples = check_whole(n_subsamples, "n_subsamples", 1)
    check_fraction(fraction, "fraction")
    _store.check_writable(adata, key, copy=copy)
    entry, seed = _store.read_networks(adata, key), as_seed(rng)
    params, networks, p = entry.params, entry.select(target), len(entry.genes.names)
    recipe = Recipe(params["method"], params["test"], params["correlation"], params.get("penalty"))
    study = _stored_study(adata, entry, recipe)
    roles = assign_roles(study, list(networks), params.get("sources"), uses_sources=recipe.estimator.sources != "none")
    check_memory(study, roles, recipe, keep_samples=True)
    for label, network in networks.items():
        count, least = study.count(label), MIN_TARGET_SIZE + study.lost_to_covariates(label)
        if count != network.n_samples:
            raise ValueError(f"{label!r} has {count} samples, but was fitted on {network.n_samples}. Fit it again.")
        if round(fraction * count) < least:
            raise ValueError(f"fraction={fraction} leaves {label!r} fewer than the {least} samples that it needs.")
    stored_position = {name: at for at, name in enumerate(entry.genes.names)}
    order = np.array([stored_position[name] for name in study.genes.names[study.order]])

    updated = []
    with threads(n_jobs), study.naming_genes():
        loaded = load(study, roles, recipe, keep_samples=True)
        for label, network in networks.items():
            group, draw = loaded.groups[label], np.random.default_rng(seed)
            n = len(group.rows)
            tasks = [group.folds(n, draw) < round(fraction * n) for _ in range(n_subsamples)]
            sources = [loaded.groups[source] for source in loaded.roles.sources(label)]
            shared = (recipe, loaded.samples[label], sources, params["fdr"], params["rng"], order)
            found = np.sort(np.concatenate(map_tasks(_edge_keys, tasks, *shared, genes=p, label="Subsamples")))
            first, second = network.pairs[["first", "second"]].to_numpy(np.int64).T
            keys = pair_keys(first, second, p)
            frequency = (found.searchsorted(keys, "right") - found.searchsorted(keys, "left")) / n_subsamples
            updated.append(network.with_stability(frequency))
    adata = writable(adata, copy)
    _store.add_networks(adata, key, params, entry.genes, updated)
    return adata if copy else None


def _stored_study(adata: AnnData, entry: _store.StoredNetworks, recipe: Recipe) -> Study:
    if gone := sorted(set(entry.genes.names) - set(adata.var_names)):
        raise ValueError(f"The gene(s) {listing(gone)} were removed after the fit. Run {code('tn.tl.network')} again.")
    options = {name: entry.params.get(name) for name in ("groupby", "donor_key", "covariates", "layer")}
    return Study(
        adata, **options, mask_var=adata.var_names.isin(entry.genes.names), by_name=recipe.estimator.sorts_genes
    )


def _edge_keys(
    keep: np.ndarray, recipe: Recipe, target: Samples, sources: list[Group], fdr: float, seed: int, order: np.ndarray
) -> np.ndarray:
    rest = without_donors(sources, target.subset(~keep).donors)
    subsample = target.subset(keep).prepare(**recipe.preparation)
    found = fit_edges(recipe, subsample, rest, seed)
    edges = detected(recipe.edge_test, found.z, found.qval, len(order), fdr)
    return pair_keys(order[found.first[edges]], order[found.second[edges]], len(order))
