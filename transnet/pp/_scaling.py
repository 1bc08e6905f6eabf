"""Choose each group's units and size factors, without changing anything."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from transnet._data.decide_units import KINDS, WHOLE, Decision, GroupUnits, decide, numbers_in_obs, reconciled
from transnet._data.genome import Genome
from transnet._data.samples import Label, as_labels
from transnet._data.size_factors import Census, size_factors
from transnet._data.symbols import spelling
from transnet._data.units import (
    LIBRARY_GENES,
    LIBRARY_SIZE,
    MIN_LIBRARY_GENES,
    SIZE_FACTOR,
    has_negatives,
    row_sums,
)
from transnet._utils.checks import check_choice
from transnet._utils.messages import listing, unknown
from transnet._utils.terms import code, option
from transnet.pp._groups import chosen_groups

UNLABELLED = "(no label)"
_GIVEN = "as given"
_NAMES = {"counts": "counts", "tpm": "TPM or the like", "linear": "scaled linear values", "log": "logged already"}
# Fewer genes than this, with under half of the library's counts, are a gene set and no genome.
_LEAST_GENOME, _LEAST_SHARE = 1000, 0.5
# Size factors lie around 1. Beyond this multiple they are library sizes, as edgeR's are.
_AROUND_ONE = 10


class Request(NamedTuple):
    """The options of `normalize`."""

    units: str | Mapping[Label, str] = "auto"
    library_size: str | None = None
    size_factors: str | ArrayLike | None = None


class Treatment(NamedTuple):
    units: str
    reason: str
    scaling: str  # the source of the size factors, or empty


class Scaling(NamedTuple):
    groups: dict[str, Treatment]
    # For each sample:
    factors: np.ndarray  # NaN unless it holds counts, as are the totals
    totals: np.ndarray
    to_log: np.ndarray
    others_to_log: np.ndarray
    others_as_x: bool  # whether the other genes are in the units of X in every group

    def describe(self) -> str:
        alike = defaultdict(list)
        for group, treatment in self.groups.items():
            alike[treatment].append(group)
        parts = []
        for (units, reason, scaling), groups in alike.items():
            where = "the values" if len(alike) == 1 else listing(groups, 3)
            action = f"scaled by {scaling} and logged" if scaling else "left alone" if units == "log" else "logged"
            parts.append(f"{where} for {_NAMES[units]} ({reason}), which are {action}")
        return "; ".join(parts)


def choose_scaling(adata: AnnData, groupby: str | None, request: Request) -> Scaling:
    groups = dict(chosen_groups(adata, groupby))
    if len(unlabelled := np.setdiff1d(np.arange(adata.n_obs), np.concatenate(list(groups.values())))):
        groups[UNLABELLED] = unlabelled
    if request.library_size is not None and request.size_factors is not None:
        raise ValueError(f"Pass {option('library_size')} or {option('size_factors')}, not both.")
    given = _given_factors(adata, request.size_factors)
    found = _units_of_groups(adata, groups, request)

    factors, totals = np.full((2, adata.n_obs), np.nan)
    to_log, others_to_log = np.zeros((2, adata.n_obs), bool)
    treatments = {}
    for group, rows in groups.items():
        (units, reason, _), others = found[group]
        to_log[rows], others_to_log[rows] = units != "log", units != "log" and others != "logged"
        own, scaling = Genome.of(adata, rows), ""
        if units in ("counts", "tpm") and any(map(has_negatives, own.blocks())):
            where = "X" if len(groups) == 1 else repr(group)
            raise ValueError(
                f"{where} has negative values, so it does not hold {option('units', units)}. "
                f"{option('units', 'linear')} sets them to zero before the logarithm."
            )
        if units == "counts":
            genome = own.beside(Genome.lost_by(adata, rows) if others == "as X" else None)
            factors[rows], totals[rows], scaling = _factors(
                adata, rows, genome, request.library_size, given, raw=reason in (WHOLE, _GIVEN)
            )
        treatments[group] = Treatment(str(units), reason, scaling)
    if to_log.any() and np.isnan(factors).all() and (name := _counts_option(request)):
        raise ValueError(f"{option(name)} applies to {option('units', 'counts')} only.")
    others_as_x = all(group.others == "as X" for group in found.values())
    return Scaling(treatments, factors, totals, to_log, others_to_log, others_as_x)


def _counts_option(request: Request) -> str | None:
    return next((name for name in ("library_size", "size_factors") if getattr(request, name) is not None), None)


def _units_of_groups(adata: AnnData, groups: dict[str, np.ndarray], request: Request) -> dict[str, GroupUnits]:
    if isinstance(request.units, Mapping):
        stated = {as_labels(group)[0]: units for group, units in request.units.items()}
    else:
        stated = dict.fromkeys(groups, request.units)
    for group, units in stated.items():
        check_choice(units, "units", ("auto", *KINDS))
        if group not in groups:
            raise unknown("group in units:", group, groups)
    found = reconciled({group: decide(adata, rows) for group, rows in groups.items()})
    for group in groups:
        if (units := stated.get(group, "auto")) != "auto":
            found[group] = found[group]._replace(decision=Decision(units, _GIVEN))  # type: ignore[arg-type]
        elif found[group].decision.units not in ("log", "counts") and (name := _counts_option(request)):
            found[group] = found[group]._replace(decision=Decision("counts", f"{option(name)} was given"))
    if unclear := [group for group in groups if found[group].decision.units is None]:
        where = "X" if len(groups) == 1 else listing(unclear)
        raise ValueError(
            f"The units of {where} are unclear: {found[unclear[0]].decision.reason}. State them with "
            f"{option('units', 'counts')} (scaled, then logged), {option('units', 'tpm')} (only logged), "
            f"{option('units', 'linear')} (the same, with negative values set to zero) or {option('units', 'log')}."
        )
    return found


def _given_factors(adata: AnnData, given: Any) -> np.ndarray | None:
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


def _factors(
    adata: AnnData, rows: np.ndarray, genome: Genome, column: str | None, given: np.ndarray | None, raw: bool
) -> tuple[np.ndarray, np.ndarray, str]:
    """One group's size factors, its library sizes, and the factors' source. `raw` counts are surely undivided."""
    if column is not None:
        sums = (row_sums(block) for block in Genome.of(adata, rows).blocks())
        totals = np.concatenate(list(sums)) if column == "sum" else numbers_in_obs(adata, column)[rows]
        _check_positive(adata, rows, totals, "library size")
        return totals / np.median(totals), totals, "their sums" if column == "sum" else f"obs[{column!r}]"

    census = Census.of(genome)
    stored = _stored(adata, rows, LIBRARY_SIZE)
    totals = census.totals if stored is None else stored
    if given is not None:
        _check_positive(adata, rows, given[rows], "size factor")
        return _around_one(given[rows]), totals, "the given factors"
    n_genes = census.measured.sum()
    whole_genome = n_genes >= _LEAST_GENOME or (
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
        if raw or _rise_with(census.totals, factors):
            return _around_one(factors), totals, f"obs[{name!r}]"
    if whole_genome:
        _check_positive(adata, rows, census.totals, "library size")
        factors, rule = size_factors(genome, census)
        return factors, totals, rule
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


def _rise_with(totals: np.ndarray, factors: np.ndarray) -> bool:
    """Whether the counts still carry the factors, and were not divided by them already."""
    return bool(np.var(np.log1p(totals / factors)) <= np.var(np.log1p(totals)))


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
