"""Compare transnet with the authors' code, stage by stage."""

from collections.abc import Iterable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from transnet import get, tl
from transnet._data.samples import Label
from transnet._utils.checks import check_above
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet.ggm import ALL_PAIRS_UP_TO, AUTHORS_CONSTANT, EDGE_TESTS, aggregate, authors_stages, debias, select_edges
from transnet.r._run_authors import METHOD, AuthorsFit, Rows, describe_fallbacks, read_rows, run_on_rows

_STAGES = ("clime", "transfer", "aggregation", "z", "edges")
_PAIR = ["gene_a", "gene_b"]
_KEY = "transnet_cross_check"


@dataclass(frozen=True, repr=False)
class CrossCheck:
    """The comparison, which prints as a table."""

    #: A row for each stage, with `difference`, `verdict` and `note`: see :doc:`/choosing`.
    table: pd.DataFrame
    #: The pairs that the authors' code or the default method selects: `gene_a`, `gene_b`, `z_authors`, `z_default`,
    #: and `found_by`, which is ``"both"``, ``"authors"`` or ``"default"``.
    edges: pd.DataFrame
    #: The elapsed times of fit and test: ``"authors"``, and ``"transnet"`` for its version of their method.
    seconds: dict[str, float]
    #: All that their code computed.
    authors: AuthorsFit

    @property
    def agrees(self) -> bool:
        """Whether every stage agrees, but for near ties."""
        return bool(self.table["verdict"].isin(["agrees", "near tie"]).all())

    def __repr__(self) -> str:
        found, theirs, ours = self.edges["found_by"].value_counts(), self.seconds["authors"], self.seconds["transnet"]
        return (
            f"{self.table.to_string(float_format='{:.1e}'.format, index_names=False)}\n"
            f"Fit and test: {theirs:.3g} s for the authors' code, {ours:.3g} s for transnet.\n"
            f"The default method finds {found['both']} of their {found['both'] + found['authors']} edges, "
            f"and {found['default']} more."
        )


class _Ours(NamedTuple):
    stages: dict[str, np.ndarray]  # empty if transnet refused
    seconds: float
    refusal: str = ""


@shared_parameters
def cross_check(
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
    tolerance: float = 1e-3,
) -> CrossCheck:
    """Give the same rows and constants to the authors' code and to ``method="trans_clime_authors"``, and compare.

    It also compares their edges with those that :func:`transnet.tl.network` finds in the same data by default.
    `adata` is not changed.

    Parameters
    ----------
    $for_authors
    tolerance
        The largest difference that counts as agreement, as a share of the largest entry of their result.

    Returns
    -------
    A :class:`CrossCheck`, with a verdict for each stage of the method.

    Examples
    --------
    This needs R and your copy of the authors' code.

    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("banded")
    >>> tn.r.cross_check(adata, "tissue", target="target", code="CLIME-opt.R").agrees  # doctest: +SKIP
    True
    """
    check_above(tolerance, "tolerance")
    rows = read_rows(adata, groupby, target, sources, donor_key=donor_key, layer=layer, mask_var=mask_var)
    if len(rows.genes) > ALL_PAIRS_UP_TO:
        raise ValueError(f"cross_check compares all pairs of at most {ALL_PAIRS_UP_TO} genes, not {len(rows.genes)}.")
    authors = run_on_rows(rows, code, penalty, fdr)
    same = rows.to_anndata()
    options: dict[str, Any] = {"target": rows.label, "fdr": fdr, "donor_key": donor_key and "donor"}
    # The default goes first, so that loading the compiled kernels is not timed.
    given: dict[str, Any] = {"sources": sources, "donor_key": donor_key, "layer": layer, "mask_var": mask_var}
    default = tl.network(adata, groupby, target=target, fdr=fdr, key_added=_KEY, copy=True, **given)
    assert default is not None
    ours = _fit_ours(rows, same, authors, penalty, options)
    z, selected = _on_their_pairs(default, _KEY, authors)
    seconds = {"authors": authors.seconds, "transnet": ours.seconds}
    return CrossCheck(_judge(rows, authors, ours, fdr, tolerance), _either(authors, z, selected), seconds, authors)


