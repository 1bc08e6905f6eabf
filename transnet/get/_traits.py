"""Modules and hidden factors against what is known of the samples."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

from transnet import _store
from transnet._data import plain
from transnet._data.samples import Label, as_labels, check_no_code_for_missing, obs_column, rows_by_label
from transnet._utils.checks import check_choice
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import listing, logger
from transnet._utils.terms import code, option
from transnet.get._tables import stacked
from transnet.ggm import benjamini_hochberg, design_matrix, levels_matter, normal_scores

_COLUMNS = {"target": object, "module": object, "trait": object, "level": object, "n_samples": int}
_COLUMNS |= {"corr": float, "pval": float}
# A column with more levels holds names or ids, or numbers that were read as text.
_MOST_LEVELS = 20
# So many whole numbers may be a quantity, or codes for subtypes.
_MOST_CODES = 8
# A column with more levels is not searched for the units of a trait, since the work grows with their square.
_MOST_UNITS = 500
# A test needs this many degrees of freedom, and a level this many independent samples.
_LEAST_DOF, _LEAST_IN_LEVEL = 3, 3
# The share of a trait's sum of squares that rounding can leave after the covariates.
_EXPLAINED = 1e-10


@shared_parameters
def traits(
    adata: AnnData,
    traits: str | Iterable[str],
    target: Label | Sequence[Label] | None = None,
    *,
    of: str = "modules",
    key: str | None = None,
) -> pd.DataFrame:
    """Test each module's or hidden factor's score against columns of `obs`, given the network's covariates.

    The samples of one donor count once. If a trait varies mostly within donors, as a treatment does when each donor
    has both conditions, it is tested within donors. If the network had no `donor_key`, but the trait is constant within
    another column whose samples are alike, as a donor's cells are, the trait is tested on that column's levels.
    Samples that lack the trait are left out of its test. A result must hold for the ranks too, so that a few extreme
    samples cannot make it.

    Parameters
    ----------
    adata
        Data on which :func:`transnet.tl.modules` was run or, for factors, :func:`transnet.tl.network`.
    $traits
    $targets
    of
        ``"modules"`` or ``"factors"``. For factors, the column `module` is called `factor`.
    key
        The key in `uns` of the modules or of the networks, if it is not the default one.

    Returns
    -------
    A table of `target`, `module`, `trait`, `level` (empty for a number), `n_samples` (the independent ones), `corr`
    (positive if the module is higher with the trait or in that level), `pval` (the t test, on the values or on their
    normal scores, whichever is larger) and `qval` (Benjamini-Hochberg's, over a target's modules and traits). The most
    significant come first in each target. A few whole numbers are tested both as a number and as levels.

    Examples
    --------
    $example_modules
    >>> tn.get.traits(adata, "bulk_labels").columns.tolist()
    ['target', 'module', 'trait', 'level', 'n_samples', 'corr', 'pval', 'qval']
    """
    check_choice(of, "of", ("modules", "factors"))
    if not (names := as_labels(traits)):
        raise ValueError("traits is empty. Name a column of obs.")
    if of == "factors":
        return factor_traits(adata, names, _store.read_networks(adata, key or _store.NETWORKS).select(target))
    entry, scored = _store.read_modules(adata, key or _store.MODULES), []
    fit = entry.params["networks"]
    has_donors = (
        fit in _store.keys_holding(adata, "networks") and "donor_key" in _store.read_networks(adata, fit).params
    )
    for label, one in entry.select(target).items():
        positions = _positions(adata, label, one.samples, one.rows)
        scored.append(_Scored(label, one.names, positions, one.unit, one.scores, one.covariates, has_donors))
    return _tests(adata, names, scored)


class _Scored(NamedTuple):
    """Some scores in a target's samples."""

    target: str
    names: list[str]
    positions: np.ndarray  # in obs
    unit: np.ndarray  # the independent sample that each belongs to
    scores: np.ndarray
    covariates: np.ndarray
    has_donors: bool  # whether the user named the units


def factor_scores_of(network: _store.StoredNetwork) -> pd.DataFrame:
    found, samples = network.own_factors
    if samples is None:
        raise ValueError(f"The factors' scores in {network.target!r} were left out when this result was saved.")
    return pd.DataFrame(found.scores, plain.index(samples), plain.index(found.names))


