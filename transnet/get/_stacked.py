"""Join the targets' tables."""

from collections.abc import Sequence

import pandas as pd


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """An empty table would change the types of the others' columns."""
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
