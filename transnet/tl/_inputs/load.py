"""Read groups for a fit, and check what they hold."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from transnet._utils.messages import listing, logger, warn
from transnet._utils.parallel import map_threads
from transnet._utils.terms import code, option
from transnet.ggm import (
    MIN_SOURCE_SIZE,
    MIN_TARGET_SIZE,
    Group,
    Recipe,
    most_factors,
    prepare,
    reduce_group,
    remove_inner_factors,
)
from transnet.tl._inputs.factors import genome_factors
from transnet.tl._inputs.roles import Roles, shortfall
from transnet.tl._inputs.study import Samples, Study
from transnet.tl._inputs.values import check_logged, check_not_regressed

# Beyond this many values in all, groups with far more samples than genes are reduced instead of loaded.
_VALUES_IN_MEMORY = 2**25
# Far more samples than genes: at least this many, and this many for each gene.
_LEAST_TO_REDUCE, _PER_GENE_TO_REDUCE = 2000, 10
# Enough to learn each gene's quantiles and the samples' weights from.
_PILOT_SAMPLES, _PILOT_PER_GENE = 5000, 4
# A source that lacks more than this share of the genes is left out.
_MOST_LACKING = 0.5


class Loaded(NamedTuple):
    roles: Roles  # without the sources that lack too many genes
    groups: dict[str, Group]
    samples: dict[str, Samples]  # only if they were asked for


class _Read(NamedTuple):
    group: Group
    samples: Samples | None
    missing: np.ndarray


def load(study: Study, roles: Roles, recipe: Recipe, *, keep_samples: bool = False) -> Loaded:
    """Prepare the groups. A target needs every gene; a source may lack some."""
    labels = roles.labels
    reduced = set() if keep_samples else reduced_groups(study, labels, recipe)
    for label in roles.targets:
        check_not_regressed(study, label)
        if recipe.fixed_factors:
            check_room(study, label, recipe.fixed_factors)
    results = map_threads(_read, labels, study, recipe, reduced, keep_samples, label="Reading groups")
    read, offered, gaps = dict(zip(labels, results, strict=True)), dict(roles.offered), []
    for label, found in read.items():
        # Replicates may have left the group too small.
        if reason := shortfall(study, label, MIN_TARGET_SIZE if label in roles.targets else MIN_SOURCE_SIZE):
            if label in roles.targets:
                raise ValueError(f"{label!r} is too small once its replicates are counted as one: {reason}.")
            offered[label] = reason
        lacking = found.group.scale == 0
        if not lacking.any():
            continue
        if label in roles.targets or not recipe.estimator.tolerates_gaps:
            raise ValueError(_describe_gap(study, label, found))
        if lacking.mean() > _MOST_LACKING:
            offered[label] = f"it lacks {lacking.sum()} of the {len(lacking)} genes"
            logger.warning(f"Left out the source {label!r}: {_describe_gap(study, label, found)}")
        else:
            gaps.append(label)
    if gaps:
        lacking = read[gaps[0]].group.scale == 0
        warn(
            f"The source(s) {listing(gaps)} lack some genes, and are used for the others. In {gaps[0]!r}, the gene(s) "
            f"{study.names(lacking)} are constant or have missing values."
        )
    samples = {label: found.samples for label, found in read.items() if found.samples is not None}
    return Loaded(Roles(roles.targets, offered), {label: found.group for label, found in read.items()}, samples)


def check_room(study: Study, label: str, n_hidden: int) -> None:
    if n_hidden > (most := most_factors(study.count(label) - study.lost_to_covariates(label), fixed=True)):
        raise ValueError(f"{option('n_hidden', n_hidden)} is too many for {label!r}, which has room for {most}.")


def reduced_groups(study: Study, labels: list[str], recipe: Recipe) -> set[str]:
    p, counts = len(study.columns), {label: study.count(label) for label in labels}
    if sum(counts.values()) * p <= _VALUES_IN_MEMORY or not recipe.can_reduce:
        return set()
    return {
        label
        for label, n in counts.items()
        if n == len(study.rows[label]) and n > max(_LEAST_TO_REDUCE, _PER_GENE_TO_REDUCE * p)
    }


def pilot_size(n_genes: int) -> int:
    """The rows that a reduced group keeps."""
    return max(_PILOT_SAMPLES, _PILOT_PER_GENE * n_genes)


def _read(label: str, study: Study, recipe: Recipe, reduced: set[str], keep_samples: bool) -> _Read:
    missing = np.zeros(len(study.columns), bool)

    def finite(values: np.ndarray) -> np.ndarray:
        missing[:] |= ~np.isfinite(values).all(axis=0)
        values[:, missing] = 0
        return values

    def chunks() -> Iterator[np.ndarray]:
        return (finite(chunk) for chunk in study.chunks(label))

    if label not in reduced:
        samples = study.samples(label)
        check_logged(study, label, finite(samples.values))
        samples = samples._replace(factors=genome_factors(study, label, recipe))
        return _Read(samples.prepare(**recipe.preparation), samples if keep_samples else None, missing)
    positions = study.pilot(label, pilot_size(len(missing)))
    values = finite(study.values(label, positions))
    check_logged(study, label, values)
    study.merge_replicates(label, values, positions)
    covariates, factors = study.covariates(label), genome_factors(study, label, recipe)
    options = {**recipe.preparation, "n_hidden": 0, "donors": study.donors(label).subset(positions)}
    pilot = prepare(values, covariates=covariates[positions], factors=factors[positions], **options)
    group = reduce_group(pilot, values, positions, chunks(), np.hstack([covariates, factors])).without_genes(missing)
    return _Read(remove_inner_factors(group, recipe.fixed_factors), None, missing)


def _describe_gap(study: Study, label: str, found: _Read) -> str:
    if found.missing.any():
        return (
            f"The gene(s) {study.names(found.missing)} have missing or infinite values in {label!r}. "
            f"{code('tn.pp.drop_missing')} removes them."
        )
    given = ", given the covariates" if study.params["covariates"] else ""
    return (
        f"The gene(s) {study.names(found.group.scale == 0)} are constant in {label!r}{given}. "
        f"{code('tn.pp.filter_genes')} removes genes that are constant in a group."
    )
