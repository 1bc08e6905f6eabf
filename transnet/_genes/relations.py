"""Pairs of genes that can look linked for a dull reason: shared reads, a shared promoter, or copy number."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from transnet._genes.annotation import are_human, current_symbols, follow_ncbi, human_genes, rows_by_name
from transnet._genes.symbols import spelling, spellings
from transnet.ggm import NEARBY, Group, Loci, Scope, count_pairs, find_stretches, in_one_stretch, pair_keys, with_one_of

#: What the column `relation` can say. A pair gets the first that applies, and is stored by its position here.
RELATIONS = ("", "overlapping", "nearby", "same family", "same stretch")
_BASE = re.compile(r"\s*\d+(\.0)?\s*")
# The titles of the columns of `var`, as `spelling` gives them.
_POSITION_COLUMNS = (
    ("chr", "chrom", "chromosome", "chromosomename", "seqname"),
    ("start", "chromstart", "startposition"),
    ("end", "chromend", "endposition"),
)


class Related(NamedTuple):
    n_genes: int
    keys: np.ndarray = np.empty(0, np.int64)  # ascending, as `pair_keys` gives them
    relation: np.ndarray = np.empty(0, np.uint8)  # positions in RELATIONS
    # A stretch of a chromosome has too many pairs to list, so its genes carry its number.
    stretch: np.ndarray | None = None
    loci: Loci | None = None

    def of(self, keys: np.ndarray) -> np.ndarray:
        """The relation of any pairs."""
        at = self.keys.searchsorted(keys)
        listed = np.append(self.relation, 0)[at] * (np.append(self.keys, -1)[at] == keys)
        in_stretch = in_one_stretch(self.stretch, *np.divmod(keys, self.n_genes))
        return np.where(listed, listed, in_stretch * RELATIONS.index("same stretch"))

    def in_groups(self, groups: Sequence[Group]) -> "Related":
        """With the stretches that move together in any of these sphered groups."""
        if self.loci is None:
            return self
        return self._replace(stretch=np.max([find_stretches(group, self.loci) for group in groups], axis=0))

    def around(self, genes: np.ndarray | None) -> "Related":
        """Without the listed pairs that have none of these genes."""
        kept = slice(None) if genes is None else with_one_of(self.keys, genes, self.n_genes)
        return self._replace(keys=self.keys[kept], relation=self.relation[kept])

    def count(self, around: np.ndarray | None) -> int:
        """The marked pairs: all, or those with one of these genes."""
        listed = self.around(around).keys
        if self.stretch is None:
            return len(listed)
        sizes = np.bincount(self.stretch)
        own = sizes if around is None else np.bincount(self.stretch[around], minlength=len(sizes))
        in_both = in_one_stretch(self.stretch, *np.divmod(listed, self.n_genes)).sum()
        return int(len(listed) + sum(map(count_pairs, sizes[1:], own[1:])) - in_both)

    def scope(self, around: np.ndarray | None = None) -> Scope:
        return Scope(around, self.keys, self.stretch)


def related_pairs(names: np.ndarray, labels: np.ndarray, var: pd.DataFrame) -> Related:
    """Those among these genes. It has no `loci` if nothing is known of their positions or families."""
    rows, places = _human_rows(names, labels), _positions_in(var)
    if rows is None and places is None:
        return Related(len(names))
    found = {"same family": np.empty(0, np.int64) if rows is None else _same_family(rows)}
    if places is None:
        assert rows is not None
        columns = (human_genes()[name] for name in ("chromosome", "start", "end"))
        places = tuple(np.array([column[row] for row in rows.tolist()]) for column in columns)
        places = np.where(rows >= 0, places[0], ""), *(bases * (rows >= 0) for bases in places[1:])
    # The table gives the ends in reverse where they are those of the gene's cytogenetic band.
    chromosome, start, end = places
    found["overlapping"] = _within(0, np.where(start < end, chromosome, ""), start, end)
    found["nearby"] = _within(NEARBY, chromosome, np.minimum(start, end), np.maximum(start, end))
    ordered = [found[name] for name in RELATIONS[1:-1]]
    keys, first = np.unique(np.concatenate(ordered), return_index=True)
    relation = np.repeat(np.arange(1, len(ordered) + 1, dtype=np.uint8), list(map(len, ordered)))[first]
    numbers = (np.unique(chromosome, return_inverse=True)[1] + 1) * (chromosome != "")
    return Related(len(names), keys, relation, loci=Loci(numbers.astype(np.int32), (start + end) // 2))


def _human_rows(names: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    """Each gene's row in the packaged table, or -1."""
    last = (spellings(label) or spellings(name) for name, label in zip(names, labels, strict=True))
    if not are_human(parts[-1] for parts in last if parts):
        return None
    known, as_ncbi = rows_by_name(), follow_ncbi([*names, *labels])

    def row(name: str, label: str) -> int:
        parts = [*spellings(name), *(spellings(label) if label != name else ())]
        by_alias = (symbols[0] for part in parts if len(symbols := current_symbols(part, as_ncbi)) == 1)
        return known.get(next((part for part in parts if part in known), None) or next(by_alias, ""), -1)

    both = zip(names, labels, strict=True)
    return np.array([known[name] if name in known else row(name, label) for name, label in both])


def _positions_in(var: pd.DataFrame) -> tuple[np.ndarray, ...] | None:
    """The chromosomes, starts and ends. featureCounts lists exons, and those on the first chromosome count."""
    titles = {spelling(title): title for title in var}
    columns = [next((titles[name] for name in names if name in titles), None) for names in _POSITION_COLUMNS]
    if None in columns:
        return None
    places = []
    for cells in var[columns].itertuples(index=False):
        exons = list(zip(*(str(cell).split(";") for cell in cells), strict=False))
        own = [exon for exon in exons if exon[0] == exons[0][0] and all(map(_BASE.fullmatch, exon[1:]))]
        bases = [int(float(base)) for exon in own for base in exon[1:]]
        places.append((own[0][0], min(bases), max(bases)) if own and not pd.isna(cells[0]) else ("", 0, 0))
    chromosome, start, end = map(np.array, zip(*places, strict=True))
    return (chromosome, start, end) if (chromosome != "").any() else None


def _within(distance: int, chromosome: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The keys of the pairs with a gap of less than `distance` between them."""
    placed = np.flatnonzero(chromosome != "")
    # All chromosomes on one line, far apart.
    offset = np.unique(chromosome[placed], return_inverse=True)[1] * (end.max() + 2 * NEARBY)
    order = np.argsort(offset + start[placed], kind="stable")
    genes, offset = placed[order], offset[order]
    following = np.arange(1, len(genes) + 1)
    counts = np.maximum((offset + start[genes]).searchsorted(offset + end[genes] + distance) - following, 0)
    second = np.arange(counts.sum()) + np.repeat(following - (np.cumsum(counts) - counts), counts)
    return pair_keys(np.repeat(genes, counts), genes[second], len(chromosome))


def _same_family(rows: np.ndarray) -> np.ndarray:
    families = [human_genes()["families"][row] if row >= 0 else "" for row in rows.tolist()]
    numbers = np.array(" ".join(families).split(), np.int64)
    starts = np.cumsum([0, *(len(own.split()) for own in families)])
    member = sparse.csr_array((np.ones(len(numbers)), numbers, starts), (len(rows), numbers.max(initial=0) + 1))
    shared = sparse.triu(member @ member.T, 1, format="coo")
    return pair_keys(shared.row.astype(np.int64), shared.col, len(rows))
