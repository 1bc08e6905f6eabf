"""Fit and test with the authors' own functions, in an embedded R.

Only rpy2's low-level interface is used, which has no global conversion rules to disturb.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Final

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from transnet._data import plain
from transnet._data.samples import Label, as_labels
from transnet._study import Study, assign_roles, check_has_sources, load
from transnet._utils.checks import check_above, check_fraction
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath, existing
from transnet._utils.messages import warn
from transnet.ggm import AUTHORS_CONSTANT, UNLABELLED, Recipe, Samples

SUBSTITUTES = {"clime": "a ridge inverse", "divergence": "zero", "transfer": "a ridge inverse"}
METHOD: Final = "trans_clime_authors"
_ERRORS = {"package": ImportError, "code": ValueError, "run": RuntimeError}


@dataclass(frozen=True)
class Rows:
    genes: np.ndarray
    label: str  # of the target
    groups: dict[str, Samples]  # the target first

    @property
    def target(self) -> np.ndarray:
        return self.groups[self.label].values

    @property
    def sources(self) -> np.ndarray:
        return np.vstack([samples.values for label, samples in self.groups.items() if label != self.label])

    @property
    def splits(self) -> np.ndarray:
        """Masks of the first and of the last four fifths of the target, as in the authors' example."""
        row, fitted = np.arange(len(self.target)), round(len(self.target) * 4 / 5)
        return np.array([row < fitted, row[::-1] < fitted])

    def to_anndata(self) -> AnnData:
        """With the columns `group` and `donor`."""
        groups = self.groups.values()
        obs = pd.DataFrame({"group": np.repeat(list(self.groups), [len(samples.values) for samples in groups])})
        codes = np.concatenate([samples.donors for samples in groups])
        obs["donor"] = np.where(codes == UNLABELLED, np.nan, codes)
        var = pd.DataFrame(index=plain.index(self.genes))
        return AnnData(np.vstack([self.target, self.sources]), obs=plain.frame(obs), var=var)


@dataclass(frozen=True)
class AuthorsFit:
    """What the authors' code computed."""

    #: The mean of the two splits' estimates, genes x genes. It is not symmetric.
    precision: pd.DataFrame = field(repr=False)
    #: Every pair: `gene_a`, `gene_b`, `z` (with the sign of the partial correlation), `pval` and `selected`.
    pairs: pd.DataFrame = field(repr=False)
    #: The estimates ``"clime"``, ``"transfer"`` and ``"aggregation"``, each splits x genes x genes.
    stages: dict[str, np.ndarray] = field(repr=False)
    #: The programmes, of ``"clime"``, ``"divergence"`` and ``"transfer"``, that failed and were replaced.
    fallbacks: tuple[str, ...]
    #: The elapsed time of the fit and test, without starting R or loading packages.
    seconds: float

    @property
    def edges(self) -> pd.DataFrame:
        """The selected pairs, strongest first."""
        selected = self.pairs[self.pairs["selected"]].drop(columns="selected")
        return selected.sort_values("z", key=abs, ascending=False, ignore_index=True)


@shared_parameters
def run_authors(
    adata: AnnData,
    groupby: str,
    *,
    target: Label,
    code: FilePath | None = None,
    sources: Label | Iterable[Label] | None = None,
    fdr: float = 0.1,
    penalty: float = AUTHORS_CONSTANT,
    donor_key: str | None = None,
    layer: str | None = None,
    mask_var: str | ArrayLike | None = None,
) -> AuthorsFit:
    """Run the R functions of Li, Cai & Li on one target, in the order of their example. See :doc:`/choosing`.

    It warns if a programme failed, which their code replaces without stopping. `adata` is not changed.

    Parameters
    ----------
    $for_authors

    Returns
    -------
    An :class:`AuthorsFit`, with their edges and their estimate.

    Raises
    ------
    ImportError
        If rpy2 or an R package is missing.
    RuntimeError
        If R is missing, or their code stops.

    Examples
    --------
    This needs R and your copy of the authors' code.

    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("banded")
    >>> edges = tn.r.run_authors(adata, "tissue", target="target", code="CLIME-opt.R").edges  # doctest: +SKIP
    """
    rows = read_rows(adata, groupby, target, sources, donor_key=donor_key, layer=layer, mask_var=mask_var)
    return run_on_rows(rows, code, penalty, fdr)


