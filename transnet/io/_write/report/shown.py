"""The tables that the report shows, for each kind of edge, and without the names of donors."""

import numpy as np
import pandas as pd

from transnet import _store
from transnet._genes.relations import RELATIONS
from transnet.ggm import COEXPRESSION, pair_keys
from transnet.io._write.report.privacy import group_pseudonyms, without_names
from transnet.io._write.results import Results

# In the order of the page. The modules' scores are not among them, as their rows are samples.
TABLES = (
    *("candidates", "candidate_sets", "edges", "nodes", "known_pairs", "neighbour_enrichment"),
    *("module_summary", "enrichment", "traits", "modules"),
    *("sharing", "rewired_sets", "rewiring", "differences", "sources", "hidden_factors", "factors", "evaluation"),
)
# These are made for each kind of edge.
_BY_KIND = ("edges", "nodes", "known_pairs", "differences")
# Enough genes to recognise a module by.
_CENTRAL_GENES = 12


class Shown:
    def __init__(self, results: Results) -> None:
        results = results.of_kind(results.kind)  # the pseudonyms are the report's alone
        results.pseudonyms = group_pseudonyms(results)
        self.results, self.kinds = results, results.kinds
        found = results.tables(name for name in TABLES if name not in ("module_summary", "neighbour_enrichment"))
        # A gene has too few direct partners for enrichment.
        found |= results.of_kind(COEXPRESSION).tables(["neighbour_enrichment"]) if results.is_around else {}
        tables = {(name, results.kind if name in _BY_KIND else ""): table for name, table in found.items()}
        for kind in (kind for kind in self.kinds if kind != results.kind):
            tables |= {(name, kind): table for name, table in results.of_kind(kind).tables(_BY_KIND).items()}
        if results.modules and "modules" in found:
            tables["module_summary", ""] = _module_summary(results.modules, results.targets, found.get("enrichment"))
        #: By name and kind of edge, which is "" for a table that has none.
        self.tables = {
            (name, kind): without_names(results, self._for_the_page(name, tables[name, kind]))
            for name, kind in sorted(tables, key=lambda key: TABLES.index(key[0]))
        }

    def network(self, target: str, kind: str) -> _store.StoredNetwork:
        return self.results.networks.networks[target].of_kind(kind)

    def fdr(self, target: str) -> float:
        return float(self.results.fdr or self.results.networks.networks[target].fdr)

    def rows(self, name: str, target: str, kind: str = "") -> pd.DataFrame:
        """A target's rows of a table. Without that table it has neither rows nor columns."""
        table = self.tables.get((name, kind))
        return pd.DataFrame() if table is None else table[table["target"] == self.results.named(target)]

    def _for_the_page(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        if name == "nodes":
            return table[table["degree"] > 0]
        if name == "rewired_sets":
            return table.drop(columns="genes")
        if name == "modules":
            return table[table["module"] != _store.UNASSIGNED]
        if name == "edges" and "borrowed" not in table:
            table = table.assign(borrowed=_store.rests_on_sources(table))
        return self._with_relation(table) if "gene_a" in table and "relation" not in table else table

    def _with_relation(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """So that the reader can hide the marked pairs of every table."""
        genes = pd.Index(self.results.networks.genes.names)
        related = self.results.networks.networks[self.results.targets[0]].related
        if not len(related.keys):
            return pairs
        first, second = np.sort([genes.get_indexer(pairs[end]) for end in ("gene_a", "gene_b")], axis=0)
        relation = np.where(first < 0, 0, related.of(pair_keys(first.clip(0), second.clip(0), len(genes))))
        return pairs.assign(relation=np.array(RELATIONS, object)[relation])


def _module_summary(modules: _store.StoredModules, targets: list[str], enriched: pd.DataFrame | None) -> pd.DataFrame:
    best = {} if enriched is None else enriched.groupby(["target", "module"])["gene_set"].first().to_dict()
    rows = [
        (label, name, len(genes), best.get((label, name), ""), ", ".join(modules.genes.labels[genes[:_CENTRAL_GENES]]))
        for label, found in modules.targets.items()
        if label in targets
        for name, genes in zip(found.names, map(found.genes_of, range(len(found.names))), strict=True)
    ]
    return pd.DataFrame(rows, columns=["target", "module", "n_genes", "top_gene_set", "central_genes"])
