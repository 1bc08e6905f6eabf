"""What the report's page shows, as plain values for JSON."""

import json
from collections import defaultdict
from math import isfinite
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from transnet._genes.annotation import aliases, are_human, current_symbols, human_genes, rows_by_name, symbols_by_id
from transnet._genes.matching import GENE_SET_KEY
from transnet._genes.membership import ResultGenes
from transnet._genes.symbols import known_symbols, unversioned
from transnet.get._sharing import PARTIAL_CORR_IN
from transnet.ggm import COEXPRESSION, DIRECT
from transnet.io._write.legend import about, meaning
from transnet.io._write.preparation import gene_set_title, recorded
from transnet.io._write.report.findings import module_names
from transnet.io._write.report.shown import Shown
from transnet.io._write.results import Results
from transnet.pl._checks import histogram
from transnet.pl._drawing.colouring import CATEGORIES, NO_COLOUR
from transnet.pl._drawing.figure import BLUE, PALETTE, RED
from transnet.pl._drawing.layout import place
from transnet.pl._drawing.links import Links, measure

# With the drawings, the names of a genome and Bokeh, tables of this size leave the file under 15 MB, to be mailed.
_MOST_BYTES = 8_000_000
# A longer table is slow to sort in a browser.
_MOST_ROWS = 50_000
# Tables that are too large are cut this much further than their size asks for, so that few tries are needed.
_SLACK = 0.9
_TITLES = {"nodes": "Genes", "modules": "Genes of the modules", "module_summary": "Modules"}
_TITLES |= {"neighbour_enrichment": "Enrichment of co-expressed partners", "rewiring": "Rewired genes"}
_TITLES |= {"factors": "What the hidden factors are", "candidate_sets": "Gene lists"}
_KINDS = {DIRECT: "Direct", COEXPRESSION: "Co-expression"}
_ABOUT = {"modules": "The module of each gene that has one, the most central first."}
_ABOUT |= {"nodes": "The genes that have an edge, the most connected first."}
# The columns that the report adds to those of the exports.
_OWN_COLUMNS = {
    ("module_summary", "n_genes"): "The number of genes in the module.",
    ("module_summary", "central_genes"): "Those that follow the module most closely.",
    ("module_summary", "top_gene_set"): "The most significant of the gene sets that are enriched in it.",
    ("candidate_sets", "genes"): "Its genes that were used.",
    ("sharing", "other_sign_in"): "The targets in which the pair's edge has another sign than its value here.",
    ("rewired_sets", "in_all"): "Whether its genes move together more or less closely, if the interval leaves out 0.",
    ("rewired_sets", "without_factors"): "The same in what the hidden factors leave, if that is significant.",
}
_CORRELATIONS = (
    "partial_corr",
    "mean_partial_corr",
    "partial_corr_a",
    "partial_corr_b",
    "plain_corr",
    "source_corr",
    "corr",
)


def page_content(shown: Shown) -> dict[str, Any]:
    results, (tables, kept) = shown.results, _tables(shown)
    with_edges = [kind for kind in shown.kinds if len(shown.rows("edges", results.targets[0], kind))]
    around = shown.network(results.targets[0], DIRECT).around
    return {
        "genes": gene_content(results),
        "around": [] if around is None else around.tolist(),
        "colours": {"positive": RED, "negative": BLUE, "modules": CATEGORIES, "none": NO_COLOUR, "edges": PALETTE[2]},
        "kinds": {kind: {"title": _KINDS[kind], "measure": measure(kind)} for kind in shown.kinds},
        # The page does not open on an empty list if the other has edges.
        "kind": results.kind if results.kind in with_edges or not with_edges else with_edges[0],
        "has_marked": any(table["relation"].any() for table in shown.tables.values() if "relation" in table),
        "targets": [_target(shown, label, kept) for label in results.targets],
        "tables": tables,
    }


