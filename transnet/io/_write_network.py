"""Networks to tables and GraphML."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd
from anndata import AnnData

from transnet import _store, get
from transnet._data.samples import Label
from transnet._utils.files import FilePath, replacing, suffix
from transnet._utils.messages import listing, logger, unknown
from transnet._utils.terms import option

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".graphml")
_TABLES = ("edges", "nodes", "sources")
_SHEET_ROWS = 2**20 - 1
# What a spreadsheet takes for the start of a formula, unless it is a number.
_FORMULA = re.compile(r"(?![+-]\d*\.?\d+$)[=+\-@\t\r]")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_network(
    adata: AnnData,
    path: FilePath,
    target: Label | Sequence[Label] | None = None,
    *,
    table: Literal["edges", "nodes", "sources"] | None = None,
    escape_formulas: bool = True,
    fdr: float | None = None,
    key: str = "transnet",
) -> None:
    """Write networks as tables, or as GraphML for Cytoscape. The file appears whole or not at all.

    Parameters
    ----------
    adata
        Data on which :func:`transnet.tl.network` was run.
    path
        Its suffix picks the format. `.csv` and `.tsv`, which may end in `.gz`, hold one table, and `.xlsx` has a sheet
        for each. `.graphml` holds one graph of all genes, in which a pair has an edge for each target that links it.
    target
        A label or several. `None` is all.
    table
        The table of :func:`transnet.get.edges`, of :func:`transnet.get.hubs` (``"nodes"``) or of
        :func:`transnet.get.sources`. By default the edges, or in xlsx all three.
    escape_formulas
        In CSV and TSV, put an apostrophe before a name that starts with ``=``, ``+``, ``-`` or ``@``, which a
        spreadsheet would run as a formula. The other formats keep every name as it is, as text.
    fdr, key
        As in :func:`transnet.get.edges`.
    """
    path, kind = Path(path), suffix(path)
    if not path.name.lower().endswith(_SUFFIXES):
        raise ValueError(f"Cannot tell a format from {path.name!r}. End it in one of {listing(_SUFFIXES, 6)}.")
    if table is not None and table not in _TABLES:
        raise unknown("table", table, _TABLES)
    if table is not None and kind == ".graphml":
        raise ValueError(f"{option('table')} applies to csv, tsv and xlsx. GraphML holds both the edges and the nodes.")
    entry = _store.read_networks(adata, key)
    targets = list(entry.select(target))
    tables = {
        "edges": get.edges(adata, targets, fdr=fdr, key=key),
        "nodes": get.hubs(adata, targets, fdr=fdr, key=key),
        "sources": get.sources(adata, targets, key=key),
    }
    if kind not in _SEPARATORS:
        _check_xml([*entry.genes.names, *entry.genes.labels, *targets, *tables["sources"]["source"]], kind)

    with replacing(path) as draft:
        if kind == ".graphml":
            _write_graphml(tables["edges"], tables["nodes"], entry.genes, draft)
        elif kind == ".xlsx":
            _write_workbook(tables if table is None else {table: tables[table]}, draft)
        else:
            chosen = tables[table or "edges"]
            (_escaped(chosen, path) if escape_formulas else chosen).to_csv(draft, sep=_SEPARATORS[kind], index=False)


def _check_xml(names: Iterable[str], kind: str) -> None:
    if refused := [name for name in dict.fromkeys(names) if _NOT_IN_XML.search(name)]:
        raise ValueError(f"{kind} cannot hold the control characters in {listing(refused)}. Rename, or write .csv.")


def _escaped(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    text = table.select_dtypes(exclude=["number", "bool"])
    formulas = {name: f"'{name}" for name in pd.unique(text.to_numpy().ravel()) if _FORMULA.match(name)}
    if not formulas:
        return table
    logger.warning(
        f"In {path.name}, {listing(formulas)} got a leading apostrophe, so that spreadsheets do not run them as "
        f"formulas. {option('escape_formulas', False)} writes them as they are."
    )
    return table.assign(**{column: text[column].map(lambda name: formulas.get(name, name)) for column in text})


def _write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    for name, table in tables.items():
        if len(table) > _SHEET_ROWS:
            raise ValueError(f"A sheet holds {_SHEET_ROWS:,} rows, but there are {len(table):,} {name}. Write .csv.")
    with pd.ExcelWriter(path, engine="openpyxl") as workbook:
        for name, table in tables.items():
            table.to_excel(workbook, sheet_name=name, index=False, freeze_panes=(1, 0))
            for row in workbook.sheets[name]:
                for cell in row:
                    # openpyxl takes "=..." for a formula, and "#N/A" for an error.
                    cell.data_type = "s" if cell.data_type in ("f", "e") else cell.data_type


def _write_graphml(edges: pd.DataFrame, nodes: pd.DataFrame, genes: _store.Genes, path: Path) -> None:
    import networkx as nx

    targets = list(dict.fromkeys(nodes["target"]))
    graph = nx.MultiGraph(name=", ".join(targets))
    # Cytoscape labels a node with its "name".
    for gene, symbol in zip(genes.names, genes.labels, strict=True):
        graph.add_node(gene, name=symbol, gene=gene, symbol=symbol)
    for label, rows in nodes.set_index("gene").groupby("target", sort=False):
        measures = rows[["degree", "strength"]].add_suffix(f" in {label}" if len(targets) > 1 else "")
        nx.set_node_attributes(graph, measures.to_dict("index"))

    # In a graph, "target" means an end of the edge.
    attributes = edges.loc[:, "partial_corr":].assign(
        weight=edges["partial_corr"].abs(),
        sign=edges["partial_corr"].gt(0).map({True: "positive", False: "negative"}),
        group=edges["target"],
    )
    # Java cannot parse Python's "nan".
    records = ({name: v for name, v in row.items() if not pd.isna(v)} for row in attributes.to_dict("records"))
    ids = (f"e{row}" for row in range(len(edges)))
    graph.add_edges_from(zip(edges["gene_a"], edges["gene_b"], ids, records, strict=True))
    nx.write_graphml(graph, path)