def run_on_rows(rows: Rows, code: FilePath | None, penalty: float, fdr: float) -> AuthorsFit:
    check_fraction(fdr, "fdr")
    check_above(penalty, "penalty")
    path = "" if code is None else str(existing(code).resolve())
    found = _call_driver(
        path=path, target=rows.target, sources=rows.sources, fitted=rows.splits.T, constant=penalty, fdr=fdr
    )
    first, second, pval, z = found["tests"].T
    pairs = pd.DataFrame(
        {
            "gene_a": rows.genes[first.astype(int) - 1],
            "gene_b": rows.genes[second.astype(int) - 1],
            "z": -z,
            "pval": pval,
            "selected": np.isin(np.arange(1, len(z) + 1), found["selected"]),
        }
    )
    fallbacks = tuple(found["failed"].tolist())
    if fallbacks:
        warn(f"In the authors' code for {rows.label!r}, {describe_fallbacks(fallbacks)}. That is not Trans-CLIME.")
    return AuthorsFit(
        pd.DataFrame(found["aggregated"].mean(axis=0), index=rows.genes, columns=rows.genes),
        pairs,
        {"clime": found["clime"], "transfer": found["transfer"], "aggregation": found["aggregated"]},
        fallbacks,
        found["seconds"].item(),
    )


def describe_fallbacks(programmes: Iterable[str]) -> str:
    return "; ".join(f"the {name} programme failed and {SUBSTITUTES[name]} took its place" for name in programmes)


def read_rows(
    adata: AnnData, groupby: str, target: Label, sources: Label | Iterable[Label] | None, **options: Any
) -> Rows:
    """Choose and check the samples as `tn.tl.network` does for the authors' method."""
    if target is None or len(as_labels(target)) != 1:
        raise ValueError(f"target must be the label of one group, not {target!r}.")
    recipe, study = Recipe(METHOD), Study(adata, groupby, **options)
    if len(study.columns) < 3:
        raise ValueError(f"The authors' threshold needs at least 3 genes, but there are {len(study.columns)}.")
    loaded = load(study, assign_roles(study, target, sources), recipe, keep_samples=True)
    check_has_sources(loaded.roles, recipe)
    [label] = loaded.roles.targets
    rows = Rows(study.genes.names, label, {at: loaded.samples[at] for at in (label, *loaded.roles.sources(label))})
    for training in rows.splits:
        if (constant := np.ptp(rows.target[training], axis=0) == 0).any():
            raise ValueError(
                f"The gene(s) {study.names(constant)} are constant in the first or the last four fifths of {label!r}, "
                "which the authors' code fits. Remove them, such as with tn.pp.filter_genes(min_fraction=0.3)."
            )
    return rows


def _call_driver(**arguments: str | float | np.ndarray) -> dict[str, np.ndarray]:
    """Run `driver.R`. The arguments go in as values, never as code."""
    driver = _driver()
    returned = driver(**{name: _to_r(value) for name, value in arguments.items()})
    result = {name: _from_r(value) for name, value in zip(returned.names, returned, strict=True)}
    if "failure" in result:
        kind, message = result["failure"]
        raise _ERRORS[kind](str(message))
    return result


@cache
def _driver() -> Any:
    try:
        from rpy2.situation import get_r_home
    except ImportError as error:
        raise ImportError("tn.r needs the Python package rpy2: pip install rpy2") from error
    if not get_r_home():
        raise RuntimeError("tn.r needs R, which is not on the PATH. Install R, or set R_HOME to its folder.")
    try:
        from rpy2 import rinterface

        if not rinterface.embedded.isinitialized():
            rinterface.initr()
    except Exception as error:  # rpy2 passes on whatever the system's loader raised
        raise RuntimeError(
            f"rpy2 cannot load the R in {get_r_home()}: {error}. With R 4.2 or older, run pip install 'rpy2<3.6'. "
            "Otherwise install rpy2 again for this R, with pip install --force-reinstall --no-cache-dir --no-binary "
            "rpy2-rinterface rpy2, or take both from conda-forge."
        ) from error
    source = rinterface.parse(files(__package__).joinpath("driver.R").read_text())
    return rinterface.baseenv["eval"](source, rinterface.baseenv["new.env"](parent=rinterface.baseenv))


def _to_r(value: str | float | np.ndarray) -> Any:
    from rpy2 import rinterface

    if isinstance(value, str):
        return rinterface.StrSexpVector([value])
    numbers = rinterface.FloatSexpVector.from_memoryview(np.ravel(np.asarray(value, float), order="F").data)
    return rinterface.baseenv["matrix"](numbers, nrow=len(value)) if isinstance(value, np.ndarray) else numbers


def _from_r(vector: Any) -> np.ndarray:
    shape = tuple(vector.do_slot("dim")) if "dim" in vector.list_attrs() else -1
    return np.array(tuple(vector)).reshape(shape, order="F")
