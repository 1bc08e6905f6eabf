"""How the sources and the methods did."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._data.samples import Label
from transnet._study import is_outdated
from transnet._utils.docs import shared_parameters
from transnet.get._tables import gene_columns
from transnet.ggm import KINDS, count_pairs


@shared_parameters
def sources(
    adata: AnnData, target: Label | Sequence[Label] | None = None, *, genes: bool = False, key: str = "transnet"
) -> pd.DataFrame:
    """A row for each source of each target, the most helpful first. It is empty for a single-study method.

    :doc:`/checking` says how to read them, and :doc:`/calibration` has the values that are usual.

    Parameters
    ----------
    $fitted
    $targets
    genes
        Instead give a row for each gene that has co-expressed partners in the sources: `target`, `gene`, any `symbol`,
        its best `source_partner`, the `z` of its correlation with those partners in the target, and whether it is
        `borne_out`. A gene that is not borrows no co-expression, and comes first. With `around`, only those are listed.
    $key

    Returns
    -------
    A table with these columns:

    `target`, `source`, `n_samples`, `shared_donors`
        The groups, the source's independent samples, and the donors in both (missing without `donor_key`).
    `weight`
        How much each of the source's samples counts in the pool of sources. It is 1 for all where they are equally
        like the target, and for the methods that judge no source.
    `similarity`
        How alike the two groups' correlations are (their cosine, from -1 to 1), in the pairs that the sources find
        strongest. The methods that judge no source leave this and the next missing.
    `contribution`
        How much the error in predicting those correlations in the target rises when this source is left out, on a
        log scale: 0.02 is 2%.
    `used`, `note`
        Whether the fit used the source, and if not, why.
    `transfer_gain`
        One figure for each target: the share of the genes' unexplained variance, in held-out samples, that the
        default method removes by using the sources.
    `direct_edges`, `direct_borne_out`, `coexpression_edges`, `coexpression_borne_out`
        For each target and kind of edge: about how many edges the pooled sources have, and the share of those that
        the target has too. An edge that is weaker in the target counts in part. With `around`, the direct
        edges are those of its genes.

    Examples
    --------
    $example_networks
    >>> sorted(tn.get.sources(adata)["source"])
    ['source0', 'source1', 'source2', 'source3', 'source4']
    """
    entry = _store.read_networks(adata, key)
    networks = entry.select(target).values()
    tables = [_checked_genes(one, entry.genes) if genes else _weighed_sources(one) for one in networks]
    return pd.concat(tables, ignore_index=True)


def _weighed_sources(network: _store.StoredNetwork) -> pd.DataFrame:
    table = pd.DataFrame({"target": network.target, **network.sources, "transfer_gain": network.transfer_gain})
    for kind in KINDS if network.has_plain_corr else ():
        n_edges, share, _ = network.of_kind(kind).borrowing or (np.nan,) * 3
        table[f"{kind}_edges"], table[f"{kind}_borne_out"] = np.round(n_edges), share if n_edges >= 1 else np.nan
    return table.sort_values("contribution", ascending=False, kind="stable")


def _checked_genes(network: _store.StoredNetwork, genes: _store.Genes) -> pd.DataFrame:
    checked = network.checked_genes()
    columns = {name: values[checked["gene"]] for name, values in gene_columns(genes).items()}
    columns |= {"source_partner": genes.labels[checked["partner"]]}
    columns |= {name: checked[name] for name in ("z", "borne_out")}
    return pd.DataFrame({"target": np.full(len(checked["gene"]), network.target, object), **columns})


@shared_parameters
def evaluation(adata: AnnData, *, key: str = "transnet_evaluation") -> pd.DataFrame:
    """How well each method predicted held-out samples, and how many edges it found.

    Parameters
    ----------
    $evaluated
    $key

    Returns
    -------
    A table of `target`, `method`, `loss` (the mean over the folds; lower is better), `loss_se` (its standard error),
    `n_edges`, and `edge_share` (of all pairs).

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20)
    >>> tn.tl.evaluate(adata, "tissue", target="target", n_folds=2)
    >>> tn.get.evaluation(adata).columns.tolist()
    ['target', 'method', 'loss', 'loss_se', 'n_edges', 'edge_share']
    """
    entry = _store.read_table(adata, key, "evaluation")
    is_outdated(adata, entry, key)
    table = entry.table[["target", "method", "loss", "loss_se", "n_edges"]]
    return table.assign(edge_share=table["n_edges"] / count_pairs(len(entry.genes.names)))
