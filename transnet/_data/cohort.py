"""Which samples of combined data sets are the user's own."""

import numpy as np
from anndata import AnnData

from transnet._data.samples import obs_column

COMBINE, DATASET = "combine", "dataset"


def cohort_groups(adata: AnnData, groups: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The rows of `groups` that `combine` took from its first data set; all of them in other data."""
    if COMBINE not in adata.uns or DATASET not in adata.obs.columns:
        return groups
    own = obs_column(adata, DATASET).astype(str).to_numpy() == adata.uns[COMBINE]["cohort"]
    return {label: rows[own[rows]] for label, rows in groups.items() if own[rows].any()} or groups
