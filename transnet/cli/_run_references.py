"""`transnet run --reference`: join DATA to public data sets."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from anndata import AnnData

import transnet as tn
from transnet._utils.messages import listing
from transnet._utils.terms import speaking
from transnet.cli._reporting import ReferenceTerms
from transnet.cli._run_reading import gene_set, label_columns
from transnet.io._samples.read import read_sample_table

COHORT = "cohort"
_GROUPS = "tissue"


def with_references(adata: AnnData, options: SimpleNamespace, units: str) -> tuple[AnnData, str]:
    """All data sets as one, each normalised in its own units; and the column of its groups."""
    groupby = options.groupby or _GROUPS
    datasets, stated = {COHORT: adata}, {COHORT: units}
    columns = {COHORT: options.groupby if options.groupby in adata.obs else None}
    donors = {COHORT: options.donor_key}
    for k, path in enumerate(options.reference):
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
    table = None if samples is None else read_sample_table(samples)
    groups = options.reference_group or None
    shared = gene_set(options) | {"allow_truncated": options.allow_truncated}
    if table is not None and groupby is None and {"SAMPID", "SMTSD"} <= set(table.columns):
        return tn.io.read_gtex(path, table, tissues=groups, **shared)
    groupby = groupby or ((options.groupby or _GROUPS) if groups else None)
    return tn.io.read_expression(path, table, groupby=groupby, groups=groups, **shared)