def _target(shown: Shown, label: str, kept: dict[tuple[str, str], np.ndarray]) -> dict[str, Any]:
    results = shown.results
    return {
        "label": results.named(label),
        "fdr": shown.fdr(label),
        "modules": module_names(shown, label),
        "networks": {kind: _network(shown, label, kind, kept["edges", kind]) for kind in shown.kinds},
    }


def _network(shown: Shown, label: str, kind: str, kept: np.ndarray) -> dict[str, Any]:
    """The places of the genes, and the calibration. The page takes the edges from their table."""
    results, network = shown.results, shown.network(label, kind)
    edges = shown.rows("edges", label, kind, among=kept)
    first, second = np.divmod(shown.keys(edges), network.n_genes)
    links = Links.plain(first, second, edges["partial_corr"].to_numpy())
    genes = np.unique(links.ends)
    x, y = place([links], genes, network.n_genes)[genes].T
    modules = results.modules.targets.get(label) if results.modules else None
    nodes = {"gene": genes, "x": x.round(2), "y": y.round(2)}
    nodes["module"] = np.full(len(genes), -1) if modules is None else modules.module[genes]
    bars = histogram(network, results.fdr)
    return {
        "nodes": {name: values.tolist() for name, values in nodes.items()},
        "calibration": {name: np.round(values, 2).tolist() for name, values in bars._asdict().items()},
    }


def _tables(shown: Shown) -> tuple[list[dict[str, Any]], dict[tuple[str, str], np.ndarray]]:
    """Their content, and the positions of the rows that it holds. The longest tables are cut until all fit."""
    encoded = {key: _Encoded.of(table) for key, table in shown.tables.items()}
    most = max(len(table.rows) for table in encoded.values())
    while most and (size := sum(table.n_bytes(most) for table in encoded.values())) > _MOST_BYTES:
        most = int(most * _SLACK * _MOST_BYTES / size)
    content = [_table(*key, encoded[key], most, whole) for key, whole in shown.tables.items()]
    return content, {key: table.rows[:most] for key, table in encoded.items()}


class _Encoded(NamedTuple):
    """A table's rows in the order in which they are kept, so that a cut leaves the start of every list."""

    rows: np.ndarray
    columns: dict[str, tuple[list, np.ndarray]]

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """The targets, or the comparisons, take turns, so each keeps its strongest rows."""
        by = [name for name in ("target", "group_a", "group_b") if name in table]
        rank = table.groupby(by, sort=False).cumcount().to_numpy() if by else np.arange(len(table))
        rows = np.argsort(rank, kind="stable")[:_MOST_ROWS]
        return cls(rows, {name: _levels_and_codes(column.iloc[rows]) for name, column in table.items()})

    def cut(self, name: str, most: int) -> tuple[list, np.ndarray]:
        levels, codes = self.columns[name]
        return levels[: codes[:most].max(initial=-1) + 1], codes[:most]

    def n_bytes(self, most: int) -> int:
        """As JSON, in which a code takes its digits and a comma."""
        columns = (self.cut(name, most) for name in self.columns)
        return sum(len(json.dumps(levels)) + (np.log10(codes + 1).astype(int) + 2).sum() for levels, codes in columns)


def _table(name: str, kind: str, encoded: _Encoded, most: int, whole: pd.DataFrame) -> dict[str, Any]:
    order, kept = np.argsort(encoded.rows[:most]), {column: encoded.cut(column, most) for column in whole}
    source = name.replace("module_summary", "modules")
    return {
        "name": name,
        "kind": kind,
        "title": _TITLES.get(name, name.replace("_", " ").capitalize()),
        "about": _ABOUT.get(name) or about(source, kind),
        "n_rows": len(order),
        "left_out": len(whole) - len(order),
        # Each target's rows before any were left out.
        "totals": list(whole["target"].value_counts().items()) if "target" in whole else [],
        "columns": [
            {
                "name": column,
                # The exports have the same columns for both kinds.
                "title": column.replace("partial_corr", COEXPRESSION) if kind == COEXPRESSION else column,
                "meaning": _OWN_COLUMNS.get((name, column)) or meaning(source, column, kind),
                "shaded": column in _CORRELATIONS or column.startswith(PARTIAL_CORR_IN),
                "levels": levels,
                "codes": codes[order].tolist(),
                "is_number": _is_number(whole[column]),
            }
            for column, (levels, codes) in kept.items()
        ],
    }


