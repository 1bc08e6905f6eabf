"""Read groups into memory and clean them, or say why that cannot be done."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from transnet._data.other_genes import shuffled
from transnet._study.checks import check_dimensions, check_independent, check_not_regressed, check_not_silent
from transnet._study.roles import Roles, shortfall
from transnet._study.study import Study, check_logged
from transnet._utils.machine import free_memory
from transnet._utils.messages import listing, logger, warn
from transnet._utils.parallel import map_threads
from transnet._utils.terms import code, option
from transnet.ggm import (
    ALL_PAIRS_UP_TO,
    CORRELATIONS,
    MIN_SOURCE_SIZE,
    MIN_TARGET_SIZE,
    RANK_METHODS,
    Cleaned,
    Group,
    Recipe,
    Samples,
    Together,
    as_clustered,
    clean_prepared,
    clean_together,
    count_pairs,
    lots_of,
    most_factors,
    prepare_in_chunks,
    some_genes,
)

#: The correlations that groups can be compared by. That needs each sample's residuals, which ranks do not have.
COMPARABLE = tuple(name for name in CORRELATIONS if name not in RANK_METHODS)
# Beyond this many values in all, groups with far more samples than genes are reduced instead of loaded.
_VALUES_IN_MEMORY = 2**25
# Such a group keeps this many samples, and this many for each gene: enough to learn quantiles and weights from.
_PILOT_SAMPLES, _PILOT_PER_GENE = 5000, 4
# The work on hidden factors is bounded by reading about this many values of other genes.
_OTHER_VALUES = 2_000_000
# So many genes are enough to find replicates by.
_ENOUGH_GENES = 300
# A source that lacks more than this share of the genes is left out.
_MOST_LACKING = 0.5
# As measured: what a pair takes while it is tested and once it is stored, and a value while it is cleaned.
_WORKING_BYTES_PER_PAIR, _STORED_BYTES_PER_PAIR, _COPIES_OF_SAMPLES = 160, 40, 6
# About so many genes are compared with each other for each one that a network is around.
_SHORTLISTED_PER_GENE = 50


class Loaded(NamedTuple):
    roles: Roles  # without the sources that lack too many genes
    cleaned: dict[str, Cleaned]
    samples: dict[str, Samples]  # only if they were asked for

    @property
    def groups(self) -> dict[str, Group]:
        """Without their hidden factors."""
        return {label: one.without_factors for label, one in self.cleaned.items()}


def load(study: Study, roles: Roles, recipe: Recipe, *, keep_samples: bool = False, allow_gaps: bool = False) -> Loaded:
    """Clean each group on its own. A source may lack some genes, and a target only if `allow_gaps`."""
    _check_targets(study, roles.targets, recipe)
    reduced = set() if keep_samples else _reduced_groups(study, roles.labels, recipe)

    def read(label: str) -> tuple[Cleaned, np.ndarray, Samples | None]:
        if label in reduced:
            return *_read_in_chunks(study, label, recipe), None
        samples, missing = read_samples(study, label)
        group = (cleaned := recipe.clean_for_tests(samples)).without_factors
        check_dimensions(study, label, group, is_target=label in roles.targets)
        if label in roles.targets and (allow_gaps or group.scale.all()):
            _check_values(study, label, recipe, samples, group)
        return cleaned, missing, samples if keep_samples else None

    results = zip(*map_threads(read, roles.labels, label="Reading groups"), strict=True)
    cleaned, missing, samples = (dict(zip(roles.labels, part, strict=True)) for part in results)
    loaded = Loaded(roles, cleaned, samples if keep_samples else {})
    return loaded._replace(roles=_usable(study, roles, recipe, loaded.groups, missing, allow_gaps))


def load_together(study: Study, labels: list[str], recipe: Recipe) -> Together:
    """Groups that are to be compared: with all their samples and genes, and cleaned alike."""
    check_memory(study, roles := Roles(labels, {}), recipe, keep_samples=True)
    _check_targets(study, labels, recipe)
    n_others = _other_genes_for(sum(map(study.count, labels))) * (recipe.n_hidden != 0)
    samples, missing = zip(*map_threads(lambda label: read_samples(study, label), labels), strict=True)
    samples = tuple(one._replace(others=one.others[:, :n_others]) for one in samples)
    groups = (together := clean_together(samples, recipe.correlation, recipe.fixed_factors)).cleaned
    _usable(study, roles, recipe, dict(zip(labels, groups, strict=True)), dict(zip(labels, missing, strict=True)))
    for label, own, group in zip(labels, samples, groups, strict=True):
        _check_values(study, label, recipe, own, group)
    return together


def with_every_sample(study: Study, label: str, cleaned: Cleaned) -> Cleaned:
    """The group with its hidden factors left in, and with what changes within a donor, such as a response.

    A donor's many cells stay averaged.
    """
    if not study.individuals.has_few_of_each(label):
        return cleaned
    _blank_missing(values := np.vstack(list(study.chunks(label))))
    group = Recipe(n_hidden=0).clean_for_tests(Samples.of(values)._replace(covariates=study.sample_covariates(label)))
    counted = as_clustered(group.without_factors, study.individuals.of_rows(label))
    return replace(group, without_factors=counted, sphered=counted, as_source=counted)


def read_samples(study: Study, label: str) -> tuple[Samples, np.ndarray]:
    """The group's independent samples, and the mask of the genes with a missing value, which become constant."""
    individuals, n_others = study.individuals, _other_genes_for(study.count(label))
    check_logged(study, label)

    def averaged() -> list[np.ndarray]:
        parts = study.chunks(label), study.other_chunks(label, n_others)
        return [individuals.average(label, chunks) for chunks in parts]

    values, others = averaged()
    if individuals.merge_replicates(label, partial(_to_compare, values, others), study.covariates(label)):
        values, others = averaged()
    missing = _blank_missing(values)
    _blank_missing(others)
    return Samples(values, others, study.covariates(label), individuals.donors(label)), missing


