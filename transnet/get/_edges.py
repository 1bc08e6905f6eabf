"""Tables of pairs of genes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._samples import Label
from transnet.ggm._checks import check_fraction
from transnet.ggm._edge_tests import detected
from transnet.ggm._pairs import count_pairs
from transnet.ggm._select import two_sided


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
    entry, tables = _store.read(adata, key), []
    for label, network in entry.select(target).items():
        pairs, rows = network["pairs"], edge_rows(entry, network, fdr)
        columns = {"target": np.full(len(rows), label, object), **_gene_columns(entry.genes, pairs, rows)}
        columns |= _numbers(pairs, rows, "partial_corr", "ci_low", "ci_high", "z")
        columns |= {"pval": two_sided(columns["z"]), **_numbers(pairs, rows, "qval", "qval_target", "stability")}
        tables.append(pd.DataFrame(columns))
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
    entry = _store.read(adata, key, "differences")
    pairs = entry.content
    rows = _strongest_first(pairs["z"], pairs["qval"] <= _level(entry, fdr))
    columns = {f"group_{side}": np.full(len(rows), entry.params[side], object) for side in "ab"}
    columns |= _gene_columns(entry.genes, pairs, rows) | _numbers(pairs, rows, "partial_corr_a", "partial_corr_b")
    columns |= {"difference": columns["partial_corr_a"] - columns["partial_corr_b"], "z": pairs["z"][rows]}
    return pd.DataFrame(columns | {"pval": two_sided(columns["z"]), "qval": pairs["qval"][rows]})


def edge_rows(entry: _store.Entry, network: Mapping[str, Any], fdr: float | None) -> np.ndarray:
    """The positions of the edges among the network's stored pairs, strongest first."""
    z, qval, n_pairs = network["pairs"]["z"], network["pairs"]["qval"], count_pairs(len(entry.genes.names))
    return _strongest_first(z, detected(str(network["test"]), z, qval, n_pairs, _level(entry, fdr)))


def _level(entry: _store.Entry, fdr: float | None) -> float:
    level = entry.params["fdr"] if fdr is None else fdr
    check_fraction(level, "fdr", allow_one=True)
    return level


def _strongest_first(z: np.ndarray, selected: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(selected)
    return rows[np.argsort(-np.abs(z[rows]), kind="stable")]


def _gene_columns(genes: _store.Genes, pairs: Mapping[str, np.ndarray], rows: np.ndarray) -> dict[str, np.ndarray]:
    ends = {"a": pairs["first"][rows], "b": pairs["second"][rows]}
    kinds = {"gene": genes.names, "symbol": genes.symbols}
    return {
        f"{kind}_{end}": names[at] for kind, names in kinds.items() if names is not None for end, at in ends.items()
    }


def _numbers(pairs: Mapping[str, np.ndarray], rows: np.ndarray, *names: str) -> dict[str, np.ndarray]:
    return {name: pairs[name][rows].astype(np.float64) for name in names if name in pairs}
