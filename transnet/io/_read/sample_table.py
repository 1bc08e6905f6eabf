"""A table of samples or of donors, and which of its rows describes which sample."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from transnet._data import plain
from transnet._data.samples import cell_texts
from transnet._genes.symbols import spelling
from transnet._utils.delimited import split_lines
from transnet._utils.files import FilePath, lines
from transnet._utils.messages import listing, logger, unknown
from transnet._utils.terms import option
from transnet.io._read.tables.annotations import column_names, sample_columns
from transnet.io._read.tables.sources import Text
from transnet.io._read.tables.table import Table, open_table
from transnet.io._read.tables.titles import UNTITLED

_GEO_FIELDS = ("title", "source_name_ch1", "source_name_ch2", "organism_ch1", "platform_id")
_ROW_NUMBERS = {*UNTITLED, "n", "no", "nr", "num", "number", "row", "rownumber", "rowid", "order"}
# What aligners and counters append to the name of a sample.
_ENDINGS = re.compile(
    r"(?i)([._-]?(Aligned|ReadsPerGene|sortedByCoord|toTranscriptome|rna_seq|augmented_star_gene_counts)"
    r"|[._-](bam|cram|sam|out|sort(ed)?|markdup|dedup|quant|counts?|htseq|genes|results|cel|gz|tsv|txt|csv|tab))+$"
)
# In a name as `_loosely` gives it: a separator, or one letter after a number, as for the vial in TCGA's 01A.
_END_OF_PART = re.compile(r"[._]|(?<=\.\d\d)[a-z](?![a-z\d])")


@dataclass(frozen=True)
class SampleTable:
    frame: pd.DataFrame
    key: str | None = None  # the column of ids, if the user named it
    # A DataFrame's columns have the types that the user gave them. A file's are text until they are joined.
    is_typed: bool = False

    @cached_property
    def _ids(self) -> set[str]:
        columns = [self.key] if self.key in self.frame.columns else self.frame.columns
        return {_bare(text) for title in columns for text in cell_texts(self.frame[title].unique())} - {""}

    def __contains__(self, name: str) -> bool:
        """Whether a name is anywhere in the columns that may hold ids."""
        return _bare(name) in self._ids or _folder(name) in self._ids

    def rows_for(self, names: Sequence[str], data_name: str, groupby: str | None) -> tuple[pd.DataFrame, np.ndarray]:
        """The row of each name, with missing values where the table lacks it; and the mask of the names that it has."""
        key, spelled, ids = _match_ids(names, self.frame, self.key, data_name)
        rows = self.frame.drop(columns=key).set_axis(plain.index(ids))
        rows = rows[rows.index.isin(spelled)]
        rows = rows[~rows.astype(str).assign(_id=rows.index).duplicated().to_numpy()]
        if len(repeated := rows.index[rows.index.duplicated()].unique()):
            raise ValueError(f"The table's column {key!r} has rows that disagree for {listing(repeated)}.")
        rows = sample_columns(rows.set_axis(column_names(list(rows.columns)), axis=1), groupby, self.is_typed)
        return rows.reindex(spelled).set_axis(plain.index(names)), pd.Index(spelled).isin(ids)


def read_sample_table(samples: FilePath | pd.DataFrame, key: str | None = None) -> SampleTable:
    if isinstance(samples, pd.DataFrame):
        index = samples.index
        is_needless = isinstance(index, pd.RangeIndex) or index.name in samples.columns
        # Text in an index was put there, whereas whole numbers may be what is left of the row numbers.
        title = index.name or ("_index" if index.dtype.kind in "iu" else "_names")
        return SampleTable(samples.reset_index(drop=is_needless, names=title), key, is_typed=True)
    table = open_table(Path(samples))
    if (described := geo_samples(table)) is not None:
        return SampleTable(described.reset_index(names="geo_accession"), key)
    if not table.preview:
        raise ValueError(f"{table.name} has no rows of data.")
    frame = table.as_frame(range(len(table.header))).set_axis(column_names(table.header), axis=1)
    return SampleTable(frame.loc[:, (frame != "").any() | (np.array(table.header) != "")], key)


def geo_samples(table: Table) -> pd.DataFrame | None:
    """The descriptions by accession, with a column for each characteristic; or None if the file is not GEO's."""
    if type(table.source) is not Text or table.header[0] != "ID_REF":
        return None
    with closing(lines(table.path)) as text:
        notes = list(takewhile(lambda line: "ID_REF" not in line[:8], text))
    notes = [line.removeprefix("!Sample_") for line in notes if line.startswith("!Sample_")]
    rows = [(field, cells) for field, *cells in split_lines(notes, table.source.separator, table.name)]
    if not rows:
        return None
    accessions = dict(rows).get("geo_accession", table.header[1:])
    records: list[dict[str, str]] = [{} for _ in accessions]
    for field, cells in rows:
        for record, cell in zip(records, cells, strict=False):
            if field in _GEO_FIELDS:
                record[field.removesuffix("_ch1")] = cell
            elif field.startswith("characteristics") and cell:
                # Samples with fewer characteristics have theirs moved up, so each cell's own key counts.
                key, value = cell.split(":", 1) if ":" in cell else ("characteristics", cell)
                key = key.strip() + "_ch2" * field.endswith("ch2")
                record[key] = f"{record[key]}; {value.strip()}" if key in record else value.strip()
    described = pd.DataFrame(records, index=accessions, dtype=object)
    return described.set_axis(column_names(list(described.columns)), axis=1)


