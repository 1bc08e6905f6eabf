"""Tables and options between R and Python. R/convert.R is the other side."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from transnet._utils.checks import check_choice
from transnet._utils.messages import listing

# R has no use for these, or sets them itself.
_PYTHON_ONLY = ("adata", "groupby", "layer", "key", "key_added", "keep_as", "copy", "ax", "show")
# These options arrive as the columns of a table.
_TABLES = ("known", "modules")


def invoke(function: Callable, *arguments: Any, options: Any, **fixed: Any) -> Any:
    """Call with the user's options, which arrive as a list if there are none."""
    parameters = inspect.signature(function).parameters
    names = list(parameters)[len(arguments) :]
    for name in (options := dict(options)):
        check_choice(name, "option", [name for name in names if name not in (*_PYTHON_ONLY, *fixed)])
    required = [name for name in names if parameters[name].default is inspect.Parameter.empty]
    if lacking := [name for name in required if name not in (*options, *fixed)]:
        raise ValueError(f"This needs the option(s) {listing(lacking)}.")
    options |= {name: pd.DataFrame(options[name]) for name in _TABLES if isinstance(options.get(name), Mapping)}
    return function(*arguments, **options, **fixed)


def from_r_table(columns: Any, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: from_r_column(column) for name, column in dict(columns).items()}, index=pd.Index(names))


def from_r_column(column: Any) -> Any:
    return pd.Categorical.from_codes(column["codes"], column["levels"]) if isinstance(column, dict) else column.copy()


def to_r_table(columns: Any) -> dict[str, Any]:
    return {str(name): to_r_column(column) for name, column in columns.items()}


def to_r_column(column: Any) -> Any:
    """In the types that R has: logical, integer, double, and text as codes into its levels."""
    values = pd.Series(column)
    if values.dtype.kind == "b" and not values.hasnans:
        return values.to_numpy(bool)
    if values.dtype.kind in "iu" and not values.hasnans and (values.abs() <= np.iinfo(np.int32).max).all():
        return values.to_numpy(np.int32)
    if values.dtype.kind in "biuf":
        return values.to_numpy(float, na_value=np.nan)
    if not isinstance(values.dtype, pd.CategoricalDtype):
        values = values.map(str, na_action="ignore").astype("category")
    return {"codes": values.cat.codes.to_numpy(np.int32), "levels": texts(values.cat.categories)}


def to_r_matrix(values: Any) -> Any:
    return sparse.csc_matrix(values, dtype=float) if sparse.issparse(values) else np.asarray(values, float)


def texts(values: Any) -> np.ndarray:
    return np.array([str(value) for value in values], str)
