"""Text in the forms that h5ad, zarr and R's readers all accept, which pandas 3's own strings are not."""

from collections.abc import Iterable

import numpy as np
import pandas as pd


def strings(values: Iterable[object]) -> np.ndarray:
    return np.array([str(value) for value in values], dtype=object)


def index(values: Iterable[object]) -> pd.Index:
    return pd.Index(strings(values), dtype=object)


def categories(values: Iterable[object]) -> pd.Categorical:
    """Text as categories. Missing values stay missing."""
    found = pd.Categorical([None if pd.isna(value) else str(value) for value in values])
    return pd.Categorical.from_codes(found.codes, index(found.categories))


def frame(table: pd.DataFrame) -> pd.DataFrame:
    """A table for `obs` or `var`: numbers as they are, all else as categories."""
    columns = {str(name): _column(column) for name, column in table.items()}
    return pd.DataFrame(columns, index=index(table.index))


def _column(column: pd.Series) -> object:
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = column.cat.categories
        labels = labels if pd.api.types.is_numeric_dtype(labels) else index(labels)
        return pd.Categorical.from_codes(column.cat.codes, labels, column.cat.ordered)
    return column.array if pd.api.types.is_numeric_dtype(column) else categories(column)