def sample_names(study: Study, label: str, n_rows: int) -> pd.Index:
    """The name of a sample for each of the rows of a cleaned group, which may have been reduced to those."""
    rows = study.individuals.first_rows(label)
    return study.adata.obs_names[rows if n_rows == len(rows) else rows[_pilot(study, label)]]


def check_memory(
    study: Study,
    roles: Roles,
    recipe: Recipe,
    around: np.ndarray | None = None,
    *,
    keep_samples: bool = False,
    matrices: int = 0,
) -> None:
    """`matrices` is how many genes x genes matrices the caller needs, if that is more than the fit."""
    p, labels = len(study.columns), roles.labels
    listed = p if around is None else min(ALL_PAIRS_UP_TO + _SHORTLISTED_PER_GENE * len(around), p)
    reduced = set() if keep_samples else _reduced_groups(study, labels, recipe)
    rows = sum(_pilot_size(p) if label in reduced else study.count(label) for label in labels)
    peak = max(recipe.peak_matrices(len(labels) - 1), matrices)
    per_pair = _WORKING_BYTES_PER_PAIR + _STORED_BYTES_PER_PAIR * len(roles.targets)
    needed = 8 * (peak * listed**2 + _COPIES_OF_SAMPLES * rows * p) + count_pairs(min(p, ALL_PAIRS_UP_TO)) * per_pair
    if needed > (available := free_memory()):
        raise ValueError(
            f"{p:,} genes and {len(roles.targets)} target(s) need about {needed / 1e9:.1f} GB of memory with "
            f"{option('method', recipe.method)}, and {available / 1e9:.1f} GB is free. Keep fewer genes "
            f"({code('tn.pp.filter_genes')}, {code('tn.pp.select_gene_set')} or mask_var), fit fewer targets at once, "
            "or use a larger machine."
        )


def _read_in_chunks(study: Study, label: str, recipe: Recipe) -> tuple[Cleaned, np.ndarray]:
    check_logged(study, label)
    p, positions = len(study.columns), _pilot(study, label)
    n_others = _other_genes_for(study.count(label)) * (recipe.n_hidden != 0)
    values, others = study.values(label, positions), np.vstack(list(study.other_chunks(label, n_others, positions)))
    missing = np.r_[_blank_missing(values), _blank_missing(others)]

    def chunks() -> Iterator[np.ndarray]:
        start = 0
        for chunk in study.chunks(label):
            # The other genes may be far more than the network's own.
            for beside in study.other_chunks(label, others.shape[1], slice(start, start + len(chunk))):
                both, chunk = np.hstack([chunk[: len(beside)], beside]), chunk[len(beside) :]
                missing[:] |= _blank_missing(both)
                start += len(both)
                yield both

    covariates = study.covariates(label)
    pilot = Samples(values, others, covariates[positions], study.individuals.donors(label)[positions])
    measured, group = prepare_in_chunks(pilot, positions, chunks(), covariates, recipe.correlation_used)
    return clean_prepared(measured, group.without_genes(missing), recipe.fixed_factors), missing[:p]


