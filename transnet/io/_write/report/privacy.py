"""Keep the names of donors and samples out of the report.

They can get in only as labels: of the groups, or of a trait's levels. Such labels are replaced by pseudonyms.
"""

import re
from collections.abc import Collection, Iterable, Mapping

import pandas as pd
from anndata import AnnData

from transnet._data.decide_units import PSEUDOBULK
from transnet._data.samples import as_labels, label_text, obs_column, rows_by_label
from transnet._utils.messages import listing, logger
from transnet.get._sharing import PARTIAL_CORR_IN
from transnet.io._write.preparation import recorded
from transnet.io._write.results import Results

_WHO = "donor|patient|subj(ect)?|ind(iv|ividual)?|participant|person|samp(le)?|specimen|mouse|animal"
_ID = r"[\W_]?(id|name|code|barcode|number|no|label)"
# "donor", "SUBJID", "bcr_patient_barcode" and Seurat's "orig.ident", but not "donor_sex", "type_of_sample" or "case".
_TITLE = re.compile(rf"(?!is_|.*_of_)(.*[\W_])?(({_WHO})s?({_ID})?|(pt|case){_ID}|orig.ident)|id|name", re.I)
# "patient 7" and "Donor_A12", under any title.
_LABEL = re.compile(rf"(?<![a-z])({_WHO})[\W_]*[a-z]?\d", re.I)
# Stages, grades and days have at most two digits, and serial numbers have more.
_SERIAL_NUMBER = re.compile(r"\d{3}")
# Two labels with one sample each are more likely two conditions than two people's other names.
_LEAST_OTHER_NAMES = 3
# The columns of the tables that hold labels of groups: one in a cell, or several.
_ONE_GROUP, _SEVERAL_GROUPS = (
    ("target", "source", "group", "group_a", "group_b"),
    ("edge_in", "stands_out", "other_sign_in"),
)


def group_pseudonyms(results: Results) -> dict[str, str]:
    """For the groups that are donors or samples. To name one as a target is to ask for its name."""
    entries = [results.networks, *results.comparisons.values(), *results.evaluations.values()]
    fitted = [label for one in results.networks.networks.values() for label in (one.target, *one.sources["source"])]
    private: list[str] = []
    for groupby in dict.fromkeys(entry.params["groupby"] for entry in entries if "groupby" in entry.params):
        # A result can outlive the table of samples.
        labels = rows_by_label(obs_column(results.adata, groupby)) if groupby in results.adata.obs.columns else fitted
        private += _private(results, groupby, list(dict.fromkeys(labels)))
    asked = [] if results.target is None else as_labels(results.target)
    pseudonyms = _numbered("group", (label for label in private if label not in asked))
    if pseudonyms:
        logger.warning(
            f"The groups {listing(pseudonyms, 3)} seem to be donors or samples, so the report calls them "
            f"{listing(pseudonyms.values(), 3)}. The exported tables name them."
        )
    return pseudonyms


def without_names(results: Results, table: pd.DataFrame) -> pd.DataFrame:
    """The table with pseudonyms in its cells and its headings."""
    if "trait" in table and "level" in table:
        table = table.assign(level=_levels(results, table))
    if not results.pseudonyms:
        return table
    columns = {name: table[name].map(results.named) for name in _ONE_GROUP if name in table}
    for name in (name for name in _SEVERAL_GROUPS if name in table):
        columns[name] = table[name].map(lambda labels: "; ".join(map(results.named, labels.split("; "))))
    headings = {PARTIAL_CORR_IN + label: PARTIAL_CORR_IN + name for label, name in results.pseudonyms.items()}
    return table.assign(**columns).rename(columns=headings)


def _levels(results: Results, table: pd.DataFrame) -> list[str]:
    pseudonyms: dict[str, Mapping[str, str]] = {}
    for trait in table.loc[table["level"] != "", "trait"].unique():
        labels = list(rows_by_label(obs_column(results.adata, trait)))
        # Where the fit was told of no donors, only their labels can give them away.
        are_serial = "donor_key" not in results.networks.params and all(map(_SERIAL_NUMBER.search, labels))
        pseudonyms[trait] = _numbered("level", labels if are_serial else _private(results, trait, labels))
        if pseudonyms[trait]:
            logger.warning(
                f"The levels of the trait {trait!r} seem to be donors or samples, so the report numbers them. "
                "The exported tables name them."
            )
    return [pseudonyms.get(trait, {}).get(level, level) for trait, level in table[["trait", "level"]].to_numpy()]


def _private(results: Results, title: str, labels: Collection[str]) -> list[str]:
    """Those labels of a column of `obs` that name a donor or a sample, or stand for one."""
    adata, keys = results.adata, _donor_keys(results)
    if title in keys or _TITLE.fullmatch(title):
        return list(labels)
    private = {label for label in labels if _LABEL.search(label)}
    if title in adata.obs.columns:
        titles = [name for name in adata.obs.columns if name in keys or _TITLE.fullmatch(str(name))]
        for individuals in (pd.Series(adata.obs_names), *(obs_column(adata, name) for name in titles)):
            private |= _of_one_individual(adata, title, individuals)
    return [label for label in labels if label in private]


def _of_one_individual(adata: AnnData, title: str, individuals: pd.Series) -> set[str]:
    """Labels that only one individual has: all if each is so, and else those that repeat the individual's name."""
    rows = rows_by_label(obs_column(adata, title))
    owners = {label: individuals.iloc[some].dropna().unique() for label, some in rows.items()}
    owner = {label: label_text(found[0]) for label, found in owners.items() if len(found) == 1}
    if len(owner) == len(rows) and len(set(owner.values())) >= _LEAST_OTHER_NAMES:
        return set(owner)
    # A single character is in many labels by chance.
    return {label for label, name in owner.items() if len(name) > 1 and name in label}


def _donor_keys(results: Results) -> set[str]:
    params = [results.networks.params, *recorded(results.adata, PSEUDOBULK).values()]
    params += [entry.params for entry in (*results.comparisons.values(), *results.evaluations.values())]
    return {str(some["donor_key"]) for some in params if "donor_key" in some}


def _numbered(noun: str, labels: Iterable[str]) -> dict[str, str]:
    return {label: f"unnamed {noun} {number}" for number, label in enumerate(dict.fromkeys(labels), 1)}
