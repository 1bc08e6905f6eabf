"""A cohort and public references as one data set."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from scipy import sparse

from transnet._data import plain
from transnet._data.blocks import Block, dense, stack
from transnet._data.other_genes import OTHER_GENES
from transnet._data.samples import COMBINE, DATASET, Genome, label_text
from transnet._data.subset import loaded, outside, table
from transnet._genes.matching import GENE_SET_KEY
from transnet._genes.pairing import ABSENT, GenePairs, pair_genes, symbols_of
from transnet._genes.symbols import ENSEMBL_ID, ID_COLUMNS, SYMBOL_COLUMNS, gene_symbols, spelling
from transnet._utils.checks import check_choice
from transnet._utils.messages import listing, logger, unknown
from transnet._utils.terms import option, record
from transnet.pp._scaling import Request, Scaling, apply_scaling, choose_scaling

# A column with more labels than this for each sample names samples, not groups.
_MOST_LABELS_PER_SAMPLE = 0.2
DONOR_COLUMNS = tuple(
    name + suffix
    for name in ("donor", "subject", "subj", "patient", "individual", "participant")
    for suffix in ("", "id")
)
# Larger whole numbers lose digits as floats, which they become beside a missing value.
_LARGEST_EXACT = 2**53


def combine(
    datasets: Mapping[str, AnnData],
    groupby: str | Mapping[str, str | None] | None = None,
    *,
    units: str | Mapping[str, Any] = "auto",
    donor_key: str | Mapping[str, str | None] | None = None,
    merge_groups: bool = False,
    shared_donors: bool = False,
) -> AnnData:
    """Join a cohort to one or more references, whose groups can then be its sources.

    Each data set is normalised in its own units, as by :func:`normalize`. The first is the cohort, and the result has
    its genes. A gene that a reference lacks is missing there, and stays in the cohort's network. Layers, `.raw` and
    embeddings such as a UMAP are not carried over.

    Each gene is matched to at most one gene of a reference, by the first of these that finds exactly one:

    1. The Ensembl id, without its version.
    2. The name in `var_names`.
    3. The symbol, which may be in a column of `var` or in a name such as `TP53|7157`.
    4. A numeric id, such as Entrez's.
    5. The symbol that belongs to a human Ensembl or Entrez id.
    6. The symbol, ignoring case.
    7. A former symbol or an alias of a human gene, and the first and then the last of a list such as
       `DDR1 /// MIR4640`.

    Parameters
    ----------
    datasets
        A name and an AnnData for each data set, the cohort first. None is changed. Of a backed or lazy reference,
        only the cohort's genes and a sample of the others are loaded.
    groupby
        The column of `obs` that holds the groups, or a mapping from data sets to their columns, of which the first
        names the result's. A cohort without the column, or a data set mapped to `None`, is one group under its own
        name. By default every data set is, and the groups are in `obs["dataset"]`.
    units
        As in :func:`normalize`, or a mapping from data sets to their units.
    donor_key
        The column of `obs` that holds the donors, or a mapping as for `groupby`. Columns named for a donor, subject,
        patient, individual or participant are taken for donors anyway.
    merge_groups
        Make one group of equal labels in different data sets. By default the later ones become `"dataset:label"`.
    shared_donors
        Equal donor ids in different data sets are the same people. By default the later ones become `"dataset:id"`.

    Returns
    -------
    A new object, in memory, with these fields:

    `X`
        The logged values, NaN where a reference lacks a gene. If all data sets are sparse it is too, with zeros there.
    `obs`
        `dataset`, and every column of every data set. A column of theirs named `dataset` becomes `dataset_before`.
    `var`
        The cohort's, with the references' further columns, and `in_<name>` for each reference.
    `obsm["other_genes"]`
        Up to 3,000 more genes of each data set, for its hidden factors.
    `uns["combine"]`
        `cohort`, `groupby`, and `datasets`: the arrays `dataset`, `units`, `reason`, `n_samples`, `n_genes` and
        `n_shared`.

    Examples
    --------
    >>> import transnet as tn
    >>> study = tn.datasets.simulate("block", n_genes=12, n_sources=2)
    >>> own = study.obs["tissue"] == "target"
    >>> adata = tn.pp.combine({"mine": study[own], "public": study[~own, 1:]}, "tissue")
    >>> adata.n_vars, int(adata.var["in_public"].sum())
    (12, 11)
    """
    _check_datasets(datasets)
    (cohort_name, cohort), *references = datasets.items()
    label, columns = _group_columns(datasets, groupby)
    donor, donor_columns = _donor_columns(datasets, donor_key)
    stated = _for_each(datasets, units, "units", "auto")
    pairs = {name: _pairs(cohort, reference, name) for name, reference in references}
    places = {cohort_name: np.arange(cohort.n_vars)} | {name: found.columns for name, found in pairs.items()}

    parts, scalings = {}, {}
    for name, adata in datasets.items():
        with _naming(name):
            scalings[name] = choose_scaling(adata, columns[name], Request(stated[name]))
        parts[name] = _normalised(adata, places[name][places[name] != ABSENT], scalings[name])
        logger.warning(f"In {name!r}, combine took {scalings[name].describe()}.")
        if name in pairs:
            _report_overlap(cohort, name, pairs[name])
    tables = {
        name: _renamed(part.obs, name, {label: columns[name], donor: donor_columns[name]}, label)
        for name, part in parts.items()
    }
    obs = _join_tables(tables, label, donor, merge_groups, shared_donors)
    values = _stacked([(part.X, np.flatnonzero(places[name] != ABSENT)) for name, part in parts.items()], cohort.n_vars)
    result = AnnData(values, obs=obs, var=_gene_table(datasets, pairs))
    others = [part.obsm.get(OTHER_GENES, part.X[:, :0]) for part in parts.values()]
    if width := max(some.shape[1] for some in others):
        # Factors are found within a group, so a column can hold another gene in each data set.
        result.obsm[OTHER_GENES] = _stacked([(some, np.arange(some.shape[1])) for some in others], width)
    if GENE_SET_KEY in cohort.uns:
        result.uns[GENE_SET_KEY] = loaded(cohort.uns[GENE_SET_KEY])
    summary = {
        "dataset": plain.strings(datasets),
        "units": plain.strings(", ".join(sorted({t.units for t in s.groups.values()})) for s in scalings.values()),
        "reason": plain.strings("; ".join(sorted({t.reason for t in s.groups.values()})) for s in scalings.values()),
        "n_samples": np.array([adata.n_obs for adata in datasets.values()]),
        "n_genes": np.array([adata.n_vars for adata in datasets.values()]),
        "n_shared": np.array([np.sum(found != ABSENT) for found in places.values()]),
    }
    result.uns[COMBINE] = {"cohort": cohort_name, "groupby": label, "datasets": summary}
    if all(scaling.steps.to_log.all() for scaling in scalings.values()):
        result.uns["log1p"] = {"base": 2}
    return result


def _check_datasets(datasets: object) -> None:
    if not isinstance(datasets, Mapping) or len(datasets) < 2:
        raise ValueError("combine needs two or more named data sets, the cohort first: {'mine': a, 'gtex': b}.")
    for name, adata in datasets.items():
        if not isinstance(name, str) or not name.strip() or "/" in name:
            raise ValueError(f"The name of a data set must be text without a slash, not {name!r}.")
        if not isinstance(adata, AnnData):
            raise ValueError(f"The data set {name!r} must be an AnnData, not {type(adata).__name__}.")
        if not adata.n_obs or not adata.n_vars:
            raise ValueError(f"The data set {name!r} is empty: {adata.n_obs} samples x {adata.n_vars} genes.")


def _for_each(datasets: Mapping[str, AnnData], given: Any, what: str, default: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        return dict.fromkeys(datasets, given)
    for name in given:
        check_choice(name, f"data set in {what}:", datasets)
    return {name: given.get(name, default) for name in datasets}


def _group_columns(datasets: Mapping[str, AnnData], groupby: Any) -> tuple[str, dict[str, str | None]]:
    """The result's column of groups, and each data set's own."""
    label = next(filter(None, groupby.values()), None) if isinstance(groupby, Mapping) else groupby
    if label == DATASET and not any(DATASET in adata.obs.columns for adata in datasets.values()):
        label = groupby = None
    elif label == DATASET:
        raise ValueError(f"combine writes obs[{DATASET!r}] itself. Give your column of groups another name.")
    columns = _for_each(datasets, groupby, "groupby", label)
    nowhere = not any(label in adata.obs.columns for adata in datasets.values())
    for position, (name, adata) in enumerate(datasets.items()):
        if (column := columns[name]) is None or column in adata.obs.columns:
            continue
        named = isinstance(groupby, Mapping) and name in groupby
        if named or nowhere or (position and _may_have_groups(adata)):
            raise ValueError(
                f"In {name!r}: {unknown('obs column', column, adata.obs.columns)} {option('groupby')} can map each "
                "data set to its own column, or to None if it is one group."
            )
        logger.warning(f"{name!r} has no column {column!r}, so its samples are one group, {name!r}.")
        columns[name] = None
    return label or DATASET, columns


def _may_have_groups(adata: AnnData) -> bool:
    texts = table(adata.obs).select_dtypes(exclude="number")
    return bool(texts.nunique().between(2, _MOST_LABELS_PER_SAMPLE * adata.n_obs).any())


def _donor_columns(datasets: Mapping[str, AnnData], donor_key: Any) -> tuple[str | None, dict[str, str | None]]:
    key = next(filter(None, donor_key.values()), None) if isinstance(donor_key, Mapping) else donor_key
    columns = _for_each(datasets, donor_key, "donor_key", key)
    nowhere = not any(key in adata.obs.columns for adata in datasets.values())
    for name, adata in datasets.items():
        if (column := columns[name]) is not None and column not in adata.obs.columns:
            if nowhere or (isinstance(donor_key, Mapping) and name in donor_key):
                raise ValueError(f"In {name!r}: {unknown('obs column', column, adata.obs.columns)}")
            columns[name] = None
    return key, columns


@contextmanager
def _naming(dataset: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In {dataset!r}: {error}") from None


def _pairs(cohort: AnnData, reference: AnnData, name: str) -> GenePairs:
    pairs = pair_genes(cohort, reference)
    if (shared := np.sum(pairs.columns != ABSENT)) < 2:
        raise ValueError(
            f"{name!r} shares {shared} genes with the cohort. It has {listing(reference.var_names, 3)}; the cohort has "
            f"{listing(cohort.var_names, 3)}. Symbols belong in var_names or var['gene_symbol']."
        )
    return pairs


def _report_overlap(cohort: AnnData, name: str, pairs: GenePairs) -> None:
    lacking = cohort.var_names[pairs.columns == ABSENT]
    ways = ", ".join(f"{n} by {way}" for way, n in pairs.ways.items())
    text = f"{name!r} has {cohort.n_vars - len(lacking)} of the cohort's {cohort.n_vars} genes ({ways})."
    if len(lacking):
        text += f" The others stay in the cohort's network: {listing(lacking, 3)}."
    if pairs.ambiguous:
        text += f" Unmatched because their name stands for several genes: {listing(pairs.ambiguous, 3)}."
    logger.warning(f"{text} See {record(COMBINE)}.")


def _normalised(adata: AnnData, columns: np.ndarray, scaling: Scaling) -> AnnData:
    """`columns` of a data set and a sample of its other genes, logged and in memory."""
    values = stack(list(Genome.of(adata, np.arange(adata.n_obs), columns=columns).blocks()))
    part = AnnData(values, obs=table(adata.obs).set_axis(plain.index(range(adata.n_obs))))
    # Other genes that are not in the units of X would spoil those that are.
    others = outside(adata, columns, lost_before=scaling.others_as_x)
    if others:
        part.obsm[OTHER_GENES] = stack(list(Genome(tuple(others)).blocks()))
    apply_scaling(part, scaling._replace(others_to_log=scaling.steps.to_log))
    part.obs_names = plain.index(adata.obs_names)
    return part


def _renamed(obs: pd.DataFrame, name: str, columns: Mapping[str | None, str | None], label: str) -> pd.DataFrame:
    """A data set's table with its groups and donors under the result's names. Columns in their way are kept."""
    new = {key: obs[column] for key, column in columns.items() if key and column not in (None, key)}
    if columns[label] is None:
        new[label] = name
    return obs.rename(columns={key: f"{key}_before" for key in (*new, DATASET)}).assign(**new)


def _stacked(parts: list[tuple[Block, np.ndarray]], width: int) -> Block:
    """Matrices one above the other, each with the columns that it fills."""
    dtype = np.result_type(*(block.dtype for block, _ in parts))
    if all(sparse.issparse(block) for block, _ in parts):
        widened = (
            sparse.csr_matrix((block.data, columns[block.indices], block.indptr), (block.shape[0], width), dtype)
            for block, columns in parts
        )
        return stack(list(widened)).sorted_indices()
    whole, start = np.full((sum(block.shape[0] for block, _ in parts), width), np.nan, dtype), 0
    for block, columns in parts:
        whole[start : start + block.shape[0], columns] = dense(block)
        start += block.shape[0]
    return whole


def _gene_table(datasets: Mapping[str, AnnData], pairs: Mapping[str, GenePairs]) -> pd.DataFrame:
    cohort = next(iter(datasets.values()))
    var = table(cohort.var)
    for name, found in pairs.items():
        theirs = table(datasets[name].var).reset_index(drop=True).reindex(found.columns)
        for column in theirs:
            # The reference's symbols or ids must not take the place of the cohort's own.
            taken = column in var or spelling(column) in (*SYMBOL_COLUMNS, *ID_COLUMNS)
            var[f"{name}_{column}" if taken else column] = theirs[column].array
        var[f"in_{name}"] = found.columns != ABSENT
    if gene_symbols(cohort) is None and any(map(ENSEMBL_ID.fullmatch, cohort.var_names)):
        symbols = np.full(cohort.n_vars, "", object)
        for name, found in reversed(list(pairs.items())):
            theirs = np.append(symbols_of(datasets[name]), "")[found.columns]
            symbols = np.where(theirs != "", theirs, symbols)
        if symbols.any():
            var["gene_symbol"] = [symbol or None for symbol in symbols]
    return plain.frame(var)


def _join_tables(
    tables: Mapping[str, pd.DataFrame], groupby: str, donor_key: str | None, merge_groups: bool, shared_donors: bool
) -> pd.DataFrame:
    """All rows and all columns. The tables, which all have `groupby`, are changed."""
    columns = dict.fromkeys(column for obs in tables.values() for column in obs)
    donors = [c for c in columns if c != groupby and (c == donor_key or spelling(c) in DONOR_COLUMNS)]
    for column in columns:
        having = [obs for obs in tables.values() if column in obs]
        if column in (groupby, *donors) or not all(_is_number(obs[column]) for obs in having):
            for obs in having:
                obs[column] = _texts(obs[column])
    if not merge_groups and (renamed := _keep_apart(tables, groupby)):
        logger.warning(
            f"Groups of different data sets had the same label, and are kept apart as {listing(renamed)}. "
            f"{option('merge_groups', True)} makes them one group."
        )
    for column in [] if shared_donors else donors:
        if renamed := _keep_apart(tables, column):
            logger.warning(
                f"{len(renamed)} ids in obs[{column!r}] are in more than one data set, and are kept apart as "
                f"{listing(renamed, 3)}. If they are the same people, pass {option('shared_donors', True)}: "
                "a source that shares donors with the target unnoticed gives false edges."
            )
    names: list[str] = []
    for dataset, obs in tables.items():
        earlier = set(names)
        names += [f"{dataset}:{name}" if name in earlier else name for name in map(str, obs.index)]
        obs[DATASET] = dataset
    joined = plain.frame(pd.concat(tables.values()).set_axis(make_index_unique(plain.index(names))))
    joined[DATASET] = joined[DATASET].cat.reorder_categories(plain.index(tables))
    return joined


def _is_number(column: pd.Series) -> bool:
    if pd.api.types.is_integer_dtype(column):
        return not (column.abs() > _LARGEST_EXACT).any()
    return pd.api.types.is_float_dtype(column)


def _texts(column: pd.Series) -> pd.Series:
    codes, labels = pd.factorize(column)
    texts = np.array([*(text if (text := label_text(label)).strip() else None for label in labels), None], object)
    return pd.Series(texts[codes], column.index, dtype=object)


def _keep_apart(tables: Mapping[str, pd.DataFrame], column: str) -> list[str]:
    """Put its data set's name before each label that an earlier data set has. Returns the new labels."""
    earlier: set[str] = set()
    renamed: list[str] = []
    for dataset, obs in tables.items():
        if column in obs:
            labels = obs[column].dropna().unique()
            new, taken = {}, earlier | set(labels)
            for label in filter(earlier.__contains__, labels):
                new[label] = f"{dataset}:{label}"
                while new[label] in taken:
                    new[label] = f"{dataset}:{new[label]}"
            obs[column] = pd.Series([new.get(label, label) for label in obs[column]], obs.index, dtype=object)
            earlier = taken | set(new.values())
            renamed += new.values()
    return renamed
