"""Which edges the targets share."""

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._data import plain
from transnet._utils.docs import shared_parameters
from transnet.get._tables import pair_columns

PARTIAL_CORR_IN = "partial_corr in "


@shared_parameters
def sharing(
    adata: AnnData, *, kind: str = "direct", fdr: float | None = None, key: str = "transnet_sharing"
) -> pd.DataFrame:
    """Every pair that is an edge in some target, with those that most clearly differ among the targets first.

    Parameters
    ----------
    $with_sharing
    kind
        ``"direct"`` edges, or ``"coexpression"``, for which no gene is held fixed.
    fdr
        The false discovery rate of `differs` and `stands_out`. `None` is that of the networks.
    $key

    Returns
    -------
    A table with these columns:

    `gene_a`, `gene_b`
        The pair, followed by any symbols.
    `n_targets`, `edge_in`
        The number of targets in which it is an edge, and their labels.
    `mean_partial_corr`
        The mean of the targets' partial correlations.
    `pval_differs`, `qval_differs`, `differs`
        The test that they are all equal; the least FDR at which they differ, which allows for the choice of the pair;
        and whether that is within `fdr`.
    `stands_out`
        If they differ, the targets that depart from the rest.
    `partial_corr in <target>`
        The pair's partial correlation in each target, given the same genes and hidden factors in all. More is
        taken out than in a target's own network, so the value can have another sign than in :func:`edges`.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20, n_sources=2, divergence=0)
    >>> tn.tl.network(adata, "tissue")
    >>> tn.tl.sharing(adata)
    >>> int(tn.get.sharing(adata, fdr=0.01)["differs"].sum())
    0
    """
    entry = _store.read_sharing(adata, key, kind)
    targets, differs = plain.strings(entry.targets), entry.qval <= entry.level(fdr)

    def named(marks: np.ndarray) -> np.ndarray:
        return plain.strings("; ".join(targets[row]) for row in marks)

    columns = {
        **pair_columns(entry.genes, entry.first, entry.second),
        "n_targets": entry.is_edge.sum(axis=1),
        "edge_in": named(entry.is_edge),
        "mean_partial_corr": entry.partial_corr.mean(axis=1, dtype=float),
        **{"pval_differs": entry.pval, "qval_differs": entry.qval, "differs": differs},
        "stands_out": named(entry.stands_out & differs[:, None]),
        **{PARTIAL_CORR_IN + label: entry.partial_corr[:, k].astype(float) for k, label in enumerate(targets)},
    }
    return pd.DataFrame(columns).iloc[entry.order].reset_index(drop=True)