def _fit_ours(rows: Rows, same: AnnData, authors: AuthorsFit, penalty: float, options: dict[str, Any]) -> _Ours:
    try:
        tl.network(same, "group", method=METHOD, penalty=penalty, **options)
    except ValueError as error:
        return _Ours({}, np.nan, str(error))
    started = perf_counter()
    tl.network(same, "group", method=METHOD, penalty=penalty, **options)
    get.edges(same)
    seconds = perf_counter() - started
    estimates = np.array(authors_stages(rows.target, rows.sources, penalty)).swapaxes(0, 1)
    return _Ours(dict(zip(_STAGES, [*estimates, *_on_their_pairs(same, "transnet", authors)], strict=True)), seconds)


def _on_their_pairs(adata: AnnData, key: str, authors: AuthorsFit) -> tuple[np.ndarray, np.ndarray]:
    """The z scores of a stored network and the mask of its edges."""
    pairs = pd.MultiIndex.from_frame(authors.pairs[_PAIR])
    every, selected = (get.edges(adata, fdr=fdr, key=key).set_index(_PAIR) for fdr in (1, None))
    return every["z"].reindex(pairs).to_numpy(), pairs.isin(selected.index)


def _judge(rows: Rows, authors: AuthorsFit, ours: _Ours, fdr: float, tolerance: float) -> pd.DataFrame:
    theirs = {**authors.stages, "z": authors.pairs["z"].to_numpy(), "edges": authors.pairs["selected"].to_numpy()}
    failed = {"clime": ["clime"], "transfer": ["divergence", "transfer"]}
    verdicts: list[tuple[float, str, str]] = []
    for stage in _STAGES:
        limit, earlier = 0 if stage == "edges" else tolerance, {verdict for _, verdict, _ in verdicts}
        difference = _difference(ours.stages[stage], theirs[stage]) if ours.stages else np.nan
        if replaced := [name for name in failed.get(stage, ()) if name in authors.fallbacks]:
            verdict, note = "fallback", describe_fallbacks(replaced)
        elif ours.refusal:
            verdict, note = "not compared", "" if "not compared" in earlier else f"transnet refused: {ours.refusal}"
        elif difference <= limit:
            verdict, note = "agrees", f"{theirs[stage].sum()} edges" if stage == "edges" else ""
        elif stage in failed or _difference(_replay(stage, rows, authors, fdr), theirs[stage]) > limit:
            verdict, note = "differs", ""
        elif earlier <= {"agrees", "near tie"}:
            verdict, note = "near tie", "the step agrees on their input"
        else:
            verdict, note = "differs", "only through an earlier stage"
        verdicts.append((difference, verdict, note))
    return pd.DataFrame(verdicts, pd.Index(_STAGES, name="stage"), ["difference", "verdict", "note"])


def _replay(stage: str, rows: Rows, authors: AuthorsFit, fdr: float) -> np.ndarray:
    """Our step on their input. Aggregation and the threshold make choices, which the solver's last digits can tip."""
    if stage == "aggregation":
        held_out = (np.cov(rows.target[~training], rowvar=False) for training in rows.splits)
        return np.array(list(map(aggregate, authors.stages["clime"], authors.stages["transfer"], held_out)))
    if stage == "z":
        debiased = debias(authors.precision, np.cov(rows.target, rowvar=False), len(rows.target), upper_variance=True)
        return -debiased.z[np.triu_indices(len(rows.genes), 1)]
    return select_edges(authors.pairs["z"], fdr, step=EDGE_TESTS["authors"].threshold_step or 0)


def _difference(ours: np.ndarray, theirs: np.ndarray) -> float:
    if theirs.dtype == bool:
        return float((ours ^ theirs).sum() / max((ours | theirs).sum(), 1))
    return float(np.nan_to_num(np.abs(ours - theirs).max() / np.abs(theirs).max(), nan=np.inf))


def _either(authors: AuthorsFit, z: np.ndarray, selected: np.ndarray) -> pd.DataFrame:
    codes = authors.pairs["selected"].to_numpy() + 2 * selected - 1
    found_by = pd.Categorical.from_codes(codes, ["authors", "default", "both"])
    table = authors.pairs[_PAIR].assign(z_authors=authors.pairs["z"], z_default=z, found_by=found_by)
    return table[codes >= 0].sort_values("z_default", key=abs, ascending=False, ignore_index=True)
