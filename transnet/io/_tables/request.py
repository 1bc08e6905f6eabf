"""What the caller wants from an expression file."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from transnet._data.samples import Label
from transnet._gene_sets.matching import Matcher
from transnet.io._tables.layout import Axis
from transnet.io._tables.sample_table import chosen_rows, describe, report_near_labels


@dataclass(frozen=True)
class Request:
    samples: pd.DataFrame | None = None
    sample_key: str | None = None
    groupby: str | None = None
    groups: Label | Iterable[Label] | None = None
    genes: Matcher | None = None
    genes_in: Axis | None = None
    sheet: str | None = None
    decimal: str | None = None
    allow_truncated: bool = False
    dtype: type[np.floating] = np.float64

    def choose_samples(self, obs: pd.DataFrame, data_name: str) -> tuple[pd.DataFrame, np.ndarray]:
        """The description of the wanted samples, and their positions."""
        if self.samples is not None:
            obs = describe(obs, self.samples, self.sample_key, data_name)
        rows = chosen_rows(obs, self.groupby, self.groups)
        report_near_labels(obs, self.groupby)
        obs = obs.iloc[rows].copy()
        for name in obs.select_dtypes("category") if self.groups is not None else ():
            obs[name] = obs[name].cat.remove_unused_categories()
        return obs, rows
