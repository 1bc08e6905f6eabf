"""`transnet run`: from files of expression values to a folder of results."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import click
from anndata import AnnData

import transnet as tn
from transnet import _store
from transnet._data.samples import DATASET, cohort_groups, group_rows
from transnet._utils.messages import counted, listing, warn
from transnet._utils.parallel import threads
from transnet._utils.terms import speaking
from transnet.cli._folder import RunFolder, file_stems
from transnet.cli._presentation import Presentation
from transnet.cli._reporting import CandidateTerms, tell, writable_cache
from transnet.cli._run_options import completed, input_paths, one_or_all, recipe_of, with_options
from transnet.cli._run_reading import gene_set, read_data, selects_late, with_references
from transnet.cli._writing import REPORT, RUN_FILES, check_exportable, run_figures, write_folder
from transnet.get._notes import describe_counts
from transnet.ggm import MIN_TARGET_SIZE, Recipe

_OF_THE_FIT = ("method", "test", "correlation", "penalty", "n_hidden")


@click.command()
@with_options
@writable_cache()
def run(**given: Any) -> None:
    """Find the networks and modules in DATA, and write a report.

    DATA is a matrix (CSV, TSV, xlsx, GCT, BED, Parquet, GEO, h5ad, zarr, loom or 10x) or a cBioPortal study. Or it is a
    file for each sample, or their folder, from Salmon, kallisto, RSEM, STAR, HTSeq or featureCounts. Several matrices
    are one group each, named by the file's name up to the first dot.
    """
    options = completed(given)
    folder = RunFolder(options.out, input_paths(options), overwrite=options.overwrite)
    folder.check(RUN_FILES)
    recipe = recipe_of(options)

    with threads(options.threads):
        tell(f"Reading {listing(options.data)}")
        adata = read_data(options)
        if not options.reference:
            targets_of(adata, options.groupby, options)  # refuses a mistyped group before the data are prepared
        tell(f"Preparing {adata.n_obs:,} samples of {adata.n_vars:,} genes")
        adata, groupby = normalised(adata, options)
        filter_genes(adata, groupby, options, recipe)

    stems, shown = file_stems(group_rows(adata, groupby)), Presentation.of(given)
    folder.check(run_figures([stems[label] for label in options.target or stems], shown.figures))
    check_exportable(adata, stems)
    shown.check(adata)
    fit(adata, groupby, options)

    with threads(options.threads):
        shown = add_findings(adata, options, shown)
        tell(f"Writing to {options.out}")
        write_folder(shown.results(adata), shown, folder, {"options": vars(options)})
    for network in _store.read_networks(adata, _store.NETWORKS).networks.values():
        click.echo(describe_counts(network))
    if options.candidates:
        for label, count in tn.get.candidates(adata, of="sets").groupby("target")["n_candidates"].sum().items():
            click.echo(f"{label}: {counted(count, 'candidate')} at FDR {options.fdr:g}")
    tell(f"Open {options.out / REPORT} in a browser.")


def normalised(adata: AnnData, options: SimpleNamespace) -> tuple[AnnData, str | None]:
    """The logged values of the gene set, with those of any references; and the column of the groups."""
    groupby, units = options.groupby, options.units
    if options.pseudobulk:
        adata = tn.pp.pseudobulk(adata, groupby, options.donor_key, units=units)
    if options.group_units:
        units = dict.fromkeys(group_rows(adata, groupby), units) | dict(options.group_units)
    scaling = {"library_size": options.library_size, "size_factors": options.size_factors}
    # combine normalises the cohort too, but takes none of these options.
    if not options.reference or (units != "log" and (options.group_units or any(scaling.values()))):
        own_groups = None if options.reference and groupby not in adata.obs else groupby
        tn.pp.normalize(adata, own_groups, units=units, **scaling)
        units = "auto"  # the record of that step carries over
    if options.gene_set and selects_late(options):
        tn.pp.select_gene_set(adata, **gene_set(options))
    return with_references(adata, options, units) if options.reference else (adata, groupby)


def targets_of(adata: AnnData, groupby: str | None, options: SimpleNamespace) -> list[str]:
    """The groups that were named, or else those of DATA that are large enough."""
    group_rows(adata, groupby, [*options.target, *options.sources])
    own = cohort_groups(adata, group_rows(adata, groupby))
    large = [label for label, rows in own.items() if len(rows) >= MIN_TARGET_SIZE]
    return [*options.target] or large or [*own]


def filter_genes(adata: AnnData, groupby: str | None, options: SimpleNamespace, recipe: Recipe) -> None:
    # A source may lack genes, so it need not cost the targets any. The published methods do not allow that.
    groups = targets_of(adata, groupby, options)
    groups += [*(options.sources or group_rows(adata, groupby))] if not recipe.estimator.tolerates_gaps else []
    looked_at = groups if groupby else None
    tn.pp.drop_missing(adata, groupby, groups=looked_at)
    limits = {"min_expression": options.min_expression, "min_fraction": options.min_fraction}
    tn.pp.filter_genes(adata, groupby, groups=looked_at, **limits)


def fit(adata: AnnData, groupby: str | None, options: SimpleNamespace) -> None:
    covariates = [*options.covariates]
    covariates += ["log_library_size"] if options.pseudobulk and "log_library_size" in adata.obs else []
    covariates += [DATASET] if options.merge_groups and DATASET not in covariates else []
    shared = {"sources": options.sources or None, "covariates": covariates, "n_jobs": options.threads}
    shared |= {"target": targets_of(adata, groupby, options) if options.reference else options.target or None}
    shared |= {"fdr": options.fdr, "donor_key": options.donor_key}
    if options.candidates:  # first, so that a mistyped list is refused before a long fit
        tell("Finding candidates")
        with speaking(CandidateTerms()):
            tn.tl.candidates(adata, groupby, genes=one_or_all(options.candidates), **shared)
    is_implied = bool(options.around) and options.around == options.candidates
    tell(f"Fitting {adata.n_vars:,} genes" + ", around those of --candidates" * is_implied)
    shared |= {name: getattr(options, name) for name in _OF_THE_FIT}
    tn.tl.network(adata, groupby, around=one_or_all(options.around), rng=options.seed, **shared)


def add_findings(adata: AnnData, options: SimpleNamespace, shown: Presentation) -> Presentation:
    """Add the modules and the sharing, and return what can be shown. None of them may cost the user the fit."""
    if options.modules:
        tell("Finding modules")
        _attempt("the modules", lambda: tn.tl.modules(adata, rng=options.seed))
    if options.sharing and len(_store.read_networks(adata, _store.NETWORKS).networks) > 1:
        tell("Testing which edges the targets share")
        _attempt("the test of sharing", lambda: tn.tl.sharing(adata))
    traits = [name for name in shown.traits if _attempt(f"--trait {name!r}", partial(tn.get.traits, adata, name))]
    return replace(shown, traits=traits, enrich=shown.enrich if _store.MODULES in adata.uns or options.around else ())


def _attempt(what: str, step: Callable[[], object]) -> bool:
    try:
        step()
    except (ValueError, MemoryError) as error:
        warn(f"Left out {what}. {str(error) or 'Out of memory.'}")
        return False
    return True
