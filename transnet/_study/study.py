"""The groups and the genes of an analysis, and their values some rows at a time."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from transnet._data import plain
from transnet._data.decide_units import Units, decide, size_factors_behind
from transnet._data.other_genes import OtherGenes
from transnet._data.samples import group_rows, in_memory, matrix, read_chunks, read_values, without_non_donors
from transnet._data.subset import outside
from transnet._genes.symbols import known_symbols
from transnet._store import Genes
from transnet._study import fingerprint
from transnet._study.covariates import Covariates
from transnet._study.individuals import Individuals
from transnet._utils.messages import listing, logger, unknown
from transnet._utils.terms import code, option
from transnet.ggm import CollinearError, GeneError, design_matrix


class Study:
    """The genes are those of `mask_var`, in the order of `var` or else of `order`, which names them all."""

    def __init__(
        self,
        adata: AnnData,
        groupby: str | None,
        *,
        donor_key: str | None = None,
        covariates: str | Iterable[str] | None = None,
        layer: str | None = None,
        mask_var: str | ArrayLike | None = None,
        order: np.ndarray | None = None,
    ) -> None:
        if not isinstance(adata, AnnData):
            raise ValueError(
                f"adata must be an AnnData, not {type(adata).__name__}. {code('tn.io.read_expression')} makes one."
            )
        matrix(adata, layer)
        self.adata, self.groupby, self.layer, self.donor_key = adata, groupby, layer, donor_key
        self.rows = without_non_donors(adata, group_rows(adata, groupby), donor_key)
        if not any(len(rows) for rows in self.rows.values()):
            raise ValueError(f"No sample has a label in obs[{groupby!r}]." if adata.n_obs else "There are no samples.")
        self.columns = _columns(adata, mask_var, order)
        self.genes = _genes(adata, self.columns)
        self.individuals = Individuals(adata, self.rows, donor_key)
        self._covariates, self._fingerprints = Covariates(adata, covariates), dict[str, str]()
        self.units, self._size_factors = cache(self._units), cache(self._find_size_factors)
        self.sample_covariates = cache(self._sample_covariates)

    @property
    def params(self) -> dict[str, Any]:
        covariates = self._covariates.keys
        return {"groupby": self.groupby, "donor_key": self.donor_key, "covariates": covariates, "layer": self.layer}

    def count(self, label: str) -> int:
        """The group's independent samples."""
        return self.individuals.count(label)

    def covariates(self, label: str) -> np.ndarray:
        """Those of the independent samples. Where those are cells, each one's donor is among them."""
        named = self.individuals.average(label, [self.sample_covariates(label)])
        return np.hstack([named, self.individuals.donor_columns(label)])

    def lost_to_covariates(self, label: str) -> int:
        return design_matrix(self.covariates(label), self.count(label)).shape[1] - 1

    def stored_values(self, label: str, positions: np.ndarray) -> np.ndarray:
        return read_values(self.adata, self.rows[label][positions], self.columns, self.layer)

    def values(self, label: str, positions: np.ndarray) -> np.ndarray:
        return self._scaled(label, self.stored_values(label, positions), positions)

    def chunks(self, label: str) -> Iterator[np.ndarray]:
        """All of the group's values."""
        return (self._scaled(label, chunk, span) for chunk, span in self._stored_chunks(label))

    def _stored_chunks(self, label: str) -> Iterator[tuple[np.ndarray, slice]]:
        """Reading them to the end makes the group's fingerprint too."""
        start, is_new = 0, label not in self._fingerprints
        covariates, total = self.sample_covariates(label), self.individuals.labelled_count(label)
        for chunk in read_chunks(self.adata, self.rows[label], self.columns, self.layer):
            span = slice(start, start := start + len(chunk))
            total += is_new and fingerprint.digest(chunk, self._places_by_name, covariates[span])
            yield chunk, span
        self._fingerprints.setdefault(label, fingerprint.as_text(total))

    def other_chunks(self, label: str, most: int, positions: np.ndarray | slice = slice(None)) -> Iterator[np.ndarray]:
        """The logged values of so many genes outside the network."""
        at, start = np.arange(len(self.rows[label]))[positions], 0
        for chunk in self._others.chunks(self.rows[label][at], most):
            span = slice(start, start := start + len(chunk))
            is_unlogged = self.units(label).others == "unlogged"
            yield np.log1p(np.maximum(chunk, 0)) if is_unlogged else self._scaled(label, chunk, at[span])

    def fingerprint(self, label: str) -> str:
        """That of the group's values, covariates and number of donors."""
        if label not in self._fingerprints:
            deque(self._stored_chunks(label), maxlen=0)
        return self._fingerprints[label]

    def names(self, genes: Any) -> str:
        """The genes at some positions or in a mask, for a message."""
        return listing(self.genes.names[genes])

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

    @cached_property
    def _places_by_name(self) -> np.ndarray:
        return np.argsort(np.argsort(self.genes.names.astype(str)))

    @cached_property
    def _others(self) -> OtherGenes:
        return OtherGenes(outside(self.adata, self.columns, self.layer), self.adata.obs_names)

    def _units(self, label: str) -> Units:
        return decide(self.adata, self.rows[label], self.layer)

    def _find_size_factors(self, label: str) -> np.ndarray:
        return size_factors_behind(self.adata, self.rows[label], self.layer, self.units(label))

    def _scaled(self, label: str, logs: np.ndarray, positions: np.ndarray | slice) -> np.ndarray:
        """Counts that another tool logged get our size factors, so that their edges are those of the counts."""
        if (counts := self.units(label).logged_counts) is None:
            return logs
        to_natural = np.log(counts.base)
        return np.log1p(np.expm1(logs * to_natural) / self._size_factors(label)[positions, None]) / to_natural

    def _sample_covariates(self, label: str) -> np.ndarray:
        return self._covariates.of(label, self.rows[label])


