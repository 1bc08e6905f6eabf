"""The estimated precision matrix."""

from __future__ import annotations

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._samples import Label


def precision(adata: AnnData, target: Label | None = None, *, key: str = "transnet") -> pd.DataFrame:
    """One target's estimate O, as ``(O + O') / 2``. `target` may be left out if there is only one.

    Returns
    -------
    Genes x genes, in the units of the input: the standardised estimate over the genes' standard deviations.
    It is not debiased, it borrows from the sources, and its nonzero entries are not the tested edges.
    """
    entry = _store.read(adata, key)
    network, names = entry.single(target), entry.genes.names
    stored, scale = network["precision"], network["scale"]
    first, second = stored["first"], stored["second"]
    matrix = np.zeros((len(names), len(names)))
    matrix[first, second] = matrix[second, first] = stored["value"] / scale[first] / scale[second]
    return pd.DataFrame(matrix, index=names, columns=names, copy=False)
