"""Keep the genes of a set, or remove those with too little signal and what has missing values, and say why."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data import plain
from transnet._data.samples import Genome, Label, chosen_groups, cohort_groups, read_chunks
from transnet._data.subset import replace, subset
from transnet._genes.lookup import Query, Source, look_up
from transnet._genes.matching import GENE_SET_KEY, Matcher
from transnet._genes.symbols import add_symbols
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import listing, logger
from transnet._utils.terms import option, record


class Cause(NamedTuple):
    reason: str
    group: str


class Moments(NamedTuple):
    """For each gene, over its values that are not missing."""

    present: np.ndarray
    positive: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    varies: np.ndarray


@shared_parameters
def filter_genes(
    adata: AnnData,
    groupby: str | None = None,
    *,
    groups: Label | Iterable[Label] | None = None,
    min_expression: float | None = None,
    min_fraction: float | None = None,
    min_variance: float | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Remove the genes that are constant, or fall below a limit, in any group.

    Limits are on the scale of the data as they stand. Missing values are left out of each gene's statistics.

    Parameters
    ----------
    adata
        Samples by genes.
    groupby
        The column of `obs` that holds the groups. Samples without a label, and groups of one sample, are kept and
        not looked at.
    groups
        Look at these groups only, such as the target, so that a gene which a source lacks is kept. The genes are
        removed from all groups. By default every group or, after :func:`combine`, those of the cohort.
    min_expression
        The least mean of a gene in each group.
    min_fraction
        The least fraction of each group's samples in which a gene is above zero.
    min_variance
        The least variance of a gene in each group.
    $layer
    $copy

    Returns
    -------
    `None`, or the copy. If anything is removed, adds to these fields:

    `uns["removed_genes"]`
        The arrays `gene`, `step`, `reason` and `group` (the first group that gave a reason).
    $library_size
    $other_genes

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=12, n_sources=2)
    >>> adata.X[:, 0] = 1
    >>> tn.pp.filter_genes(adata, "tissue", copy=True).n_vars
    11
    """
    if min_fraction is not None and not 0 <= min_fraction <= 1:
        raise ValueError(f"min_fraction is a fraction from 0 to 1, not {min_fraction}.")
    for name, limit in (("min_expression", min_expression), ("min_variance", min_variance)):
        if limit is not None and np.isnan(limit):
            raise ValueError(f"{name} is not a number.")
    chosen = chosen_groups(adata, groupby, groups)
    chosen = cohort_groups(adata, chosen) if groups is None else chosen
    single = [group for group, rows in chosen.items() if len(rows) == 1]
    if len(single) == len(chosen):
        raise ValueError(f"Each group has only one sample ({listing(single)}), so no gene varies within a group.")
    if single:
        logger.warning(f"filter_genes does not look at groups of one sample: {listing(single)}.")
    genes: dict[int, Cause] = {}
    for group, rows in chosen.items():
        if group in single:
            continue
        found = _gene_moments(Genome.of(adata, rows, layer))
        failing = {"without values": found.present == 0, "constant": ~found.varies}
        if min_expression is not None:
            failing[f"with a mean below {min_expression:g}"] = found.mean < min_expression
        if min_fraction is not None:
            fraction = found.positive / np.maximum(found.present, 1)
            failing[f"detected in under {100 * min_fraction:g}% of the samples"] = fraction < min_fraction
        if min_variance is not None:
            failing[f"with a variance below {min_variance:g}"] = found.variance < min_variance
        for reason, failed in failing.items():
            for column in np.flatnonzero(failed).tolist():
                genes.setdefault(column, Cause(reason, group))
    return _remove(adata, "filter_genes", genes, {}, copy)


