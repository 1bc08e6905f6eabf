"""What differs between two groups: pairs, genes and gene sets."""

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._data import plain
from transnet._data.samples import Label, as_labels
from transnet._genes.lookup import Source
from transnet._genes.membership import SMALLEST_SET, ResultGenes, collect
from transnet._genes.relations import RELATIONS
from transnet._study import is_outdated, load_together, reopen_comparison
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import listing, logger
from transnet._utils.parallel import threads
from transnet.get._edges import named_pairs
from transnet.get._enrichment import _enriched
from transnet.get._tables import gene_columns
from transnet.ggm import (
    COEXPRESSION,
    Change,
    Cleaned,
    Group,
    Together,
    as_one_group,
    benjamini_hochberg,
    find_modules,
    pair_keys,
    rewire_sets,
    simes,
)

# As in `tl.modules`.
_SMALLEST_MODULE = 10
_NAMING_GENES = 3
# A pair is reversed if each group shows it by this z score. Pairs that differ were chosen for lying far apart.
_SHOWN_Z = 3.0


@shared_parameters
def differences(
    adata: AnnData,
    a: Label | None = None,
    b: Label | None = None,
    *,
    kind: str = "direct",
    fdr: float | None = None,
    key: str = "transnet_differences",
) -> pd.DataFrame:
    """The edges that differ between the groups of :func:`transnet.tl.compare`, strongest first.

    Parameters
    ----------
    $compared
    $comparison
    kind
        ``"direct"`` edges, or ``"coexpression"``, which holds no gene fixed and turns the hidden factors down.
    $fdr
    $key

    Returns
    -------
    A table with these columns:

    `group_a`, `group_b`, `gene_a`, `gene_b`
        The two groups and the two genes, followed by any symbols.
    `partial_corr_a`, `partial_corr_b`, `difference`
        The pair's partial correlation or co-expression in each group, and the first less the second. As in
        :func:`sharing`, these are not the values of the groups' own networks.
    `z`, `pval`, `qval`
        The test of that difference. The q-value favours the pairs that are edges in the two groups together.
    `change`
        ``"gained"`` if the edge is stronger in `a`, ``"lost"`` if it is weaker there, and ``"reversed"`` if each group
        shows it, with opposite signs.
    `relation`
        As in :func:`edges`. Tumours gain many edges between neighbouring genes, through their copy number.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20, divergence=0)
    >>> tn.tl.compare(adata, "tissue", "target")
    >>> tn.get.differences(adata, fdr=1)["group_b"].unique().tolist()
    ['rest']
    """
    entry = _store.read_comparison(adata, key := comparison_key(adata, a, b, key))
    pairs = entry.pairs(kind)
    is_outdated(adata, entry, key)
    pairs = pairs[pairs["qval"] <= entry.level(fdr)].sort_values("z", key=lambda z: -z.abs(), kind="stable")
    table = named_pairs(entry.genes, pairs)
    table.insert(table.columns.get_loc("z"), "difference", table["partial_corr_a"] - table["partial_corr_b"])
    if COEXPRESSION in entry.kinds:
        in_a, in_b = table["partial_corr_a"], table["partial_corr_b"]
        is_shown = (in_a.abs() > _SHOWN_Z / entry.params["size_a"] ** 0.5) & (
            in_b.abs() > _SHOWN_Z / entry.params["size_b"] ** 0.5
        )
        table["change"] = np.select(
            [is_shown & (in_a * in_b < 0), in_a.abs() > in_b.abs()], ["reversed", "gained"], "lost"
        ).astype(object)
        first, second = pairs[["first", "second"]].to_numpy(np.int64).T
        keys = pair_keys(first, second, len(entry.genes.names))
        table["relation"] = np.array(RELATIONS, object)[entry.related.of(keys)]
    return _with_groups(table, entry)


