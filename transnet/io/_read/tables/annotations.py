"""Columns of text to columns of `obs` and `var`."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from anndata.utils import make_index_unique

from transnet._data import plain
from transnet._data.samples import text_among_numbers
from transnet._genes.symbols import (
    ENSEMBL_ID,
    ENTREZ_COLUMNS,
    ID_COLUMNS,
    SYMBOL_COLUMNS,
    report_dates,
    spelling,
    unversioned,
)
from transnet._utils.delimited import MISSING
from transnet._utils.messages import listing, warn
from transnet.io._read.tables.titles import gene_share

# "-" and "." stand for a missing number, but are also strands; and "null" is also a genotype.
_MISSING_TEXT = MISSING - {"-", ".", "null"}
# What cBioPortal and TCGA write for a missing value.
_NOT_RECORDED = {
    f"[{words}]" for words in ("Not Available", "Not Applicable", "Not Evaluated", "Unknown", "Discrepancy")
}
_FLY_GENES = ("na", "nan")
_LABELS = re.compile(
    r"(?i:tissue|group|condition|cell.?type|cluster|batch|donor|subject|patient|(^|[\W_])id)s?$|[a-z]I[dD]$|SUBJID"
)
# Longer whole numbers do not survive as floats, which one missing cell would make them.
_CODE = re.compile(r"\+?0\d|[-+]?\d{16,}$")


def column_names(header: Sequence[object]) -> list[str]:
    """Distinct names that h5ad can store."""
    names: list[str] = []
    for k, title in enumerate(header, 1):
        name = str(title).lstrip("#").strip().replace("/", "_") or f"column_{k}"
        names.append(f"{name}_{k}" if name in names or name == "_index" else name)
    return names


def sample_columns(table: pd.DataFrame, groupby: str | None = None, is_typed: bool = False) -> pd.DataFrame:
    """Columns of text as numbers, where that loses nothing, or else as categories. If `is_typed`, text stays text."""
    columns = {
        name: _typed(cells, name == groupby or bool(_LABELS.search(name)), is_typed) for name, cells in table.items()
    }
    for name, column in columns.items():
        if not _LABELS.search(name) and name != groupby and (strays := text_among_numbers(column)):
            warn(
                f"The column {name!r} holds numbers, but also {listing(strays, 3)}, so it was read as labels. To use "
                "it as a number, correct those cells or write them as NA."
            )
    return plain.frame(pd.DataFrame(columns, index=table.index))


def gene_columns(table: pd.DataFrame, data_name: str, is_wanted: np.ndarray | None = None) -> pd.DataFrame:
    """`var`, with the symbols in `gene_symbol` and genes of one name told apart. Reports on the wanted genes."""
    titles = {spelling(title): title for title in table.columns}
    candidates = [titles[name] for name in SYMBOL_COLUMNS if name in titles]
    # GTEx keeps symbols under Description, where others keep sentences.
    others = [titles[name] for name in ("description", "name", "gene") if name in titles]
    if any(ENSEMBL_ID.fullmatch(name) or name.startswith("FBgn") for name in table.index):
        candidates += [title for title in others if np.mean([" " in str(cell) for cell in table[title]]) < 0.1]
    elif others and 2 * gene_share(table.index) < 1:
        candidates += [title for title in others if 2 * gene_share(list(map(str, table[title]))) > 1]
    if candidates and "gene_symbol" not in table:
        table = table.rename(columns={candidates[0]: "gene_symbol"})
    naming = (*SYMBOL_COLUMNS, *ID_COLUMNS, *ENTREZ_COLUMNS, "gene")
    columns = {name: _gene_names(cells) if spelling(name) in naming else _typed(cells) for name, cells in table.items()}
    var = pd.DataFrame({name: column.array for name, column in columns.items()}, index=table.index)
    wanted = var if is_wanted is None else var[is_wanted]
    report_dates([*wanted.index, *map(str, wanted.get("gene_symbol", ()))], data_name)
    if len(repeated := var.index[var.index.duplicated()]):
        original = "gene_id" if "gene_symbol" in var or ENSEMBL_ID.fullmatch(repeated[0]) else "gene_symbol"
        if original not in var:
            var[original] = list(var.index)
    var.index = make_index_unique(var.index)
    return plain.frame(var)


def gene_keys(names: pd.Index) -> pd.Index:
    """Names without Ensembl versions, except where that would confuse two genes."""
    keys = plain.index(name if name.endswith("_PAR_Y") else unversioned(name) for name in names)
    return make_index_unique(keys.where(~keys.duplicated(keep=False), plain.index(names)))


def _gene_names(cells: pd.Series) -> pd.Series:
    genes = [name for name in _FLY_GENES if np.sum(cells == name) == 1]
    return _text(cells, MISSING.difference(genes))


def _text(cells: pd.Series, missing: Iterable[str]) -> pd.Series:
    text = pd.Series([None if pd.isna(cell) else str(cell).strip() for cell in cells], cells.index, object)
    return text.mask(text.isin(missing))


def _typed(cells: pd.Series, is_label: bool = False, is_typed: bool = False) -> pd.Series:
    if not pd.api.types.is_string_dtype(cells.dtype) or isinstance(cells.dtype, pd.CategoricalDtype):
        return cells
    text = _text(cells, _MISSING_TEXT | _NOT_RECORDED)
    if is_typed and pd.api.types.infer_dtype(cells) == "string":
        return text
    # Among numbers, any remark in brackets stands for a missing one.
    filled = [cell for cell in text.dropna().unique() if cell not in MISSING and not re.fullmatch(r"\[[A-Z].*\]", cell)]
    numbers: dict[str, float] = {}
    for cell in filled:
        try:
            numbers[cell] = float(re.sub(r"^(-?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", cell.replace("_", "?")))
        except ValueError:
            return text
    if any(map(_CODE.match, filled)) or (is_label and not all(re.fullmatch(r"-?\d+", cell) for cell in filled)):
        return text
    # 1.1 and 1.10 are two labels, but 6 and 6.0 are one number.
    if len(set(numbers.values())) < len({re.sub(r"[.,]0+$", "", cell) for cell in filled}):
        return text
    result = text.map(numbers).astype(float)
    return result.astype(np.int64) if result.notna().all() and all(c.lstrip("-").isdigit() for c in filled) else result