def _gene_moments(genome: Genome) -> Moments:
    present, positive, mean, squares = np.zeros((4, genome.n_genes))
    lowest, highest = np.full(genome.n_genes, np.inf), np.full(genome.n_genes, -np.inf)
    for chunk in genome.chunks():
        finite = np.isfinite(chunk)
        count = finite.sum(axis=0)
        chunk_mean = chunk.sum(axis=0, where=finite) / np.maximum(count, 1)
        # Chan's update, since a plain sum of squares loses a small variance beside a large mean.
        weight, shift = count / np.maximum(present + count, 1), chunk_mean - mean
        squares += np.square(chunk - chunk_mean).sum(axis=0, where=finite) + shift**2 * present * weight
        mean += shift * weight
        present += count
        positive += np.sum(finite & (chunk > 0), axis=0)
        lowest = np.minimum(lowest, chunk.min(axis=0, where=finite, initial=np.inf))
        highest = np.maximum(highest, chunk.max(axis=0, where=finite, initial=-np.inf))
    return Moments(present, positive, mean, squares / np.maximum(present - 1, 1), highest > lowest)


@shared_parameters
def drop_missing(
    adata: AnnData,
    groupby: str | None = None,
    *,
    groups: Label | Iterable[Label] | None = None,
    max_missing: float = 0.5,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Remove the samples that are mostly missing, then the genes that still have a missing value.

    NaN and infinite values count as missing. Genes that most of a group lacks are not held against its samples.

    Parameters
    ----------
    adata
        Samples by genes.
    groupby
        The column of `obs` that holds the groups. Samples without a label are kept and not looked at.
    groups
        Look at these groups only, such as the target, so that a gene which a source lacks is kept. The genes are
        removed from all groups. By default every group; after :func:`combine`, only the cohort's groups remove genes.
    max_missing
        A sample that lacks more than this fraction of its group's genes is removed. 1 keeps every sample, and 0
        gives up samples rather than genes.
    $layer
    $copy

    Returns
    -------
    `None`, or the copy. If anything is removed, adds to these fields:

    `uns["removed_genes"]`
        The arrays `gene`, `step`, `reason` and `group` (the first group that gave the reason).
    `uns["removed_samples"]`
        The arrays `sample`, `step`, `reason` and `group`.
    $library_size
    $other_genes

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=12, n_sources=2)
    >>> adata.X[0, 0] = float("nan")
    >>> tn.pp.drop_missing(adata, "tissue", copy=True).n_vars
    11
    """
    if not 0 <= max_missing <= 1:
        raise ValueError(f"max_missing is a fraction from 0 to 1, not {max_missing}.")
    genes: dict[int, Cause] = {}
    samples: dict[int, Cause] = {}
    chosen = chosen_groups(adata, groupby, groups)
    need_every_gene = cohort_groups(adata, chosen) if groups is None else chosen
    for group, rows in chosen.items():
        present = _count_present(adata, rows, layer)
        if np.all(present == len(rows)):
            continue
        failed = _fraction_missing(adata, rows, np.flatnonzero(present >= present.max() / 2), layer) > max_missing
        samples |= dict.fromkeys(rows[failed].tolist(), Cause(f"lacking over {max_missing:.0%} of the genes", group))
        if group not in need_every_gene:
            continue
        kept = np.setdiff1d(need_every_gene[group], rows[failed])
        present = _count_present(adata, kept, layer)
        for column in np.flatnonzero(present < len(kept)).tolist():
            genes.setdefault(column, Cause("with missing values" if present[column] else "without values", group))
    return _remove(adata, "drop_missing", genes, samples, copy)


def _count_present(adata: AnnData, rows: np.ndarray, layer: str | None) -> np.ndarray:
    chunks = read_chunks(adata, rows, layer=layer)
    return sum((np.isfinite(chunk).sum(axis=0) for chunk in chunks), np.zeros(adata.n_vars, dtype=int))


def _fraction_missing(adata: AnnData, rows: np.ndarray, columns: np.ndarray, layer: str | None) -> np.ndarray:
    return np.concatenate([np.mean(~np.isfinite(chunk), axis=1) for chunk in read_chunks(adata, rows, columns, layer)])


def _remove(
    adata: AnnData, step: str, genes: dict[int, Cause], samples: dict[int, Cause], copy: bool
) -> AnnData | None:
    """Remove `genes` and `samples`, given by position."""
    if len(samples) == adata.n_obs:
        raise ValueError(f"{step} would remove every sample: {_summary(samples, adata.obs_names)}.")
    if len(genes) == adata.n_vars:
        raise ValueError(
            f"{step} would remove every gene: {_summary(genes, adata.var_names)}. "
            f"Relax its limits, or look at fewer groups with {option('groups')}."
        )
    if not genes and not samples:
        logger.info(f"{step} removed nothing.")
        return subset(adata) if copy else None
    rows, columns = np.delete(np.arange(adata.n_obs), list(samples)), np.delete(np.arange(adata.n_vars), list(genes))
    kept = subset(adata, rows, columns)
    for kind, causes, names in (("sample", samples, adata.obs_names), ("gene", genes, adata.var_names)):
        if causes:
            key = f"removed_{kind}s"
            reasons, groups = zip(*causes.values(), strict=True)
            new = {kind: names[list(causes)], "step": [step] * len(causes), "reason": reasons, "group": groups}
            earlier = kept.uns.get(key, {})
            kept.uns[key] = {field: plain.strings([*earlier.get(field, ()), *new[field]]) for field in new}
            logger.warning(
                f"{step} removed {len(causes)} of {len(names)} {kind}s: {_summary(causes, names)}. See {record(key)}."
            )
    return _in_place_or_copy(adata, kept, copy)


def _in_place_or_copy(adata: AnnData, kept: AnnData, copy: bool) -> AnnData | None:
    if not copy:
        replace(adata, kept)
    return kept if copy else None


def _summary(causes: dict[int, Cause], names: pd.Index) -> str:
    by_reason = defaultdict(list)
    for position, cause in causes.items():
        by_reason[cause.reason].append(position)
    parts = []
    for reason, positions in by_reason.items():
        groups = [group for group, _ in Counter(causes[position].group for position in positions).most_common()]
        parts.append(f"{len(positions)} {reason} ({listing(names[positions])}; in {listing(groups, 3)})")
    return "; ".join(parts)


@shared_parameters
def select_gene_set(
    adata: AnnData, gene_set: Query, *, source: Source | None = None, copy: bool = False
) -> AnnData | None:
    """Keep the genes of a GO term, a named set or a list.

    Genes are matched on `var_names` and on the symbol and id columns of `var`, without Ensembl versions. Human
    symbols, Ensembl ids and Entrez ids find each other. The genes keep their order.

    Numbers in `var_names` count as Entrez ids only if 90% of them are, so that row numbers do not. A name that lists
    several genes, such as `DDR1 /// MIR4640` or `HBA1;HBA2`, is found by any of them.

    Parameters
    ----------
    adata
        Samples by genes. Of a backed object, only the set's genes are loaded.
    gene_set
        A list of symbols or ids; a file with one such list; a GO id or name, which includes the term's
        descendants by `is_a` and `part_of`; or the name of a set in `source`.
    source
        Where to find `gene_set`: a GMT file, a GAF and an OBO file as a pair, or a mapping from names to genes such
        as :func:`transnet.io.read_gene_sets` returns. By default, the package's human GO table.
    $copy

    Returns
    -------
    `None`, or the copy. Sets these fields:

    `uns["gene_set"]`
        `name`, `source`, `go_id` and `go_release` (empty where they do not apply); the set's `genes`; those that are
        `missing` from the data; those that are `repeated`, matching more than one gene of the data; and the `inexact`
        matches, made by a synonym, by R's spelling or by ignoring case.
    `var["gene_symbol"]`
        The symbols of human genes that had only ids.
    $library_size
    $other_genes

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.pbmc()
    >>> tn.pp.select_gene_set(adata, ["SDHC", "ENSG00000166333", "961"])
    >>> sorted(adata.var_names)
    ['CD47', 'ILK', 'SDHC']
    """
    columns, record = Matcher(look_up(gene_set, source)).select(adata)
    kept = subset(adata, columns=columns)
    add_symbols(kept)
    kept.uns[GENE_SET_KEY] = record
    return _in_place_or_copy(adata, kept, copy)