def _is_number(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def _levels_and_codes(column: pd.Series) -> tuple[list, np.ndarray]:
    """The distinct values as they first appear, with numbers to three digits, and each row's position among them."""
    if not _is_number(column):
        column = column.map({False: "no", True: "yes"}) if pd.api.types.is_bool_dtype(column) else column
        codes, texts = pd.factorize(column, use_na_sentinel=False)
        return list(map(str, texts.fillna(""))), codes
    values = column.to_numpy(float)
    with np.errstate(all="ignore"):
        unit = np.maximum(10 ** np.floor(np.log10(np.abs(values)) - 2), np.finfo(float).tiny)
        values = np.where(values == np.rint(values), values, np.round(values / unit) * unit)
    codes, numbers = pd.factorize(values, use_na_sentinel=False)
    levels = [(int(v) if v.is_integer() else float(f"{v:.3g}")) if isfinite(v) else None for v in numbers.tolist()]
    return levels, codes


def gene_content(results: Results) -> dict[str, Any]:
    genes, gene_set = results.networks.genes, gene_set_title(results.adata)
    labels = genes.labels.tolist()
    is_human = are_human(labels)
    ids = [_ids(label) if is_human else [] for label in labels]
    for name, positions in ResultGenes(results.adata, genes.names, genes.symbols).names.exact.items():
        for gene in positions:
            ids[gene].append(name)
    unknown = f"The data have no gene of that name. They name genes as in {genes.names[0]}."
    return {
        "names": genes.names.tolist(),
        "labels": labels,
        "ids": [sorted({*some} - {*own}) for some, *own in zip(ids, genes.names, labels, strict=True)],
        "other_names": [_other_names(label) for label in labels] if is_human else [],
        "absent": _absent(results, is_human),
        "otherwise": f"Only genes of {gene_set} were analysed." if gene_set else unknown,
    }


def _ids(name: str) -> list[str]:
    """The Ensembl and Entrez ids of a human gene, unless its name may mean several."""
    if len(symbols := current_symbols(name)) != 1:
        return []
    table, row = human_genes(), rows_by_name()[symbols[0]]
    return [*table["ensembl"][row].split(), table["entrez"][row]]


def _other_names(label: str) -> str:
    """Parted by spaces. The page offers the gene for them, and never takes one for it."""
    symbols = current_symbols(label)
    return " ".join(name for name in (*symbols, *aliases(symbols[0])) if name != label) if len(symbols) == 1 else ""


def _absent(results: Results, is_human: bool) -> list[tuple[str, list[str]]]:
    """Each reason with the genes that it holds for. The first that has a gene is its reason."""
    adata, genes, by_reason = results.adata, results.networks.genes, defaultdict[str, list[str]](list)
    records = recorded(adata, "removed_genes", GENE_SET_KEY)
    if removed := records.get("removed_genes"):
        for gene, reason in zip(map(str, removed["gene"]), removed["reason"], strict=True):
            spellings = [gene, symbols_by_id().get(unversioned(gene), gene)]
            by_reason[f"It was filtered out, as a gene {reason} in at least one group."] += spellings
    if gene_set := records.get(GENE_SET_KEY):
        by_reason[f"It is in {gene_set_title(adata)}, but the data lack it."] += map(str, gene_set["missing"])
    if (masked := ~adata.var_names.isin(genes.names)).any():
        symbols = known_symbols(adata)
        spellings = [*adata.var_names[masked], *([] if symbols is None else symbols[masked])]
        by_reason["It is in the data, but was not among the genes chosen for the analysis."] += spellings
    for names in by_reason.values() if is_human else ():
        names += [one for name in names for one in _ids(name)]
    return [(reason, list(dict.fromkeys(names))) for reason, names in by_reason.items()]
