"""The options of `transnet run`, by the step that uses them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
from click import option

from transnet._data.decide_units import KINDS
from transnet._utils.files import suffix
from transnet.cli._presentation import OPTIONS, Presentation, adding
from transnet.datasets._gtex import chosen_tissues
from transnet.ggm import CORRELATIONS, DEFAULT_METHOD, METHODS, TESTS, Recipe

_INPUT = click.Path(exists=True, path_type=Path)
_UNITS = click.Choice(["auto", *KINDS])
# Each of these is given once for all references, or once for each.
_OF_EACH_REFERENCE = ("reference_samples", "reference_groupby", "reference_units")
TABLE_OPTIONS = ("sample_key", "genes_in", "columns", "name_column", "header", "tx2gene", "sheet", "decimal")


class _Reference(click.Path):
    """The path of a data set, or the list of tissues that `gtex:TISSUE,...` names."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        prefix, colon, tissues = str(value).partition(":")
        if colon and prefix.casefold() == "gtex":
            return chosen_tissues([name for name in tissues.split(",") if name.strip()])
        return super().convert(value, param, ctx)


_REFERENCE = _Reference(exists=True, path_type=Path)


def auto_or_number(context: click.Context, parameter: click.Parameter, value: str | None) -> int | str | None:
    if value is None or value.casefold() == "auto":
        return value and "auto"
    if not value.isdecimal():
        raise click.BadParameter(f"{value!r} is neither 'auto' nor a whole number.")
    return int(value)


FDR_RANGE = click.FloatRange(0, 1, min_open=True)
SEED = option("--seed", type=click.IntRange(0), default=0, help="For the steps that draw at random.")
THREADS = option("--threads", type=click.IntRange(1), help="By default every core.")
OVERWRITE = option("--overwrite", is_flag=True, help="Also replace files in --out that no earlier run wrote.")
_FOLDER = click.Path(file_okay=False, path_type=Path)
_MAIN = (
    click.argument("data", nargs=-1, required=True, type=_INPUT),
    option("--out", type=_FOLDER, default="transnet_results", help="The folder to write."),
    option("--groupby", default="tissue", help="The column of the samples that holds their tissue or cell type."),
    option("--one-group", is_flag=True, help="Fit one network to all samples of DATA, without --groupby."),
    option("--target", multiple=True, help="A group to fit; repeat for more. By default each that is large enough."),
    option("--source", "sources", multiple=True, help="A group to learn from; repeat. By default all others."),
    option("--gene-set", help="A GO id or name, a file of genes, or a set of --gene-set-source."),
    option("--gene-set-source", multiple=True, type=_INPUT, help="A GMT file; or a GAF file and again an OBO file."),
    option(
        "--around", multiple=True, help="Test only the pairs of this gene; repeat. Or a GO term, or a file of genes."
    ),
    option("--candidates", multiple=True, help="Find the genes that go with these, as `transnet candidates --genes`."),
)
_READING = (
    option("--samples", type=_INPUT, help="A table with a row for each sample."),
    option("--gtex-attributes", type=_INPUT, help="GTEx's SampleAttributesDS.txt, for its tissues and donors."),
    option("--phenotypes", type=_INPUT, help="A table with a row for each donor, as GTEx's SubjectPhenotypesDS.txt."),
    option("--group", "groups", multiple=True, help="Read only these groups: a label or a pattern, as in 'Brain*'."),
    option("--sample-key", help="The column of --samples that holds the ids."),
    option("--genes-in", type=click.Choice(["rows", "columns"]), help="Where the table does not show it."),
    option("--columns", multiple=True, help="The columns of values: a title, '*_TPM', or '!title' to omit; repeat."),
    option("--name-column", help="The column that names the rows."),
    option("--no-name-column", is_flag=True, help="The rows have no names: number them."),
    option("--header/--no-header", default=None, help="Whether the first row holds names, where that is unclear."),
    option("--tx2gene", type=_INPUT, help="A table of transcripts and their genes, to sum each sample's file."),
    option("--sheet", help="The sheet of an xlsx file."),
    option("--decimal", type=click.Choice([".", ","]), help="Where the table does not show it."),
    option("--allow-truncated", is_flag=True, help="Read a GCT file that has fewer genes than it declares."),
    option("--layer", help="Use this layer of an h5ad, zarr or loom file instead of X."),
    option("--use-raw", is_flag=True, help="Use the .raw of an h5ad file or zarr store instead of X."),
)
_REFERENCES = (
    option("--reference", multiple=True, type=_REFERENCE, help="More sources: a data set or gtex:TISSUE,...; repeat."),
    option("--reference-samples", multiple=True, type=_INPUT, help="Its sample table, or GTEx's attributes."),
    option("--reference-groupby", multiple=True, help="Its column of groups, if that is not --groupby."),
    option("--reference-group", multiple=True, help="Read only these of its groups: a label or a pattern; repeat."),
    option("--reference-units", multiple=True, type=_UNITS, help="What it holds."),
    option("--merge-groups", is_flag=True, help="Equal labels in DATA and a reference are one group."),
    option("--shared-donors", is_flag=True, help="Equal donor ids in DATA and a reference are the same people."),
)
_PREPARING = (
    option("--units", type=_UNITS, default="auto", help="What DATA holds."),
    option("--group-units", multiple=True, type=(str, _UNITS), help="A group and what it holds, if they differ."),
    option("--size-factors", help="The column of the samples that holds factors to divide their counts by."),
    option("--library-size", help="The column of the samples that holds their total counts, or 'sum'."),
    option("--donor-key", help="The column that holds the donors. By default 'donor' with --gtex-attributes."),
    option("--pseudobulk", is_flag=True, help="Sum the counts of each donor's cells of each type."),
    option("--min-expression", type=float, help="The least mean of a gene in each target, on the log scale."),
    option("--min-fraction", type=click.FloatRange(0, 1), help="The least share of a target's samples above zero."),
)
_FITTING = (
    option(
        "--n-hidden", callback=auto_or_number, help="Hidden factors in each group: 'auto', or a number; 0 for none."
    ),
    option("--covariate", "covariates", multiple=True, help="A column of the samples to regress out; repeat."),
    option("--method", type=click.Choice(METHODS), default=DEFAULT_METHOD, help="The estimator and its test."),
    option("--test", type=click.Choice(TESTS), default="auto", help="The test of the edges."),
    option("--correlation", type=click.Choice(CORRELATIONS), default="auto", help="The kind to fit."),
    option("--fdr", type=FDR_RANGE, default=0.1, help="The false discovery rate."),
    option("--penalty", type=float, help="The constant of the penalty. By default it is chosen from the data."),
    SEED,
    THREADS,
)
_FINDING = (
    option("--modules/--no-modules", default=True, help="Find each target's modules."),
    option("--sharing/--no-sharing", default=True, help="With several targets, test which edges differ among them."),
)
with_options = adding((*_MAIN, *_READING, *_REFERENCES, *_PREPARING, *_FITTING, *_FINDING, *OPTIONS, OVERWRITE))


