"""Test which edges the targets share."""

from collections.abc import Iterable

import numpy as np
from anndata import AnnData

from transnet import _store
from transnet._data.samples import Label
from transnet._data.subset import writable
from transnet._study import COMPARABLE, load_together, reopen
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import listing, logger
from transnet._utils.parallel import threads
from transnet._utils.terms import code, option
from transnet.ggm import KINDS, Recipe, share_pairs


@shared_parameters
def sharing(
    adata: AnnData,
    target: Label | Iterable[Label] | None = None,
    *,
    fdr: float | None = None,
    key: str = "transnet",
    key_added: str = "transnet_sharing",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Take every pair that is an edge in some target, of either kind, and test whether it differs among them.

    Each target's partial correlation comes from its own samples, given the same genes as in the others. The test
    allows for shared donors, and for the pairs having been chosen from these data. Pairs that no target marks as
    neighbouring or related hold their FDR without the marked ones. :doc:`/method` has the method.

    Parameters
    ----------
    adata
        The data on which :func:`network` was run, for two targets or more.
    target
        The targets to compare. `None` is every stored network.
    fdr
        That of the edges which are taken, and of the differences which are listed. `None` is that of the fit, and
        for the differences the least of the targets'.
    $networks_key
    $key_added
    $n_jobs
    $copy

    Returns
    -------
    `None`, or the copy. Sets `uns[key_added]`, which :func:`transnet.get.sharing` and :func:`transnet.pl.sharing`
    read.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20, n_sources=2, divergence=0)
    >>> tn.tl.network(adata, "tissue")
    >>> tn.tl.sharing(adata)
    >>> int(tn.get.sharing(adata)["n_targets"].max())
    3
    """
    _store.check_writable(adata, key_added, copy=copy)
    entry = _store.read_networks(adata, key)
    networks, level, p = entry.select(target), min(_store.fdr_levels(entry, fdr, target)), len(entry.genes.names)
    if len(networks) < 2:
        raise ValueError(
            f"Sharing needs the networks of two targets or more, and has only {listing(networks)}. Run "
            f"{code('tn.tl.network')} with more groups as {option('target')}, or use {code('tn.tl.compare')}."
        )
    study, fitted = reopen(adata, entry)
    correlation = fitted.correlation if fitted.correlation in COMPARABLE else "normal_scores"
    with threads(n_jobs), study.naming_genes():
        groups = load_together(study, list(networks), Recipe(correlation=correlation, n_hidden=fitted.n_hidden))
        params = {"targets": list(networks), "fdr": float(level), "correlation": groups.plain[0].correlation}
        params, found = params | _store.origin(entry, key), {}
        for kind in (kind for kind in KINDS if all(kind in network.kinds for network in networks.values())):
            edges = [network.of_kind(kind).edge_keys(fdr) for network in networks.values()]
            first, second = np.divmod(keys := np.unique(np.concatenate(edges)), p)
            marked = np.any([network.related.of(keys) for network in networks.values()], axis=0)
            tested = share_pairs(groups.of_kind(kind), first, second, kind, marked)
            found[kind] = _store.StoredSharing(
                params,
                entry.genes,
                first=first.astype(np.int32),
                second=second.astype(np.int32),
                pval=tested.pval,
                qval=tested.qval,
                partial_corr=tested.partial_corr.astype(np.float32),
                is_edge=np.column_stack([np.isin(keys, own) for own in edges]),
                stands_out=tested.stands_out,
            )
            logger.info(f"Of {len(keys)} {kind} edges, {(tested.qval <= level).sum()} differ among the targets.")
    adata = writable(adata, copy)
    _store.write_sharing(adata, key_added, found)
    return adata if copy else None
