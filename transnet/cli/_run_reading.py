"""The inputs of `transnet run`: DATA to an AnnData, and its join to any references."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from anndata import AnnData

import transnet as tn
from transnet import _store
from transnet._data.decide_units import LOGGED_RECORDS
from transnet._data.other_genes import OTHER_GENES
from transnet._data.samples import DATASET, matrix, obs_column
from transnet._utils.files import suffix
from transnet._utils.messages import listing, logger
from transnet._utils.terms import speaking
from transnet.cli._reporting import ReferenceTerms
from transnet.cli._run_options import TABLE_OPTIONS, is_default
from transnet.io._read.paths import ANNDATA_SUFFIXES
from transnet.io._read.sample_table import read_sample_table
from transnet.io._read.single_cell import has_raw

_FINDINGS = ("modules", "sharing", "differences", "evaluation", "candidates")
COHORT = "cohort"
_GROUPS, _GTEX = "tissue", "gtex"
# Not "donor", which the cohort may have too, and which counts there only if --donor-key names it.
_GTEX_DONORS = "gtex_donor"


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


def with_references(adata: AnnData, options: SimpleNamespace, units: str) -> tuple[AnnData, str]:
    """All data sets as one, each normalised in its own units; and the column of its groups."""
    groupby = options.groupby or _GROUPS
    datasets, stated = {COHORT: adata}, {COHORT: units}
    columns = {COHORT: options.groupby if options.groupby in adata.obs else None}
    donors = {COHORT: options.donor_key}
    # A reference is a file, or the names of some of GTEx's tissues. Those are one data set, as they share donors.
    if tissues := [tissue for given in options.reference if not isinstance(given, Path) for tissue in given]:
        gtex = datasets[_GTEX] = tn.datasets.gtex(tissues, **gene_set(options))
        stated[_GTEX], columns[_GTEX], donors[_GTEX] = "counts", _GROUPS, options.donor_key and "donor"
    for k, path in enumerate(options.reference):
        if not isinstance(path, Path):
            continue
        name = path.name.partition(".")[0]
        name = f"reference{k + 1}" if not name.strip() or name in datasets else name
        own_groupby = _of(k, options.reference_groupby)
        with speaking(ReferenceTerms()):
            reference = datasets[name] = _read(path, _of(k, options.reference_samples), own_groupby, options)
        stated[name] = _of(k, options.reference_units) or "auto"
        columns[name] = own_groupby or _first_of(reference, groupby, _GROUPS)
        if columns[name] is None:
            _check_one_group(reference, name, groupby)
        donors[name] = options.donor_key and _first_of(reference, options.donor_key, "donor")
    joining = {"merge_groups": options.merge_groups, "shared_donors": options.shared_donors}
    try:
        combined = tn.pp.combine(datasets, columns, units=stated, donor_key=donors, **joining)
    except ValueError as error:
        if str(error).startswith(f"In {COHORT!r}"):
            raise
        raise ValueError(str(error).replace("--units", "--reference-units")) from None
    if tissues and not options.donor_key and gtex.obs["donor"].duplicated().any():
        # Or a donor of several tissues would count as independent evidence in each.
        combined.obs[_GTEX_DONORS] = combined.obs["donor"].where(combined.obs[DATASET] == _GTEX)
        options.donor_key = _GTEX_DONORS
    return combined, combined.uns["combine"]["groupby"]


def _of(k: int, given: Sequence[Any]) -> Any:
    return given[k % len(given)] if given else None


def _first_of(adata: AnnData, *columns: str) -> str | None:
    return next((column for column in columns if column in adata.obs), None)


def _check_one_group(reference: AnnData, name: str, groupby: str) -> None:
    """A reference without the column of groups is one group, unless it describes its samples in other columns."""
    if several := label_columns(reference):
        raise ValueError(
            f"The reference {name!r} has no column {groupby!r}. Name its column of groups with --reference-groupby: "
            f"it has {listing(several)}."
        )


def _read(path: Path, samples: Path | None, groupby: str | None, options: SimpleNamespace) -> AnnData:
    groups = options.reference_group or None
    shared = gene_set(options) | {"allow_truncated": options.allow_truncated}
    if samples is not None and groupby is None and {"SAMPID", "SMTSD"} <= set(read_sample_table(samples).frame):
        return tn.io.read_gtex(path, samples, tissues=groups, **shared)
    groupby = groupby or ((options.groupby or _GROUPS) if groups else None)
    return tn.io.read_expression(path, samples, groupby=groupby, groups=groups, **shared)
