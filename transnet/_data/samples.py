"""The one place that reads samples out of an AnnData, however its matrix is stored."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from transnet._data.blocks import Block, blocks, dense, stack
from transnet._data.other_genes import OTHER_GENES, Columns
from transnet._data.views import behind
from transnet._utils.messages import listing, logger, unknown, warn
from transnet._utils.terms import option

Label = str | int | float
ALL_SAMPLES = "all"
# What clinical tables write, with either sign, for a missing number.
_NINES = (99, 999, 9999, 99999)
# What vireo, demuxlet, souporcell and Seurat's HTODemux write in place of a donor.
_NO_DONOR = ("doublet", "multiplet", "unassigned", "ambiguous", "negative")
COMBINE, DATASET = "combine", "dataset"


def in_memory(column: Any) -> pd.Series:
    """A column of `obs` or `var` as a Series, also where `read_lazy` left it on disk."""
    return column if isinstance(column, pd.Series) else column.compute().to_series()


def obs_column(adata: AnnData, name: str) -> pd.Series:
    """A column of `obs`, in memory."""
    if name not in adata.obs.columns:
        raise unknown("obs column", name, adata.obs.columns)
    return in_memory(adata.obs[name])


def numbers_in_obs(adata: AnnData, column: str) -> np.ndarray:
    return pd.to_numeric(obs_column(adata, column).astype(object), errors="coerce").to_numpy(float)


def as_labels(labels: Label | Iterable[Label]) -> list[str]:
    """One label or several, as distinct strings."""
    several = isinstance(labels, Iterable) and not isinstance(labels, str)
    return list(dict.fromkeys(label_text(label) for label in (labels if several else [labels])))  # type: ignore[union-attr]


def label_text(label: object) -> str:
    # A missing label, or R, turns integer labels into floats.
    return str(int(label)) if isinstance(label, float | np.floating) and float(label).is_integer() else str(label)


def cell_texts(cells: Iterable[object]) -> list[str]:
    """Cells as labels without outer spaces, and empty where they are missing."""
    return [(cell if isinstance(cell, str) else "" if pd.isna(cell) else label_text(cell)).strip() for cell in cells]


def rows_by_label(labels: pd.Series) -> dict[str, np.ndarray]:
    """The rows of each label, as text. The number 1 and the text "1" are one label."""
    column = pd.Categorical(labels)
    codes = defaultdict(list)
    for k, label in enumerate(column.categories):
        codes[label_text(label)].append(k)
    rows = {label: np.flatnonzero(np.isin(column.codes, found)) for label, found in codes.items()}
    return {label: found for label, found in rows.items() if len(found) and label.strip()}


def report_near_labels(column: pd.Series, labels: Collection[str]) -> None:
    """Point out groups such as "Liver" and "liver ", which are probably one, and labels of mixed types."""
    found = pd.Series(list(labels), dtype=object)
    bare = found.map(lambda label: "".join(normalize("NFKC", label).casefold().split()))
    if len(alike := found[bare.duplicated(keep=False)]):
        warn(f"Labels in {column.name!r} differ only in case or spaces, and are separate groups: {listing(alike)}.")
    spellings = Counter(map(label_text, column.dropna().unique()))
    if mixed := [label for label, count in spellings.items() if count > 1]:
        warn(f"{column.name!r} has {listing(mixed)} both as a number and as text. Each is taken for one group.")


def text_among_numbers(column: pd.Series) -> list[str]:
    """The few cells, such as "90+", that keep a column of numbers from being one."""
    if pd.api.types.is_numeric_dtype(column):
        return []
    cells = column.dropna().astype(str)
    is_number = cells.str.fullmatch(r"\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*").astype(bool)
    strays, numbers = list(cells[~is_number].unique()), cells[is_number].nunique()
    return strays if numbers > max(len(strays), 1) and is_number.mean() > 0.5 else []


def group_rows(
    adata: AnnData, groupby: str | None, groups: Label | Iterable[Label] | None = None
) -> dict[str, np.ndarray]:
    """The rows of each group that has samples, by label as text. Samples without a label are in no group."""
    rows = {ALL_SAMPLES: np.arange(adata.n_obs)}
    if groupby is not None:
        rows = rows_by_label(column := obs_column(adata, groupby))
        report_near_labels(column, rows)
    if groups is None:
        return rows
    wanted = as_labels(groups)
    for label in wanted:
        if label not in rows:
            raise unknown(f"group in obs[{groupby!r}]:", label, rows)
    return {label: rows[label] for label in wanted}


def matrix(adata: AnnData, layer: str | None = None) -> Any:
    """`X` or a layer, as it is stored."""
    if layer is not None:
        if layer not in adata.layers:
            raise unknown("layer", layer, [name for name in adata.layers if name is not None])
        return adata.layers[layer]
    if (stored := adata.X) is None:
        raise ValueError(f"adata.X is empty. Name a layer with {option('layer')}.")
    return stored


def read_chunks(
    adata: AnnData, rows: np.ndarray, columns: np.ndarray | None = None, layer: str | None = None
) -> Iterator[np.ndarray]:
    """Yield `rows` by `columns` as dense float64 arrays, a bounded number of values at a time."""
    return Genome.of(adata, rows, layer, columns).chunks()


def read_values(
    adata: AnnData, rows: np.ndarray, columns: np.ndarray | None = None, layer: str | None = None
) -> np.ndarray:
    """`rows` by `columns` as one dense float64 array that the caller owns."""
    return np.concatenate(list(read_chunks(adata, rows, columns, layer)))


def check_no_code_for_missing(numbers: pd.Series, what: str) -> None:
    """Refuse a run of nines, such as -999, that has another sign or order of magnitude than all other values."""
    values = numbers.dropna().to_numpy(float)
    is_code = np.isin(np.abs(values), _NINES)
    if len(np.unique(rest := values[~is_code])) > 1:
        for code in np.unique(values[is_code]):
            if code < 0 <= rest.min() or abs(code) > 10 * np.abs(rest).max():
                raise ValueError(
                    f"{what} has the value {code:g}, far from all others, which looks like a code for a missing value. "
                    "Write those cells as NA."
                )


def without_non_donors(adata: AnnData, rows: dict[Any, np.ndarray], donor_key: str | None) -> dict[Any, np.ndarray]:
    """Each group without the cells that a demultiplexer could give to no donor."""
    if donor_key is None:
        return rows
    donors = obs_column(adata, donor_key)
    if not (found := [label for label in donors.dropna().unique() if str(label).strip().casefold() in _NO_DONOR]):
        return rows
    is_donor = ~donors.isin(found).to_numpy()
    logger.warning(f"Left out {(~is_donor).sum()} cells whose donor is {listing(found)}.")
    return {label: some[is_donor[some]] for label, some in rows.items()}


def cohort_groups(adata: AnnData, groups: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The rows of `groups` that `combine` took from its first data set; all of them in other data."""
    if COMBINE not in adata.uns or DATASET not in adata.obs.columns:
        return groups
    own = obs_column(adata, DATASET).astype(str).to_numpy() == adata.uns[COMBINE]["cohort"]
    return {label: rows[own[rows]] for label, rows in groups.items() if own[rows].any()} or groups


