"""The stored networks as tables of pairs or of genes, as graphs and as matrices."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._data.samples import Label
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import logger
from transnet.get._known import Pairs, against_chance, known_keys, known_table
from transnet.get._notes import log_gene_notes
from transnet.get._tables import find_genes, gene_columns, pair_columns, stacked
from transnet.ggm import two_sided

_NOT_NUMBERS = {"relation": object, "in_both": bool, "borrowed": bool}
if TYPE_CHECKING:
    import networkx as nx


@shared_parameters
def edges(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    kind: str = "direct",
    gene: str | Iterable[str] | None = None,
    known: Pairs | None = None,
    related: bool = False,
    fdr: float | None = None,
    key: str = "transnet",
) -> pd.DataFrame:
    """The detected pairs of each target, best first, by the target and its sources together.

    Parameters
    ----------
    $fitted
    $targets
    $kind
    gene
        List only the edges of this gene, or these, by name or symbol.
    known
        Known pairs, as for :func:`known_pairs`, whose table is then in the result's ``attrs["known"]``, by target.
    related
        In that table, also count the edges that have a `relation`. They are always listed.
    fdr
        `None` is that of the fit; another needs no refit. 1 gives every pair for up to 2,000 genes, and beyond that
        the one or two million that were kept.
    $key

    Returns
    -------
    A table with these columns:

    `target`, `gene_a`, `gene_b`
        The group and the `var_names`. `symbol_a` and `symbol_b` follow if `var` has symbols that differ from those.
        In a fit with `around`, `gene_a` is one of those genes.
    `partial_corr`, `ci_low`, `ci_high`
        The partial correlation in the target's own samples, and its 95% interval. For co-expression it is the
        correlation without the covariates, and with the hidden factors turned down.
    `z`, `pval`
        The test in the target's own samples. `z` has the sign of `partial_corr`, and `pval` is two-sided.
    `qval`
        The lowest FDR at which the pair is an edge. It draws on the sources as far as this target bears them out. With
        the debiased tests it is Benjamini-Hochberg's, but the published methods choose edges by their Algorithm 2.
    `qval_target`
        The same from the target's `pval` alone, by Benjamini and Hochberg's procedure.
    `plain_corr`, `source_corr`
        Pearson's correlation in the target's independent samples, with nothing taken out; and the `partial_corr` of
        the pooled sources, which is missing if the test used none.
    `borrowed`
        Whether the edge rests almost wholly on the sources: the target's own interval includes zero.
    `stability`
        After :func:`transnet.tl.stability`, the share of subsamples that found the edge.
    `relation`
        ``"overlapping"``, ``"nearby"`` (within a megabase), ``"same family"``, ``"same stretch"`` (of a chromosome,
        that moves together in this target) or ``""``. Shared reads, promoters and copy number link such genes, so
        they get their FDR apart, and the other rows hold theirs without them.
    `in_both`
        Whether the pair is also in the list of the other `kind`, at the same FDR or, if that is 1, at the fit's.
    `known`
        With `known`, whether the pair is among them.

    Examples
    --------
    $example_networks
    >>> table = tn.get.edges(adata, gene="g0", known=[("g1", "g0")])
    >>> table.loc[table["known"], ["gene_a", "gene_b"]].to_numpy().tolist()
    [['g0', 'g1']]
    """
    entry, tables, summary = _store.read_networks(adata, key, kind), [], dict[str, dict[str, float]]()
    wanted = None if gene is None else find_genes(entry.genes, gene)
    keys = None if known is None else known_keys(adata, entry.genes, known)
    for label, network in entry.select(target).items():
        if wanted is not None and network.around is None:
            log_gene_notes(network, entry.genes, wanted)
        found = network.edges(fdr, genes=wanted)
        table = named_pairs(entry.genes, _own_gene_first(found, network.around), target=label)
        if keys is not None:
            table["known"] = np.isin(found.index, keys)
            summary[label] = against_chance(network, network.edge_keys(fdr), keys, related)
            logger.info(
                "{target!r}: {n_known} of {n_edges} edges are known, where chance gives {expected:.2g} "
                "(p = {pval:.2g}).".format(target=label, **summary[label])
            )
        tables.append(table)
    result = stacked(tables)
    result.attrs = {"known": summary} if summary else {}
    return result


@shared_parameters
def known_pairs(
    adata: AnnData,
    known: Pairs,
    target: Label | Sequence[Label] | None = None,
    *,
    kind: str = "direct",
    related: bool = False,
    fdr: float | None = None,
    key: str = "transnet",
) -> pd.DataFrame:
    """How many of each target's edges are known pairs, and how many would be by chance.

    Parameters
    ----------
    $fitted
    known
        A text or xlsx file or a table with two columns of genes, in either order, or a list of pairs. STRING's and
        BioGRID's tables are recognised by their headers; otherwise the first two columns that name genes of the
        network are used. In a file that ends in `.sif`, each row has a gene, the kind of link and any number of
        partners. In a square matrix of genes by genes, every number other than zero is a pair. If the table has
        columns of organisms, pairs between two organisms are left out. A table with pairs of several organisms is
        refused, unless the network is human and can take the human ones.
    $targets
    $kind
    $related
    $fdr
    $key

    Returns
    -------
    A table of `target`, `n_edges`, `n_known`, `expected` (among as many random pairs of those tested), `fold`
    (known over expected) and `pval` (hypergeometric).

    Examples
    --------
    $example_networks
    >>> tn.get.known_pairs(adata, [("g0", "g1"), ("g4", "g5")])["n_known"].tolist()
    [2]
    """
    if known is None:
        raise ValueError("known must be a file, a table or a list of pairs of genes.")
    return known_table(edges(adata, target, kind=kind, known=known, related=related, fdr=fdr, key=key))


def _own_gene_first(pairs: pd.DataFrame, around: np.ndarray | None) -> pd.DataFrame:
    if around is None:
        return pairs
    first, second, stays = pairs["first"], pairs["second"], pairs["first"].isin(around)
    return pairs.assign(first=first.where(stays, second), second=second.where(stays, first))


def named_pairs(genes: _store.Genes, pairs: pd.DataFrame, **leading: str) -> pd.DataFrame:
    """With the genes' names in place of their positions, after any `leading` columns, and `pval` after `z`."""
    columns = {name: np.full(len(pairs), text, object) for name, text in leading.items()}
    columns |= pair_columns(genes, pairs["first"].to_numpy(), pairs["second"].to_numpy())
    for name in pairs.columns[2:]:
        columns[name] = pairs[name].to_numpy(_NOT_NUMBERS.get(name, float))
        if name == "z":
            columns["pval"] = two_sided(columns["z"])
    return pd.DataFrame(columns)


