"""What a fit takes from an AnnData: the genes, and each group's independent samples with their covariates."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy import sparse

from transnet._data import plain
from transnet._data.blocks import CHUNK_VALUES, blocks, stack
from transnet._data.other_genes import Columns, shuffled
from transnet._data.samples import group_rows, in_memory, matrix, obs_column, read_chunks, read_values
from transnet._data.subset import outside
from transnet._data.symbols import known_symbols
from transnet._store import Genes
from transnet._utils.messages import listing, logger, unknown
from transnet._utils.parallel import spans
from transnet._utils.terms import code, option
from transnet.ggm import (
    UNLABELLED,
    CollinearError,
    Donors,
    GeneError,
    Group,
    design_matrix,
    find_replicates,
    prepare,
    spread_genes,
)
from transnet.tl._inputs import fingerprint
from transnet.tl._inputs.covariates import Covariates

# Finding replicates compares all pairs of samples, over this many genes.
_MOST_TO_COMPARE, _GENES_TO_COMPARE = 2000, 300


class Samples(NamedTuple):
    """A row for each independent sample."""

    values: np.ndarray
    covariates: np.ndarray
    donors: Donors
    factors: np.ndarray  # the hidden ones that other genes show

    def subset(self, keep: np.ndarray) -> Samples:
        return Samples(self.values[keep], self.covariates[keep], self.donors.subset(keep), self.factors[keep])

    def prepare(self, **options: Any) -> Group:
        factors = self.factors[:, : options.get("n_hidden", 0)]
        return prepare(self.values, covariates=self.covariates, donors=self.donors, factors=factors, **options)


class Study:
    """`by_name` fits the genes in the order of their names, so that their order in `var` cannot matter."""

    def __init__(
        self,
        adata: AnnData,
        groupby: str | None,
        *,
        donor_key: str | None = None,
        covariates: str | Iterable[str] | None = None,
        layer: str | None = None,
        mask_var: str | ArrayLike | None = None,
        by_name: bool = True,
    ) -> None:
        if not isinstance(adata, AnnData):
            raise ValueError(
                f"adata must be an AnnData, not {type(adata).__name__}. {code('tn.io.read_expression')} makes one."
            )
        matrix(adata, layer)
        self.adata, self.groupby, self.layer, self.donor_key = adata, groupby, layer, donor_key
        self.rows = group_rows(adata, groupby)
        if not any(len(rows) for rows in self.rows.values()):
            raise ValueError(f"No sample has a label in obs[{groupby!r}]." if adata.n_obs else "There are no samples.")
        columns, symbols = _columns(adata, mask_var), known_symbols(adata)
        names = plain.strings(adata.var_names[columns])
        if (repeated := pd.Index(names).duplicated()).any():
            raise ValueError(
                f"var_names repeats {listing(names[repeated])}. Run {code('adata.var_names_make_unique()')} first."
            )
        informative = symbols is not None and (symbols[columns] != names).any()
        self.genes = Genes(names, symbols[columns] if symbols is not None and informative else None)
        self.order = np.argsort(names.astype(str)) if by_name else np.arange(len(names))
        self.columns = columns[self.order]
        self._donors = Donors.unknown(adata.n_obs) if donor_key is None else _donors(obs_column(adata, donor_key))
        # A sample without a donor counts as a donor of its own.
        self._unit = np.where(self._donors.labelled, self._donors.codes, adata.n_obs + np.arange(adata.n_obs))
        self._labelled_unit = self._unit.copy()
        self._covariates, self._fingerprints = Covariates(adata, covariates), dict[str, str]()

    @property
    def params(self) -> dict[str, Any]:
        covariates = self._covariates.keys
        return {"groupby": self.groupby, "donor_key": self.donor_key, "covariates": covariates, "layer": self.layer}

    def names(self, genes: Any) -> str:
        """The genes of a fit, by position or mask, for a message."""
        return listing(self.genes.names[self.order[genes]])

    def count(self, label: str) -> int:
        """The group's independent samples."""
        return len(np.unique(self.units(label)))

    def shared_donors(self, label: str, other: str) -> float:
        return np.nan if self.donor_key is None else self.donors(label).also_in(self.donors(other)).sum()

    def donors(self, label: str) -> Donors:
        """Those of the group's independent samples."""
        rows = self.rows[label]
        firsts = np.unique(self._unit[rows], return_index=True)[1]
        return self._donors.subset(rows if len(firsts) == len(rows) else rows[firsts])

    def lost_to_covariates(self, label: str) -> int:
        return design_matrix(self.covariates(label), self.count(label)).shape[1] - 1

    def units(self, label: str) -> np.ndarray:
        """A number for each of the group's rows, which the rows of one independent sample share."""
        return self._unit[self.rows[label]]

    def sample_covariates(self, label: str) -> np.ndarray:
        return self._covariates.of(label, self.rows[label])

    def covariates(self, label: str) -> np.ndarray:
        return self.per_donor(label, [self.sample_covariates(label)])

    def chunks(self, label: str) -> Iterator[np.ndarray]:
        rows, by_name, start = self.rows[label], np.argsort(self.genes.names[self.order].astype(str)), 0
        covariates, total = self.sample_covariates(label), len(np.unique(self._labelled_unit[rows]))
        for chunk in read_chunks(self.adata, rows, self.columns, self.layer):
            total += fingerprint.digest(np.hstack([chunk[:, by_name], covariates[start : start + len(chunk)]]))
            start += len(chunk)
            yield chunk
        self._fingerprints[label] = fingerprint.as_text(total)

    def fingerprint(self, label: str) -> str:
        """That of the group's values, covariates and number of donors. Reading the group has usually made it."""
        if label not in self._fingerprints:
            deque(self.chunks(label), maxlen=0)
        return self._fingerprints[label]

    def values(self, label: str, positions: np.ndarray) -> np.ndarray:
        return read_values(self.adata, self.rows[label][positions], self.columns, self.layer)

    def pilot(self, label: str, most: int) -> np.ndarray:
        """The positions of some of the group's rows, which do not depend on their order."""
        return np.sort(shuffled(self.adata.obs_names[self.rows[label]])[:most])

    @cached_property
    def _others(self) -> list[Columns]:
        return outside(self.adata, self.columns, self.layer)

    @property
    def n_other_genes(self) -> int:
        return sum(len(part.columns) for part in self._others)

    def other_chunks(self, label: str, genes: np.ndarray, positions: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Some of the genes outside the network, a bounded number of values at a time."""
        rows = self.rows[label] if positions is None else self.rows[label][positions]
        starts = np.cumsum([0, *(len(part.columns) for part in self._others)])
        wanted = np.split(genes, np.searchsorted(genes, starts[1:-1]))
        for span in spans(len(rows), CHUNK_VALUES // max(len(genes), 1)):
            parts = (
                stack(list(blocks(part.stored, part.rows[rows[span]], part.columns[some - start])))
                for part, some, start in zip(self._others, wanted, starts, strict=False)
            )
            yield np.hstack([part.toarray() if sparse.issparse(part) else part for part in parts], dtype=float)

    def samples(self, label: str) -> Samples:
        """The group in memory. Several samples of one donor, and replicates, become their mean."""
        values = self.per_donor(label, self.chunks(label))
        if self.merge_replicates(label, values):
            values = self.per_donor(label, self.chunks(label))
        return Samples(values, self.covariates(label), self.donors(label), np.empty((len(values), 0)))

    def merge_replicates(self, label: str, values: np.ndarray, positions: np.ndarray | None = None) -> bool:
        """Count as one the independent samples, of all or of those at `positions`, whose `values` repeat."""
        rows, whole = self.rows[label], positions is None and len(values) <= _MOST_TO_COMPARE
        unit = (
            np.unique(self._unit[rows], return_inverse=True)[1]
            if self.count(label) < len(rows)
            else np.arange(len(rows))
        )
        firsts = np.unique(unit, return_index=True)[1][slice(None) if positions is None else positions]
        some = spread_genes(len(values), _MOST_TO_COMPARE)
        genes = values[np.ix_(some, spread_genes(values.shape[1], _GENES_TO_COMPARE))]
        if genes.shape[1] < _GENES_TO_COMPARE and self.n_other_genes:
            more = spread_genes(self.n_other_genes, _GENES_TO_COMPARE - genes.shape[1])
            genes = np.hstack([genes, np.vstack(list(self.other_chunks(label, more, firsts[some])))])
        repeated = find_replicates(genes)
        if not len(later := np.flatnonzero(repeated != np.arange(len(some)))):
            return False
        names = self.adata.obs_names[rows[firsts[some]]]
        pairs = listing((f"{names[repeated[at]]} and {names[at]}" for at in later), 3)
        if not whole:
            raise ValueError(
                f"Some samples of {label!r} are replicates or copies of others, such as {pairs}. Remove them, or name "
                f"the column that tells whose samples they are with {option('donor_key')}."
            )
        logger.warning(f"Averaged {len(later)} sample(s) of {label!r} with the one that each repeats: {pairs}.")
        self._unit[rows] = self._unit[rows[firsts]][repeated][unit]
        return True

    @contextmanager
    def naming_genes(self) -> Iterator[None]:
        """Restate errors about columns with the genes' names."""
        try:
            yield
        except GeneError as error:
            raise ValueError(f"The gene {self.names([error.column])} {error.problem}.") from None
        except CollinearError as error:
            raise ValueError(
                f"Other genes fit {self.names(error.columns)} all but exactly. Remove duplicate genes and sums of "
                "genes, or use the default method and test."
            ) from None

    def per_donor(self, label: str, chunks: Iterable[np.ndarray]) -> np.ndarray:
        rows = self.rows[label]
        if self.count(label) == len(rows):
            return np.concatenate(list(chunks))
        _, donor, counts = np.unique(self._unit[rows], return_inverse=True, return_counts=True)
        membership = sparse.csc_array((np.ones(len(rows)), (donor, np.arange(len(rows)))))
        total, start = 0.0, 0
        for chunk in chunks:
            total += membership[:, start : start + len(chunk)] @ chunk
            start += len(chunk)
        return total / counts[:, None]


def _columns(adata: AnnData, mask_var: str | ArrayLike | None) -> np.ndarray:
    if isinstance(mask_var, str):
        if mask_var not in adata.var.columns:
            raise unknown("var column", mask_var, adata.var.columns)
        mask_var = in_memory(adata.var[mask_var])
    mask = np.ones(adata.n_vars, bool) if mask_var is None else np.asarray(mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,):
        raise ValueError(f"mask_var must be true or false for each of the {adata.n_vars} genes.")
    if mask.sum() < 2:
        raise ValueError(f"A network needs at least 2 genes, but there are {mask.sum()}.")
    return np.flatnonzero(mask)


def _donors(column: pd.Series) -> Donors:
    codes, labels = pd.factorize(column)
    blank = [-1, *(at for at, label in enumerate(labels) if not str(label).strip())]
    return Donors(np.where(np.isin(codes, blank), UNLABELLED, codes))
