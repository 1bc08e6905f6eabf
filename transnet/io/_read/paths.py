"""From a path, or several, to the reader that suits them, and to one AnnData."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from transnet._data import plain
from transnet._data.samples import label_text
from transnet._data.size_factors import LIBRARY_GENES
from transnet._data.subset import subset
from transnet._genes.matching import GENE_SET_KEY
from transnet._genes.pairing import repeated_genes
from transnet._genes.symbols import add_symbols
from transnet._utils.files import FilePath, existing, suffix
from transnet._utils.messages import listing, warn
from transnet._utils.terms import code, option
from transnet.ggm import MIN_TARGET_SIZE
from transnet.io._read.known_layouts import find_layout
from transnet.io._read.request import Request, matching
from transnet.io._read.sample_files import files_in, read_sample_files, sample_names
from transnet.io._read.sample_table import read_sample_table
from transnet.io._read.single_cell import is_single_cell, read_anndata_file, read_cells
from transnet.io._read.tables.matrix import IS_OTHER, aligned, read_matrix
from transnet.io._read.tables.table import open_table

Paths = FilePath | Sequence[FilePath] | Mapping[str, FilePath]
ANNDATA_SUFFIXES = (".h5ad", ".zarr")
# The files of a study from cBioPortal.
_STUDY_SAMPLES, _STUDY_PATIENTS = "data_clinical_sample.txt", "data_clinical_patient.txt"
_STUDY_EXPRESSION = re.compile(r"(?i)data_(mrna|expression|rna_seq)(?!.*z_?scores).*\.txt(\.gz)?")


def read(paths: Paths, request: Request) -> AnnData:
    names, listed = None, [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if isinstance(paths, Mapping):
        names, listed = [label_text(label) for label in paths], list(paths.values())
    if not (given := [existing(path) for path in listed]):
        raise ValueError("No files were given.")
    is_single = len(given) == 1 and names is None
    if any(suffix(path) in ANNDATA_SUFFIXES for path in given):
        if not is_single:
            raise ValueError(f"h5ad and zarr are read one at a time. Join them with {code('tn.pp.combine')}.")
        adata = read_anndata_file(given[0], request)
    else:
        adata = _read_one(given[0], request) if is_single else _read_several(given, request, names)
        adata = _wanted_genes(adata, request)
    add_symbols(adata)
    return adata


def _wanted_genes(adata: AnnData, request: Request) -> AnnData:
    if isinstance(adata.X, np.ndarray):
        adata = _one_row_for_each_gene(adata, by_name_only=request.name_column is not None)
    if request.genes is None:
        return adata
    adata.var = adata.var.drop(columns=IS_OTHER, errors="ignore")
    columns, adata.uns[GENE_SET_KEY] = request.genes.select(adata)
    return subset(adata, columns=columns)


def _one_row_for_each_gene(adata: AnnData, by_name_only: bool) -> AnnData:
    """Probes of one gene would be joined to each other, and each would hide the edges of the rest.

    The choice is that of WGCNA's collapseRows: the fewest missing values, and then the highest mean.
    """
    keep, names, repeated = np.ones(adata.n_vars, bool), list(adata.var_names), repeated_genes(adata)
    # Rows of one name have become NAME, NAME-1 and so on.
    of_one_name = {
        gene for gene, (first, second, *_) in repeated.items() if names[second].startswith(f"{names[first]}-")
    }
    if not (repeated := {gene: repeated[gene] for gene in repeated if gene in of_one_name or not by_name_only}):
        return adata
    for gene, columns in repeated.items():
        values = adata.X[:, columns]
        best = columns[np.lexsort((-np.nansum(values, axis=0), np.isnan(values).sum(axis=0)))[0]]
        keep[columns] = columns == best
        names[best] = names[columns[0] if gene in of_one_name else best]
    is_other = adata.var[IS_OTHER].to_numpy(bool) if IS_OTHER in adata.var else np.zeros(adata.n_vars, bool)
    if wanted := [gene for gene, columns in repeated.items() if not is_other[columns].all()]:
        warn(
            f"The table repeats the genes {listing(wanted)}, as for an array with several probes of a gene. Of each, "
            f"the most complete and highest was kept. To keep all, give a column that tells them apart as "
            f"{option('name_column')}."
        )
    adata.var_names = plain.index(names)
    return adata[:, keep].copy()


def _read_one(path: Path, request: Request) -> AnnData:
    if is_single_cell(path):
        adata = read_cells(path)
        obs, rows = request.choose_samples(adata.obs, path.name)
        adata = adata if len(rows) == adata.n_obs else adata[rows].copy()
        adata.obs = obs
        return adata
    if path.is_dir() and not _is_study(path):
        return _read_several([path], request)
    path = _expression_file(path) if path.is_dir() else path
    request = _with_clinical_tables(request, path)
    layout = find_layout(open_table(path, request.sheet), request)
    if layout.program:
        return read_sample_files({sample_names([path])[0]: path}, request)
    if request.tx2gene is not None:
        raise ValueError(f"{option('tx2gene')} applies to a file for each sample, but {path.name} is a matrix.")
    return read_matrix(layout, request)


def _is_study(folder: Path) -> bool:
    return (folder / _STUDY_SAMPLES).is_file()


def _expression_file(folder: Path) -> Path:
    found = sorted(file.name for file in folder.iterdir() if _STUDY_EXPRESSION.fullmatch(file.name))
    if len(found) != 1:
        choice = f"the expression files {listing(found)}" if found else "no expression file other than z-scores"
        raise ValueError(f"The study {folder.name} has {choice}. Give the file to read instead of the folder.")
    return folder / found[0]


def _with_clinical_tables(request: Request, path: Path) -> Request:
    """Add the tables of samples and patients that lie beside a study's file, unless the caller gave a table."""
    if request.samples is not None or not path.name.startswith("data_") or not _is_study(path.parent):
        return request
    samples = read_sample_table(path.parent / _STUDY_SAMPLES)
    if "PATIENT_ID" in samples.frame:
        samples.frame["donor"] = samples.frame["PATIENT_ID"]
        if request.phenotypes is None and (path.parent / _STUDY_PATIENTS).is_file():
            request = replace(request, phenotypes=read_sample_table(path.parent / _STUDY_PATIENTS))
    return replace(request, samples=replace(samples, key="SAMPLE_ID" if "SAMPLE_ID" in samples.frame else None))


