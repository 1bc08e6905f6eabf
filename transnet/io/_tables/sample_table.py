"""The table that describes the samples, and the choice of groups from it."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from transnet._data import plain
from transnet._data.samples import Label, as_labels, rows_by_label
from transnet._data.symbols import spelling
from transnet._utils.files import FilePath
from transnet._utils.messages import listing, unknown, warn
from transnet._utils.terms import option
from transnet.io._tables.table import MISSING, open_table


def loosely(sample: object) -> str:
    """A sample's id in one case and with one punctuation mark, since R turns GTEX-1117F into GTEX.1117F."""
    return re.sub(r"\W", ".", str(sample).strip()).casefold()


def read_sample_table(samples: FilePath | pd.DataFrame) -> pd.DataFrame:
    """The table with its ids in some column. A file's cells stay text, so that an id such as 007 survives."""
    if isinstance(samples, pd.DataFrame):
        if isinstance(samples.index, pd.RangeIndex) or samples.index.name in samples.columns:
            return samples.reset_index(drop=True)
        return samples.reset_index(names=samples.index.name or "_index")
    table = open_table(Path(samples))
    width, rows = len(table.header), []
    for row in table.rows:
        if any(row.cells[width:]):
            raise ValueError(f"{table.name}, line {row.number} has more cells than the header's {width}.")
        rows.append((row.cells + [""] * width)[:width])
    return pd.DataFrame(rows, columns=column_names(table.header), dtype=object)


def column_names(header: Sequence[object]) -> list[str]:
    """Distinct names that h5ad can store."""
    names: list[str] = []
    for k, title in enumerate(header, 1):
        name = str(title).lstrip("#").strip().replace("/", "_") or f"column_{k}"
        names.append(f"{name}_{k}" if name in names or name == "_index" else name)
    return names


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Columns of text as numbers, where that loses nothing, or else as categories."""
    return plain.frame(pd.DataFrame({name: _typed(column) for name, column in table.items()}, index=table.index))


def _typed(column: pd.Series) -> pd.Series:
    if not pd.api.types.is_string_dtype(column.dtype) or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    text = pd.Series([None if pd.isna(v) else str(v).strip() for v in column], column.index, object)
    # "-" and "." stand for a missing number, but are also strands and labels.
    text = text.mask(text.isin(MISSING - {"-", "."}))
    filled = text.mask(text.isin(MISSING)).dropna()
    decimal = filled.map(lambda cell: re.sub(r"^(-?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", cell)).astype(object)
    numbers = pd.to_numeric(decimal, errors="coerce")
    is_code = any(re.match(r"0\d", cell) for cell in filled)
    return text if is_code or numbers.isna().any() else numbers.reindex(column.index)


def describe(obs: pd.DataFrame, table: pd.DataFrame, key: str | None, data_name: str) -> pd.DataFrame:
    """`obs` with the table's columns. Samples that the table lacks get missing values."""
    key = _id_column(obs.index, table, key, data_name)
    ids = [str(value).strip() for value in table[key]]
    names: list[str] = list(obs.index)
    # Exact ids are enough unless some are not found, and loose ones must not confuse two samples.
    if not set(names) <= set(ids) and len(set(map(loosely, names))) == len(names):
        names, ids = list(map(loosely, names)), list(map(loosely, ids))
    rows = table.drop(columns=key).set_axis(plain.index(ids))
    rows = rows[rows.index.isin(names)]
    rows = rows[~rows.astype(str).assign(_id=rows.index).duplicated().to_numpy()]
    if rows.index.has_duplicates:
        repeated = listing(rows.index[rows.index.duplicated()].unique())
        raise ValueError(f"The sample table has rows that disagree for {repeated} in column {key!r}.")
    if len(absent := obs.index[~pd.Index(names).isin(rows.index)]):
        warn(
            f"{len(absent)} of the {len(obs)} samples of {data_name} are not in the sample table, so they are in no "
            f"group: {listing(absent, 3)}."
        )
    found = typed(rows.set_axis(column_names(list(rows.columns)), axis=1)).reindex(names).set_axis(obs.index)
    return plain.frame(pd.concat([obs.drop(columns=found.columns, errors="ignore"), found], axis=1))


def _id_column(names: pd.Index, table: pd.DataFrame, key: str | None, data_name: str) -> str:
    if key is not None and key not in table.columns:
        raise unknown("column of the sample table", key, table.columns)
    wanted = set(map(loosely, names))
    matches = {name: len(wanted & set(map(loosely, table[name]))) for name in ([key] if key else table.columns)}
    best = [name for name, count in matches.items() if count == max(matches.values())]
    if not best or not matches[best[0]]:
        raise ValueError(
            f"None of the {len(names)} samples of {data_name} ({listing(names, 3)}) is in the sample table, whose "
            f"columns are {listing(matches)}."
        )
    if any(list(map(loosely, table[name])) != list(map(loosely, table[best[0]])) for name in best[1:]):
        raise ValueError(
            f"The columns {listing(best)} of the sample table all hold ids. Choose one with {option('sample_key')}."
        )
    return best[0]


def with_gtex_donors(obs: pd.DataFrame) -> pd.DataFrame:
    """Add the donor that a GTEx id starts with."""
    found = [re.match(r"GTEX[-.](\w+)", name) for name in obs.index]
    if "donor" not in obs and any(found):
        obs["donor"] = plain.categories(f"GTEX-{match[1]}" if match else None for match in found)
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


def chosen_rows(obs: pd.DataFrame, groupby: str | None, groups: Label | Iterable[Label] | None) -> np.ndarray:
    """The samples of `groups`, in the order of the file."""
    if groupby is None:
        if groups is not None:
            raise ValueError(f"{option('groups')} needs {option('groupby')}, the column that holds them.")
        return np.arange(len(obs))
    if groupby not in obs.columns:
        raise unknown("column of the samples", groupby, obs.columns)
    rows = rows_by_label(obs[groupby])
    if groups is None:
        return np.arange(len(obs))
    return np.sort(np.concatenate([rows[label] for label in matching(groups, rows, str(groupby))]))


def report_near_labels(obs: pd.DataFrame, groupby: str | None) -> None:
    """Point out groups such as "Liver" and "liver", which are probably one."""
    for name in obs.columns:
        if name == groupby or spelling(name) in ("tissue", "group", "celltype"):
            labels = pd.Series(list(rows_by_label(obs[name])), dtype=object)
            if len(alike := labels[labels.map(str.casefold).duplicated(keep=False)]):
                warn(f"Labels in {name!r} differ only in case, and are separate groups: {listing(alike)}.")
