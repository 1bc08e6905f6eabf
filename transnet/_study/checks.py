"""Refuse values whose network would be an artefact of how they were, or were not, prepared."""

import numpy as np
import pandas as pd

from transnet._data.samples import obs_column
from transnet._study.study import Study
from transnet._utils.messages import listing, logger
from transnet._utils.terms import code, option
from transnet.ggm import MIN_TARGET_SIZE, Group, Samples, design_matrix, evenly, samples_overlap

# A few genes and samples show what was done to all.
_GENES, _SAMPLES = 12, 500
_TRIMMINGS = 12
# Former zeros lie this close to a plane, in standard deviations of the gene, and are at least this share of it.
_ON_PLANE, _LEAST_ZEROS = 1e-5, 0.3
# They spread along it by this much. Estimates that are all but zero, as Cufflinks writes them, lie on a level one.
_LEAST_TILT = 1e-4
# Beyond this share of zeros, a handful of samples make all of a gene's correlations.
_MOST_ZEROS = 0.9


def check_independent(label: str, samples: Samples, cleaned: Group) -> None:
    if samples_overlap(samples, cleaned):
        raise ValueError(
            f"The samples of {label!r} are not independent: many resemble a few others far beyond chance, which makes "
            "false edges. If they are smoothed or imputed cells, or metacells that overlap, go back to the counts. If "
            f"they share donors, name the column with {option('donor_key')}; if batches, with {option('covariates')}."
        )


def check_dimensions(study: Study, label: str, cleaned: Group, *, is_target: bool) -> None:
    """Say where corrected values count for fewer samples than they have, and refuse a target that has too few left."""
    size, expected = cleaned.size + cleaned.factors.number, study.count(label) - study.lost_to_covariates(label)
    if size >= expected:
        return
    problem = (
        f"The {expected} independent samples of {label!r} have the rank of only {size}, as values do that were rebuilt "
        "from components or had covariates regressed out"
    )
    if is_target and size < MIN_TARGET_SIZE:
        raise ValueError(f"{problem}. Use the values from before that step, with {option('covariates')}.")
    logger.warning(f"{problem}, so they count as {size}.")


def check_not_silent(study: Study, label: str, values: np.ndarray) -> None:
    """For tests that take the genes to be Gaussian. A few samples of a silent gene would link it to many others."""
    if (silent := (values == values.min(axis=0)).mean(axis=0) > _MOST_ZEROS).any():
        raise ValueError(
            f"The gene(s) {study.names(silent)} are silent in over {_MOST_ZEROS:.0%} of the samples of {label!r}, and "
            f"this test would make hubs of them. Remove them with {code('tn.pp.filter_genes')} and "
            f"{option('min_fraction', 0.5)}, or use the default method and test."
        )


def check_not_regressed(study: Study, label: str) -> None:
    """Regressing counts on depth turns each gene's zeros into the same function of depth, which links the genes."""
    rows = study.rows[label]
    some = evenly(len(rows), _SAMPLES)
    columns = {key: obs_column(study.adata, key).iloc[rows[some]] for key in study.adata.obs.columns}
    numbers = {k: c.to_numpy(float, na_value=np.nan) for k, c in columns.items() if pd.api.types.is_numeric_dtype(c)}
    numbers = {key: column for key, column in numbers.items() if np.isfinite(column).all() and np.ptp(column) > 0}
    if not numbers or 3 * (len(numbers) + 1) > _LEAST_ZEROS * len(some):
        return
    design, values = design_matrix(np.column_stack(list(numbers.values())), len(some)), study.stored_values(label, some)
    values = values[:, np.isfinite(values).all(axis=0)]
    centred = values - values.mean(axis=0)
    skew = (centred**2 * centred).mean(axis=0) / np.maximum(values.std(axis=0) ** 3, 1e-300)
    if sum(_has_tilted_floor(gene, design) for gene in values.T[np.argsort(-skew)[:_GENES]]) >= 2:
        raise ValueError(
            f"The values in {label!r} look like residuals from {code('scanpy.pp.regress_out')}, which turns zeros "
            f"into false links between genes. Use the logged values from before that step, and pass what you "
            f"regressed out (one or more of {listing(numbers)}) as {option('covariates')}."
        )


def _has_tilted_floor(gene: np.ndarray, design: np.ndarray) -> bool:
    """Whether many different values lie exactly on a plane below the others."""
    low = np.ones(len(gene), bool)
    for _ in range(_TRIMMINGS):
        part = design[low]
        left = gene - design @ np.linalg.solve(part.T @ part + 1e-12 * np.eye(part.shape[1]), gene[low] @ part)
        on_plane = np.abs(left) <= _ON_PLANE * gene.std()
        if on_plane.mean() >= _LEAST_ZEROS:
            is_tilted = gene[on_plane].std() > _LEAST_TILT * gene.std()
            return is_tilted and len(np.unique(gene[on_plane])) > on_plane.sum() / 2
        if np.array_equal(low, low := left <= np.median(left)):
            break
    return False