def chosen_groups(
    adata: AnnData, groupby: str | None, groups: Label | Iterable[Label] | None = None
) -> dict[str, np.ndarray]:
    """The rows of each group, of which there is at least one."""
    if not adata.n_obs or not adata.n_vars:
        raise ValueError(f"The data are empty: {adata.n_obs} samples x {adata.n_vars} genes.")
    if groupby is None and groups is not None:
        raise ValueError(f"{option('groups')} needs groupby, the column of obs that holds them.")
    if not (rows := group_rows(adata, groupby, groups)):
        raise ValueError(
            f"No sample has a label in obs[{groupby!r}]." if groups is None else f"{option('groups')} is empty."
        )
    return rows


class Genome(NamedTuple):
    """Some samples by the genes of one or more stored matrices."""

    parts: tuple[Columns, ...]
    base: float | None = None  # that of a logarithm to undo

    @classmethod
    def of(
        cls, adata: AnnData, rows: np.ndarray, layer: str | None = None, columns: np.ndarray | None = None
    ) -> "Genome":
        """The genes of `var` alone, or some of them."""
        whole, stored_rows, all_columns = behind(adata)
        stored_columns = all_columns if columns is None else all_columns[columns]
        return cls((Columns(matrix(whole, layer), stored_rows[rows], stored_columns),))

    @classmethod
    def lost_by(cls, adata: AnnData, rows: np.ndarray) -> "Genome | None":
        """The other genes alone, if there are any."""
        whole, stored_rows, _ = behind(adata)
        if OTHER_GENES not in whole.obsm or not (stored := whole.obsm[OTHER_GENES]).shape[1]:
            return None
        return cls((Columns(stored, stored_rows[rows], np.arange(stored.shape[1])),))

    @classmethod
    def whole(cls, adata: AnnData, rows: np.ndarray, layer: str | None = None, *, with_lost: bool = True) -> "Genome":
        """Both, unless the other genes are in other units."""
        lost = cls.lost_by(adata, rows) if with_lost else None
        return cls(cls.of(adata, rows, layer).parts + (() if lost is None else lost.parts))

    @property
    def n_samples(self) -> int:
        return len(self.parts[0].rows)

    @property
    def n_genes(self) -> int:
        return sum(len(part.columns) for part in self.parts)

    def genes(self, mask: np.ndarray) -> "Genome":
        masks = np.split(mask, np.cumsum([len(part.columns) for part in self.parts])[:-1])
        parts = [part._replace(columns=part.columns[kept]) for part, kept in zip(self.parts, masks, strict=True)]
        return self._replace(parts=tuple(part for part in parts if len(part.columns)) or (parts[0],))

    def blocks(self) -> Iterator[Block]:
        """Some rows at a time, dense or CSR."""
        stored = reduce(_side_by_side, (blocks(*part) for part in self.parts))
        return stored if self.base is None else (_unlogged(block, self.base) for block in stored)

    def chunks(self) -> Iterator[np.ndarray]:
        """Some rows at a time, as dense float64 arrays."""
        return (np.asarray(dense(block), dtype=np.float64, order="C") for block in self.blocks())

    def by_group(self, groups: Sequence[np.ndarray]) -> Iterator[tuple[int, Block]]:
        """Blocks of each group's samples, which must ascend, with the group's number.

        One pass serves all groups: where they are interleaved, a pass for each would read a Dask chunk for each.
        """
        numbers = np.full(self.n_samples, -1)
        for k, positions in enumerate(groups):
            numbers[positions] = k
        wanted, start = np.flatnonzero(numbers >= 0), 0
        for block in self._replace(parts=tuple(part._replace(rows=part.rows[wanted]) for part in self.parts)).blocks():
            here = numbers[wanted[start : start + block.shape[0]]]
            start += block.shape[0]
            for k in (present := np.unique(here).tolist()):
                yield k, block if len(present) == 1 else block[here == k]


def _unlogged(block: Block, base: float) -> Block:
    natural = block * np.log(base)
    return natural.expm1() if sparse.issparse(natural) else np.expm1(natural)


def _side_by_side(lefts: Iterator[Block], rights: Iterator[Block]) -> Iterator[Block]:
    """Join two matrices that come in blocks of different heights."""
    left, right = next(lefts), next(rights)
    while left is not None and right is not None:
        n = min(left.shape[0], right.shape[0])
        pair = [left[:n], right[:n]]
        yield stack(pair if all(map(sparse.issparse, pair)) else [dense(block) for block in pair], axis=1)
        left = left[n:] if n < left.shape[0] else next(lefts, None)
        right = right[n:] if n < right.shape[0] else next(rights, None)