@shared_parameters
def rewiring(
    adata: AnnData,
    a: Label | None = None,
    b: Label | None = None,
    source: Source | None = None,
    *,
    fdr: float | None = None,
    key: str = "transnet_differences",
) -> pd.DataFrame:
    """The genes, gene sets or modules whose co-expression differs between the groups of :func:`transnet.tl.compare`.

    The evidence of many pairs is pooled, so this finds changes that no single pair shows. :doc:`/differences` says
    how to read it, and :doc:`/method` has the method.

    Parameters
    ----------
    $compared
    $comparison
    source
        `None` tests each gene. Otherwise these are the sets to test: a GMT file, a GAF and an OBO file, a mapping from
        names to genes, ``"GO"`` for the human Gene Ontology, or ``"modules"`` for those that you gave to
        :func:`transnet.tl.modules` or, without any, the modules of the two groups together.
        A set needs three measured genes. Sets are tested on the samples, which must still be in `adata`.
    $fdr
    $key

    Returns
    -------
    A table with these columns, with the most significant genes or the most changed sets first:

    `group_a`, `group_b`, `gene`, `n_partners`
        The groups, the gene and any symbol, and the number of genes that it is co-expressed with in both together.
    `coherence_a`, `coherence_b`
        The gene's mean correlation with those partners in each group. Each pair counts with the strength and in the
        direction that it has in both together. For a set it is over its own pairs, with the hidden factors still in.
    `difference`, `ci_low`, `ci_high`
        The first less the second, and its 95% interval.
    `qval`
        The least FDR at which the row is listed. A gene is also listed if one of its pairs differs, and a set if
        the part beyond the factors does.

    For sets, `gene_set` and `n_genes` take the place of `gene` and `n_partners`, and these follow:

    `by_factors`
        The share of `difference` that the hidden factors explain, from 0 to 1.
    `beyond_factors`, `beyond_low`, `beyond_high`, `qval_beyond`
        The difference in coherence once the factors are out, its interval and its test. It is on the scale of what the
        factors leave of each gene, so it can be clear though they explain nearly all of `difference`.
    `top_gene_set`
        For modules of human genes, the most significant GO term that the module is enriched for, if there is one.
    `genes`
        Those of the set that were measured.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20, divergence=0)
    >>> tn.tl.compare(adata, "tissue", "target", "source0")
    >>> len(tn.get.rewiring(adata, fdr=1))
    20
    >>> tn.get.rewiring(adata, source={"mine": ["g0", "g1", "g2"]}, fdr=1)["n_genes"].tolist()
    [3]
    """
    entry = _store.read_comparison(adata, key := comparison_key(adata, a, b, key))
    stored, level = entry.rewiring, entry.level(fdr)
    if source is None:
        is_outdated(adata, entry, key)
        change = Change(*(stored[name].to_numpy() for name in Change._fields))
        columns = gene_columns(entry.genes) | {"n_partners": stored["n_partners"]} | _coherence(change)
        table = pd.DataFrame(columns | {"qval": stored["qval"]})
        table.loc[stored["n_partners"] == 0, list(_coherence(change))] = np.nan
    else:
        table = _rewired_sets(adata, entry, source)
    # With enough samples every set differs, so they are ranked by the least change that their intervals allow.
    least = np.maximum(table["ci_low"], -table["ci_high"]).to_numpy()
    order = np.lexsort([-least, table["qval"]] if source is None else [-least])
    return _with_groups(table.iloc[order[table["qval"].to_numpy()[order] <= level]].reset_index(drop=True), entry)


def compared_sets(
    adata: AnnData, entry: _store.StoredComparison, source: Source
) -> tuple[Together, list[str], list[np.ndarray]]:
    """The groups as they were compared, and the name and the genes of each set."""
    study, recipe = reopen_comparison(adata, entry)
    source = _own_modules(adata, entry) or source if source == "modules" else source
    named = None if source == "modules" else _measured_sets(adata, entry.genes, source)
    with threads(None), study.naming_genes():
        groups = load_together(study, entry.params["groups"], recipe)
        return groups, *(named or _modules(groups.plain, entry.genes.labels))


def _own_modules(adata: AnnData, entry: _store.StoredComparison) -> dict[str, np.ndarray]:
    """The modules that the user gave, if any: those of a compared group, or else of the first target."""
    if _store.MODULES not in _store.keys_holding(adata, "modules"):
        return {}
    if not (stored := _store.read_modules(adata, _store.MODULES)).params.get("given"):
        return {}
    found = stored.targets[
        next(label for label in (*entry.params["groups"], *stored.targets) if label in stored.targets)
    ]
    return {name: stored.genes.names[found.genes_of(number)] for number, name in enumerate(found.names)}


def keep_rewired_modules(adata: AnnData, key: str) -> None:
    """Store their tests with a comparison. Every export lists them, and would have to clean the groups again."""
    if not _own_modules(adata, entry := _store.read_comparison(adata, key)):
        _store.add_rewired_modules(adata, key, _rewired_sets(adata, entry, "modules"))


