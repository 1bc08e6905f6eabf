"""Put a target's results where scanpy and its relatives look for them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from transnet import _store
from transnet._data import plain
from transnet._data.samples import Label, as_labels
from transnet._data.subset import writable
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import unknown


@shared_parameters
def annotate(
    adata: AnnData,
    target: Label | None = None,
    *,
    in_obs: str | Iterable[str] = (),
    fdr: float | None = None,
    key: str = "transnet",
    key_added: str = "transnet",
    copy: bool = False,
) -> AnnData | None:
    """Copy one target's edges to `varp`, its modules to `var` and their scores to `obsm`, for other tools to use.

    These are copies: transnet goes on reading `uns` alone, so call this again after a new fit.

    Parameters
    ----------
    $fitted
    $one_target
    in_obs
        The modules whose scores also become columns of `obs`, which is where scanpy's plots take a colour from.
    $fdr
    $networks_key
    key_added
        The start of the names below.
    $copy

    Returns
    -------
    `None`, or the copy. Sets these fields, the last four if :func:`transnet.tl.modules` was run:

    `varp["transnet_direct"]`, `varp["transnet_coexpression"]`
        Sparse symmetric matrices with each edge's `partial_corr`.
    `var["transnet_module"]`, `var["transnet_membership"]`
        As in :func:`transnet.get.modules`. They are missing for a gene that was not fitted.
    `obsm["transnet_modules"]`
        The table of :func:`transnet.get.module_scores`. It is missing for the samples of other groups.
    `obs["transnet_M1"]`
        The same for each module of `in_obs`.

    Examples
    --------
    $example_modules
    >>> tn.tl.annotate(adata, in_obs="M1")
    >>> import scanpy as sc
    >>> ax = sc.pl.umap(adata, color="transnet_M1", show=False)
    """
    _store.check_writable(adata, key_added, copy=copy)
    entry, wanted = _store.read_networks(adata, key), as_labels(in_obs)
    network, columns = entry.single(target), _store.positions_now(entry.genes.names, adata.var_names, "var_names")
    varp = {kind: _edges(network.of_kind(kind), fdr, columns, adata.n_vars) for kind in network.kinds}
    var, scores = {}, None
    modules_key = _store.derived_key(adata, "modules", entry, key)
    if modules_key and (found := _store.read_modules(adata, modules_key).targets.get(network.target)):
        labels = pd.Categorical(found.labels, plain.index([*found.names, _store.UNASSIGNED]))
        var = dict(_spread(pd.DataFrame({"module": labels, "membership": found.membership}), columns, adata.var_names))
        rows = _store.positions_now(found.samples, adata.obs_names, "obs_names", found.rows)
        scores = _spread(pd.DataFrame(found.scores, columns=plain.index(found.names)), rows, adata.obs_names)
    for name in wanted:
        if scores is None or name not in scores:
            raise unknown(f"module of {network.target!r}:", name, [] if scores is None else scores)

    adata = writable(adata, copy)
    adata.varp.update({f"{key_added}_{kind}": matrix for kind, matrix in varp.items()})
    if scores is not None:
        adata.obsm[f"{key_added}_modules"] = scores
        for table, new in ((adata.var, var), (adata.obs, {name: scores[name] for name in wanted})):
            for name, column in new.items():
                table[f"{key_added}_{name}"] = column.array
    return adata if copy else None


def _spread(table: pd.DataFrame, positions: np.ndarray, index: pd.Index) -> pd.DataFrame:
    """The rows at their positions, with missing values between."""
    return table[positions >= 0].set_axis(positions[positions >= 0]).reindex(range(len(index))).set_axis(index)


def _edges(network: _store.StoredNetwork, fdr: float | None, columns: np.ndarray, p: int) -> sparse.csr_matrix:
    edges = network.edges(fdr)
    first, second = (columns[edges[end].to_numpy()] for end in ("first", "second"))
    kept = (first >= 0) & (second >= 0)
    half = sparse.csr_matrix((edges["partial_corr"].to_numpy()[kept], (first[kept], second[kept])), (p, p))
    return half + half.T
