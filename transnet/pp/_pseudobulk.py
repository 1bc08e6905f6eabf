"""Cells to one sample for each donor and cell type."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from scipy import sparse

from transnet._data import plain
from transnet._data.samples import Label, group_rows, read_blocks
from transnet._data.subset import table
from transnet._data.units import LIBRARY_GENES, LIBRARY_SIZE, guess_units
from transnet._gene_sets.matching import GENE_SET_KEY
from transnet._utils import terms
from transnet._utils.messages import listing, logger
from transnet._utils.terms import option
from transnet.pp._groups import chosen_groups


def pseudobulk(
    adata: AnnData,
    groupby: str,
    donor_key: str,
    *,
    groups: Label | Iterable[Label] | None = None,
    min_cells: int = 10,
    layer: str | None = None,
) -> AnnData:
    """Sum the counts of each donor's cells of each type.

    Cells of one donor are not independent samples, but donors are. The result is ready for :func:`normalize`.

    Parameters
    ----------
    adata
        Cells by genes, with raw counts. It is read in chunks and not changed.
    groupby
        The column of `obs` that holds the cell types.
    donor_key
        The column of `obs` that holds the donors.
    groups
        Sum these cell types only.
    min_cells
        Leave out a donor's cell type if it has fewer cells.
    layer
        The layer that holds the counts, if `X` does not.

    Returns
    -------
    A new object with these fields:

    `X`
        The sums, dense.
    `obs`
        `groupby`, `donor_key`, `n_cells`, and each column that has one value in every sample, such as the donor's age.
        `library_size` is summed, if the cells have it.
    `var`
        As in `adata`.
    `uns["removed_samples"]`
        The samples with too few cells, if any: the arrays `sample`, `step`, `reason` and `group`.
    """
    if groupby == donor_key:
        raise ValueError(f"groupby and donor_key are both {groupby!r}. Name the cell types, then the donors.")
    members = _cells_by_sample(adata, groupby, donor_key, groups)
    small = [sample for sample, cells in members.items() if len(cells) < min_cells]
    if len(small) == len(members):
        most = max(map(len, members.values()), default=0)
        raise ValueError(f"No donor has min_cells={min_cells} cells of one type: the most is {most}.")
    members = {sample: cells for sample, cells in members.items() if len(cells) >= min_cells}
    sample_of_cell = np.full(adata.n_obs, -1)
    for k, cells in enumerate(members.values()):
        sample_of_cell[cells] = k
    rows = np.flatnonzero(sample_of_cell >= 0)
    if guess_units(read_blocks(adata, rows, layer=layer)) == "log":
        layers = listing(name for name in adata.layers if name is not None) or "none"
        raise ValueError(
            f"pseudobulk sums raw counts, but the data look logged. Name them with {option('layer')} (found: {layers})."
        )

    obs = _shared_annotations(table(adata.obs).iloc[rows], sample_of_cell[rows], summed_x=layer is None)
    obs[groupby], obs[donor_key] = zip(*members, strict=True)
    obs["n_cells"] = [len(cells) for cells in members.values()]
    obs.index = _names(members)
    sums = _sums(adata, rows, sample_of_cell[rows], layer)
    result = AnnData(sums, obs=plain.frame(obs), var=plain.frame(table(adata.var)))
    result.uns.update({key: adata.uns[key] for key in (LIBRARY_GENES, GENE_SET_KEY) if key in adata.uns})
    if small:
        reason = f"with fewer than {min_cells} cells"
        record = {"sample": _names(small), "step": ["pseudobulk"] * len(small), "reason": [reason] * len(small)}
        record["group"] = [group for group, _ in small]
        result.uns["removed_samples"] = {field: plain.strings(values) for field, values in record.items()}
        logger.warning(
            f"pseudobulk left out {len(small)} of {len(small) + len(members)} samples {reason} "
            f"({listing(record['sample'])}). See {terms.record('removed_samples')}."
        )
    return result


def _cells_by_sample(
    adata: AnnData, groupby: str, donor_key: str, groups: Label | Iterable[Label] | None
) -> dict[tuple[str, str], np.ndarray]:
    types, donors = chosen_groups(adata, groupby, groups), group_rows(adata, donor_key)
    donor_names, donor_of_cell = list(donors), np.full(adata.n_obs, -1)
    for k, cells in enumerate(donors.values()):
        donor_of_cell[cells] = k
    members = {
        (group, donor_names[k]): cells[donor_of_cell[cells] == k]
        for group, cells in types.items()
        for k in np.unique(donor_of_cell[cells])
        if k >= 0
    }
    considered = adata.n_obs if groups is None else sum(map(len, types.values()))
    if unlabelled := considered - sum(map(len, members.values())):
        logger.warning(f"pseudobulk left out {unlabelled} cells without a label in {groupby!r} or {donor_key!r}.")
    return members


def _names(samples: Iterable[tuple[str, str]]) -> list[str]:
    return list(make_index_unique(plain.index(f"{donor}_{group}" for group, donor in samples)))


def _shared_annotations(cells: pd.DataFrame, samples: np.ndarray, summed_x: bool) -> pd.DataFrame:
    by_sample = cells.drop(columns=[LIBRARY_SIZE, "log_library_size"], errors="ignore").groupby(samples)
    shared = by_sample.first().loc[:, by_sample.nunique(dropna=False).max() == 1].copy()
    if summed_x and LIBRARY_SIZE in cells:
        shared[LIBRARY_SIZE] = np.bincount(samples, cells[LIBRARY_SIZE].to_numpy(float))
    return shared


def _sums(adata: AnnData, rows: np.ndarray, samples: np.ndarray, layer: str | None) -> np.ndarray:
    from scanpy.get import aggregate

    sums, start = np.zeros((samples.max() + 1, adata.n_vars)), 0
    genes = pd.DataFrame(index=plain.index(range(adata.n_vars)))
    for block in read_blocks(adata, rows, layer=layer):
        labels = {"sample": plain.categories(samples[start : start + block.shape[0]])}
        part = aggregate(AnnData(block.astype(np.float64), obs=labels, var=genes), "sample", "sum")
        total = part.layers["sum"]
        sums[part.obs["sample"].to_numpy().astype(int)] += total.toarray() if sparse.issparse(total) else total
        start += block.shape[0]
    return sums