def _read_several(paths: list[Path], request: Request, names: list[str] | None = None) -> AnnData:
    """The `names` are those of samples if each file or folder holds one, and otherwise those of groups."""
    if not any(is_single_cell(path) or _is_study(path) for path in paths):
        files = [file for path in paths for file in (files_in(path, request) if path.is_dir() else [path])]
        paths = files if names is None or len(files) == len(names) else paths
        if paths is files and _are_samples(files, request):
            return read_sample_files(dict(zip(names or sample_names(files), files, strict=True)), request)
    if len(paths) == 1 and names is None:
        return _read_one(paths[0], request)
    groups = dict(zip(names or (path.name.partition(".")[0] for path in paths), paths, strict=True))
    if len(groups) < len(paths):
        raise ValueError("Each file names a group, up to its first dot, but two of these names are the same.")
    return _read_groups(groups, request)


def _are_samples(files: list[Path], request: Request) -> bool:
    """Whether each file is one sample, and not a matrix. The first and the last must show it."""
    ends = (open_table(file, request.sheet) for file in (files[0], files[-1]))
    first, last = (find_layout(table, request, among_several=True) for table in ends)
    titles = first.value_titles
    is_stated = request.columns is not None or any(map(request.lists, titles))
    are_few = len(titles) < min(len(files), MIN_TARGET_SIZE)
    if are_few and titles == last.value_titles and first.genes_in == "rows" and not (first.program or is_stated):
        raise ValueError(
            f"All {len(files)} files have the columns {listing(titles)}. If each file is one sample, choose its values "
            f"with {option('columns')}. If these are samples, pass {option('columns', '*')}."
        )
    return bool(first.program)


def _read_groups(files: dict[str, Path], request: Request) -> AnnData:
    groupby = request.groupby or "tissue"
    chosen = list(files) if request.groups is None else matching(request.groups, files, groupby)
    all_samples = replace(request, groupby=None, groups=None, among_several=True)
    parts = {group: _read_one(files[group], all_samples) for group in chosen}
    values, var = aligned([part.X for part in parts.values()], [part.var for part in parts.values()])
    obs = pd.concat([part.obs.assign(**{groupby: group}) for group, part in parts.items()])
    if obs.index.has_duplicates:
        obs["sample"] = obs.index
        obs.index = make_index_unique(plain.index(f"{a}_{b}" for a, b in zip(obs.index, obs[groupby], strict=True)))
    adata = AnnData(values, obs=plain.frame(obs), var=plain.frame(var))
    if summed := [part.uns[LIBRARY_GENES] for part in parts.values() if LIBRARY_GENES in part.uns]:
        adata.uns[LIBRARY_GENES] = min(summed)
    return adata
