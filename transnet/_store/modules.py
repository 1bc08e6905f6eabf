"""The stored modules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from anndata import AnnData

from transnet._data import plain
from transnet._data.samples import Label
from transnet._store.derived import still_holds
from transnet._store.entries import Entry, Genes, chosen, holds, read_entry, the_only, write_entry
from transnet._utils.messages import listing, logger
from transnet._utils.terms import option, record

MODULES = "transnet_modules"
UNASSIGNED = "unassigned"
_OPTIONS = ("min_size", "resolution", "rng", "borrow", "given")


@dataclass(frozen=True)
class TargetModules:
    """One target's modules, with all that a test of their scores needs."""

    target: str
    module: np.ndarray  # for each stored gene, from 0, or -1
    membership: np.ndarray
    borrowed: float
    samples: np.ndarray  # the target's obs_names
    rows: np.ndarray  # where they were in obs
    unit: np.ndarray  # the independent sample that each belongs to
    scores: np.ndarray  # samples x modules
    covariates: np.ndarray  # samples x columns
    names: list[str]  # M1 and so on, or those that the user gave

    @property
    def labels(self) -> np.ndarray:
        """The name of each gene's module."""
        return plain.strings([*self.names, UNASSIGNED])[self.module]

    def genes_of(self, number: int) -> np.ndarray:
        """The positions of a module's genes, the most central first."""
        genes = np.flatnonzero(self.module == number)
        return genes[np.argsort(-self.membership[genes], kind="stable")]


@dataclass(frozen=True)
class StoredModules(Entry):
    targets: dict[str, TargetModules]

    def select(self, target: Label | Iterable[Label] | None) -> dict[str, TargetModules]:
        return chosen(self.targets, target, "modules")

    def single(self, target: Label | None) -> TargetModules:
        return the_only(self.targets, target, "modules")


def numbered(module: np.ndarray) -> list[str]:
    return [f"M{number + 1}" for number in range(module.max() + 1)]


def read_modules(adata: AnnData, key: str) -> StoredModules:
    params, genes, content = read_entry(adata, key, "modules")
    found = (_decode(content[at]) for at in sorted(content, key=int))
    return StoredModules(params, genes, {one.target: one for one in found})


def add_modules(
    adata: AnnData, key: str, params: Mapping[str, Any], genes: Genes, found: Sequence[TargetModules]
) -> None:
    """Store modules, beside the other targets' if those have the same options and data."""
    kept, new = {}, {one.target: one for one in found}
    if holds(adata.uns.get(key), "modules"):
        earlier = read_modules(adata, key)
        if still_holds(earlier.params, params) and all(
            earlier.params.get(name) == params.get(name) for name in _OPTIONS
        ):
            kept = earlier.targets
        else:
            logger.warning(
                f"Replaced the modules of {listing(earlier.targets)} in {record(key)}, which came from other options "
                f"or data. Use {option('key_added')} to keep both."
            )
    elif key in adata.uns:
        raise ValueError(f"{record(key)} holds something other than modules. Choose another {option('key_added')}.")
    content = {str(at): _encode(one) for at, one in enumerate((kept | new).values())}
    write_entry(adata, key, "modules", params, genes, content)


def _encode(one: TargetModules) -> dict[str, Any]:
    flat = {"scores": one.scores.ravel(), "covariates": one.covariates.ravel(), "names": plain.strings(one.names)}
    return vars(one) | flat


def _decode(stored: Mapping[str, Any]) -> TargetModules:
    module, membership, rows, unit = (np.asarray(stored[name]) for name in ("module", "membership", "rows", "unit"))
    scores = np.reshape(stored["scores"], (len(rows), module.max() + 1))
    covariates = np.reshape(stored["covariates"], (len(rows), len(stored["covariates"]) // len(rows)))
    samples, borrowed = plain.strings(stored["samples"]), float(stored["borrowed"])
    names = list(plain.strings(stored["names"])) if "names" in stored else numbered(module)
    target = str(stored["target"])
    return TargetModules(target, module, membership, borrowed, samples, rows, unit, scores, covariates, names)
