"""Where each group's size factors come from: the user, the counts, or the library sizes."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data.decide_units import STATED, WHOLE, Units
from transnet._data.genome import Genome
from transnet._data.samples import numbers_in_obs
from transnet._data.size_factors import (
    LEAST_GENOME,
    LIBRARY_GENES,
    LIBRARY_SIZE,
    MIN_LIBRARY_GENES,
    SIZE_FACTOR,
    Census,
    rise_with,
    size_factors,
    take_census,
)
from transnet._genes.symbols import spelling
from transnet._utils.messages import listing
from transnet._utils.terms import code, option

# Genes that are too few for a genome still serve as one if they hold this share of the library's counts.
_LEAST_SHARE = 0.5
# Size factors lie around 1. Beyond this multiple they are library sizes, as edgeR's are.
_AROUND_ONE = 10


def given_factors(adata: AnnData, given: Any) -> np.ndarray | None:
    if given is None or isinstance(given, str):
        return None if given is None else numbers_in_obs(adata, given)
    if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
        in_order = given.index.equals(adata.obs_names)
        if not in_order and (given.index.has_duplicates or len(adata.obs_names.difference(given.index))):
            raise ValueError(f"The index of {option('size_factors')} must name every sample once.")
        given = given if in_order else given[adata.obs_names]
    values = np.asarray(given)
    if values.shape != (adata.n_obs,) or values.dtype.kind not in "iuf":
        raise ValueError(
            f"{option('size_factors')} must be a column of obs, or a number for each of the {adata.n_obs} samples."
        )
    return values.astype(float)


def scale_counts(
    adata: AnnData,
    groups: dict[str, np.ndarray],
    found: dict[str, Units],
    column: str | None,
    given: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, dict[str, str]]:
    """The size factors and library sizes of the samples that hold counts, and each group's source of factors."""
    everyone, (factors, totals), sources = np.arange(adata.n_obs), np.full((2, adata.n_obs), np.nan), {}
    counted = {group: rows for group, rows in groups.items() if found[group].kind == "counts"}
    for with_others in (True, False):
        labels = [group for group in counted if (found[group].others == "as X" and column is None) == with_others]
        genome = Genome.whole(adata, everyone, with_lost=with_others)
        to_estimate = []
        for group, census in zip(labels, take_census(genome, [counted[group] for group in labels]), strict=True):
            rows, raw = counted[group], found[group].reason in (WHOLE, STATED)
            known, totals[rows], sources[group] = _known_factors(adata, rows, census, column, given, raw)
            if known is None:
                to_estimate.append((rows, census))
            else:
                factors[rows] = known
        if to_estimate:
            members, censuses = zip(*to_estimate, strict=True)
            factors[np.concatenate(members)] = np.concatenate(size_factors(genome, members, censuses))
    return factors, totals, sources


def _known_factors(
    adata: AnnData, rows: np.ndarray, census: Census, column: str | None, given: np.ndarray | None, raw: bool
) -> tuple[np.ndarray | None, np.ndarray, str]:
    """One group's size factors, or None if they are to be estimated; its library sizes; and the factors' source.

    `raw` counts are sure not to have been divided already.
    """
    if column is not None:
        totals = census.totals if column == "sum" else numbers_in_obs(adata, column)[rows]
        _check_positive(adata, rows, totals, "library size")
        return totals / np.median(totals), totals, "their sums" if column == "sum" else f"obs[{column!r}]"
    stored = _stored(adata, rows, LIBRARY_SIZE)
    totals = census.totals if stored is None else stored
    if given is not None:
        _check_positive(adata, rows, given[rows], "size factor")
        return _around_one(given[rows]), totals, "the given factors"
    n_genes = census.measured.sum()
    whole_genome = n_genes >= LEAST_GENOME or (
        n_genes >= MIN_LIBRARY_GENES and census.totals.sum() >= _LEAST_SHARE * np.nansum(totals)
    )
    for name in adata.obs.columns:
        # An earlier run's factors may belong to other groups or samples, so they are only a last resort.
        usable = spelling(name) == "sizefactor" and not (
            name == SIZE_FACTOR and "normalize" in adata.uns and whole_genome
        )
        if not usable or (factors := _stored(adata, rows, name)) is None:
            continue
        _check_positive(adata, rows, factors, f"size factor in obs[{name!r}]")
        if raw or rise_with(census.totals, factors):
            return _around_one(factors), totals, f"obs[{name!r}]"
    if whole_genome:
        _check_positive(adata, rows, census.totals, "library size")
        return None, totals, census.rule
    summed = n_genes if stored is None else adata.uns.get(LIBRARY_GENES, MIN_LIBRARY_GENES)
    if summed < MIN_LIBRARY_GENES:
        raise ValueError(
            f"{summed} genes are too few for library sizes: dividing by their sum would link them all. Normalise "
            f"with all genes, or name the column of obs that has the totals with {option('library_size')}. "
            f"{option('library_size', 'sum')} uses these genes anyway."
        )
    _check_positive(adata, rows, totals, "library size")
    return totals / np.median(totals), totals, f"obs[{LIBRARY_SIZE!r}]"


def _stored(adata: AnnData, rows: np.ndarray, column: str) -> np.ndarray | None:
    """A column of `obs` for one group, unless the group has no numbers there."""
    if column not in adata.obs.columns:
        return None
    values = numbers_in_obs(adata, column)[rows]
    return None if np.isnan(values).all() else values


def _around_one(factors: np.ndarray) -> np.ndarray:
    median = np.median(factors)
    return factors if 1 / _AROUND_ONE < median < _AROUND_ONE else factors / median


def _check_positive(adata: AnnData, rows: np.ndarray, values: np.ndarray, what: str) -> None:
    if np.any(empty := ~(np.isfinite(values) & (values > 0))):
        raise ValueError(
            f"{empty.sum()} samples have no positive {what}: {listing(adata.obs_names[rows[empty]])}. Remove them "
            f"first, with {code('scanpy.pp.filter_cells(adata, min_counts=1)')} or, if they are missing, "
            f"{code('tn.pp.drop_missing')}."
        )
