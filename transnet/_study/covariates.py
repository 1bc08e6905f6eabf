"""The columns that are regressed out of a group. Numbers are amounts, and text and categories are labels."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from pandas.api.types import is_numeric_dtype
from scipy import sparse

from transnet._data.samples import check_no_code_for_missing, obs_column, text_among_numbers
from transnet._utils.checks import check_choice
from transnet._utils.messages import listing, logger

# The names of things that are numbered, and never measured. Files and R do not tell such numbers from amounts.
_NUMBERED = re.compile(
    r"(?i)(batch|plate|lane|(?<![a-z])run|(?<![a-z])site|chip|flow.?cell|donor|patient|subject)[\W_]*(id|no|number)?$"
)


class Covariates:
    def __init__(self, adata: AnnData, keys: str | Iterable[str] | None) -> None:
        keys = [] if keys is None else [keys] if isinstance(keys, str) else keys
        self._names, self._tables = adata.obs_names, {key: _table(adata, key) for key in sorted(keys, key=str)}
        self.keys = list(self._tables)
        for key, table in self._tables.items():
            if table.size and table.isna().all(axis=None):
                raise ValueError(f"The covariate {key!r} is missing for every sample.")
            if _NUMBERED.search(str(key)) and table.shape[1] == 1 and _may_be_labels(table.iloc[:, 0]):
                logger.warning(
                    f"The numbers of the covariate {key!r} are taken for labels. Rename it if they are amounts."
                )
                table = self._tables[key] = table.astype("category")
            for _, column in table.items():
                _check_type(column, key)

    def of(self, label: str, rows: np.ndarray) -> np.ndarray:
        """A column for each number and for each level of a factor. One that the whole group lacks is skipped."""
        parts = [np.empty((len(rows), 0))]
        for key, table in self._tables.items():
            for _, column in table.iloc[rows].items():
                if (missing := column.isna().to_numpy()).all():
                    continue
                if missing.any():
                    raise ValueError(
                        f"The covariate {key!r} is missing for {listing(self._names[rows[missing]])} in {label!r}. "
                        "Fill it in, or remove those samples."
                    )
                table_of_numbers = column.to_frame() if is_numeric_dtype(column) else pd.get_dummies(column.astype(str))
                parts.append(table_of_numbers.to_numpy(float))
        return np.hstack(parts)


def _check_type(column: pd.Series, key: str) -> None:
    """A file has no types, so refuse a column whose type its reader may well have got wrong."""
    # A label that one sample has would only remove that sample.
    if (strays := text_among_numbers(column)) and (column.value_counts() == 1).any():
        raise ValueError(
            f"The covariate {key!r} holds numbers, but also {listing(strays, 3)}. Correct those cells or, "
            "if it holds labels, start each with a letter."
        )
    if is_numeric_dtype(column):
        check_no_code_for_missing(column, f"The covariate {key!r}")


def _may_be_labels(column: pd.Series) -> bool:
    """Whether it holds whole numbers that repeat. Two values are the same either way."""
    values = np.unique(column.dropna().to_numpy(float)) if is_numeric_dtype(column) else np.empty(0)
    return 2 < len(values) < column.count() and not (values % 1).any()


def _table(adata: AnnData, key: str) -> pd.DataFrame:
    if key in adata.obs.columns:
        table = obs_column(adata, key).to_frame()
    else:
        check_choice(key, "covariate", [*adata.obs.columns, *adata.obsm])
        stored = adata.obsm[key]
        dense = stored.toarray() if sparse.issparse(stored) else stored
        table = dense if isinstance(dense, pd.DataFrame) else pd.DataFrame(np.asarray(dense))
    return table.mask(table.isin([np.inf, -np.inf]))
