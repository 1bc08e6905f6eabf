"""Every table that belongs to some networks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from typing import Any

import pandas as pd
from anndata import AnnData

from transnet import _store, get
from transnet._data.samples import Label, as_labels
from transnet._genes.lookup import Source
from transnet._study import Study, has_data, is_outdated
from transnet._utils.messages import logger
from transnet._utils.terms import code, option
from transnet.get._known import Pairs, known_table
from transnet.get._pair import explain_pair
from transnet.ggm import COEXPRESSION, DIRECT, KINDS

TABLES = (
    *("edges", "nodes", "sources", "hidden_factors", "known_pairs", "modules", "module_scores", "enrichment"),
    *("neighbour_enrichment", "traits", "sharing", "differences", "rewiring", "rewired_sets", "evaluation"),
    *("factors", "factor_genes", "factor_scores", "candidates", "candidate_sets"),
)
# These read the expression values again, so they are made only for the pairs that are asked for.
PAIR_TABLES = ("pairs", "pair_steps")
_REMEDIES = dict.fromkeys(("modules", "module_scores", "enrichment", "traits"), "tn.tl.modules")
_REMEDIES |= dict.fromkeys(("differences", "rewiring", "rewired_sets"), "tn.tl.compare")
_REMEDIES |= dict.fromkeys(("factors", "factor_genes", "factor_scores"), "tn.tl.network")
_REMEDIES |= dict.fromkeys(("candidates", "candidate_sets"), "tn.tl.candidates")
_REMEDIES |= {"sharing": "tn.tl.sharing", "evaluation": "tn.tl.evaluate"}
_OPTIONS = {"known_pairs": "known", "traits": "traits", "neighbour_enrichment": "around"}
# These differ between the kinds of edge.
_BY_KIND = ("edges", "nodes", "known_pairs", "neighbour_enrichment", "sharing", "differences", *PAIR_TABLES)
# These tie a result to its fit, and mean nothing to a reader.
_INTERNAL = ("networks", "fit", "data", "groups", "fingerprints", "size_a", "size_b")
# The parameters whose values are labels of groups.
_OF_GROUPS = ("targets", "sources", "a", "b", "rest")


@dataclass
class Results:
    """A result that involves a group beyond those of `target` is left out, so that an export holds what was asked."""

    adata: AnnData
    target: Label | Sequence[Label] | None
    fdr: float | None
    key: str
    gene_sets: Source | None = None
    traits: str | Iterable[str] | None = None
    known: Pairs | None = None
    pairs: Sequence[Sequence[str]] = ()
    kind: str = DIRECT
    #: What to call the groups whose labels must not be shown.
    pseudonyms: Mapping[str, str] = field(default_factory=dict)
    _made: dict[tuple[str, str], pd.DataFrame | None] = field(default_factory=dict, init=False, repr=False)
    _explanations: dict[tuple[str, ...], tuple] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        # The known pairs are read once for each kind of edge.
        self.known = list(self.known) if isinstance(self.known, Iterator) else self.known

    def of_kind(self, kind: str) -> "Results":
        """A copy for this kind of edge. No table is made twice among the copies."""
        other = copy(self)
        other.kind, other.networks = (
            kind,
            self.networks if kind == self.kind else _store.read_networks(self.adata, self.key, kind),
        )
        return other

    def named(self, group: str) -> str:
        """A group as a sentence names it."""
        return self.pseudonyms.get(group, group)

    @cached_property
    def networks(self) -> _store.StoredNetworks:
        return _store.read_networks(self.adata, self.key, self.kind)

    @cached_property
    def targets(self) -> list[str]:
        return list(self.networks.select(self.target))

    @property
    def kinds(self) -> list[str]:
        """The kinds of edge that every target has."""
        chosen = self.networks.select(self.targets).values()
        return [kind for kind in KINDS if all(kind in network.kinds for network in chosen)]

    @property
    def is_around(self) -> bool:
        return "around" in self.networks.params

    @property
    def levels(self) -> list[float]:
        return _store.fdr_levels(self.networks, self.fdr, self.targets)

    @cached_property
    def modules(self) -> _store.StoredModules | None:
        return None if self.modules_key is None else _store.read_modules(self.adata, self.modules_key)

    @cached_property
    def sharing(self) -> _store.StoredSharing | None:
        found = None if self.sharing_key is None else _store.read_sharing(self.adata, self.sharing_key)
        return found if found and self._within(found.targets) else None

    @cached_property
    def comparisons(self) -> dict[str, _store.StoredComparison]:
        found = {key: _store.read_comparison(self.adata, key) for key in self._keys("differences")}
        groups = {key: [one.params["a"], *one.params.get("rest", [one.params["b"]])] for key, one in found.items()}
        return {key: one for key, one in found.items() if self._within(groups[key]) and self._is_current(key, one)}

    @cached_property
    def evaluations(self) -> dict[str, _store.StoredTable]:
        found = {key: _store.read_table(self.adata, key, "evaluation") for key in self._keys("evaluation")}
        return {key: one for key, one in found.items() if self._is_current(key, one)}

    @cached_property
    def candidates(self) -> dict[str, _store.StoredCandidates]:
        found = {key: _store.read_candidates(self.adata, key) for key in self._keys("candidates")}
        return {
            key: one for key, one in found.items() if {*one.targets} & {*self.targets} and self._is_current(key, one)
        }

    @cached_property
    def study(self) -> Study | None:
        """None if the data are gone, or the fit lacks co-expression, and so neither rescaled nor used cells."""
        if COEXPRESSION not in self.kinds:
            return None
        options = {name: self.networks.params.get(name) for name in ("groupby", "donor_key", "layer")}
        try:
            return Study(self.adata, **options, mask_var=self.adata.var_names.isin(self.networks.genes.names))
        except ValueError:
            return None

    @cached_property
    def targets_of_cells(self) -> list[str]:
        """Those whose samples are the cells of a few donors."""
        return [label for label in self.targets if self.study and label in self.study.individuals.within_donors]

    def table(self, name: str) -> pd.DataFrame:
        """One of `TABLES`, or an error that says what it needs."""
        if (found := self._once(name)) is not None:
            return found
        if name in _OPTIONS and (name != "traits" or self.traits is None):
            raise ValueError(f"The table {name!r} needs {option(_OPTIONS[name])}.")
        raise ValueError(f"There is no table {name!r} for these targets. Run {code(_REMEDIES[name])} first.")

    def tables(self, names: Iterable[str] = TABLES) -> dict[str, pd.DataFrame]:
        """Those of the tables that exist."""
        enriched = "neighbour_enrichment" if self.is_around else "enrichment"
        asked = {"traits": self.traits, enriched: self.gene_sets}
        found = {name: self.table(name) if asked.get(name) is not None else self._optional(name) for name in names}
        return {name: table for name, table in found.items() if table is not None}

    def explained(self, gene_a: str, gene_b: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Both tables of `get.pair`."""
        if (key := (gene_a, gene_b, self.kind)) not in self._explanations:
            options = self.targets, self.kind, self.fdr, self.key
            self._explanations[key] = explain_pair(self.adata, gene_a, gene_b, *options)
        return self._explanations[key]

    def parameters(self) -> pd.DataFrame:
        """A row for each option of each result, and for each version that matters."""
        params = {"networks": {**self.networks.params, "fdr": self.levels}}
        params["networks"] |= {"genes": len(self.networks.genes.names), "targets": self.targets, "kind": self.kind}
        params |= {name: one.params for name, one in (("modules", self.modules), ("sharing", self.sharing)) if one}
        for entries in (self.comparisons, self.evaluations, self.candidates):
            params |= {key.removeprefix("transnet_"): one.params for key, one in entries.items()}
        params["versions"] = {"transnet, for the fit": _store.written_by(self.adata, self.key)}
        params["versions"] |= {name: version(name) for name in ("transnet", "anndata", "numpy", "scipy", "igraph")}
        rows = [
            (result, name, self._as_text(name, value))
            for result, options in params.items()
            for name, value in sorted(options.items())
            if name not in _INTERNAL
        ]
        return pd.DataFrame(rows, columns=["result", "parameter", "value"])

    def _as_text(self, parameter: str, value: object) -> str:
        values = map(str, value if isinstance(value, list) else [value])
        return ", ".join(map(self.named, values) if parameter in _OF_GROUPS else values)

    def _once(self, name: str) -> pd.DataFrame | None:
        if (key := (name, self.kind * (name in _BY_KIND))) not in self._made:
            self._made[key] = getattr(self, f"_{name}")()
        return self._made[key]

    def _optional(self, name: str) -> pd.DataFrame | None:
        try:
            return self._once(name)
        except ValueError:
            if self.gene_sets is not None or not name.endswith("enrichment"):
                raise
            whose = "modules'" if name == "enrichment" else "partners'"
            logger.warning(
                f"Left out the {whose} enrichment, as the packaged GO table is human and does not name these genes. "
                f"Give sets of your own as {option('gene_sets')}."
            )
            return None

    @cached_property
    def modules_key(self) -> str | None:
        return _store.derived_key(self.adata, "modules", self.networks, self.key)

    @cached_property
    def sharing_key(self) -> str | None:
        return _store.derived_key(self.adata, "sharing", self.networks, self.key)

    @property
    def _with_modules(self) -> list[str]:
        return [label for label in self.targets if self.modules and label in self.modules.targets]

    def _keys(self, kind: str) -> list[str]:
        """In the order of an h5ad file, so that results are written alike before and after they are saved."""
        return sorted(_store.keys_holding(self.adata, kind))

    def _within(self, groups: Iterable[str]) -> bool:
        return self.target is None or set(groups) <= set(as_labels(self.target))

    def _is_current(self, key: str, entry: _store.Entry) -> bool:
        return not is_outdated(self.adata, entry, key)

    def _of_modules(self, getter: Callable[..., pd.DataFrame], **options: Any) -> pd.DataFrame | None:
        targets = self._with_modules
        return getter(self.adata, target=targets, key=self.modules_key, **options) if targets else None

    def _edges(self) -> pd.DataFrame:
        return get.edges(self.adata, self.targets, kind=self.kind, known=self.known, fdr=self.fdr, key=self.key)

    def _known_pairs(self) -> pd.DataFrame | None:
        return None if self.known is None else known_table(self.table("edges"))

    def _pairs(self) -> pd.DataFrame | None:
        return pd.concat([self.explained(*pair)[0] for pair in self.pairs], ignore_index=True) if self.pairs else None

    def _pair_steps(self) -> pd.DataFrame | None:
        explained = (self.explained(*pair) for pair in self.pairs)
        steps = [table.loc[:, :"corr"].iloc[:, :-1].merge(steps, on="target") for table, steps in explained]
        return pd.concat(steps, ignore_index=True) if steps else None

    def _nodes(self) -> pd.DataFrame:
        return get.hubs(self.adata, self.targets, kind=self.kind, fdr=self.fdr, key=self.key)

    def _sources(self) -> pd.DataFrame:
        return get.sources(self.adata, self.targets, key=self.key)

    def _hidden_factors(self) -> pd.DataFrame:
        return get.hidden_factors(self.adata, self.targets, key=self.key)

    def _modules(self) -> pd.DataFrame | None:
        return self._of_modules(get.modules)

    def _module_scores(self) -> pd.DataFrame | None:
        scores = {t: get.module_scores(self.adata, t, key=str(self.modules_key)) for t in self._with_modules}
        return pd.concat(scores, names=["target", "sample"]).reset_index() if scores else None

    def _enrichment(self) -> pd.DataFrame | None:
        return self._of_modules(get.enrichment, source=self.gene_sets)

    def _neighbour_enrichment(self) -> pd.DataFrame | None:
        options: dict[str, Any] = {"of": "neighbours", "kind": self.kind, "key": self.key}
        return get.enrichment(self.adata, self.targets, self.gene_sets, **options) if self.is_around else None

    def _traits(self) -> pd.DataFrame | None:
        return None if self.traits is None else self._of_modules(get.traits, traits=self.traits)

    def _sharing(self) -> pd.DataFrame | None:
        if self.sharing is None or self.kind not in _store.sharing_kinds(self.adata, key := str(self.sharing_key)):
            return None
        return get.sharing(self.adata, kind=self.kind, key=key)

    def _of_comparisons(self, getter: Callable[..., pd.DataFrame], needs: str, **options: Any) -> pd.DataFrame | None:
        keys = [key for key, one in self.comparisons.items() if needs in one.kinds]
        return pd.concat([getter(self.adata, key=key, **options) for key in keys], ignore_index=True) if keys else None

    def _differences(self) -> pd.DataFrame | None:
        return self._of_comparisons(get.differences, self.kind, kind=self.kind)

    def _rewiring(self) -> pd.DataFrame | None:
        return self._of_comparisons(get.rewiring, COEXPRESSION)

    def _rewired_sets(self) -> pd.DataFrame | None:
        """These are tested on the samples, which a saved result may lack."""
        has_samples = all(has_data(self.adata, one) for one in self.comparisons.values())
        sets = "modules" if self.gene_sets is None else self.gene_sets
        return self._of_comparisons(get.rewiring, COEXPRESSION, source=sets) if has_samples else None

    @property
    def _with_factors(self) -> list[str]:
        return [label for label, network in self.networks.select(self.targets).items() if network.has_factors]

    def _factors(self) -> pd.DataFrame | None:
        targets = self._with_factors
        return get.factors(self.adata, targets, self.gene_sets, key=self.key) if targets else None

    def _factor_genes(self) -> pd.DataFrame | None:
        return get.factor_genes(self.adata, self._with_factors, key=self.key) if self._with_factors else None

    def _factor_scores(self) -> pd.DataFrame | None:
        targets = [label for label in self._with_factors if self.networks.single(label).own_factors[1] is not None]
        scores = {label: get.factor_scores(self.adata, label, key=self.key) for label in targets}
        return pd.concat(scores, names=["target", "sample"]).reset_index() if scores else None

    def _candidates(self, of: str = "genes") -> pd.DataFrame | None:
        tables = [
            get.candidates(self.adata, [label for label in self.targets if label in one.targets], of=of, key=key)
            for key, one in self.candidates.items()
        ]
        return pd.concat(tables, ignore_index=True) if tables else None

    def _candidate_sets(self) -> pd.DataFrame | None:
        return self._candidates("sets")

    def _evaluation(self) -> pd.DataFrame | None:
        tables = [get.evaluation(self.adata, key=key) for key in self.evaluations]
        table = pd.concat(tables, ignore_index=True) if tables else None
        return table if table is None or self.target is None else table[table["target"].isin(as_labels(self.target))]
