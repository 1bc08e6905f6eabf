"""What a fit takes from an AnnData: the genes, and each group's independent samples with their covariates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy import sparse

from transnet._data import plain
from transnet._data.samples import group_rows, in_memory, matrix, obs_column, read_chunks, read_values
from transnet._data.symbols import gene_symbols
from transnet._store import Genes
from transnet._utils.checks import check_choice
from transnet._utils.messages import listing, unknown
from transnet._utils.terms import code
from transnet.ggm import UNLABELLED, CollinearError, Donors, GeneError, Group, design_matrix, prepare


class Samples(NamedTuple):
    """A row for each independent sample."""

    values: np.ndarray
    covariates: np.ndarray
    donors: Donors

    def subset(self, keep: np.ndarray) -> Samples:
        return Samples(self.values[keep], self.covariates[keep], self.donors.subset(keep))

    def prepare(self, **options: Any) -> Group:
        return prepare(self.values, covariates=self.covariates, donors=self.donors, **options)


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
        columns, symbols = _columns(adata, mask_var), gene_symbols(adata)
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
        keys = [] if covariates is None else [covariates] if isinstance(covariates, str) else covariates
        self._covariates = {key: _covariate(adata, key) for key in keys}

    @property
    def params(self) -> dict[str, Any]:
        covariates = sorted(self._covariates)
        return {"groupby": self.groupby, "donor_key": self.donor_key, "covariates": covariates, "layer": self.layer}

    def names(self, genes: Any) -> str:
        """The genes of a fit, by position or mask, for a message."""
        return listing(self.genes.names[self.order[genes]])

    def count(self, label: str) -> int:
        """The group's independent samples."""
        return len(np.unique(self._unit[self.rows[label]]))

    def shared_donors(self, label: str, other: str) -> float:
        return np.nan if self.donor_key is None else self.donors(label).also_in(self.donors(other)).sum()

    def donors(self, label: str) -> Donors:
        """Those of the group's independent samples."""
        rows = self.rows[label]
        firsts = np.unique(self._unit[rows], return_index=True)[1]
        return self._donors.subset(rows if len(firsts) == len(rows) else rows[firsts])

    def lost_to_covariates(self, label: str) -> int:
        return design_matrix(self.covariates(label), self.count(label)).shape[1] - 1

    def covariates(self, label: str) -> np.ndarray:
        rows, parts = self.rows[label], [np.empty((len(self.rows[label]), 0))]
        for key, table in self._covariates.items():
            here = table.iloc[rows].replace([np.inf, -np.inf], np.nan)
            if (missing := here.isna().any(axis=1).to_numpy()).any():
                raise ValueError(
                    f"The covariate {key!r} is missing for {listing(self.adata.obs_names[rows[missing]])} in "
                    f"{label!r}. Fill it in, or remove those samples."
                )
            for _, column in here.items():
                numeric = pd.api.types.is_numeric_dtype(column)
                parts.append((column.to_frame() if numeric else pd.get_dummies(column.astype(str))).to_numpy(float))
        return self._per_donor(label, [np.hstack(parts)])

    def chunks(self, label: str) -> Iterator[np.ndarray]:
        return read_chunks(self.adata, self.rows[label], self.columns, self.layer)

    def values(self, label: str, positions: np.ndarray) -> np.ndarray:
        return read_values(self.adata, self.rows[label][positions], self.columns, self.layer)

    def samples(self, label: str) -> Samples:
        """The group in memory. Several samples of one donor become their mean."""
        return Samples(self._per_donor(label, self.chunks(label)), self.covariates(label), self.donors(label))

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

    def _per_donor(self, label: str, chunks: Iterable[np.ndarray]) -> np.ndarray:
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


def _covariate(adata: AnnData, key: str) -> pd.DataFrame:
    if key in adata.obs.columns:
        return obs_column(adata, key).to_frame()
    check_choice(key, "covariate", adata.obsm)
    table = adata.obsm[key]
    if isinstance(table, pd.DataFrame):
        return table
    return pd.DataFrame(table.toarray() if sparse.issparse(table) else np.asarray(table))
