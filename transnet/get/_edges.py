"""Tables of pairs of genes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._data.samples import Label
from transnet.ggm import two_sided


def edges(
    adata: AnnData, target: Label | Sequence[Label] | None = None, *, fdr: float | None = None, key: str = "transnet"
) -> pd.DataFrame:
    """The detected pairs of each target, strongest (by absolute `z`) first.

    Parameters
    ----------
    adata
        Data on which :func:`transnet.tl.network` was run.
    target
        A label or several. `None` is all.
    fdr
        `None` is that of the fit; another needs no refit. 1 gives every pair for up to 2,000 genes, and beyond that
        the two million or so that were kept.
    key
        The key of the networks in `uns`.

    Returns
    -------
    A table with these columns:

    `target`, `gene_a`, `gene_b`
        The group and the `var_names`. `symbol_a` and `symbol_b` follow if `var` has symbols that differ from those.
    `partial_corr`, `ci_low`, `ci_high`
        The partial correlation in the target's own samples, and its 95% interval.
    `z`, `pval`
        The test in the target's own samples. `z` has the sign of `partial_corr`, and `pval` is two-sided.
    `qval`
        The least FDR at which the pair is an edge, with the sources as a prior. With the debiased tests it is
        Benjamini-Hochberg's, and Algorithm 2 decides.
    `qval_target`
        The same without that prior.
    `stability`
        After :func:`transnet.tl.stability`, the share of subsamples that found the edge.
    """
    entry, tables = _store.read_networks(adata, key), []
    for label, network in entry.select(target).items():
        table = _named(entry.genes, network.edges(entry.level(fdr)))
        table.insert(0, "target", np.full(len(table), label, object))
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def differences(adata: AnnData, *, fdr: float | None = None, key: str = "transnet_differences") -> pd.DataFrame:
    """The pairs whose partial correlation differs between the groups of :func:`transnet.tl.compare`, strongest first.

    `fdr` and `key` are as in :func:`edges`.

    Returns
    -------
    A table with these columns:

    `group_a`, `group_b`, `gene_a`, `gene_b`
        The two groups and the two genes, followed by any symbols.
    `partial_corr_a`, `partial_corr_b`, `difference`
        The pair's partial correlation in each group, and the first less the second.
    `z`, `pval`, `qval`
        The test of that difference.
    """
    entry = _store.read_table(adata, key, "differences")
    pairs = entry.table.loc[entry.table["qval"] <= entry.level(fdr)]
    pairs = pairs[["first", "second", "partial_corr_a", "partial_corr_b", "z", "qval"]]
    table = _named(entry.genes, pairs.sort_values("z", key=lambda z: -z.abs(), kind="stable"))
    table.insert(table.columns.get_loc("z"), "difference", table["partial_corr_a"] - table["partial_corr_b"])
    for at, side in enumerate("ab"):
        table.insert(at, f"group_{side}", np.full(len(table), entry.params[side], object))
    return table


def _named(genes: _store.Genes, pairs: pd.DataFrame) -> pd.DataFrame:
    """With the genes' names in place of their positions, and `pval` after `z`."""
    ends = {"a": pairs["first"], "b": pairs["second"]}
    kinds = {"gene": genes.names, **({} if genes.symbols is None else {"symbol": genes.symbols})}
    columns = {f"{kind}_{end}": names[at] for kind, names in kinds.items() for end, at in ends.items()}
    table = pd.DataFrame(columns | {name: pairs[name].to_numpy(float) for name in pairs.columns[2:]})
    table.insert(table.columns.get_loc("z") + 1, "pval", two_sided(table["z"].to_numpy()))
    return table
