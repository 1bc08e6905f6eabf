"""Choose each group's units and size factors, and then scale and log its samples, however they are stored."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy import sparse

from transnet._data.blocks import Block, dense, has_negatives, is_dask
from transnet._data.decide_units import KINDS, STATED, WHOLE, Units, decide_each, size_factors_behind
from transnet._data.genome import Genome
from transnet._data.other_genes import OTHER_GENES
from transnet._data.samples import Label, as_labels, chosen_groups, matrix, numbers_in_obs
from transnet._data.size_factors import LIBRARY_SIZE, SIZE_FACTOR
from transnet._utils.checks import check_choice
from transnet._utils.messages import listing, unknown
from transnet._utils.terms import option
from transnet.pp._factor_sources import given_factors, scale_counts

UNLABELLED = "(no label)"
_NAMES = {"tpm": "TPM or the like", "linear": "scaled linear values", "log": "logged already"}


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
    bases: np.ndarray  # of a logarithm to undo first, or 0
    zeros_are_missing: np.ndarray
    others_as_x: bool  # whether the other genes are in the units of X in every group

    @property
    def changes(self) -> bool:
        return bool(self.to_log.any() or self.zeros_are_missing.any())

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


class _Steps(NamedTuple):
    """What is done to each sample, as in `Scaling`."""

    to_log: np.ndarray
    bases: np.ndarray
    factors: np.ndarray
    zeros_are_missing: np.ndarray


def choose_scaling(adata: AnnData, groupby: str | None, request: Request) -> Scaling:
    groups = dict(chosen_groups(adata, groupby))
    if len(unlabelled := np.setdiff1d(np.arange(adata.n_obs), np.concatenate(list(groups.values())))):
        groups[UNLABELLED] = unlabelled
    if request.library_size is not None and request.size_factors is not None:
        raise ValueError(f"Pass {option('library_size')} or {option('size_factors')}, not both.")
    given = given_factors(adata, request.size_factors)
    found = _units_of_groups(adata, groups, request)

    _check_signs(adata, groups, found)
    factors, totals, sources = scale_counts(adata, groups, found, request.library_size, given)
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
    return Scaling(treatments, factors, totals, to_log, others_to_log, bases, zeros_are_missing, others_as_x)


def _counts_option(request: Request) -> str | None:
    return next((name for name in ("library_size", "size_factors") if getattr(request, name) is not None), None)


def _units_of_groups(adata: AnnData, groups: dict[str, np.ndarray], request: Request) -> dict[str, Units]:
    if isinstance(request.units, Mapping):
        stated = {as_labels(group)[0]: units for group, units in request.units.items()}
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
    factors = np.nan_to_num(scaling.factors, nan=1)
    logged = _logged(matrix(adata), _Steps(scaling.to_log, scaling.bases, factors, scaling.zeros_are_missing))
    # Assigning to a filled X can write into its array, which may be a layer too.
    adata.X = None
    adata.X = logged
    if OTHER_GENES in adata.obsm:
        chosen, missing = scaling.others_to_log, scaling.zeros_are_missing
        steps = _Steps(chosen, scaling.bases * chosen, np.where(chosen, factors, 1), missing)
        adata.obsm[OTHER_GENES] = _logged(adata.obsm[OTHER_GENES], steps)
    if np.isfinite(scaling.factors).any():
        for column, values in ((LIBRARY_SIZE, scaling.totals), (SIZE_FACTOR, scaling.factors)):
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
    values /= by_value(steps.factors)
    np.maximum(values, 0, out=values, where=chosen)
    np.log1p(values, out=values, where=chosen)
    np.divide(values, np.log(2), out=values, where=chosen)
    return result