def check_logged(study: Study, label: str) -> None:
    """Refuse values that still need `normalize`, and say where the fit will scale them itself."""
    if (found := study.units(label)).is_unlogged:
        raise ValueError(
            f"The values in {label!r} look like counts or unlogged TPM, whose sequencing depths would tie all genes "
            f"together. Run {code('tn.pp.normalize')} first. If they are logarithms, tell it so with "
            f"{option('units', 'log')}."
        )
    if found.zeros_are_missing:
        raise ValueError(
            f"The zeros in {label!r} lie far below all other values, so they mean 'not measured'. "
            f"{code('tn.pp.normalize')} marks them as missing, and {code('tn.pp.drop_missing')} removes their genes. "
            f"If they were measured, normalise with {option('units', 'log')}."
        )
    if found.logged_counts:
        logger.warning(
            f"The values in {label!r} are logged counts, so the fit gives them size factors. To fit them as they are, "
            f"normalise with {option('units', 'log')}."
        )


def _columns(adata: AnnData, mask_var: str | ArrayLike | None, order: np.ndarray | None) -> np.ndarray:
    if isinstance(mask_var, str):
        if mask_var not in adata.var.columns:
            raise unknown("var column", mask_var, adata.var.columns)
        mask_var = in_memory(adata.var[mask_var])
    mask = np.ones(adata.n_vars, bool) if mask_var is None else np.asarray(mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,):
        raise ValueError(f"mask_var must be true or false for each of the {adata.n_vars} genes.")
    if mask.sum() < 2:
        raise ValueError(f"A network needs at least 2 genes, but there are {mask.sum()}.")
    columns, names = np.flatnonzero(mask), pd.Index(plain.strings(adata.var_names[mask]))
    if names.has_duplicates:
        repeated = listing(names[names.duplicated()])
        raise ValueError(f"var_names repeats {repeated}. Run {code('adata.var_names_make_unique()')} first.")
    return columns if order is None else columns[names.get_indexer(order)]


def _genes(adata: AnnData, columns: np.ndarray) -> Genes:
    names, symbols = plain.strings(adata.var_names[columns]), known_symbols(adata)
    return Genes(names, symbols[columns] if symbols is not None and (symbols[columns] != names).any() else None)
