"""Results to tables and GraphML."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from anndata import AnnData

from transnet._data.samples import Label
from transnet._genes.lookup import Source
from transnet._utils.checks import check_choice
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath, replacing, suffix
from transnet._utils.garbage import rarely_collecting
from transnet._utils.messages import listing
from transnet._utils.terms import option
from transnet.get._known import Pairs
from transnet.io._write.graphml import write_graphml
from transnet.io._write.results import TABLES, Results
from transnet.io._write.tables import sheets, write_text, write_workbook

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".graphml")


@shared_parameters
def write_network(
    adata: AnnData,
    path: FilePath,
    target: Label | Sequence[Label] | None = None,
    *,
    table: str | None = None,
    kind: str = "direct",
    gene_sets: Source | None = None,
    traits: str | Iterable[str] | None = None,
    known: Pairs | None = None,
    escape_formulas: bool = True,
    fdr: float | None = None,
    key: str = "transnet",
) -> None:
    """Write results as tables, or networks as GraphML for Cytoscape. The file appears whole or not at all.

    In GraphML, a node has `name` and `symbol` (both the symbol), `gene` (as in `var_names`), `degree`, `strength`, and
    any `module` and `membership`. With several targets the last four become `degree in <target>` and so on. An edge has
    the columns of :func:`transnet.get.edges` from `partial_corr` on, `weight` (the absolute value of that), `sign` and
    `group` (the target).

    A cell of a workbook holds 32,767 characters, so a longer list of genes is cut there, and says so. A table of over
    1,048,575 rows does not fit in a sheet, and is refused. CSV and TSV have neither limit.

    Parameters
    ----------
    $fitted
    path
        Its suffix picks the format. `.csv` and `.tsv`, which may end in `.gz`, hold one table. `.xlsx` has a sheet for
        each result there is, and then a legend, the parameters and the methods. `.graphml` holds one graph of all
        genes, in which a pair has an edge for each target that links it.
    $export_targets
    table
        Write only this one: ``"edges"`` (the default for CSV and TSV), ``"nodes"`` (that of
        :func:`transnet.get.hubs`), ``"sources"``, ``"hidden_factors"``, ``"known_pairs"``, ``"modules"``,
        ``"module_scores"``, ``"enrichment"``, ``"neighbour_enrichment"`` (of a fit with `around`), ``"traits"``,
        ``"sharing"``, ``"differences"``, ``"rewiring"``, ``"rewired_sets"``, ``"evaluation"``, ``"factors"``,
        ``"factor_genes"``, ``"factor_scores"``, ``"candidates"`` or ``"candidate_sets"``.
    $kind
    $gene_sets
    $export_traits
    $known
    escape_formulas
        In CSV and TSV, put an apostrophe before a name that starts with ``=``, ``+``, ``-`` or ``@``, which a
        spreadsheet would run as a formula. The other formats keep every name as it is, as text.
    $export_fdr
    $networks_key

    Returns
    -------
    `None`. It writes the file, and replaces one that is there.

    Examples
    --------
    >>> import tempfile
    $example_networks
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tn.io.write_network(adata, f"{folder}/results.xlsx")
    """
    path, form = Path(path), suffix(path)
    if not path.name.lower().endswith(_SUFFIXES):
        raise ValueError(f"Cannot tell a format from {path.name!r}. End it in one of {listing(_SUFFIXES, 6)}.")
    if table is not None:
        check_choice(table, "table", TABLES)
    if table is not None and form == ".graphml":
        raise ValueError(f"{option('table')} applies to csv, tsv and xlsx. GraphML holds both the edges and the nodes.")
    results = Results(adata, target, fdr, key, gene_sets, traits, known, kind=kind)
    with rarely_collecting(), replacing(path) as draft:
        if form == ".graphml":
            write_graphml(results, draft)
        elif form == ".xlsx":
            write_workbook(sheets(results, results.tables()) if table is None else {table: results.table(table)}, draft)
        else:
            write_text(results.table(table or "edges"), draft, _SEPARATORS[form], escape_formulas=escape_formulas)