def factor_traits(
    adata: AnnData, traits: str | Iterable[str] | None, networks: Mapping[str, _store.StoredNetwork]
) -> pd.DataFrame:
    """`None` tries every column, and passes over those that cannot be tested."""
    scored = []
    for label, network in networks.items():
        if traits is not None or (adata.n_obs and network.own_factors[1] is not None and adata.obs_names.is_unique):
            scores = factor_scores_of(network)
            scores = scores if traits is not None else scores[scores.index.isin(adata.obs_names)]
            positions, values = _positions(adata, label, scores.index.to_numpy()), scores.to_numpy()
            unit = np.arange(len(values))
            scored.append(_Scored(label, list(scores), positions, unit, values, values[:, :0], network.has_donors))
    names = list(adata.obs.columns) if traits is None else as_labels(traits)
    scored = [one for one in scored if one.scores.size]
    return _tests(adata, names, scored, quietly=traits is None).rename(columns={"module": "factor"})


def _tests(adata: AnnData, names: list[str], scored: list[_Scored], *, quietly: bool = False) -> pd.DataFrame:
    columns, tables = {name: obs_column(adata, name) for name in names}, []
    untested: dict[str, list[str]] = {}
    codes = {key: pd.factorize(obs_column(adata, key))[0] for key in sorted(adata.obs.columns, key=str) if scored}
    for found in scored:
        rows, units = [], {key: _renumbered(labels[found.positions]) for key, labels in codes.items()}
        ranked = normal_scores(found.scores)
        for name, column in columns.items():
            if quietly and units[name].max() >= _MOST_LEVELS and not pd.api.types.is_numeric_dtype(column):
                continue
            try:
                variables = _variables(name, column.iloc[found.positions])
            except ValueError:
                if not quietly:
                    raise
                continue
            nested = _with_units(units, found, name, np.transpose(list(variables.values())), quietly)
            tests = {level: test for level, values in variables.items() if (test := _test(nested, ranked, values))}
            if not tests and not quietly:
                untested.setdefault(name, []).append(found.target)
            for level, (n, corr, pval) in tests.items():
                rows += [
                    (found.target, module, name, level, n, corr[k], pval[k]) for k, module in enumerate(found.names)
                ]
        tables.append(_with_qvalues(rows))
    problems = [
        f"{name!r} cannot be tested in {listing(labels)}: it is constant there, too few samples or donors have it, "
        "or the network's covariates account for it."
        for name, labels in untested.items()
    ]
    if problems and sum(map(len, untested.values())) == len(columns) * len(scored):
        raise ValueError(" ".join(problems))
    for problem in problems:
        logger.warning(problem)
    return stacked(tables or [_with_qvalues([])])


def _with_qvalues(rows: list[tuple]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS).sort_values("pval", kind="stable")
    return table.assign(qval=benjamini_hochberg(table["pval"].to_numpy()))