@shared_parameters
def hubs(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    kind: str = "direct",
    related: bool = False,
    fdr: float | None = None,
    key: str = "transnet",
) -> pd.DataFrame:
    """Every gene of each target, the most connected first.

    Parameters
    ----------
    $fitted
    $targets
    $kind
    $related
    $fdr
    $key

    Returns
    -------
    A table of `target`, `gene`, any `symbol`, `degree` (the number of edges) and `strength` (the sum of their
    absolute partial correlations).

    Examples
    --------
    $example_networks
    >>> tn.get.hubs(adata).columns.tolist()
    ['target', 'gene', 'degree', 'strength']
    """
    entry, tables = _store.read_networks(adata, key, kind), []
    genes = entry.genes
    for label, network in entry.select(target).items():
        found = network.edges(fdr, related=related)
        ends, sizes = np.r_[found["first"], found["second"]], found["partial_corr"].abs()
        columns = {"target": label, **gene_columns(genes)}
        columns["degree"] = np.bincount(ends, minlength=len(genes.names))
        columns["strength"] = np.bincount(ends, np.tile(sizes, 2), len(genes.names)).astype(float)
        tables.append(pd.DataFrame(columns).sort_values(["degree", "strength"], ascending=False))
    return pd.concat(tables, ignore_index=True)


@shared_parameters
def graph(
    adata: AnnData,
    target: Label | None = None,
    *,
    kind: str = "direct",
    fdr: float | None = None,
    key: str = "transnet",
) -> nx.Graph:
    """One target's network as a `networkx.Graph`.

    Parameters
    ----------
    $fitted
    $one_target
    $kind
    $fdr
    $key

    Returns
    -------
    A graph in which every gene is a node, with its `symbol` (or its name again). An edge has the columns of
    :func:`edges`, and a `weight`, the absolute partial correlation.

    Examples
    --------
    $example_networks
    >>> tn.get.graph(adata).has_edge("g0", "g1")
    True
    """
    import networkx as nx

    entry = _store.read_networks(adata, key)
    label = entry.single(target).target
    table, result = edges(adata, label, kind=kind, fdr=fdr, key=key), nx.Graph(target=label)
    names = zip(entry.genes.names, entry.genes.labels, strict=True)
    result.add_nodes_from((name, {"symbol": symbol}) for name, symbol in names)
    numbers = table.loc[:, "partial_corr":].assign(weight=table["partial_corr"].abs())
    result.add_edges_from(zip(table["gene_a"], table["gene_b"], numbers.to_dict("records"), strict=True))
    return result


@shared_parameters
def precision(adata: AnnData, target: Label | None = None, *, key: str = "transnet") -> pd.DataFrame:
    """One target's precision matrix: the estimated inverse of the genes' covariance matrix, made symmetric.

    Parameters
    ----------
    $fitted
    $one_target
    $key

    Returns
    -------
    Genes x genes, in the units of the input: the standardised estimate over the genes' standard deviations.
    It borrows from the sources and is shrunk towards zero. Its nonzero entries are not the tested edges.

    Examples
    --------
    $example_networks
    >>> tn.get.precision(adata).shape
    (20, 20)
    """
    entry = _store.read_networks(adata, key)
    upper, names = entry.single(target).precision, entry.genes.names
    matrix = np.zeros(upper.shape)
    matrix[upper.row, upper.col] = matrix[upper.col, upper.row] = upper.data
    return pd.DataFrame(matrix, index=names, columns=names, copy=False)
