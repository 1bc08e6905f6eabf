"""The last step of a command: the tables, the figures and the h5ad file of the results."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import anndata
import h5py
import pandas as pd
from anndata import AnnData

import transnet as tn
from transnet import _store
from transnet._data import plain
from transnet._data.samples import group_rows
from transnet._genes.symbols import known_symbols
from transnet._utils.messages import listing, logger
from transnet._utils.terms import speaking
from transnet.cli._folder import RunFolder, file_stems
from transnet.cli._presentation import Presentation
from transnet.cli._reporting import EnrichmentTerms
from transnet.ggm import COEXPRESSION
from transnet.io._write.graphml import write_graphml
from transnet.io._write.report.page import write_page
from transnet.io._write.results import PAIR_TABLES, TABLES, Results
from transnet.io._write.tables import NOT_IN_XML, sheets, write_text, write_workbook
from transnet.pl._checks import draw_factors
from transnet.pl._differences import draw_ranking
from transnet.pl._drawing.figure import Canvas

H5AD, REPORT, _GRAPHML, _WORKBOOK = "network.h5ad", "report.html", "network.graphml", "results.xlsx"
_OF_LATER_COMMANDS = ("differences", "rewiring", "rewired_sets", "evaluation", "candidates", "candidate_sets")
RUN_FILES = (H5AD, REPORT, _GRAPHML, _WORKBOOK, *(f"{name}.tsv" for name in TABLES if name not in _OF_LATER_COMMANDS))
Plots = dict[str, Callable[..., Any]]
# Those that `transnet run` may draw, beside each target's own.
_OF_ALL_TARGETS = (
    *("sources", "hubs", "hidden_factors", "modules", "enrichment", "neighbour_enrichment"),
    *("traits", "sharing", "similarity"),
)


def check_exportable(adata: AnnData, groups: Iterable[str]) -> None:
    """Refuse now what could not be written after the fit."""
    symbols = known_symbols(adata)
    names = dict.fromkeys([*adata.var_names, *([] if symbols is None else symbols), *groups])
    if refused := [name for name in names if NOT_IN_XML.search(name)]:
        raise ValueError(f"{_GRAPHML} cannot hold the control characters in {listing(refused)}. Rename them.")
    tables = {slot: {k: v for k, v in getattr(adata, slot).items() if hasattr(v, "iloc")} for slot in ("obsm", "varm")}
    as_h5ad(AnnData(obs=adata.obs.copy(), var=adata.var.copy(), uns=dict(adata.uns), **tables))


def write_folder(
    adata: AnnData,
    shown: Presentation,
    folder: RunFolder,
    record: Mapping[str, Any],
    *,
    stale: Collection[str] | None = None,
    last_check: Callable[[], None] = lambda: None,
) -> None:
    """Write every result there is.

    With `stale`, a figure that the folder has already is drawn again only if it is of one of those kinds.
    """
    extras = shown.enrich or None, shown.traits or None, shown.known
    results = Results(adata, None, None, _store.NETWORKS, *extras, pairs=shown.pairs, kind=shown.kind)
    with speaking(EnrichmentTerms()):
        tables = results.tables((*TABLES, *PAIR_TABLES))
        stems = file_stems({*group_rows(adata, results.networks.params.get("groupby")), *results.targets})
        plots, counts = figures(results, tables, stems, shown), tables["edges"]["target"].value_counts()
        targets = [{"target": one, "stem": stems[one], "edges": int(counts.get(one, 0))} for one in results.targets]
        current = [] if stale is None else [name for name in plots if name.partition(".")[0] not in stale]
        kept = [name for name in folder.earlier_files() if name in current and (folder.path / name).is_file()]
        record = {**record, "transnet_version": tn.__version__, "presentation": vars(shown), "targets": targets}
        with folder.filling(record, kept) as scratch:
            (scratch / H5AD).write_bytes(as_h5ad(adata))
            for name, table in tables.items():
                write_text(table, scratch / f"{name}.tsv", "\t", escape_formulas=not shown.exact_names)
            _write_workbook(sheets(results, tables), scratch / _WORKBOOK)
            write_graphml(results, scratch / _GRAPHML)
            write_page(results, scratch / REPORT, shown.title)
            for name in (name for name in plots if name not in kept):
                plots[name](adata, show=False, save=scratch / name)
            last_check()


def _write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    try:
        write_workbook(tables, path)
    except ValueError as error:  # past Excel's limits, which the other files do not have
        logger.warning(f"Left out {path.name}. {str(error).partition('. ')[0]}. The .tsv files hold every table.")


def run_figures(stems: Collection[str], suffix: str) -> list[str]:
    """The names that are known before the fit."""
    own = [f"{kind}.{stem}" for stem in stems for kind in ("network", "calibration")]
    return [] if suffix == "none" else [f"{name}.{suffix}" for name in (*_OF_ALL_TARGETS, *own)]


def figures(
    results: Results, tables: Mapping[str, pd.DataFrame], stems: Mapping[str, str], shown: Presentation
) -> Plots:
    """The plot for each file name. The name up to its first dot is the figure's kind."""
    if shown.figures == "none":
        return {}
    plots: Plots = {"sources": tn.pl.sources, "hidden_factors": tn.pl.hidden_factors}
    if "factors" in tables:
        totals = tables["hidden_factors"].set_index("group").loc[results.targets]
        plots["hidden_factors"] = _of_table(draw_factors, tables["factors"], totals)
    plots["hubs"] = partial(tn.pl.hubs, kind=shown.kind)
    with_modules = results.modules.targets if results.modules else {}
    for label in results.targets:
        color = "module" if label in with_modules and with_modules[label].names else None
        plots[f"network.{stems[label]}"] = partial(tn.pl.network, target=label, kind=shown.kind, color=color)
        plots[f"calibration.{stems[label]}"] = partial(tn.pl.calibration, target=label, kind=shown.kind)
    modules_key = str(results.modules_key)
    of_table: Plots = {
        "modules": partial(tn.pl.modules, key=modules_key),
        "enrichment": partial(tn.pl.enrichment, source=results.gene_sets, key=modules_key),
        "neighbour_enrichment": partial(tn.pl.enrichment, source=results.gene_sets, of="neighbours", kind=shown.kind),
        "traits": partial(tn.pl.traits, traits=shown.traits, key=modules_key),
        "sharing": partial(tn.pl.sharing, edges=shown.kind, key=str(results.sharing_key)),
    }
    plots |= {name: plot for name, plot in of_table.items() if name in tables}
    if "sharing" in tables:
        plots["similarity"] = partial(of_table["sharing"], kind="similarity")
    for key, found in results.candidates.items():
        drawn = {label: partial(tn.pl.candidates, target=label, key=key) for label in found.targets if label in stems}
        plots |= {f"candidates.{stems[label]}": plot for label, plot in drawn.items()}
    evaluations = {key: partial(tn.pl.evaluation, key=key) for key in results.evaluations}
    if len(evaluations) == 1:
        plots["evaluation"] = evaluations.popitem()[1]
    plots |= _named("evaluation", evaluations)
    compared = {key: f"{one.params['a']} vs {one.params['b']}" for key, one in results.comparisons.items()}
    stem_of = file_stems(compared.values())
    for key, one in results.comparisons.items():
        stem = stem_of[compared[key]]
        if shown.kind in one.kinds:
            plots[f"differences.{stem}"] = partial(tn.pl.differences, edges=shown.kind, key=key)
        if COEXPRESSION in one.kinds:
            plots[f"rewiring.{stem}"] = partial(tn.pl.rewiring, key=key)
        if COEXPRESSION in one.kinds and (sets := tables.get("rewired_sets")) is not None:
            own = sets[(sets["group_a"] == one.params["a"]) & (sets["group_b"] == one.params["b"])]
            plots[f"rewired_sets.{stem}"] = _of_table(draw_ranking, own, one)
    plots |= _named(
        "pair", {f"{a} {b}": partial(tn.pl.pair, gene_a=a, gene_b=b, kind=shown.kind) for a, b in shown.pairs}
    )
    return {f"{name}.{shown.figures}": plot for name, plot in plots.items()}


