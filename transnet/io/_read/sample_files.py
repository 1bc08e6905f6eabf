"""A file or folder for each sample, to one AnnData."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data import plain
from transnet._data.blocks import has_negatives, row_sums
from transnet._utils.files import suffix
from transnet._utils.messages import listing, logger
from transnet._utils.terms import option
from transnet.io._read.known_layouts import PROGRAMS, STRINGTIE, find_layout
from transnet.io._read.request import Request, with_donors
from transnet.io._read.tables.annotations import gene_columns
from transnet.io._read.tables.layout import Layout
from transnet.io._read.tables.matrix import aligned, annotations, keep_library_sizes
from transnet.io._read.tables.rows import read_rows
from transnet.io._read.tables.table import open_table
from transnet.io._read.transcripts import length_scaled, summed_by_gene

_TABLE_SUFFIXES = (".txt", ".tsv", ".csv", ".tab", ".count", ".counts", ".out")
_ENDINGS = "|".join(re.escape(ending) for program in PROGRAMS for ending in program.endings)
_KNOWN_ENDING = re.compile(rf"[._-]?(rna_seq\.augmented_)?({_ENDINGS})$")
_GENES_OF = {".isoforms.results": ".genes.results", "quant.sf": "quant.genes.sf"}


def files_in(folder: Path, request: Request) -> list[Path]:
    """The files of samples in a folder or below it: those of a known program, or else its commonest kind of table."""
    found = (Path(root, name) for root, _, names in os.walk(folder, followlinks=True) for name in names)
    files = sorted(file for file in found if not any(part[0] == "." for part in file.relative_to(folder).parts))
    endings = (ending for program in PROGRAMS for ending in program.endings)
    kinds = {ending: [file for file in files if file.name.removesuffix(".gz").endswith(ending)] for ending in endings}
    for transcripts, genes in _GENES_OF.items():
        wants_transcripts = kinds[transcripts] and request.tx2gene is not None
        kinds[genes if wants_transcripts or len(kinds[genes]) < len(kinds[transcripts]) else transcripts] = []
    kinds = {ending: members for ending, members in kinds.items() if members}
    if len(kinds) > 1:
        raise ValueError(f"{folder.name} has files of several programs ({listing(kinds)}). List those to read.")
    if kinds:
        return next(iter(kinds.values()))
    if not (tables := Counter(suffix(file) for file in files if suffix(file) in _TABLE_SUFFIXES)):
        if files:
            open_table(files[0])  # says what the file is, if it is of a known format that is not read
        seen = f", only {listing((file.name for file in files), 3)}" if files else ""
        raise ValueError(f"The folder {folder.name} holds no tables of expression values{seen}.")
    return [file for file in files if suffix(file) == tables.most_common(1)[0][0]]


def sample_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name without its ending or, where that does not tell them apart, the nearest folder that does.

    >>> sample_names([Path("a.1.genes.results"), Path("a.2.genes.results")]), sample_names([Path("x/b/quant.sf")])
    (['a.1', 'a.2'], ['b'])
    """
    names = [path.name.removesuffix(".gz") for path in paths]
    stems = [_KNOWN_ENDING.sub("", name) if _KNOWN_ENDING.search(name) else Path(name).stem for name in names]
    while len(paths) > 1 and len({Path(stem).suffix for stem in stems}) == 1 and Path(stems[0]).suffix[1:].isalpha():
        stems = [Path(stem).stem for stem in stems]
    folders = zip(*(Path(os.path.abspath(path)).parts[-2::-1] for path in paths), strict=False)
    for found in (stems, *folders):
        if all(found) and len(set(found)) == len(paths):
            return list(found)
    repeated = [name for name, count in Counter(names).items() if count > 1]
    raise ValueError(
        f"Several files would be one sample: {listing(repeated or names)}. Give each once, or rename them."
    )


def read_sample_files(files: Mapping[str, Path], request: Request) -> AnnData:
    """The wanted samples, with all genes."""
    obs, _ = request.choose_samples(with_donors(pd.DataFrame(index=plain.index(files))), "the files")
    first: Layout | None = None
    columns = []
    descriptions: list[pd.DataFrame] = []
    for name in obs.index:
        layout = find_layout(open_table(files[name], request.sheet), request, among_several=True)
        first = first or layout
        if (layout.program, layout.length_column is None) != (first.program, first.length_column is None):
            raise ValueError(
                f"{files[name]} is {f'one sample from {layout.program}' if layout.program else 'a matrix'}, but "
                f"{first.table.path} is one sample from {first.program}. Read each kind of file on its own."
            )
        wanted = layout.value_columns + ([] if layout.length_column is None else [layout.length_column])
        labels, values = map(np.concatenate, zip(*read_rows(layout, wanted, request), strict=True))
        # The lengths become reads per base, which add up over transcripts. RSEM gives the shortest a length of 0.
        values = np.column_stack([values[:, 0], values[:, :1] / np.where(values[:, 1:] <= 0, 1, values[:, 1:])])
        described = annotations(labels, layout)
        if layout.program == STRINGTIE.name and described.index.has_duplicates:
            # It has a row for each locus of a gene, in no fixed order.
            values = pd.DataFrame(values, described.index).groupby(level=0, sort=False).sum().to_numpy()
            described = described[~described.index.duplicated()]
        # Nearly always every file has the genes of the first.
        is_repeat = descriptions and described.index.equals(descriptions[-1].index)
        descriptions.append(descriptions[-1] if is_repeat else described)
        columns.append(values.T)
    assert first is not None
    values, var = aligned(columns, descriptions)
    values, var = summed_by_gene(values, var, request.tx2gene)
    title = first.value_titles[0]
    done = f"Read {len(obs)} files as one sample each, from the column {title!r}."
    if first.length_column is None:
        logger.warning(f"{done} {option('columns')} chooses another.")
    else:
        values = length_scaled(values[::2], values[1::2])
        logger.warning(
            f"{done} The counts allow for the length of the transcripts, as tximport's lengthScaledTPM do. "
            f"{option('columns', title)} leaves them as they are."
        )
    adata = AnnData(values, obs=obs, var=gene_columns(var, first.table.name))
    # Scaled counts are no longer whole, and it is by their sums that they can later be told from FPKM.
    if (request.genes is not None or first.length_column is not None) and not has_negatives(values):
        keep_library_sizes(adata, row_sums(values), adata.n_vars)
    return adata
