"""`transnet run`: from files of expression values to a folder of results."""

from typing import Any

import click

import transnet as tn
from transnet import _store
from transnet._data.samples import group_rows
from transnet._utils.messages import listing
from transnet._utils.parallel import threads
from transnet.cli._reporting import tell
from transnet.cli._run_fitting import filter_genes, fit, normalised, targets_of
from transnet.cli._run_folder import RunFolder, file_stems
from transnet.cli._run_options import completed, input_paths, with_options
from transnet.cli._run_reading import read_data
from transnet.cli._run_writing import DATA_FILES, check_exportable, drawings, write_results
from transnet.ggm import Recipe


@click.command()
@with_options
def run(**given: Any) -> None:
    """Read DATA, normalise it, fit networks, and write them with tables and figures.

    DATA is a matrix (CSV, TSV, xlsx, GCT, BED, Parquet, GEO, h5ad, zarr, loom or 10x) or a cBioPortal study. Or it is a
    file for each sample, or their folder, from Salmon, kallisto, RSEM, STAR, HTSeq or featureCounts. Several matrices
    are one group each, named by the file's name up to the first dot.
    """
    options = completed(given)
    folder = RunFolder(options.out, input_paths(options), overwrite=options.overwrite)
    folder.check(DATA_FILES)
    recipe = Recipe(options.method, options.test, options.correlation, options.penalty, options.n_hidden)

    with threads(options.threads):
        tell(f"Reading {listing(options.data)}")
        adata = read_data(options)
        if not options.reference:
            targets_of(adata, options.groupby, options)  # refuses a mistyped group before the data are prepared
        tell(f"Preparing {adata.n_obs:,} samples of {adata.n_vars:,} genes")
        adata, groupby = normalised(adata, options)
        filter_genes(adata, groupby, options, recipe)

    stems = file_stems(group_rows(adata, groupby))
    folder.check(drawings(options, {label: stems[label] for label in options.target or stems}))
    check_exportable(adata, stems)
    tell(f"Fitting {adata.n_vars:,} genes")
    fit(adata, groupby, options)

    stems = {label: stems[label] for label in _store.read_networks(adata, _store.NETWORKS).networks}
    counts = tn.get.edges(adata)["target"].value_counts()
    targets = [{"target": label, "stem": stem, "edges": int(counts.get(label, 0))} for label, stem in stems.items()]
    tell(f"Writing to {options.out}")
    with folder.filling({"transnet_version": tn.__version__, "options": vars(options), "targets": targets}) as scratch:
        write_results(adata, options, stems, scratch)
    for found in targets:
        click.echo(f"{found['target']}: {found['edges']} edges at FDR {options.fdr:g}")
