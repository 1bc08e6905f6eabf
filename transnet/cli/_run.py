"""`transnet run`: from a file of expression values to a folder of results."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Final

import anndata
import click
import pandas as pd
from anndata import AnnData

import transnet as tn
from transnet import _store
from transnet._data import plain
from transnet._data.samples import group_rows, matrix, obs_column
from transnet._utils.messages import listing, logger
from transnet.cli._reporting import tell
from transnet.cli._run_folder import RunFolder, file_stems
from transnet.ggm import CORRELATIONS, METHODS, MIN_TARGET_SIZE, TESTS, Recipe

_INPUT = click.Path(exists=True, path_type=Path)
_H5AD, _GRAPHML = "network.h5ad", "network.graphml"
_TABLES: Final = ("edges", "nodes", "sources")


@click.command()
@click.argument("data", nargs=-1, required=True, type=_INPUT)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write.")
@click.option("--groupby", default="tissue", help="The column of the samples that holds their tissue or cell type.")
@click.option("--one-group", is_flag=True, help="Fit one network to all samples, without --groupby.")
@click.option("--target", multiple=True, help="A group to fit; repeat for more. By default each that is large enough.")
@click.option("--source", "sources", multiple=True, help="A group to learn from; repeat. By default all others.")
@click.option("--gene-set", help="A GO id or name, a file of genes, or a set of --gene-set-source.")
@click.option("--gene-set-source", multiple=True, type=_INPUT, help="A GMT file; or a GAF file and again an OBO file.")
@click.option("--samples", type=_INPUT, help="A table with a row for each sample.")
@click.option("--gtex-attributes", type=_INPUT, help="GTEx's SampleAttributesDS.txt, for its tissues and donors.")
@click.option("--group", "groups", multiple=True, help="Read only these groups: a label or a pattern, as in 'Brain*'.")
@click.option("--sample-key", help="The column of --samples that holds the ids.")
@click.option("--genes-in", type=click.Choice(["rows", "columns"]), help="Where the table does not show it.")
@click.option("--sheet", help="The sheet of an xlsx file.")
@click.option("--decimal", type=click.Choice([".", ","]), help="Where the table does not show it.")
@click.option("--allow-truncated", is_flag=True, help="Read a GCT file that has fewer genes than it declares.")
@click.option("--layer", help="Use this layer of an h5ad file or zarr store instead of X.")
@click.option("--units", type=click.Choice(["auto", "counts", "tpm", "log"]), default="auto", help="What DATA holds.")
@click.option("--library-size", help="The column of the samples that holds their total counts, or 'sum'.")
@click.option("--donor-key", help="The column that holds the donors. By default 'donor' with --gtex-attributes.")
@click.option("--pseudobulk", is_flag=True, help="Sum the counts of each donor's cells of each type.")
@click.option("--hidden-factors", type=click.IntRange(0), default=0, help="Principal components to regress out.")
@click.option("--covariate", "covariates", multiple=True, help="A column of the samples to regress out; repeat.")
@click.option("--min-expression", type=float, help="The least mean of a gene in each target, on the log scale.")
@click.option("--min-fraction", type=click.FloatRange(0, 1), help="The least share of a target's samples above zero.")
@click.option("--method", type=click.Choice(METHODS), default="trans_clime", help="The estimator.")
@click.option("--test", type=click.Choice(TESTS), default="auto", help="The test of the edges.")
@click.option("--correlation", type=click.Choice(CORRELATIONS), default="auto", help="The kind to fit.")
@click.option("--fdr", type=click.FloatRange(0, 1, min_open=True), default=0.1, help="The false discovery rate.")
@click.option("--penalty", type=float, help="The constant of the penalty. By default it is chosen from the data.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For the validation folds.")
@click.option("--threads", type=click.IntRange(1), help="By default every core.")
@click.option("--figures", type=click.Choice(["png", "pdf", "svg", "none"]), default="png", help="Their format.")
@click.option("--exact-names", is_flag=True, help="Put no apostrophe before names such as '+/+' in the tables.")
@click.option("--overwrite", is_flag=True, help="Also replace files in --out that no earlier run wrote.")
def run(**given: Any) -> None:
    """Read DATA, normalise it, fit networks, and write them with tables and figures.

    DATA is a GCT, BED, CSV, TSV, xlsx, h5ad or zarr matrix. Several tables are one group each, named by the file's name
    up to the first dot.
    """
    options = _completed(SimpleNamespace(**given))
    folder = RunFolder(options.out, _inputs(options), overwrite=options.overwrite)
    folder.check([_H5AD, _GRAPHML, *(f"{table}.tsv" for table in _TABLES)])
    recipe = Recipe(options.method, options.test, options.correlation, options.penalty)

    tell(f"Reading {listing(options.data)}")
    adata = _read(options)
    for labels in (options.target, options.sources):
        group_rows(adata, options.groupby, labels)
    stems = file_stems(group_rows(adata, options.groupby))
    folder.check(_drawings(options, {label: stems[label] for label in options.target or stems}))

    tell(f"Preparing {adata.n_obs:,} samples of {adata.n_vars:,} genes")
    adata = _prepare(adata, options, recipe)
    tell(f"Fitting {adata.n_vars:,} genes")
    _fit(adata, options)

    stems = {label: stems[label] for label in _store.read_networks(adata, _store.NETWORKS).networks}
    counts = tn.get.edges(adata)["target"].value_counts()
    targets = [{"target": label, "stem": stem, "edges": int(counts.get(label, 0))} for label, stem in stems.items()]
    tell(f"Writing to {options.out}")
    with folder.filling({"transnet_version": tn.__version__, "options": vars(options), "targets": targets}) as scratch:
        _write(adata, options, stems, scratch)
    for found in targets:
        click.echo(f"{found['target']}: {found['edges']} edges at FDR {options.fdr:g}")


def _completed(options: SimpleNamespace) -> SimpleNamespace:
    """Refuse options that contradict each other, and fill in those that follow from others."""
    is_default = click.get_current_context().get_parameter_source("groupby") is click.core.ParameterSource.DEFAULT
    if options.one_group and (options.target or options.sources or options.groups or not is_default):
        raise click.UsageError("--one-group does not go with --groupby, --group, --target or --source.")
    if options.gtex_attributes:
        table_options = (options.samples, options.sample_key, options.genes_in, options.sheet, options.decimal)
        if len(options.data) > 1 or any(table_options):
            raise click.UsageError("--gtex-attributes takes one GTEx matrix. Use --samples for other tables.")
        options.donor_key = options.donor_key or "donor"
    if options.pseudobulk and (options.one_group or not options.donor_key):
        raise click.UsageError("--pseudobulk needs --groupby and --donor-key.")
    if options.gene_set_source and not options.gene_set:
        raise click.UsageError("--gene-set-source needs --gene-set, the name of one of its sets.")
    if options.units == "log" and options.library_size:
        raise click.UsageError("--library-size applies to counts, not to --units log.")
    options.groupby = None if options.one_group else options.groupby
    return options


def _inputs(options: SimpleNamespace) -> list[Path]:
    named = [*options.data, *options.gene_set_source, options.samples, options.gtex_attributes]
    listed = Path(options.gene_set or "")
    return [path for path in named if path] + [listed] * listed.is_file()


def _gene_set(options: SimpleNamespace) -> dict[str, Any]:
    return {"gene_set": options.gene_set, "source": options.gene_set_source or None}


def _read(options: SimpleNamespace) -> AnnData:
    # Hidden factors need all genes, and the readers sum X for the library sizes, not a layer.
    shared = {} if _selects_late(options) else _gene_set(options)
    shared["allow_truncated"] = options.allow_truncated
    if options.gtex_attributes:
        adata = tn.io.read_gtex(options.data[0], options.gtex_attributes, tissues=options.groups or None, **shared)
    else:
        files = {path.name.partition(".")[0]: path for path in options.data}
        if len(files) < len(options.data):
            raise ValueError("Each file names a group, up to its first dot, but two of these names are the same.")
        shared |= {name: getattr(options, name) for name in ("groupby", "sample_key", "genes_in", "sheet", "decimal")}
        path = files if len(files) > 1 else options.data[0]
        adata = tn.io.read_expression(path, options.samples, groups=options.groups or None, **shared)
    if options.layer:
        adata.X = matrix(adata, options.layer).copy()
    if options.donor_key:
        obs_column(adata, options.donor_key)
    elif "donor" in adata.obs:
        logger.warning("The samples have a column 'donor'. Pass --donor-key donor if groups share their donors.")
    adata.uns.pop(_store.NETWORKS, None)  # or an earlier fit's targets would be written as this run's
    return adata


def _selects_late(options: SimpleNamespace) -> bool:
    return bool(options.hidden_factors or options.layer)


def _prepare(adata: AnnData, options: SimpleNamespace, recipe: Recipe) -> AnnData:
    groupby = options.groupby
    if options.pseudobulk:
        adata = tn.pp.pseudobulk(adata, groupby, options.donor_key)
    if options.units != "log":
        tn.pp.normalize(adata, groupby, units=options.units, library_size=options.library_size)
        if "normalize" in adata.uns:
            tell(f"  The values are log2 of {adata.uns['normalize']['units']}.")
    if options.hidden_factors:
        tn.pp.hidden_factors(adata, groupby, n_factors=options.hidden_factors)
    if options.gene_set and _selects_late(options):
        tn.pp.select_gene_set(adata, **_gene_set(options))

    # A source may lack genes, so it need not cost the targets any. The published methods do not allow that.
    rows = group_rows(adata, groupby)
    groups = [*options.target] or [label for label in rows if len(rows[label]) >= MIN_TARGET_SIZE]
    groups += [*(options.sources or rows)] if not recipe.estimator.tolerates_gaps else []
    looked_at = groups if groups and groupby else None
    tn.pp.drop_missing(adata, groupby, groups=looked_at)
    limits = {"min_expression": options.min_expression, "min_fraction": options.min_fraction}
    tn.pp.filter_genes(adata, groupby, groups=looked_at, **limits)
    return adata


def _fit(adata: AnnData, options: SimpleNamespace) -> None:
    covariates = [*options.covariates, *["X_hidden"] * bool(options.hidden_factors)]
    covariates += ["log_library_size"] if options.pseudobulk and "log_library_size" in adata.obs else []
    tn.tl.network(
        adata,
        options.groupby,
        target=options.target or None,
        sources=options.sources or None,
        covariates=covariates,
        rng=options.seed,
        n_jobs=options.threads,
        **{name: getattr(options, name) for name in ("method", "test", "correlation", "fdr", "penalty", "donor_key")},
    )


def _drawings(options: SimpleNamespace, stems: Mapping[str, str]) -> dict[str, Callable[..., Any]]:
    """The plot for each file name."""
    if options.figures == "none":
        return {}
    plots: dict[str, Callable[..., Any]] = {"sources": tn.pl.sources, "hubs": tn.pl.hubs}
    for label, stem in stems.items():
        plots[f"network.{stem}"] = partial(tn.pl.network, target=label)
        plots[f"calibration.{stem}"] = partial(tn.pl.calibration, target=label)
    return {f"{name}.{options.figures}": plot for name, plot in plots.items()}


def _write(adata: AnnData, options: SimpleNamespace, stems: Mapping[str, str], folder: Path) -> None:
    # R's readers refuse the encoding that pandas 3's strings would get.
    for slot in (adata.uns, adata.obsm, adata.varm):
        slot.update(_with_plain_text(slot))
    with anndata.settings.override(allow_write_nullable_strings=False):
        adata.write_h5ad(folder / _H5AD)
    for table in _TABLES:
        tn.io.write_network(adata, folder / f"{table}.tsv", table=table, escape_formulas=not options.exact_names)
    tn.io.write_network(adata, folder / _GRAPHML)
    for name, draw in _drawings(options, stems).items():
        draw(adata, show=False, save=folder / name)


def _with_plain_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _with_plain_text(item) for name, item in value.items()}
    if isinstance(value, pd.DataFrame):
        return plain.frame(value)
    return plain.categories(value) if isinstance(getattr(value, "dtype", None), pd.StringDtype) else value
