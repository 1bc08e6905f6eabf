"""A file or folder for each sample, to one AnnData, with transcripts summed to genes."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from transnet._data import plain
from transnet._data.blocks import has_negatives, row_sums
from transnet._utils.files import FilePath, suffix
from transnet._utils.messages import listing, logger, warn
from transnet._utils.terms import option
from transnet.io._read.known_layouts import PROGRAMS, STRINGTIE, find_layout
from transnet.io._read.request import Request, with_donors
from transnet.io._read.tables.annotations import gene_columns
from transnet.io._read.tables.layout import Layout
from transnet.io._read.tables.matrix import aligned, annotations, keep_library_sizes, read_rows
from transnet.io._read.tables.table import open_table

_TABLE_SUFFIXES = (".txt", ".tsv", ".csv", ".tab", ".count", ".counts", ".out")
_ENDINGS = "|".join(re.escape(ending) for program in PROGRAMS for ending in program.endings)
_KNOWN_ENDING = re.compile(rf"[._-]?(rna_seq\.augmented_)?({_ENDINGS})$")
_GENES_OF = {".isoforms.results": ".genes.results", "quant.sf": "quant.genes.sf"}
_TRANSCRIPT = re.compile(r"ENS[A-Z]*T\d+|[NX][MR]_\d+|FBtr\d+")
# GENCODE's names hold the transcript, the gene, two more ids, the transcript's name, the symbol and so on.
_GENCODE = re.compile(r"ENS[A-Z]*T[^|]+\|(ENS[A-Z]*G[^|]+)\|(?:[^|]*\|){3}([^|]*)")
# More than the programs write. Without rounding, whole counts of one length would no longer be whole.
_DECIMALS = 8

Tx2Gene: TypeAlias = FilePath | pd.DataFrame | Mapping[str, str]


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
    values, var = _summed_by_gene(values, var, request.tx2gene)
    title = first.value_titles[0]
    done = f"Read {len(obs)} files as one sample each, from the column {title!r}."
    if first.length_column is None:
        logger.warning(f"{done} {option('columns')} chooses another.")
    else:
        values = _length_scaled(values[::2], values[1::2])
        logger.warning(
            f"{done} The counts allow for the length of the transcripts, as tximport's lengthScaledTPM do. "
            f"{option('columns', title)} leaves them as they are."
        )
    adata = AnnData(values, obs=obs, var=gene_columns(var, first.table.name))
    # Scaled counts are no longer whole, and it is by their sums that they can later be told from FPKM.
    if (request.genes is not None or first.length_column is not None) and not has_negatives(values):
        keep_library_sizes(adata, row_sums(values), adata.n_vars)
    return adata


def read_tx2gene(given: Tx2Gene) -> dict[str, str]:
    """The gene of each transcript. As in tximport, a table has the transcripts first and their genes second."""
    if isinstance(given, Mapping):
        return {str(transcript): str(gene) for transcript, gene in given.items()}
    if not isinstance(given, pd.DataFrame):
        table = open_table(Path(given))
        # A header that is read as a row only adds a transcript that no file has.
        table = table.without_header(table.header) if all(table.header) else table
        given = table.as_frame([k for k, title in enumerate(table.header) if title])
    columns = [column for _, column in given.items()]
    if len(columns) < 2:
        raise ValueError(f"{option('tx2gene')} needs two columns: the transcripts, then their genes.")
    return {str(a): str(b) for a, b in zip(*columns[:2], strict=True) if not pd.isna(b) and b not in ("", "NA")}


def _summed_by_gene(
    values: np.ndarray, var: pd.DataFrame, tx2gene: Mapping[str, str] | None
) -> tuple[np.ndarray, pd.DataFrame]:
    """A column for each gene, if the columns are transcripts whose genes are known."""
    symbols = None
    if tx2gene is not None:
        bare = {_unversioned(transcript): gene for transcript, gene in tx2gene.items()}
        names = (name.partition("|")[0] for name in var.index)
        genes = [tx2gene.get(name) or bare.get(_unversioned(name)) for name in names]
        unknown = var.index[[gene is None for gene in genes]]
        if len(unknown) == len(var):
            raise ValueError(
                f"{option('tx2gene')} has none of the files' transcripts ({listing(unknown, 2)}). Its first column "
                f"has {listing(tx2gene, 2)}."
            )
        if len(unknown):
            warn(f"Left out {len(unknown)} of the {len(var)} transcripts, which have no gene: {listing(unknown, 3)}.")
    elif _GENCODE.match(var.index[0]):
        found = [_GENCODE.match(name) for name in var.index]
        genes = [match[1] if match else name for match, name in zip(found, var.index, strict=True)]
        symbols = {match[1]: match[2] for match in found if match}
    elif "gene_id" in var:
        genes = list(var["gene_id"])
    else:
        if _TRANSCRIPT.match(var.index[0]):
            logger.warning(f"The files hold transcripts. To sum them to genes, give a table as {option('tx2gene')}.")
        return values, var
    codes, distinct = pd.factorize(np.array(genes, object))
    known = np.flatnonzero(codes >= 0)
    membership = sparse.csr_array((np.ones(len(known)), (known, codes[known])), (len(codes), len(distinct)))
    logger.warning(f"Summed {len(known)} transcripts to {len(distinct)} genes.")
    columns = {"gene_symbol": [symbols.get(gene) for gene in distinct]} if symbols else {}
    return values @ membership, pd.DataFrame(columns, index=plain.index(distinct))


def _length_scaled(reads: np.ndarray, molecules: np.ndarray) -> np.ndarray:
    """tximport's lengthScaledTPM, from samples by genes of reads and of reads per base of effective length.

    A gene gets the reads that it would have at its mean length over the samples, and each sample keeps its sum.
    """
    is_seen = molecules > 0
    lengths = np.divide(reads, molecules, out=np.ones_like(reads), where=is_seen)
    # A sample without reads of a gene says nothing of its length, and is given the others' geometric mean.
    typical = np.exp(np.log(lengths).sum(axis=0) / np.maximum(is_seen.sum(axis=0), 1))
    scaled = molecules * np.where(is_seen, lengths, typical).mean(axis=0)
    totals = reads.sum(axis=1, where=is_seen)
    scaled *= (totals / np.maximum(np.nansum(scaled, axis=1), np.finfo(float).tiny))[:, None]
    return scaled.round(_DECIMALS)


def _unversioned(transcript: str) -> str:
    return found[0] if (found := _TRANSCRIPT.match(transcript)) else transcript