def _loosely(name: str) -> str:
    """As it is after R, which turns GTEX-1117F into GTEX.1117F and 101 into X101, and in one case."""
    return re.sub(r"^x(?=[\d._])", "", re.sub(r"\W", ".", name).casefold())


def _bare(name: str) -> str:
    """Without the folders and endings of a file's name."""
    return _loosely(_ENDINGS.sub("", re.split(r"[/\\]", name)[-1]))


def _folder(name: str) -> str:
    """The folder of a file such as a1/Aligned.out.bam."""
    return _bare(re.split(r"[/\\]", name)[-2:][0])


# From the strictest.
_SPELLINGS: tuple[Callable[[str], str], ...] = (str, _loosely, _bare, _folder)


def _match_ids(
    names: Sequence[str], table: pd.DataFrame, key: str | None, data_name: str
) -> tuple[str, list[str], list[str]]:
    """The column that holds the ids; then `names` and that column, spelled so that they can be compared."""
    if key is not None and key not in table.columns:
        raise unknown("column of the sample table", key, table.columns)
    spelled = cache(lambda spell: [spell(name) for name in names])
    counts, spellings = {}, {}
    for title in [key] if key else table.columns:
        distinct = cell_texts(table[title].unique())
        counts[title], spellings[title] = 0, _SPELLINGS[0]
        for spell in _SPELLINGS:
            if counts[title] == len(names):
                break
            # A looser spelling must not confuse two samples.
            if len(wanted := set(spelled(spell))) < len(set(names)):
                continue
            if (count := len(wanted & set(map(spell, distinct)) - {""})) > counts[title]:
                counts[title], spellings[title] = count, spell
    if not any(counts.values()):
        if found := _by_start(names, table[list(counts)], data_name):
            return found
        raise ValueError(
            f"None of the {len(names)} samples of {data_name} ({listing(names, 3)}) is in the sample table, whose "
            f"columns are {listing(counts)}."
        )
    if key is None:
        counts = _without_row_numbers(counts, table, data_name)
    best = [title for title, count in counts.items() if count == max(counts.values())]
    ids = {title: list(map(spellings[title], cell_texts(table[title]))) for title in best}
    rows = [pd.Index(spelled(spellings[title])).unique().get_indexer(ids[title]).tolist() for title in best]
    if any(other != rows[0] for other in rows[1:]):
        raise ValueError(
            f"The columns {listing(best)} of the sample table all hold ids. Choose one with {option('sample_key')}."
        )
    return best[0], spelled(spellings[best[0]]), ids[best[0]]


def _by_start(names: Sequence[str], table: pd.DataFrame, data_name: str) -> tuple[str, list[str], list[str]] | None:
    """As `match_ids`, where one kind of id starts with the other, as an aliquot's barcode does with its patient's."""
    own, distinct = list(map(_loosely, names)), table.astype(str).drop_duplicates()
    best, most = None, 0
    for title in (title for title in table.columns if distinct[title].is_unique):
        ids = list(map(_loosely, cell_texts(table[title])))
        cut_names, cut_ids = _cut(own, set(ids)), _cut(ids, set(own))
        # Of a column of patients and one of their samples, the second shares more letters with the names.
        if (letters := sum(map(len, set(cut_names) & set(cut_ids)))) > most:
            best, most = (title, cut_names, cut_ids), letters
    if best:
        logger.warning(f"The names in {data_name} were matched to the column {best[0]!r} by the way they start.")
    return best


def _cut(texts: list[str], starts: set[str]) -> list[str]:
    """Each text as the longest of `starts` that it begins with, up to the end of a part. Digits alone never do."""

    def cut(text: str) -> str:
        parts = (text[: found.start()] for found in reversed(list(_END_OF_PART.finditer(text))))
        return next((part for part in parts if part in starts and re.search("[a-z]", part)), text)

    return list(map(cut, texts))


def _without_row_numbers(counts: dict[str, int], table: pd.DataFrame, data_name: str) -> dict[str, int]:
    """Numbered samples match row numbers by chance, so these never decide."""
    numbers = {title: cell_texts(table[title]) for title in counts if counts[title] and spelling(title) in _ROW_NUMBERS}
    numbers = {title: cells for title, cells in numbers.items() if all(cell.isdigit() for cell in cells)}
    others = {title: count for title, count in counts.items() if title not in numbers}
    if not numbers or any(2 * count >= max(counts.values()) and table[t].is_unique for t, count in others.items()):
        return others
    for title, cells in numbers.items():
        if len(cells) > 1 and min(map(int, cells)) <= 1 and max(map(int, cells)) <= len(cells):
            raise ValueError(
                f"The samples of {data_name} match only the row numbers of the sample table, which may be chance. "
                f"If those are their ids, pass {option('sample_key', title)}."
            )
    return counts
