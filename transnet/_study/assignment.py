"""Modules that a user brings, as a module for each gene of a study."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from transnet._data.samples import in_memory, label_text
from transnet._genes.lookup import GeneSet
from transnet._genes.membership import ResultGenes
from transnet._store import UNASSIGNED
from transnet._study.study import Study
from transnet._utils.checks import check_choice
from transnet._utils.delimited import separator_of, split_lines
from transnet._utils.files import lines, suffix
from transnet._utils.messages import listing, logger
from transnet._utils.terms import option
from transnet._utils.workbook import WORKBOOK_SUFFIXES, sheet_rows

Assignment: TypeAlias = str | os.PathLike[str] | pd.Series | pd.DataFrame | Mapping[str, Iterable[str] | str]
# WGCNA's label of the genes in no module.
_GREY = "grey"


def given_modules(
    study: Study, modules: Assignment, targets: list[str], *, is_named: bool
) -> dict[str, tuple[np.ndarray, list[str]]]:
    """For each target, each gene's module, from 0 for the largest or else -1, and the modules' names.

    A table with a column `target` is of the targets that it names. Unless those `is_named`, it may lack the others.
    """
    table = _as_table(study, modules)
    if "target" not in table:
        return dict.fromkeys(targets, _numbered(study, table))
    parts = {label: rows for label in targets if len(rows := table[table["target"].map(label_text) == label])}
    if not parts or (is_named and len(parts) < len(targets)):
        lacking = listing(label for label in targets if label not in parts)
        raise ValueError(f"The column 'target' of {option('modules')} lacks {lacking}. Without it, all rows are used.")
    return {label: _numbered(study, rows) for label, rows in parts.items()}


def _as_table(study: Study, modules: Assignment) -> pd.DataFrame:
    """With the columns `gene` and `module`."""
    if isinstance(modules, str) and (modules in study.adata.var or not os.path.isfile(modules)):
        check_choice(modules, "file, or column of var,", list(study.adata.var.columns))
        modules = in_memory(study.adata.var[modules]).iloc[study.columns].set_axis(study.genes.names)
    if isinstance(modules, str | os.PathLike):
        modules = _read(Path(modules))
    if isinstance(modules, Mapping):
        has_lists = any(isinstance(genes, Iterable) and not isinstance(genes, str) for genes in modules.values())
        labels = pd.Series(dict(modules), dtype=object)
        modules = pd.Series((genes := labels.map(_as_list).explode().dropna()).index, genes) if has_lists else labels
    if isinstance(modules, pd.Series):
        return pd.DataFrame({"gene": modules.index, "module": modules.to_numpy(object)})
    if not isinstance(modules, pd.DataFrame):
        raise ValueError(f"{option('modules')} needs each gene's name with its module, not a {type(modules).__name__}.")
    table = modules.rename(columns=lambda title: str(title).strip().casefold())
    if not {"gene", "module"} <= set(table):
        raise ValueError(f"A table of modules needs the columns 'gene' and 'module', but has {listing(modules)}.")
    return table


def _as_list(genes: Iterable[str] | str) -> list[str]:
    return [genes] if isinstance(genes, str) else list(genes)


def _read(path: Path) -> pd.DataFrame:
    if suffix(path) in WORKBOOK_SUFFIXES:
        rows = sheet_rows(path)
    else:
        rows = split_lines(content := [line for line in lines(path) if line.strip()], separator_of(content), path.name)
    start = next((k for k, cells in enumerate(rows) if "module" in map(str.casefold, cells)), 0)
    # R leaves out the title of its row names.
    header, *body = rows[start:] or [[]]
    table = pd.DataFrame(body)
    return table.set_axis([*[""] * (table.shape[1] - len(header)), *header][: table.shape[1]], axis=1).replace("NA", "")


def _numbered(study: Study, table: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    pairs = table[["gene", "module"]].dropna().astype(object).map(lambda cell: label_text(cell).strip())
    if (is_grey := pairs["module"] == _GREY).any():
        logger.warning(f"The {is_grey.sum()} genes of {_GREY!r} are in no module, as in WGCNA. Rename it to keep it.")
    pairs = pairs[~is_grey & ~pairs["module"].isin(["", UNASSIGNED]) & (pairs["gene"] != "")]
    genes = ResultGenes(study.adata, study.genes.names, study.genes.symbols)
    row, gene = genes.matrix(GeneSet("the modules", pairs["gene"].tolist())).nonzero()
    if not len(row):
        raise ValueError(
            f"{option('modules')} puts no fitted gene in a module. It has {listing(pairs['gene'], 3) or 'none'}; the "
            f"fit has {listing(study.genes.labels, 3)}."
        )
    if len(lacking := np.delete(pairs["gene"].to_numpy(), row)):
        logger.warning(f"Left out {len(lacking)} gene(s) of the modules that were not fitted: {listing(lacking)}.")
    members = pd.Series(pairs["module"].to_numpy()[row], gene)
    members = members[~members.reset_index().duplicated().to_numpy()]
    if members.index.has_duplicates:
        twice = study.genes.labels[members.index[members.index.duplicated()].unique()]
        raise ValueError(f"{option('modules')} puts {listing(twice)} in more than one module.")
    names, module = (
        members.value_counts(sort=False).sort_values(ascending=False, kind="stable").index,
        np.full(len(genes.labels), -1),
    )
    module[members.index] = names.get_indexer(members)
    return module, names.tolist()
