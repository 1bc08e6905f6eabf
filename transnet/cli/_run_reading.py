"""The first step of `transnet run`: DATA to an AnnData."""

from types import SimpleNamespace
from typing import Any

from anndata import AnnData

import transnet as tn
from transnet import _store
from transnet._data.decide_units import LOGGED_RECORDS
from transnet._data.other_genes import OTHER_GENES
from transnet._data.samples import matrix, obs_column
from transnet._utils.files import suffix
from transnet._utils.messages import listing, logger
from transnet.cli._run_options import TABLE_OPTIONS, is_default
from transnet.io._anndata_file import has_raw
from transnet.io._inputs import ANNDATA_SUFFIXES

_FINDINGS = ("modules", "sharing", "differences", "evaluation")


def gene_set(options: SimpleNamespace) -> dict[str, Any]:
    return {"gene_set": options.gene_set, "source": options.gene_set_source or None}


def selects_late(options: SimpleNamespace) -> bool:
    """Whether all genes are read: the readers take library sizes and other genes from X, not from a layer or .raw."""
    may_sum_raw = options.pseudobulk and suffix(options.data[0]) in ANNDATA_SUFFIXES and has_raw(options.data[0])
    return bool(options.layer or options.use_raw or may_sum_raw)


def read_data(options: SimpleNamespace) -> AnnData:
    shared = {} if selects_late(options) else gene_set(options)
    shared |= {"allow_truncated": options.allow_truncated, "phenotypes": options.phenotypes}
    if options.gtex_attributes:
        adata = tn.io.read_gtex(options.data[0], options.gtex_attributes, tissues=options.groups or None, **shared)
    else:
        shared |= {name: getattr(options, name) for name in TABLE_OPTIONS} | {"columns": options.columns or None}
        # Beside a reference, a cohort needs no groups of its own.
        is_open = is_default("groupby") and not options.groups
        may_be_one = is_open and not (options.samples or options.target or options.sources or options.pseudobulk)
        groupby = None if may_be_one or (is_open and options.reference) else options.groupby
        adata = tn.io.read_expression(
            options.data, options.samples, groupby=groupby, groups=options.groups or None, **shared
        )
        if may_be_one and not (options.reference or options.one_group):
            _settle_groups(adata, options)
    if options.layer or options.use_raw:
        adata = _with_other_values(adata, options.layer)
    if options.donor_key:
        obs_column(adata, options.donor_key)
    elif "donor" in adata.obs:
        logger.warning("The samples have a column 'donor'. Pass --donor-key donor if groups share their donors.")
    # Or an earlier analysis would be written as this run's.
    for key in [_store.NETWORKS, *(key for kind in _FINDINGS for key in _store.keys_holding(adata, kind))]:
        adata.uns.pop(key, None)
    return adata


def _settle_groups(adata: AnnData, options: SimpleNamespace) -> None:
    """Samples that nothing describes are one group. Where a column might hold groups, the user must say."""
    if options.groupby in adata.obs:
        return
    if labels := label_columns(adata):
        raise ValueError(
            f"The samples have no column {options.groupby!r}. Name their column of groups with --groupby, such as "
            f"{listing(labels)}, or pass --one-group."
        )
    logger.warning("No column names the samples' groups, so they are one group. If they are several, pass --samples.")
    options.groupby = None


def label_columns(adata: AnnData) -> list[str]:
    """The columns of `obs` that split the samples into some groups."""
    labels = adata.obs.select_dtypes(exclude="number").drop(columns="donor", errors="ignore")
    return [column for column in labels if 1 < labels[column].nunique() < adata.n_obs]


def _with_other_values(adata: AnnData, layer: str | None) -> AnnData:
    """With a layer or else `.raw` as X, and without what the file records about its own X."""
    if layer:
        values = matrix(adata, layer).copy()
        adata.X = None  # or the values would be cast to its type
        adata.X = values
    elif adata.raw is None:
        raise ValueError("--use-raw needs an h5ad file or zarr store that has .raw.")
    else:
        adata = adata.raw.to_adata()
    for key in set(LOGGED_RECORDS).intersection(adata.uns):
        del adata.uns[key]
        adata.obsm.pop(OTHER_GENES, None)
    return adata
