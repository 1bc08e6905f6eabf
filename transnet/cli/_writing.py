"""The last step of a command: the tables, the figures and the h5ad file of the results.

A file is written again unless it is as the last command left it, and nothing that it is made from has changed.
"""

import gc
import multiprocessing
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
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
from transnet._utils.files import replacing
from transnet._utils.messages import listing, logger
from transnet._utils.parallel import threads
from transnet._utils.terms import speaking
from transnet.cli._folder import RunFolder, file_stems
from transnet.cli._presentation import Presentation
from transnet.cli._reporting import EnrichmentTerms
from transnet.ggm import COEXPRESSION
from transnet.io._write.graphml import write_graphml
from transnet.io._write.legend import legend
from transnet.io._write.report.page import write_page
from transnet.io._write.results import PAIR_TABLES, TABLES, Results
from transnet.io._write.tables import NOT_IN_XML, sheets, write_text, write_workbook
from transnet.pl._checks import draw_factors, draw_pair
from transnet.pl._differences import draw_ranking
from transnet.pl._drawing.figure import Canvas
from transnet.pl._drawing.links import at_level
from transnet.pl._modules import draw_enrichment

H5AD, REPORT, _GRAPHML, _WORKBOOK = "network.h5ad", "report.html", "network.graphml", "results.xlsx"
_PAIR_WORKBOOK = "pairs.xlsx"
_OF_LATER_COMMANDS = ("differences", "rewiring", "rewired_sets", "evaluation", "candidates", "candidate_sets")
RUN_FILES = (H5AD, REPORT, _GRAPHML, _WORKBOOK, *(f"{name}.tsv" for name in TABLES if name not in _OF_LATER_COMMANDS))
# The figures that `transnet run` may draw, beside each target's own.
_OF_ALL_TARGETS = (
    *("sources", "hubs", "hidden_factors", "modules", "enrichment", "neighbour_enrichment"),
    *("traits", "sharing", "similarity"),
)
_RESULTS = ("modules", "sharing", "differences", "stability", "evaluation", "candidates")
_EVERYTHING_SHOWN = (*_RESULTS, "kind", "traits", "enrich", "known")
# What a file is made from beside the fit, by its name or else by that up to the first dot. Other files are made from
# everything that is shown.
_MADE_FROM: dict[str, tuple[str, ...]] = {
    H5AD: _RESULTS,
    REPORT: (*_EVERYTHING_SHOWN, "title"),
    _GRAPHML: ("kind", "known", "stability", "modules"),
    "network": ("kind", "modules"),
    **dict.fromkeys(("sources", "factor_genes", "factor_scores"), ()),
    **dict.fromkeys(("nodes", "hubs", "calibration", "pair"), ("kind",)),
    **dict.fromkeys(("edges", "known_pairs"), ("kind", "known", "stability")),
    **dict.fromkeys(("factors", "hidden_factors"), ("enrich",)),
    **dict.fromkeys(("modules", "module_scores"), ("modules",)),
    "enrichment": ("modules", "enrich"),
    "neighbour_enrichment": ("kind", "enrich"),
    "traits": ("modules", "traits"),
    **dict.fromkeys(("sharing", "similarity"), ("sharing", "kind")),
    **dict.fromkeys(("differences", "rewiring", "rewired_sets"), ("differences", "kind", "modules", "enrich")),
    "evaluation": ("evaluation",),
    **dict.fromkeys(("candidates", "candidate_sets"), ("candidates",)),
    **dict.fromkeys(PAIR_TABLES, ("pairs", "kind")),
}
# So many draw the figures in less time than the other files take.
_MOST_HELPERS = 3
#: For the name of each file, what writes it to a path. It writes nothing if there is no such result.
Writers = dict[str, Callable[[Path], object]]


def check_exportable(adata: AnnData, groups: Iterable[str]) -> None:
    """Refuse now what could not be written after the fit."""
    symbols = known_symbols(adata)
    names = dict.fromkeys([*adata.var_names, *([] if symbols is None else symbols), *groups])
    if refused := [name for name in names if NOT_IN_XML.search(name)]:
        raise ValueError(f"{_GRAPHML} cannot hold the control characters in {listing(refused)}. Rename them.")
    tables = {slot: {k: v for k, v in getattr(adata, slot).items() if hasattr(v, "iloc")} for slot in ("obsm", "varm")}
    as_h5ad(AnnData(obs=adata.obs.copy(), var=adata.var.copy(), uns=dict(adata.uns), **tables))