def _reduced_groups(study: Study, labels: list[str], recipe: Recipe) -> set[str]:
    p, counts = len(study.columns), {label: study.count(label) for label in labels}
    if sum(counts.values()) * p <= _VALUES_IN_MEMORY or not recipe.can_reduce:
        return set()
    return {label for label, n in counts.items() if n == len(study.rows[label]) and n > _pilot_size(p)}


def _pilot(study: Study, label: str) -> np.ndarray:
    """The positions of the rows that a reduced group keeps, which do not depend on their order."""
    return np.sort(shuffled(study.adata.obs_names[study.rows[label]])[: _pilot_size(len(study.columns))])


def _pilot_size(n_genes: int) -> int:
    return max(_PILOT_SAMPLES, _PILOT_PER_GENE * n_genes)


def _other_genes_for(n_samples: int) -> int:
    return _OTHER_VALUES // min(n_samples, _PILOT_SAMPLES)


def _to_compare(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    if not (is_finite := np.isfinite(values).all(axis=0)).all():
        values = values[:, is_finite]
    genes = some_genes(lots_of(values), _ENOUGH_GENES)
    return np.hstack([values[:, genes], others[:, : _ENOUGH_GENES - len(genes)]])


def _blank_missing(values: np.ndarray) -> np.ndarray:
    """Set to zero the genes that have a missing or infinite value, and return their mask."""
    missing = ~np.isfinite(values).all(axis=0)
    values[:, missing] = 0
    return missing


def _check_values(study: Study, label: str, recipe: Recipe, samples: Samples, group: Group) -> None:
    if not recipe.allows_for_ties:
        check_not_silent(study, label, samples.values)
    # With the factors left in, the user has asked for whatever the samples share.
    if recipe.n_hidden == "auto":
        check_independent(label, samples, group)


def _check_targets(study: Study, targets: list[str], recipe: Recipe) -> None:
    map_threads(partial(check_not_regressed, study), targets)
    for label in targets:
        most = most_factors(study.count(label) - study.lost_to_covariates(label), fixed=True)
        if (recipe.fixed_factors or 0) > most:
            raise ValueError(
                f"{option('n_hidden', recipe.n_hidden)} is too many for {label!r}, which has room for {most}."
            )


def _usable(
    study: Study,
    roles: Roles,
    recipe: Recipe,
    groups: dict[str, Group],
    missing: dict[str, np.ndarray],
    allow_gaps: bool = False,
) -> Roles:
    """Refuse a target, and leave out a source, that turned out to be too small or to lack too many genes."""
    offered, gaps = dict(roles.offered), []
    for label, group in groups.items():
        if reason := shortfall(study, label, MIN_TARGET_SIZE if label in roles.targets else MIN_SOURCE_SIZE):
            if label in roles.targets:
                raise ValueError(f"{label!r} is too small once its replicates are counted as one: {reason}.")
            offered[label] = reason
        if not (lacking := group.scale == 0).any() or (allow_gaps and label in roles.targets):
            continue
        if label in roles.targets or not recipe.estimator.tolerates_gaps:
            raise ValueError(_describe_gap(study, label, lacking, missing[label]))
        if lacking.mean() > _MOST_LACKING:
            offered[label] = f"it lacks {lacking.sum()} of the {len(lacking)} genes"
            logger.warning(f"Left out the source {label!r}: {_describe_gap(study, label, lacking, missing[label])}")
        else:
            gaps.append(label)
    if gaps:
        warn(
            f"The source(s) {listing(gaps)} lack some genes, and are used for the others. In {gaps[0]!r}, the gene(s) "
            f"{study.names(groups[gaps[0]].scale == 0)} are constant or have missing values."
        )
    return Roles(roles.targets, offered)


def _describe_gap(study: Study, label: str, lacking: np.ndarray, missing: np.ndarray) -> str:
    if missing.any():
        return (
            f"The gene(s) {study.names(missing)} have missing or infinite values in {label!r}. "
            f"{code('tn.pp.drop_missing')} removes them."
        )
    given = ", given the covariates" if study.params["covariates"] else ""
    return (
        f"The gene(s) {study.names(lacking)} are constant in {label!r}{given}. "
        f"{code('tn.pp.filter_genes')} removes genes that are constant in a group."
    )
