"""The estimated precision matrix."""

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._data.samples import Label


def precision(adata: AnnData, target: Label | None = None, *, key: str = "transnet") -> pd.DataFrame:
    """One target's estimate O, as ``(O + O') / 2``. `target` may be left out if there is only one.

    Returns
    -------
    Genes x genes, in the units of the input: the standardised estimate over the genes' standard deviations.
    It is not debiased, it borrows from the sources, and its nonzero entries are not the tested edges.
    """
    entry = _store.read_networks(adata, key)
    upper, names = entry.single(target).precision, entry.genes.names
    matrix = np.zeros(upper.shape)
    matrix[upper.row, upper.col] = matrix[upper.col, upper.row] = upper.data
    return pd.DataFrame(matrix, index=names, columns=names, copy=False)
