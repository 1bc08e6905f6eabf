"""Modules: their genes, and their scores in the samples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._data import plain
from transnet._data.samples import Label
from transnet._utils.docs import shared_parameters
from transnet.get._tables import gene_columns


@shared_parameters
def modules(
    adata: AnnData, target: Label | Sequence[Label] | None = None, *, key: str = "transnet_modules"
) -> pd.DataFrame:
    """The module of every gene in each target: the largest module first, and in each the most central gene.

    Parameters
    ----------
    $with_modules
    $targets
    $key

    Returns
    -------
    A table of `target`, `gene`, any `symbol`, `module` (``"M1"``, ``"M2"`` and so on, or ``"unassigned"``) and
    `membership`: the gene's correlation with the mean of its module in the target, which is missing if it has none.
    Each target numbers its own modules, so M1 of one is not M1 of another.

    Examples
    --------
    $example_modules
    >>> tn.get.modules(adata).columns.tolist()
    ['target', 'gene', 'module', 'membership']
    """
    entry, tables = _store.read_modules(adata, key), []
    for label, found in entry.select(target).items():
        columns = {"target": label, **gene_columns(entry.genes), "module": found.labels, "membership": found.membership}
        tables.append(pd.DataFrame(columns).iloc[np.lexsort([-found.membership, found.module, found.module < 0])])
    return pd.concat(tables, ignore_index=True)


@shared_parameters
def module_scores(adata: AnnData, target: Label | None = None, *, key: str = "transnet_modules") -> pd.DataFrame:
    """How high each module is in each of a target's samples.

    Parameters
    ----------
    $with_modules
    $one_target
    $key

    Returns
    -------
    Samples x modules. A score is the mean of the module's standardised genes, scaled to a variance of one.
    Nothing is regressed out of it.

    Examples
    --------
    $example_modules
    >>> adata.obs["M1"] = tn.get.module_scores(adata)["M1"]
    """
    found = _store.read_modules(adata, key).single(target)
    return pd.DataFrame(found.scores, index=plain.index(found.samples), columns=plain.index(found.names), copy=True)
