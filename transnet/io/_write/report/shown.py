"""The tables that the report shows, for each kind of edge, and without the names of donors."""

import numpy as np
import pandas as pd

from transnet import _store
from transnet._genes.relations import RELATIONS
from transnet.get._sharing import PARTIAL_CORR_IN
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
_BY_KIND = ("edges", "nodes", "known_pairs", "sharing", "differences")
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
            key: without_names(results, self._for_the_page(*key, tables[key]))
            for key in sorted(tables, key=lambda key: TABLES.index(key[0]))
        }
        if (sets := self.tables.get(("rewired_sets", ""))) is not None:
            self.tables["rewired_sets", ""] = self._with_directions(sets)
        #: The positions of each target's rows, in the tables that have targets.
        self.by_target = {
            key: table.groupby("target", sort=False).indices for key, table in self.tables.items() if "target" in table
        }

    @property
    def comparisons(self) -> dict[tuple[str, str], _store.StoredComparison]:
        """By the names of their groups."""
        named = self.results.named
        return {(named(one.params["a"]), named(one.params["b"])): one for one in self.results.comparisons.values()}

    def network(self, target: str, kind: str) -> _store.StoredNetwork:
        return self.results.networks.networks[target].of_kind(kind)

    def fdr(self, target: str) -> float:
        return float(self.results.fdr or self.results.networks.networks[target].fdr)

    def rows(self, name: str, target: str, kind: str = "", among: np.ndarray | None = None) -> pd.DataFrame:
        """A target's rows of a table, or of some positions. Without that table it has neither rows nor columns."""
        if (name, kind) not in self.tables:
            return pd.DataFrame()
        rows = self.by_target[name, kind].get(self.results.named(target), np.empty(0, int))
        return self.tables[name, kind].iloc[rows if among is None else rows[np.isin(rows, among)]]

    def compared(self, name: str, groups: tuple[str, str], kind: str = "") -> pd.DataFrame:
        """The same for a comparison."""
        if (table := self.tables.get((name, kind))) is None:
            return pd.DataFrame()
        return table[(table["group_a"] == groups[0]) & (table["group_b"] == groups[1])]

    def _for_the_page(self, name: str, kind: str, table: pd.DataFrame) -> pd.DataFrame:
        if name == "nodes":
            return table[table["degree"] > 0]
        if name == "candidate_sets":
            seeds = {
                (label, name): ", ".join(entry.genes.labels[one.seeds_of(number)])
                for entry in self.results.candidates.values()
                for label, one in entry.targets.items()
                for number, name in enumerate(one.names)
            }
            return table.assign(genes=[seeds[key] for key in zip(table["target"], table["set"], strict=True)])
        if name == "sharing":
            table = table.assign(other_sign_in=self._other_sign_in(table, kind))
        if name == "modules":
            return table[table["module"] != _store.UNASSIGNED]
        # A result without the sources' correlations has no such column.
        if name == "edges" and "borrowed" not in table:
            table = table.assign(borrowed=_store.rests_on_sources(table))
        return self._with_relation(table) if "gene_a" in table and "relation" not in table else table

    def _other_sign_in(self, sharing: pd.DataFrame, kind: str) -> list[str]:
        """For each pair, the targets whose edge has another sign than their value in this table."""
        every, targets = self.results.of_kind(kind).table("edges"), [list[str]() for _ in range(len(sharing))]
        every = every[["target", "partial_corr"]].assign(row=pd.Index(self.keys(sharing)).get_indexer(self.keys(every)))
        for label, edges in every[every["row"] >= 0].groupby("target", sort=False):
            if PARTIAL_CORR_IN + label in sharing:
                compared = sharing[PARTIAL_CORR_IN + label].to_numpy()[edges["row"]]
                for row in edges["row"][compared * edges["partial_corr"] < 0]:
                    targets[row].append(label)
        return ["; ".join(labels) for labels in targets]

    def _with_directions(self, sets: pd.DataFrame) -> pd.DataFrame:
        """Each change in words, where it is shown, with what identifies the set before the numbers."""
        fdr = [self.comparisons[groups].params["fdr"] for groups in zip(sets["group_a"], sets["group_b"], strict=True)]

        def direction(column: str, is_shown: pd.Series) -> list[str]:
            rows = zip(sets[column], sets["group_a"], is_shown, strict=True)
            return [f"{'tighter' if change > 0 else 'looser'} in {group}" * shown for change, group, shown in rows]

        sets = sets.assign(
            in_all=direction("difference", sets["ci_low"] * sets["ci_high"] > 0),
            without_factors=direction("beyond_factors", sets["qval_beyond"] <= np.array(fdr)),
        )
        first = ["group_a", "group_b", "gene_set", "top_gene_set", "in_all", "without_factors", "genes"]
        return sets[[name for name in dict.fromkeys([*first, *sets]) if name in sets]]

    def keys(self, pairs: pd.DataFrame) -> np.ndarray:
        """Their `pair_keys`. That of a pair with a gene that the networks lack is negative."""
        genes = pd.Index(self.results.networks.genes.names)
        return pair_keys(genes.get_indexer(pairs["gene_a"]), genes.get_indexer(pairs["gene_b"]), len(genes))

    def _with_relation(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """So that the reader can hide the marked pairs of every table. A stretch may be marked in one target only."""
        related = [self.results.networks.networks[label].related for label in self.results.targets]
        if not len(related[0].keys):
            return pairs
        keys = self.keys(pairs)
        relation = np.max([one.of(keys.clip(0)) for one in related], axis=0) * (keys >= 0)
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