def _rewired_sets(adata: AnnData, entry: _store.StoredComparison, source: Source) -> pd.DataFrame:
    if source == "modules" and (kept := entry.rewired_modules) is not None and not _own_modules(adata, entry):
        reopen_comparison(adata, entry)  # refuses data that have changed
        return kept
    groups, names, sets = compared_sets(adata, entry, source)
    in_all, beyond, explained = rewire_sets(groups.plain, groups.cleaned, sets)
    left = beyond.in_a - beyond.in_b
    columns = {"gene_set": plain.strings(names), "n_genes": np.array(list(map(len, sets)), int), **_coherence(in_all)}
    columns |= {"qval": benjamini_hochberg(simes(in_all.pval, beyond.pval))}
    columns |= {"by_factors": explained, "beyond_factors": left}
    columns |= {"beyond_low": left - beyond.margin, "beyond_high": left + beyond.margin}
    columns |= {"qval_beyond": benjamini_hochberg(beyond.pval)}
    if source == "modules" and (genes := ResultGenes(adata, entry.genes.names, entry.genes.symbols)).are_human:
        terms = _enriched("", names, sets, collect(None, genes).testable(), entry.genes, entry.level(None), False)
        columns["top_gene_set"] = terms.groupby("module")["gene_set"].first().reindex(names, fill_value="").to_numpy()
    return pd.DataFrame(columns | {"genes": plain.strings(", ".join(entry.genes.labels[some]) for some in sets)})


def _measured_sets(adata: AnnData, genes: _store.Genes, source: Source) -> tuple[list[str], list[np.ndarray]]:
    found = collect(None if source == "GO" else source, ResultGenes(adata, genes.names, genes.symbols))
    is_small = found.members.sum(axis=1) < SMALLEST_SET
    if is_small.all() or (is_small.any() and not found.is_ontology):
        problem = f"{listing(found.names[is_small])}: a set needs {SMALLEST_SET} of the genes that were compared."
        if is_small.all():
            raise ValueError(f"Cannot test {problem}")
        logger.warning(f"Left out {problem}")
    found = found.testable() if found.is_ontology else found.only(~is_small)
    sets = np.split(found.members.indices, found.members.indptr[1:-1])[: len(found.names)]
    # Many terms of an ontology have the same few measured genes, and are then one test.
    kept = np.flatnonzero(~(found.is_ontology & pd.Index([np.sort(genes).tobytes() for genes in sets]).duplicated()))
    return list(found.names[kept]), [sets[k] for k in kept]


def _modules(groups: list[Group], labels: np.ndarray) -> tuple[list[str], list[np.ndarray]]:
    """The modules of one group would be more coherent there just because they were chosen there."""
    found = find_modules(Cleaned.as_it_is(as_one_group(groups)), [], min_size=_SMALLEST_MODULE, resolution=1.0, seed=0)
    central = np.argsort(-np.nan_to_num(found.membership), kind="stable")
    sets = [central[found.module[central] == number] for number in range(found.module.max() + 1)]
    return [f"module of {', '.join(labels[genes[:_NAMING_GENES]])}" for genes in sets], sets


def _coherence(change: Change) -> dict[str, np.ndarray]:
    difference = change.in_a - change.in_b
    columns = {"coherence_a": change.in_a, "coherence_b": change.in_b, "difference": difference}
    return columns | {"ci_low": difference - change.margin, "ci_high": difference + change.margin}


def _with_groups(table: pd.DataFrame, entry: _store.Entry) -> pd.DataFrame:
    for at, side in enumerate("ab"):
        table.insert(at, f"group_{side}", np.full(len(table), entry.params[side], object))
    return table


def comparison_key(adata: AnnData, a: Label | None, b: Label | None, key: str) -> str:
    """The key of the latest comparison of these groups."""
    if a is None and b is None:
        return key
    stored = {name: entry.params for name, entry in _store.read_comparisons(adata, key).items()}
    wanted = {side: as_labels(label)[0] for side, label in (("a", a), ("b", b)) if label is not None}
    if found := [name for name, params in stored.items() if wanted.items() <= params.items()]:
        return min(found, key=lambda name: b is None and "rest" not in stored[name])
    done = "; ".join(map(_store.describe_groups, stored.values()))
    raise ValueError(f"No comparison is of {listing(wanted.values())}, in that order. There are: {done}.")
