"""Cells to one sample for each donor and cell type."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from transnet._data import plain
from transnet._data.blocks import Block, grouped_sums, has_negatives
from transnet._data.decide_units import PSEUDOBULK, decide
from transnet._data.other_genes import OTHER_GENES
from transnet._data.samples import Genome, Label, chosen_groups, group_rows, numbers_in_obs, without_non_donors
from transnet._data.size_factors import LIBRARY_GENES, LIBRARY_SIZE, SIZE_FACTOR
from transnet._data.subset import raw_of, subset, table
from transnet._genes.matching import GENE_SET_KEY
from transnet._utils import terms
from transnet._utils.checks import check_choice
from transnet._utils.messages import listing, logger
from transnet._utils.terms import option


def pseudobulk(
    adata: AnnData,
    groupby: str,
    donor_key: str,
    *,
    groups: Label | Iterable[Label] | None = None,
    min_cells: int = 10,
    layer: str | None = None,
    use_raw: bool | None = None,
    units: Literal["auto", "counts"] = "auto",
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
    use_raw
        Sum `.raw`, with its own genes unless a gene set was selected. By default it is used if `X` is logged and `.raw`
        holds counts.
    units
        `"counts"` sums the values whatever they look like. `"auto"` refuses values that may be logarithms.

    Returns
    -------
    A new object with these fields:

    `X`
        The sums, dense.
    `obs`
        `groupby`, `donor_key`, `n_cells`, and each column that has one value in every sample, such as the donor's age.
        `library_size` is summed, if the cells have it.
    `var`
        As in `adata`, or in `.raw`.
    `obsm["other_genes"]`
        Summed too, if the cells have it.
    `uns["pseudobulk"]`
        `groupby` and `donor_key`. It tells :func:`normalize` that fractional sums are counts.
    `uns["removed_samples"]`
        The samples with too few cells, if any: the arrays `sample`, `step`, `reason` and `group`.

    Examples
    --------
    >>> import numpy as np
    >>> import transnet as tn
    >>> from anndata import AnnData
    >>> cells = AnnData(np.random.default_rng(0).poisson(2, (60, 5)))
    >>> cells.obs["type"], cells.obs["donor"] = "T", ["a", "b", "c"] * 20
    >>> list(tn.pp.pseudobulk(cells, "type", "donor").obs_names)
    ['a_T', 'b_T', 'c_T']
    """
    check_choice(units, "units", ("auto", "counts"))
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
    source = _with_counts(adata, rows, layer, use_raw, trusted=units == "counts")
    samples = sample_of_cell[rows]

    summed_x = source is adata and layer in (None, _input_layer(adata))
    obs = _shared_annotations(table(adata.obs).iloc[rows], samples, summed_x)
    obs[groupby], obs[donor_key] = zip(*members, strict=True)
    obs["n_cells"] = [len(cells) for cells in members.values()]
    obs.index = _names(members)
    sums = grouped_sums(Genome.of(source, rows, layer).blocks(), samples)
    result = AnnData(sums, obs=plain.frame(obs), var=plain.frame(table(source.var)))
    if (others := _other_counts(source, rows, layer)) is not None:
        result.obsm[OTHER_GENES] = grouped_sums(others, samples)
    if source is not adata and GENE_SET_KEY in adata.uns:
        # Selecting a gene set leaves .raw whole.
        if not (chosen := result.var_names.isin(adata.var_names)).any():
            raise ValueError(f".raw has none of the selected genes, such as {listing(adata.var_names, 3)}.")
        result = subset(result, columns=np.flatnonzero(chosen))
    result.uns.update({key: adata.uns[key] for key in (LIBRARY_GENES, GENE_SET_KEY) if key in adata.uns})
    result.uns[PSEUDOBULK] = {"groupby": groupby, "donor_key": donor_key}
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


def _with_counts(adata: AnnData, rows: np.ndarray, layer: str | None, use_raw: bool | None, trusted: bool) -> AnnData:
    """`adata`, or its `.raw` as an object of the same cells."""
    raw = raw_of(adata)
    if use_raw and (raw is None or layer is not None):
        raise ValueError(f"{option('use_raw', True)} needs data that have .raw, and no {option('layer')}.")
    source = raw if use_raw and raw is not None else adata
    units, reason, is_unlogged, *_ = decide(source, rows, layer)
    may_be_logged = not is_unlogged and units != "counts"
    may_use_raw = may_be_logged and use_raw is None and layer is None
    if may_use_raw and raw is not None and decide(raw, rows).kind == "counts":
        logger.warning(f"X does not hold counts ({reason}), so pseudobulk sums those in .raw.")
        return raw
    if trusted and any(map(has_negatives, Genome.of(source, rows, layer).blocks())):
        raise ValueError(f"The data have negative values, so they do not hold {option('units', 'counts')}.")
    if may_be_logged and not trusted:
        layers = listing(name for name in adata.layers if name is not None) or "none"
        raise ValueError(
            f"pseudobulk sums raw counts, but the data {'look' if units else 'may be'} logged ({reason}). Name the "
            f"counts with {option('layer')} (found: {layers}), or pass {option('units', 'counts')} if these are counts."
        )
    return source


def _input_layer(adata: AnnData) -> str | None:
    """The layer in which `normalize` kept the counts."""
    record = adata.uns.get("normalize", {})
    return record["layer"] if record.get("units") == "counts" and record["layer"] != "input" else None


def _other_counts(adata: AnnData, rows: np.ndarray, layer: str | None) -> Iterator[Block] | None:
    """The counts of the genes that were cut away, if they can be had."""
    if (lost := Genome.lost_by(adata, rows)) is None:
        return None
    if decide(adata, rows, layer).others != "logged":
        return lost.blocks()
    if _input_layer(adata) is None or SIZE_FACTOR not in adata.obs.columns:
        return None
    return _unlogged(lost, numbers_in_obs(adata, SIZE_FACTOR)[rows])


def _unlogged(logged: Genome, factors: np.ndarray) -> Iterator[np.ndarray]:
    start = 0
    for chunk in logged.chunks():
        # Rounded, so that whole counts are whole again.
        yield np.round(np.expm1(chunk * np.log(2)) * factors[start : start + len(chunk), None], 2)
        start += len(chunk)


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
    return {sample: cells for sample, cells in without_non_donors(adata, members, donor_key).items() if len(cells)}


def _names(samples: Iterable[tuple[str, str]]) -> list[str]:
    return list(make_index_unique(plain.index(f"{donor}_{group}" for group, donor in samples)))


def _shared_annotations(cells: pd.DataFrame, samples: np.ndarray, summed_x: bool) -> pd.DataFrame:
    by_sample = cells.drop(columns=[LIBRARY_SIZE, "log_library_size", SIZE_FACTOR], errors="ignore").groupby(samples)
    shared = by_sample.first().loc[:, by_sample.nunique(dropna=False).max() == 1].copy()
    if summed_x and LIBRARY_SIZE in cells:
        shared[LIBRARY_SIZE] = np.bincount(samples, cells[LIBRARY_SIZE].to_numpy(float))
    return shared
