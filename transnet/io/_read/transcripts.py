"""Transcripts to genes, and reads to counts that do not depend on which of its transcripts a gene uses."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from transnet._data import plain
from transnet._utils.files import FilePath
from transnet._utils.messages import listing, logger, warn
from transnet._utils.terms import option
from transnet.io._read.tables.table import open_table

_TRANSCRIPT = re.compile(r"ENS[A-Z]*T\d+|[NX][MR]_\d+|FBtr\d+")
# GENCODE's names hold the transcript, the gene, two more ids, the transcript's name, the symbol and so on.
_GENCODE = re.compile(r"ENS[A-Z]*T[^|]+\|(ENS[A-Z]*G[^|]+)\|(?:[^|]*\|){3}([^|]*)")
# More than the programs write. Without rounding, whole counts of one length would no longer be whole.
_DECIMALS = 8

Tx2Gene: TypeAlias = FilePath | pd.DataFrame | Mapping[str, str]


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


def summed_by_gene(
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


def length_scaled(reads: np.ndarray, molecules: np.ndarray) -> np.ndarray:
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