def _positions(adata: AnnData, target: str, samples: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """Where the target's samples are in `obs` now. They were at `rows`."""
    positions = _store.positions_now(samples, adata.obs_names, "obs_names", rows)
    if len(lost := samples[positions < 0]):
        raise ValueError(
            f"Samples of {target!r}, such as {listing(lost, 3)}, were removed or renamed after the fit. "
            f"Run {code('tn.tl.network')} and any {code('tn.tl.modules')} again."
        )
    return positions


def _renumbered(codes: np.ndarray) -> np.ndarray:
    """From zero, with -1 still for missing."""
    return np.unique(np.r_[-1, codes], return_inverse=True)[1][1:] - 1


def _with_units(
    units: Mapping[str, np.ndarray], found: _Scored, name: str, trait: np.ndarray, quietly: bool
) -> _Scored:
    """With the independent units of this trait, where the network was not told the donors.

    Those are the levels of the coarsest column that splits each value of the trait into sets of like samples.
    """
    has = np.isfinite(trait).all(axis=-1)
    if found.has_donors or found.unit.max() + 1 < len(found.unit) or not trait.size or not has.any():
        return found
    values = np.unique(trait[has], axis=0, return_inverse=True)[1].ravel()
    is_quantity, candidates = len(np.unique(trait[has, 0])) > 2, {}
    for key, unit in units.items():
        if key == name or (unit[has] < 0).any():
            continue
        if not 2 < (count := np.count_nonzero(np.bincount(unit[has]))) <= min(has.sum() / 2, _MOST_UNITS):
            continue
        both = np.unique(unit[has] * len(values) + values)
        # A subtype of the cases leaves the controls whole, and is no unit.
        splits = len(both) > _LEAST_DOF + 1 if is_quantity else np.bincount(both % len(values)).min() > 1
        if len(both) == count and splits:
            candidates[key] = unit
    given = np.hstack([trait[:, :1] if is_quantity else trait, found.covariates])[has]
    for key, unit in sorted(candidates.items(), key=lambda item: item[1].max()):
        if levels_matter(found.scores[has], unit[has], given):
            (logger.debug if quietly else logger.warning)(
                f"In {found.target!r}, {name!r} is tested on the levels of {key!r}, whose samples are not independent. "
                f"If those are the donors, fit the network with {option('donor_key', key)}."
            )
            return found._replace(unit=unit)
    return found


def _variables(name: str, column: pd.Series) -> dict[str, np.ndarray]:
    """Numbers to test, by level, with NaN for missing."""
    if not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
        return _levels(name, column)
    check_no_code_for_missing(column, f"The trait {name!r}")
    values = column.dropna()
    may_be_codes = (values % 1 == 0).all() and 2 < values.nunique() <= _MOST_CODES
    return {"": column.to_numpy(float, na_value=np.nan)} | (_levels(name, column) if may_be_codes else {})


def _levels(name: str, column: pd.Series) -> dict[str, np.ndarray]:
    levels = rows_by_label(column)
    if len(levels) > _MOST_LEVELS:
        words = [level for level in levels if pd.isna(pd.to_numeric(level, errors="coerce"))]
        hint = f" Its values {listing(words, 3)} are not numbers." if 0 < len(words) < len(levels) / 2 else ""
        raise ValueError(
            f"The trait {name!r} has {len(levels)} categories, and at most {_MOST_LEVELS} are tested. "
            f"Convert it to numbers, or group its values.{hint}"
        )
    codes = np.full(len(column), np.nan)
    for number, rows in enumerate(levels.values()):
        codes[rows] = number
    tested = list(enumerate(levels))[len(levels) == 2 :]
    return {level: np.where(np.isnan(codes), np.nan, codes == number) for number, level in tested}


def _test(found: _Scored, ranked: np.ndarray, values: np.ndarray) -> tuple[int, np.ndarray, np.ndarray] | None:
    """The independent samples, and each module's partial correlation and p-value. None if there is no test.

    `ranked` has the normal scores of the modules in all samples.
    """
    has = np.isfinite(values)
    if len(levels := np.unique(values[has])) < 2:
        return None
    data, unit = np.column_stack([values, found.scores])[has], np.unique(found.unit[has], return_inverse=True)[1]
    if len(levels) == 2 and min(len(np.unique(unit[data[:, 0] == level])) for level in levels) < _LEAST_IN_LEVEL:
        return None
    if (plain := _t_test(data, unit, found.covariates[has])) is None:
        return None
    data = np.hstack([normal_scores(data[:, :1]), ranked]) if has.all() else normal_scores(data)
    by_ranks = _t_test(data, unit, found.covariates[has]) or plain
    return *plain[:2], np.maximum(plain[2], by_ranks[2])


def _t_test(data: np.ndarray, unit: np.ndarray, covariates: np.ndarray) -> tuple[int, np.ndarray, np.ndarray] | None:
    """Of the first column against each of the others. The units are numbered from zero."""
    total, within = len(data) * data[:, 0].var(), _within(data[:, :1], unit)
    is_paired, varying = (within**2).sum() > total / 2, np.bincount(unit, within[:, 0] != 0) > 0
    data, covariates = ((_within if is_paired else _between)(table, unit) for table in (data, covariates))
    design = design_matrix(covariates, len(data))
    left = data - design @ (design.T @ data)
    squares = (left**2).sum(axis=0)
    if squares[0] <= _EXPLAINED * total:
        return None
    if is_paired:
        # Each donor gives one slope, so that many samples of a donor do not count as independent evidence.
        slopes = _between(left[:, :1] * left[:, 1:], unit)[varying]
        n, dof = len(slopes), len(slopes) - design.shape[1]
        corr = slopes.sum(axis=0) / np.sqrt(n * (slopes**2).sum(axis=0) + 1e-300)
    else:
        n, dof = len(left), len(left) - design.shape[1] - 1
        corr = left[:, 0] @ left[:, 1:] / np.sqrt(squares[0] * squares[1:] + 1e-300)
    return (n, corr, special.betainc(dof / 2, 0.5, np.maximum(1 - corr**2, 0))) if dof >= _LEAST_DOF else None


def _between(table: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Each donor's mean."""
    sizes, by_donor = np.bincount(unit), table[np.argsort(unit, kind="stable")]
    return np.add.reduceat(by_donor, np.cumsum(sizes) - sizes, dtype=float) / sizes[:, None]


def _within(table: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Each sample less its donor's mean. What is constant in a donor becomes exactly zero."""
    shifted = table - table[np.unique(unit, return_index=True)[1][unit]]
    return shifted - _between(shifted, unit)[unit]
