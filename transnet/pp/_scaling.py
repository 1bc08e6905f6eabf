"""Choose each group's units and size factors, and then scale and log its samples, however they are stored."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy import sparse

from transnet._data.blocks import Block, dense, has_negatives, is_dask
from transnet._data.decide_units import KINDS, STATED, WHOLE, Units, decide_each, size_factors_behind
from transnet._data.other_genes import OTHER_GENES
from transnet._data.samples import Genome, Label, chosen_groups, label_text, matrix, numbers_in_obs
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
from transnet._utils.checks import check_choice
from transnet._utils.messages import listing, unknown
from transnet._utils.terms import code, option

UNLABELLED = "(no label)"
_NAMES = {"tpm": "TPM or the like", "linear": "scaled linear values", "log": "logged already"}
# Genes that are too few for a genome still serve as one if they hold this share of the library's counts.
_LEAST_SHARE = 0.5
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


class _Steps(NamedTuple):
    """What is done to each sample."""

    zeros_are_missing: np.ndarray
    bases: np.ndarray  # of a logarithm to undo first, or 0
    factors: np.ndarray  # NaN unless it holds counts
    to_log: np.ndarray


class Scaling(NamedTuple):
    groups: dict[str, Treatment]
    steps: _Steps
    totals: np.ndarray  # NaN unless the sample holds counts
    others_to_log: np.ndarray
    others_as_x: bool  # whether the other genes are in the units of X in every group

    @property
    def changes(self) -> bool:
        return bool(self.steps.to_log.any() or self.steps.zeros_are_missing.any())

    def describe(self) -> str:
        alike = defaultdict(list)
        for group, treatment in self.groups.items():
            alike[treatment].append(group)
        parts = []
        for (units, reason, scaling), groups in alike.items():
            where = "the values" if len(alike) == 1 else listing(groups, 3)
            action = f"scaled by {scaling} and logged" if scaling else "left alone" if units == "log" else "logged"
            parts.append(f"{where} for {_NAMES.get(units, units)} ({reason}), which are {action}")
        is_guess = any(treatment.reason != STATED for treatment in alike)
        return "; ".join(parts) + f". If that is wrong, state the units with {option('units')}" * is_guess


def choose_scaling(adata: AnnData, groupby: str | None, request: Request) -> Scaling:
    groups = dict(chosen_groups(adata, groupby))
    if len(unlabelled := np.setdiff1d(np.arange(adata.n_obs), np.concatenate(list(groups.values())))):
        groups[UNLABELLED] = unlabelled
    if request.library_size is not None and request.size_factors is not None:
        raise ValueError(f"Pass {option('library_size')} or {option('size_factors')}, not both.")
    given = _given_factors(adata, request.size_factors)
    found = _units_of_groups(adata, groups, request)

    _check_signs(adata, groups, found)
    factors, totals, sources = _scale_counts(adata, groups, found, request.library_size, given)
    to_log, others_to_log, zeros_are_missing = np.zeros((3, adata.n_obs), bool)
    bases, treatments = np.zeros(adata.n_obs), {}
    # Beside groups that need normalising, logged counts stay as they came, and the fit gives them these size factors.
    are_all_logged = all(one.kind == "log" for one in found.values())
    for group, rows in groups.items():
        units, reason, _, others, counts, zeros_are_missing[rows] = found[group]
        to_log[rows], others_to_log[rows] = units != "log", units != "log" and others != "logged"
        if are_all_logged and counts is not None and not counts.is_divided:
            factors[rows], bases[rows] = size_factors_behind(adata, rows, None, found[group]), counts.base
            to_log[rows], others_to_log[rows] = True, others == "as X"
            units, reason, sources[group] = "counts", "logged with their depth left in", "their size factors"
        treatments[group] = Treatment(units, reason, sources.get(group, ""))
    if to_log.any() and np.isnan(factors).all() and (name := _counts_option(request)):
        raise ValueError(f"{option(name)} applies to {option('units', 'counts')} only.")
    others_as_x = all(group.others == "as X" for group in found.values())
    return Scaling(treatments, _Steps(zeros_are_missing, bases, factors, to_log), totals, others_to_log, others_as_x)


def _counts_option(request: Request) -> str | None:
    return next((name for name in ("library_size", "size_factors") if getattr(request, name) is not None), None)


def _units_of_groups(adata: AnnData, groups: dict[str, np.ndarray], request: Request) -> dict[str, Units]:
    if isinstance(request.units, Mapping):
        stated = {label_text(group): units for group, units in request.units.items()}
    else:
        stated = dict.fromkeys(groups, request.units)
    for group, units in stated.items():
        check_choice(units, "units", ("auto", *KINDS))
        if group not in groups:
            raise unknown("group in units:", group, groups)
    found = dict(zip(groups, decide_each(adata, groups.values()), strict=True))
    for group, guess in found.items():
        if (units := stated.get(group, "auto")) != "auto":
            found[group] = Units(units, STATED, others=guess.others, zeros_are_missing=units == "intensities")
        elif guess.kind != "log" and guess.reason != WHOLE and (name := _counts_option(request)):
            found[group] = Units("counts", f"{option(name)} was given", others=guess.others)
    if unclear := [group for group in groups if not found[group].kind]:
        where = "X" if len(groups) == 1 else listing(unclear)
        raise ValueError(
            f"The units of {where} are unclear: {found[unclear[0]].reason}. State them with "
            f"{option('units', 'counts')} (scaled, then logged), {option('units', 'tpm')} (only logged), "
            f"{option('units', 'linear')} (the same, with negative values set to zero), "
            f"{option('units', 'intensities')} (the same, with zeros as missing) or {option('units', 'log')}."
        )
    return found


def _check_signs(adata: AnnData, groups: dict[str, np.ndarray], found: dict[str, Units]) -> None:
    labels = [group for group in groups if found[group].kind in ("counts", "tpm")]
    for k, block in Genome.of(adata, np.arange(adata.n_obs)).by_group([groups[label] for label in labels]):
        if has_negatives(block):
            raise ValueError(
                f"{'X' if len(groups) == 1 else repr(labels[k])} has negative values, so it does not hold "
                f"{option('units', found[labels[k]].kind)}. "
                f"{option('units', 'linear')} sets them to zero before the logarithm."
            )


def apply_scaling(adata: AnnData, scaling: Scaling) -> None:
    """Give `adata` a new `X` and new other genes, and the size factors in `obs`. The old matrices are unchanged."""
    steps, chosen = scaling.steps, scaling.others_to_log
    logged = _logged(matrix(adata), steps)
    # Assigning to a filled X can write into its array, which may be a layer too.
    adata.X = None
    adata.X = logged
    if OTHER_GENES in adata.obsm:
        theirs = steps._replace(bases=steps.bases * chosen, factors=np.where(chosen, steps.factors, 1), to_log=chosen)
        adata.obsm[OTHER_GENES] = _logged(adata.obsm[OTHER_GENES], theirs)
    if np.isfinite(steps.factors).any():
        for column, values in ((LIBRARY_SIZE, scaling.totals), (SIZE_FACTOR, steps.factors)):
            before = numbers_in_obs(adata, column) if column in adata.obs.columns else np.nan
            adata.obs[column] = np.where(np.isfinite(values), values, before)
        adata.obs["log_library_size"] = np.log2(np.where(scaling.totals > 0, scaling.totals, np.nan))


def _logged(stored: Any, steps: _Steps) -> Any:
    # Missing values cannot be sparse.
    prepared = dense if steps.zeros_are_missing.any() else lambda block: block
    if not is_dask(stored):
        return _log_block(prepared(stored), steps)

    def log_chunk(block: Block, block_info: Any = None) -> Block:
        rows = slice(*block_info[0]["array-location"][0])
        return _log_block(prepared(block), _Steps(*(by_row[rows] for by_row in steps)))

    meta = prepared(stored._meta).astype(_float_type(stored))
    return stored.map_blocks(log_chunk, dtype=meta.dtype, meta=meta)


def _float_type(stored: Any) -> np.dtype:
    return np.result_type(stored.dtype, np.float32)


def _log_block(block: Block, steps: _Steps) -> Block:
    values = result = block.astype(_float_type(block))
    if sparse.issparse(result):
        result.sum_duplicates()
        values = result.data

    def by_value(by_row: np.ndarray) -> np.ndarray:
        if not sparse.issparse(result):
            return by_row[:, None]
        return np.repeat(by_row, np.diff(result.indptr)) if result.format == "csr" else by_row[result.indices]

    if steps.zeros_are_missing.any():
        values[(values == 0) & by_value(steps.zeros_are_missing)] = np.nan
    if steps.bases.any():
        np.expm1(values * by_value(np.log(np.maximum(steps.bases, 1))), out=values, where=by_value(steps.bases > 0))
    chosen = by_value(steps.to_log)
    values /= by_value(np.nan_to_num(steps.factors, nan=1))
    np.maximum(values, 0, out=values, where=chosen)
    np.log1p(values, out=values, where=chosen)
    np.divide(values, np.log(2), out=values, where=chosen)
    return result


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


def _scale_counts(
    adata: AnnData, groups: dict[str, np.ndarray], found: dict[str, Units], column: str | None, given: np.ndarray | None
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
