"""The groups that a preparing step looks at."""

from collections.abc import Iterable

import numpy as np
from anndata import AnnData

from transnet._data.samples import Label, group_rows
from transnet._utils.terms import option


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
