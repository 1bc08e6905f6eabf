"""The real cells that scanpy ships."""

import warnings

import numpy as np
from anndata import AnnData

from transnet._data import plain

_LEAST_CELLS = 20
_LEAST_DETECTED = 0.1


def pbmc() -> AnnData:
    """Blood cells of one donor (10x Genomics; Zheng et al. 2017), from scanpy's `pbmc68k_reduced`. Needs no download.

    Returns
    -------
    Log-normalised expression of the seven cell types in `obs["bulk_labels"]` that have at least 20 cells, for the
    genes that are detected in a tenth of the cells of each.

    Examples
    --------
    >>> pbmc().shape
    (660, 424)
    """
    import scanpy as sc

    with warnings.catch_warnings(action="ignore"):  # about the age of scanpy's file
        cells = sc.datasets.pbmc68k_reduced()
    labels = cells.obs["bulk_labels"]
    kept = (labels.map(labels.value_counts()).astype(int) >= _LEAST_CELLS).to_numpy()
    values, obs = cells.raw.X[kept].toarray(), cells.obs.loc[kept, ["bulk_labels", "n_counts", "percent_mito", "phase"]]
    obs["bulk_labels"] = obs["bulk_labels"].cat.remove_unused_categories()
    detected = [(values[obs["bulk_labels"] == label] > 0).mean(axis=0) for label in obs["bulk_labels"].cat.categories]
    genes = np.min(detected, axis=0) >= _LEAST_DETECTED
    var = plain.frame(cells.raw.var.loc[genes, []])
    return AnnData(values[:, genes], obs=plain.frame(obs), var=var, obsm={"X_umap": cells.obsm["X_umap"][kept]})
