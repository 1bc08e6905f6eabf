"""How often each edge is found again in subsamples."""

from collections.abc import Callable, Iterable

import numpy as np
from anndata import AnnData

from transnet import _store
from transnet._data.samples import Label
from transnet._data.subset import writable
from transnet._study import (
    assign_roles,
    check_memory,
    load,
    related_genes,
    reopen,
)
from transnet._utils.checks import as_seed, check_fraction, check_whole
from transnet._utils.docs import shared_parameters
from transnet._utils.parallel import map_tasks, threads
from transnet.ggm import ALL_PAIRS_UP_TO, MIN_TARGET_SIZE, Cleaned, Recipe, Samples, Tests, refitter


@shared_parameters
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

    The parameters and the FDR are those of the stored fit. The sources stay whole.

    Parameters
    ----------
    $fitted
    $targets
    n_subsamples
        The number of refits.
    fraction
        The share of the target's independent samples in each, drawn without replacement.
    $networks_key
    rng
        The seed of the subsamples.
    $n_jobs
    $copy

    Returns
    -------
    `None`, or the copy. Adds to `uns[key]`, so that :func:`transnet.get.edges` has the column `stability`, for
    both kinds of edge.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20)
    >>> tn.tl.network(adata, "tissue", target="target")
    >>> tn.tl.stability(adata, n_subsamples=5)
    >>> float(tn.get.edges(adata)["stability"].max())
    1.0
    """
    n_subsamples = check_whole(n_subsamples, "n_subsamples", 1)
    check_fraction(fraction, "fraction")
    _store.check_writable(adata, key, copy=copy)
    entry, seed = _store.read_networks(adata, key), as_seed(rng)
    params, networks, p = entry.params, entry.select(target), len(entry.genes.names)
    study, recipe = reopen(adata, entry)
    roles = assign_roles(study, list(networks), params.get("sources"), uses_sources=recipe.estimator.sources != "none")
    check_memory(study, roles, recipe, next(iter(networks.values())).around, keep_samples=True)
    for label, network in networks.items():
        if round(fraction * network.n_samples) < (least := MIN_TARGET_SIZE + study.lost_to_covariates(label)):
            raise ValueError(f"fraction={fraction} leaves {label!r} fewer than the {least} samples that it needs.")

    # The default's subsamples test few of the pairs, so short of a genome they take little memory.
    updated, related, is_large = [], related_genes(study), p > ALL_PAIRS_UP_TO or recipe.edge_test != "calibrated"
    with threads(n_jobs), study.naming_genes():
        loaded = load(study, roles, recipe, keep_samples=True)
        for label, network in networks.items():
            group, draw = loaded.groups[label], np.random.default_rng(seed)
            n = len(group.rows)
            tasks = [group.folds(n, draw) < round(fraction * n) for _ in range(n_subsamples)]
            sources = [
                loaded.cleaned[source] for source in loaded.roles.sources(label) if source in network.fingerprints
            ]
            scope = related._replace(stretch=network.related.stretch).scope(network.around)
            refit = refitter(recipe, loaded.cleaned[label], sources, scope, params["rng"], network.kinds, network.fdr)
            shared = (recipe, loaded.samples[label], refit, network.fdr)
            found = map_tasks(_edge_keys, tasks, *shared, genes=p * is_large, label="Subsamples")
            for kind in network.kinds:
                keys, counts = np.unique(np.concatenate([one[kind] for one in found]), return_counts=True)
                network = network.with_stability(keys, counts / n_subsamples, kind)
            updated.append(network)
    adata = writable(adata, copy)
    _store.add_networks(adata, key, params, entry.genes, updated, lambda network: [])
    return adata if copy else None


def _edge_keys(
    keep: np.ndarray, recipe: Recipe, target: Samples, refit: Callable[[Cleaned], dict[str, Tests]], fdr: float
) -> dict[str, np.ndarray]:
    return {kind: tests.keys(fdr) for kind, tests in refit(recipe.clean_for_tests(target.subset(keep))).items()}
