"""The estimated precision matrix."""

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._data.samples import Label
from transnet._utils.docs import shared_parameters


@shared_parameters
def precision(adata: AnnData, target: Label | None = None, *, key: str = "transnet") -> pd.DataFrame:
    """One target's precision matrix: the estimated inverse of the genes' covariance matrix, made symmetric.

    Parameters
    ----------
    $fitted
    $one_target
    $key

    Returns
    -------
    Genes x genes, in the units of the input: the standardised estimate over the genes' standard deviations.
    It borrows from the sources and is shrunk towards zero. Its nonzero entries are not the tested edges.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20)
    >>> tn.tl.network(adata, "tissue", target="target")
    >>> tn.get.precision(adata).shape
    (20, 20)
    """
    entry = _store.read_networks(adata, key)
    upper, names = entry.single(target).precision, entry.genes.names
    matrix = np.zeros(upper.shape)
    matrix[upper.row, upper.col] = matrix[upper.col, upper.row] = upper.data
    return pd.DataFrame(matrix, index=names, columns=names, copy=False)