def _of_table(draw: Callable[..., Canvas], *given: Any) -> Callable[..., Any]:
    """A plot of a table that is at hand, and would take long to make again."""
    return lambda _, show, save: draw(*given).finish(show, save)


def _named(kind: str, plots: Mapping[str, Callable[..., Any]]) -> Plots:
    return {f"{kind}.{stem}": plots[label] for label, stem in file_stems(plots).items()}


def as_h5ad(adata: AnnData) -> bytes:
    """The file is made in memory, because HDF5 crashes the process when a write to a full disk fails."""
    # R's readers refuse the encoding that pandas 3's strings would get.
    for slot in (adata.uns, adata.obsm, adata.varm):
        slot.update(_with_plain_text(slot))
    adata.obs, adata.var = plain.frame(adata.obs), plain.frame(adata.var)
    content = BytesIO()
    try:
        with h5py.File(content, "w") as file, anndata.settings.override(allow_write_nullable_strings=False):
            anndata.io.write_elem(file, "/", adata)
            # They also refuse the marks of absent elements.
            for name in [name for name in file if file[name].attrs.get("encoding-type") == "null"]:
                del file[name]
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{H5AD} cannot hold the data's annotations: {error}") from error
    return content.getvalue()


def _with_plain_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _with_plain_text(item) for name, item in value.items()}
    if isinstance(value, pd.DataFrame):
        return plain.frame(value)
    return plain.categories(value) if isinstance(getattr(value, "dtype", None), pd.StringDtype) else value
