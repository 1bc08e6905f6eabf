"""What the caller wants from an expression file, and the description and choice of its samples."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

import numpy as np
import pandas as pd

from transnet._data import plain
from transnet._data.samples import Label, as_labels, cell_texts, report_near_labels, rows_by_label
from transnet._genes.matching import Matcher
from transnet._genes.symbols import spelling
from transnet._utils.messages import listing, unknown, warn
from transnet._utils.terms import option
from transnet.io._read.sample_table import SampleTable

Axis = Literal["rows", "columns"]
# The ids of GTEx and TCGA start with that of the donor.
_DONOR_ID = re.compile(r"GTEX[-.]\w+|TCGA[-.]\w\w[-.]\w{4}(?=[-.]\d\d)")
_DONOR_TITLES = ("donor", "donorid", "subjid", "subject", "subjectid", "patient", "patientid", "individual")


@dataclass(frozen=True)
class Request:
    samples: SampleTable | None = None
    phenotypes: SampleTable | None = None
    groupby: str | None = None
    groups: Label | Iterable[Label] | None = None
    genes: Matcher | None = None
    genes_in: Axis | None = None
    columns: Sequence[str] | None = None
    name_column: str | Literal[False] | None = None
    header: bool | None = None
    tx2gene: Mapping[str, str] | None = None
    sheet: str | None = None
    decimal: str | None = None
    allow_truncated: bool = False
    dtype: type[np.floating] = np.float64
    among_several: bool = False  # whether the file is joined to others of other samples

    def lists(self, name: str) -> bool:
        """Whether the sample table has this name."""
        return self.samples is not None and name in self.samples

    def choose_samples(
        self, obs: pd.DataFrame, data_name: str, only_listed: bool = False
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """The description of the wanted samples, and their positions. `only_listed` leaves out what the table lacks."""
        rows = np.arange(len(obs))
        if self.samples is not None:
            found, is_listed = self.samples.rows_for(list(obs.index), data_name, self.groupby)
            obs = plain.frame(pd.concat([obs.drop(columns=found.columns, errors="ignore"), found], axis=1))
            if len(absent := obs.index[~is_listed]):
                warn(
                    f"{len(absent)} of the {len(obs)} samples of {data_name} are not in the sample table, so they are "
                    f"{'left out' if only_listed else 'in no group'}: {listing(absent, 3)}."
                    + f" To keep one, add it to {option('samples')}."
                    * only_listed
                )
            rows = rows[is_listed] if only_listed else rows
        obs = obs.iloc[rows] if self.phenotypes is None else self._with_phenotypes(obs.iloc[rows], self.phenotypes)
        chosen = _chosen_rows(obs, self.groupby, self.groups)
        obs = obs.iloc[chosen].copy()
        for name in obs.select_dtypes("category") if self.groups is not None or only_listed else ():
            obs[name] = obs[name].cat.remove_unused_categories()
        return obs, rows[chosen]

    def _with_phenotypes(self, obs: pd.DataFrame, table: SampleTable) -> pd.DataFrame:
        """`obs` with the columns of a table that has a row for each donor. Columns that `obs` has already stay."""
        if not (titles := [title for known in _DONOR_TITLES for title in obs.columns if spelling(title) == known]):
            raise ValueError(
                "The phenotypes are joined by donor, but the samples have no column such as 'donor' or 'patient_id'."
            )
        own = [title for title in table.frame if spelling(title) in _DONOR_TITLES]
        table = replace(table, key=own[0]) if len(own) == 1 else table
        donors = cell_texts(obs[titles[0]])
        distinct = [donor for donor in dict.fromkeys(donors) if donor]
        try:
            found, is_listed = table.rows_for(distinct, f"the column {titles[0]!r}", self.groupby)
        except ValueError as error:
            raise ValueError(f"Cannot join the phenotypes to the donors. {error}") from None
        if len(absent := found.index[~is_listed]):
            warn(f"{len(absent)} of the {len(distinct)} donors are not in the phenotypes: {listing(absent, 3)}.")
        found = found.reindex(donors).set_axis(obs.index)
        return plain.frame(pd.concat([obs, found.drop(columns=obs.columns, errors="ignore")], axis=1))


def with_donors(obs: pd.DataFrame) -> pd.DataFrame:
    """Add the donor that a sample's id starts with."""
    found = [_DONOR_ID.match(name) for name in obs.index]
    if "donor" not in obs and any(found):
        obs["donor"] = plain.categories(match[0].replace(".", "-") if match else None for match in found)
    return obs


def matching(patterns: Label | Iterable[Label], labels: Iterable[str], kind: str) -> list[str]:
    """The labels that are named, or fit a pattern such as "Brain*" in any case."""
    labels, chosen = list(labels), set()
    for pattern in as_labels(patterns):
        fitting = [label for label in labels if fnmatchcase(label.casefold(), pattern.casefold())]
        if not (found := [pattern] if pattern in labels else fitting):
            raise unknown(kind, pattern, labels)
        chosen.update(found)
    if not chosen:
        raise ValueError(f"The list of {kind}s is empty.")
    return [label for label in labels if label in chosen]


def _chosen_rows(obs: pd.DataFrame, groupby: str | None, groups: Label | Iterable[Label] | None) -> np.ndarray:
    """The samples of `groups`, in the order of the file."""
    for name in obs.columns:
        if name == groupby or spelling(name) in ("tissue", "group", "celltype"):
            report_near_labels(obs[name], rows_by_label(obs[name]))
    if groupby is None:
        if groups is not None:
            raise ValueError(f"{option('groups')} needs {option('groupby')}, the column that holds them.")
        return np.arange(len(obs))
    if groupby not in obs.columns:
        raise unknown("column of the samples", groupby, obs.columns)
    if groups is None:
        return np.arange(len(obs))
    rows = rows_by_label(obs[groupby])
    return np.sort(np.concatenate([rows[label] for label in matching(groups, rows, str(groupby))]))
