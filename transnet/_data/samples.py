"""The one place that reads samples out of an AnnData, however its matrix is stored."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data.blocks import Block, blocks, dense
from transnet._data.views import behind
from transnet._utils.messages import listing, logger, unknown, warn
from transnet._utils.terms import option

Label = str | int | float
ALL_SAMPLES = "all"
# What clinical tables write, with either sign, for a missing number.
_NINES = (99, 999, 9999, 99999)
# What vireo, demuxlet, souporcell and Seurat's HTODemux write in place of a donor.
_NO_DONOR = ("doublet", "multiplet", "unassigned", "ambiguous", "negative")
COMBINE, DATASET = "combine", "dataset"


def in_memory(column: Any) -> pd.Series:
    """A column of `obs` or `var` as a Series, also where `read_lazy` left it on disk."""
    return column if isinstance(column, pd.Series) else column.compute().to_series()


def obs_column(adata: AnnData, name: str) -> pd.Series:
    """A column of `obs`, in memory."""
    if name not in adata.obs.columns:
        raise unknown("obs column", name, adata.obs.columns)
    return in_memory(adata.obs[name])


def numbers_in_obs(adata: AnnData, column: str) -> np.ndarray:
    return pd.to_numeric(obs_column(adata, column).astype(object), errors="coerce").to_numpy(float)


def as_labels(labels: Label | Iterable[Label]) -> list[str]:
    """One label or several, as distinct strings."""
    several = isinstance(labels, Iterable) and not isinstance(labels, str)
    return list(dict.fromkeys(label_text(label) for label in (labels if several else [labels])))  # type: ignore[union-attr]


def label_text(label: object) -> str:
    # A missing label, or R, turns integer labels into floats.
    return str(int(label)) if isinstance(label, float | np.floating) and float(label).is_integer() else str(label)


def rows_by_label(labels: pd.Series) -> dict[str, np.ndarray]:
    """The rows of each label, as text. The number 1 and the text "1" are one label."""
    column = pd.Categorical(labels)
    codes = defaultdict(list)
    for k, label in enumerate(column.categories):
        codes[label_text(label)].append(k)
    rows = {label: np.flatnonzero(np.isin(column.codes, found)) for label, found in codes.items()}
    return {label: found for label, found in rows.items() if len(found) and label.strip()}


def report_near_labels(column: pd.Series, labels: Collection[str]) -> None:
    """Point out groups such as "Liver" and "liver ", which are probably one, and labels of mixed types."""
    found = pd.Series(list(labels), dtype=object)
    bare = found.map(lambda label: "".join(normalize("NFKC", label).casefold().split()))
    if len(alike := found[bare.duplicated(keep=False)]):
        warn(f"Labels in {column.name!r} differ only in case or spaces, and are separate groups: {listing(alike)}.")
    spellings = Counter(map(label_text, column.dropna().unique()))
    if mixed := [label for label, count in spellings.items() if count > 1]:
        warn(f"{column.name!r} has {listing(mixed)} both as a number and as text. Each is taken for one group.")


def text_among_numbers(column: pd.Series) -> list[str]:
    """The few cells, such as "90+", that keep a column of numbers from being one."""
    if pd.api.types.is_numeric_dtype(column):
        return []
    cells = column.dropna().astype(str)
    is_number = cells.str.fullmatch(r"\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*").astype(bool)
    strays, numbers = list(cells[~is_number].unique()), cells[is_number].nunique()
    return strays if numbers > max(len(strays), 1) and is_number.mean() > 0.5 else []


def group_rows(
    adata: AnnData, groupby: str | None, groups: Label | Iterable[Label] | None = None
) -> dict[str, np.ndarray]:
    """The rows of each group that has samples, by label as text. Samples without a label are in no group."""
    rows = {ALL_SAMPLES: np.arange(adata.n_obs)}
    if groupby is not None:
        rows = rows_by_label(column := obs_column(adata, groupby))
        report_near_labels(column, rows)
    if groups is None:
        return rows
    wanted = as_labels(groups)
    for label in wanted:
        if label not in rows:
            raise unknown(f"group in obs[{groupby!r}]:", label, rows)
    return {label: rows[label] for label in wanted}


def matrix(adata: AnnData, layer: str | None = None) -> Any:
    """`X` or a layer, as it is stored."""
    if layer is not None:
        if layer not in adata.layers:
            raise unknown("layer", layer, [name for name in adata.layers if name is not None])
        return adata.layers[layer]
    if (stored := adata.X) is None:
        raise ValueError(f"adata.X is empty. Name a layer with {option('layer')}.")
    return stored


def read_blocks(
    adata: AnnData, rows: np.ndarray, columns: np.ndarray | None = None, layer: str | None = None
) -> Iterator[Block]:
    """Yield `rows` by `columns`, some rows at a time, in the stored type. Sparse data come as CSR."""
    whole, stored_rows, stored_columns = behind(adata)
    return blocks(
        matrix(whole, layer), stored_rows[rows], stored_columns if columns is None else stored_columns[columns]
    )


def read_chunks(
    adata: AnnData, rows: np.ndarray, columns: np.ndarray | None = None, layer: str | None = None
) -> Iterator[np.ndarray]:
    """Yield `rows` by `columns` as dense float64 arrays, a bounded number of values at a time."""
    for block in read_blocks(adata, rows, columns, layer):
        yield np.asarray(dense(block), dtype=np.float64, order="C")


def read_values(
    adata: AnnData, rows: np.ndarray, columns: np.ndarray | None = None, layer: str | None = None
) -> np.ndarray:
    """`rows` by `columns` as one dense float64 array that the caller owns."""
    return np.concatenate(list(read_chunks(adata, rows, columns, layer)))


def check_no_code_for_missing(numbers: pd.Series, what: str) -> None:
    """Refuse a run of nines, such as -999, that has another sign or order of magnitude than all other values."""
    values = numbers.dropna().to_numpy(float)
    is_code = np.isin(np.abs(values), _NINES)
    if len(np.unique(rest := values[~is_code])) > 1:
        for code in np.unique(values[is_code]):
            if code < 0 <= rest.min() or abs(code) > 10 * np.abs(rest).max():
                raise ValueError(
                    f"{what} has the value {code:g}, far from all others, which looks like a code for a missing value. "
                    "Write those cells as NA."
                )


def without_non_donors(adata: AnnData, rows: dict[Any, np.ndarray], donor_key: str | None) -> dict[Any, np.ndarray]:
    """Each group without the cells that a demultiplexer could give to no donor."""
    if donor_key is None:
        return rows
    donors = obs_column(adata, donor_key)
    if not (found := [label for label in donors.dropna().unique() if str(label).strip().casefold() in _NO_DONOR]):
        return rows
    is_donor = ~donors.isin(found).to_numpy()
    logger.warning(f"Left out {(~is_donor).sum()} cells whose donor is {listing(found)}.")
    return {label: some[is_donor[some]] for label, some in rows.items()}


def cohort_groups(adata: AnnData, groups: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The rows of `groups` that `combine` took from its first data set; all of them in other data."""
    if COMBINE not in adata.uns or DATASET not in adata.obs.columns:
        return groups
    own = obs_column(adata, DATASET).astype(str).to_numpy() == adata.uns[COMBINE]["cohort"]
    return {label: rows[own[rows]] for label, rows in groups.items() if own[rows].any()} or groups


def chosen_groups(
    adata: AnnData, groupby: str | None, groups: Label | Iterable[Label] | None = None
) -> dict[str, np.ndarray]:
    """The rows of each group, of which there is at least one."""
    if not adata.n_obs or not adata.n_vars:
        raise ValueError(f"The data are empty: {adata.n_obs} samples x {adata.n_vars} genes.")
    if groupby is None and groups is not None:
        raise ValueError(f"{option('groups')} needs groupby, the column of obs that holds them.")
    if not (rows := group_rows(adata, groupby, groups)):
        raise ValueError(
            f"No sample has a label in obs[{groupby!r}]." if groups is None else f"{option('groups')} is empty."
        )
    return rows