def write_folder(
    results: Results,
    shown: Presentation,
    folder: RunFolder,
    record: Mapping[str, Any],
    *,
    changed: Collection[str] | None = None,
    last_check: Callable[[], None] = lambda: None,
) -> None:
    """`changed` names the results and options that are new since the folder was written. `None` is all, and the fit."""
    stems = file_stems({*group_rows(results.adata, results.networks.params.get("groupby")), *results.targets})
    with speaking(EnrichmentTerms()):
        files = _exports(results, shown)
        # Any process may write these, as they need no table that takes long to make.
        shared: Writers = {H5AD: lambda path: path.write_bytes(as_h5ad(results.adata))}
        shared[_GRAPHML] = partial(write_graphml, results)
        if shown.figures != "none":
            files |= _figures_of_tables(results, shown)
            shared |= _figures_of_results(results, stems, shown)
        names = [*files, *shared]
        kept = [] if changed is None else [one for one in names if _is_spared(one, changed) and folder.is_intact(one)]
        record = {**record, "transnet_version": tn.__version__, "presentation": vars(shown), "inputs": shown.checksums}
        if "edges.tsv" not in kept:
            counts = results.table("edges")["target"].value_counts()
            record["targets"] = [
                {"target": one, "stem": stems[one], "edges": int(counts.get(one, 0))} for one in results.targets
            ]
        with folder.filling(record, names, kept) as scratch:
            with _writing_meanwhile({name: write for name, write in shared.items() if name not in kept}, scratch):
                for name in (name for name in files if name not in kept):
                    files[name](scratch / name)
            last_check()


def _is_spared(name: str, changed: Collection[str]) -> bool:
    made_from = _MADE_FROM.get(name, _MADE_FROM.get(name.partition(".")[0], _EVERYTHING_SHOWN))
    return {*made_from, *["exact_names"] * name.endswith(".tsv")}.isdisjoint(changed)


@contextmanager
def _writing_meanwhile(files: Writers, scratch: Path) -> Iterator[None]:
    """Write while the block runs, in copies of this process: the writers hold Python's lock, so threads do not help."""

    def write_unclaimed() -> None:
        for name, write in files.items():
            with suppress(FileExistsError):
                (scratch / f".{name}").mkdir()  # only one process can
                with replacing(scratch / name) as draft:
                    write(draft)

    def assist() -> None:
        with suppress(BaseException):  # the command itself writes what is missing, and reports any error
            import matplotlib

            matplotlib.use("agg")
            logger.disabled = True  # the tables say the same
            write_unclaimed()

    with threads(None) as count:
        # Only Linux can copy a process safely, and a new one would spend its time on imports and on reading the data.
        n_helpers = min(count - 1, len(files), _MOST_HELPERS) if sys.platform == "linux" else 0
    helpers = [multiprocessing.get_context("fork").Process(target=assist) for _ in range(n_helpers)]
    try:
        gc.freeze()  # or each collection of garbage would visit every object there is, and copy it in each helper
        with suppress(OSError):  # no memory for a copy
            for helper in helpers:
                helper.start()
        yield
        write_unclaimed()
        for helper in filter(lambda helper: helper.is_alive(), helpers):
            helper.join()
    finally:
        gc.unfreeze()
        for helper in filter(lambda helper: helper.is_alive(), helpers):
            helper.kill()
            helper.join()
    for name in (name for name in files if not (scratch / name).exists()):
        files[name](scratch / name)


def _exports(results: Results, shown: Presentation) -> Writers:
    def write_table(path: Path) -> None:
        for table in results.tables([path.stem]).values():
            write_text(table, path, "\t", escape_formulas=not shown.exact_names)

    def write_pairs(path: Path) -> None:
        if tables := results.tables(PAIR_TABLES):
            _write_workbook(tables | {"legend": legend(tables, results.kind)}, path)

    return {
        **{f"{name}.tsv": write_table for name in (*TABLES, *PAIR_TABLES)},
        _WORKBOOK: lambda path: _write_workbook(sheets(results, results.tables()), path),
        _PAIR_WORKBOOK: write_pairs,
        REPORT: lambda path: write_page(results, path, shown.title),
    }


def _write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    try:
        write_workbook(tables, path)
    except ValueError as error:  # past Excel's limits, which the other files do not have
        logger.warning(f"Left out {path.name}. {str(error).partition('. ')[0]}. The .tsv files hold every table.")