def is_default(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.DEFAULT


def completed(given: dict[str, Any]) -> SimpleNamespace:
    """Refuse options that contradict each other, and fill in those that follow from others."""
    options = SimpleNamespace(**given)
    of_groups = options.target or options.groups or (options.sources and not options.reference)
    if options.one_group and (of_groups or not is_default("groupby")):
        raise click.UsageError("--one-group does not go with --groupby, --group, --target or --source.")
    if options.gtex_attributes:
        if len(options.data) > 1 or not all(map(is_default, ("samples", "no_name_column", *TABLE_OPTIONS))):
            raise click.UsageError("--gtex-attributes takes one GTEx matrix. Use --samples for other tables.")
        options.donor_key = options.donor_key or "donor"
    if options.pseudobulk and (options.one_group or not options.donor_key):
        raise click.UsageError("--pseudobulk needs --groupby and --donor-key.")
    if options.pseudobulk and options.units not in ("auto", "counts"):
        raise click.UsageError(f"--pseudobulk sums counts, not --units {options.units}.")
    has_many_lists = any(value == "GO" or suffix(value) == ".gmt" for value in options.candidates)
    wants_modules = options.modules and not is_default("modules")
    if not (options.around or has_many_lists or wants_modules) and recipe_of(options).tests_alone:
        options.around = options.candidates
    if options.around:
        # Those compare all genes with all, which takes far longer than such a fit.
        options.modules = bool(options.traits) if is_default("modules") else options.modules
        options.sharing &= not is_default("sharing")
    if (options.traits or (options.enrich and not options.around)) and not options.modules:
        raise click.UsageError("--trait and --enrich test the modules, so they do not go with --no-modules.")
    if options.gene_set_source and not options.gene_set:
        raise click.UsageError("--gene-set-source needs --gene-set, the name of one of its sets.")
    if options.units == "log" and (options.library_size or options.size_factors):
        raise click.UsageError("--library-size and --size-factors apply to counts, not to --units log.")
    for first, second in (("layer", "use_raw"), ("name_column", "no_name_column")):
        if given[first] and given[second]:
            raise click.UsageError(f"Pass {_flag(first)} or {_flag(second)}, not both.")
    _check_references(given)
    options.groupby = None if options.one_group else options.groupby
    options.name_column = False if options.no_name_column else options.name_column
    return options


def recipe_of(options: SimpleNamespace) -> Recipe:
    return Recipe(options.method, options.test, options.correlation, options.penalty, options.n_hidden)


def _check_references(given: dict[str, Any]) -> None:
    for name in (*_OF_EACH_REFERENCE, "reference_group", "merge_groups", "shared_donors"):
        if given[name] and not given["reference"]:
            raise click.UsageError(f"{_flag(name)} needs --reference.")
        if given[name] and name.startswith("reference") and not any(isinstance(r, Path) for r in given["reference"]):
            raise click.UsageError(f"{_flag(name)} is for a reference in a file. gtex:TISSUE,... needs no more.")
        if name in _OF_EACH_REFERENCE and len(given[name]) not in (0, 1, len(given["reference"])):
            raise click.UsageError(f"Give {_flag(name)} once, or once for each --reference in their order.")
    if given["shared_donors"] and not (given["donor_key"] or given["gtex_attributes"]):
        raise click.UsageError("--shared-donors needs --donor-key.")


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def input_paths(options: SimpleNamespace) -> list[Path]:
    several = (*options.data, *options.gene_set_source, *options.reference, *options.reference_samples)
    named = [*several, options.samples, options.gtex_attributes, options.phenotypes, options.tx2gene]
    named += Presentation.of(vars(options)).inputs
    lists = files_among([options.gene_set, *options.around, *options.candidates])
    return [path for path in named if isinstance(path, Path)] + lists


def files_among(values: Iterable[str | None]) -> list[Path]:
    return [Path(value) for value in values if value and os.path.isfile(value)]


def one_or_all(values: Sequence[str]) -> Any:
    """A single value may also be a file or a GO term, and several are genes."""
    return values[0] if len(values) == 1 else values or None