def run_figures(stems: Collection[str], suffix: str) -> list[str]:
    """The names that are known before the fit."""
    own = [f"{kind}.{stem}" for stem in stems for kind in ("network", "calibration")]
    return [] if suffix == "none" else [f"{name}.{suffix}" for name in (*_OF_ALL_TARGETS, *own)]


def _figures_of_results(results: Results, stems: Mapping[str, str], shown: Presentation) -> Writers:
    """Those that need no table that takes long to make. The slowest come first."""
    plots: dict[str, Callable[..., Any]] = {}
    with_modules = results.modules.targets if results.modules else {}
    if with_modules:
        plots["modules"] = partial(tn.pl.modules, key=str(results.modules_key))
    if with_modules and shown.traits:
        plots["traits"] = partial(tn.pl.traits, traits=shown.traits, key=str(results.modules_key))
    for label in results.targets:
        color = "module" if label in with_modules and with_modules[label].names else None
        plots[f"network.{stems[label]}"] = partial(tn.pl.network, target=label, kind=shown.kind, color=color)
        plots[f"calibration.{stems[label]}"] = partial(tn.pl.calibration, target=label, kind=shown.kind)
    plots |= {"sources": tn.pl.sources, "hubs": partial(tn.pl.hubs, kind=shown.kind)}
    if results.tables(["sharing"]):
        plots["sharing"] = partial(tn.pl.sharing, edges=shown.kind, key=str(results.sharing_key))
        plots["similarity"] = partial(plots["sharing"], kind="similarity")
    for key, found in results.candidates.items():
        drawn = {label: partial(tn.pl.candidates, target=label, key=key) for label in found.targets if label in stems}
        plots |= {f"candidates.{stems[label]}": plot for label, plot in drawn.items()}
    for key, stem in file_stems(results.evaluations).items():
        plots["evaluation" + f".{stem}" * (len(results.evaluations) > 1)] = partial(tn.pl.evaluation, key=key)
    for key, stem in _comparison_stems(results).items():
        if shown.kind in results.comparisons[key].kinds:
            plots[f"differences.{stem}"] = partial(tn.pl.differences, edges=shown.kind, key=key)
        if COEXPRESSION in results.comparisons[key].kinds:
            plots[f"rewiring.{stem}"] = partial(tn.pl.rewiring, key=key)

    def save(plot: Callable[..., Any], path: Path) -> None:
        plot(results.adata, show=False, save=path)

    return {f"{name}.{shown.figures}": partial(save, plot) for name, plot in plots.items()}


def _figures_of_tables(results: Results, shown: Presentation) -> Writers:
    """Those that are drawn from the tables that the exports have made already."""

    def save(name: str, draw: Callable[[pd.DataFrame], Canvas], path: Path) -> None:
        for table in results.tables([name]).values():
            draw(table).finish(show=False, save=path)

    def save_factors(path: Path) -> None:
        if results.tables(["factors"]):
            totals = results.table("hidden_factors").set_index("group").loc[results.targets]
            draw_factors(results.table("factors"), totals).finish(show=False, save=path)
        else:
            tn.pl.hidden_factors(results.adata, show=False, save=path)

    def save_pair(genes: list[str], path: Path) -> None:
        draw_pair(*results.explained(*genes), shown.kind, at_level(results.networks, None)).finish(False, path)

    def draw_sets(one: _store.StoredComparison, sets: pd.DataFrame) -> Canvas:
        return draw_ranking(sets[(sets["group_a"] == one.params["a"]) & (sets["group_b"] == one.params["b"])], one)

    figures: Writers = {"hidden_factors": save_factors}
    for name, entry in (("enrichment", results.modules), ("neighbour_enrichment", results.networks)):
        if entry is not None:
            figures[name] = partial(save, name, partial(draw_enrichment, entry=entry))
    for key, stem in _comparison_stems(results).items():
        if COEXPRESSION in (one := results.comparisons[key]).kinds:
            figures[f"rewired_sets.{stem}"] = partial(save, "rewired_sets", partial(draw_sets, one))
    pairs = {" ".join(genes): list(genes) for genes in shown.pairs}
    figures |= {f"pair.{stem}": partial(save_pair, pairs[label]) for label, stem in file_stems(pairs).items()}
    return {f"{name}.{shown.figures}": write for name, write in figures.items()}


def _comparison_stems(results: Results) -> dict[str, str]:
    compared = {key: f"{one.params['a']} vs {one.params['b']}" for key, one in results.comparisons.items()}
    return {key: file_stems(compared.values())[label] for key, label in compared.items()}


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
