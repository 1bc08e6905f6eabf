"""The report's first screen: what was found, in sentences that can be pasted into an email.

Each function of `_OF_A_TARGET` yields a `Finding`, or nothing if it has nothing to say. A group
is named by `shown.results.named`, or from a table, which has its pseudonym already.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from transnet._utils.messages import counted, joined, some_of, span, were
from transnet.get._factors import FAINT
from transnet.get._notes import gene_notes, what_to_try
from transnet.ggm import COEXPRESSION, DIRECT
from transnet.io._write.preparation import gene_set_title
from transnet.io._write.report.shown import Shown

# What fits the first screen. The tables have the rest.
_MOST_PAIRS, _MOST_PARTNERS, _MOST_MODULES, _MOST_FACTORS, _MOST_NAMED = 5, 10, 8, 4, 3
# A smaller p-value tells the reader nothing more.
_LEAST_P = 1e-10
_EDGE = {DIRECT: "direct edge", COEXPRESSION: "co-expression edge"}


class Finding(NamedTuple):
    heading: str
    text: str
    items: Sequence[str] = ()  # a list under the text


def of_target(shown: Shown, target: str) -> list[Finding]:
    return [finding for find in _OF_A_TARGET for finding in find(shown, target)]


def of_comparison(shown: Shown, groups: tuple[str, str]) -> list[Finding]:
    finders = _rewired_sets, _rewired_genes, _differing_edges
    return [finding for find in finders for finding in find(shown, groups)]


def module_names(shown: Shown, target: str) -> list[str]:
    """Each module by its best gene set or, without one, by its leading genes."""
    modules = shown.rows("module_summary", target).itertuples()
    return [f"{one.module}: {one.top_gene_set or _leading(one.central_genes)}" for one in modules]


def _data(shown: Shown, target: str) -> Iterator[Finding]:
    results, network = shown.results, shown.network(target, DIRECT)
    genes, gene_set = counted(network.n_genes, "gene"), gene_set_title(results.adata)
    genes += f" of {gene_set}" * bool(gene_set)
    if network.around is not None:
        own = some_of(results.networks.genes.labels[network.around], _MOST_NAMED, "other gene")
        genes = f"The partners of {own} were sought among {genes},"
    else:
        genes = f"All pairs of {genes} were tested"
    used = network.sources[network.sources["used"]]
    used = used.sort_values("weight", ascending=False) if "weight" in used else used
    names = some_of([results.named(label) for label in used["source"]], _MOST_NAMED, "other group")
    helped = f", with help from {names} (the sources)" if len(used) else ", with no help from other groups"
    samples = f"independent samples of {results.named(target)}"
    if target in results.targets_of_cells:
        samples = f"cells of {results.named(target)}, each compared with those of its own donor"
    yield Finding("Data", f"{genes} in {network.n_samples:,} {samples}{helped}.")


def _candidates(shown: Shown, target: str) -> Iterator[Finding]:
    if (sets := shown.rows("candidate_sets", target)).empty:
        return
    genes, items = shown.rows("candidates", target), []
    fdr = min(one.params["fdr"] for one in shown.results.candidates.values())
    for one in sets.head(_MOST_MODULES).itertuples():
        best = genes.loc[genes["set"] == one.set, "symbol" if "symbol" in genes else "gene"].head(_MOST_PARTNERS)
        together = "hang together" if one.qval <= fdr else "are not shown to hang together"
        found = f"{counted(one.n_candidates, 'candidate')}, led by {joined(best)}" if len(best) else "no candidate"
        missing = f" Left out: {some_of(one.missing.split(', '), _MOST_NAMED, 'other')}." if one.missing else ""
        items.append(f"{one.set}: its {one.n_genes} genes {together} (AUROC {one.auroc:.2f}). It has {found}.{missing}")
    text = "A candidate is co-expressed with a list more than with genes that are drawn by lot. The AUROC says how "
    text += "well the rest of a list finds each of its genes again, from 0.5 for chance to 1."
    some = f" Of {len(sets):,} lists, these hang together best." * (len(items) < len(sets))
    yield Finding("Candidates", text + some, items)


def _edges(shown: Shown, target: str) -> Iterator[Finding]:
    has_sources, counts, marked = shown.network(target, DIRECT).sources["used"].any(), [], []
    for kind in shown.kinds:
        edges = _unmarked(every := shown.rows("edges", target, kind))
        needed = f" ({edges['borrowed'].sum():,} rest on the sources)" if has_sources else ""
        counts.append(counted(len(edges), _EDGE[kind]) + needed if len(edges) else f"no {_EDGE[kind]}s")
        marked += [counted(len(every) - len(edges), _EDGE[kind])] * (len(every) > len(edges))
    text = f"At a false discovery rate (FDR) of {shown.fdr(target):g}, the network has {joined(counts)}."
    apart = f" It also has {joined(marked)} between neighbouring or related genes." if marked else ""
    yield Finding("Edges", text + apart)


def _known(shown: Shown, target: str) -> Iterator[Finding]:
    items = []
    for kind in shown.kinds:
        for one in (one for one in shown.rows("known_pairs", target, kind).itertuples() if one.n_edges):
            chance = f"{one.expected:.2g}" if one.expected < 10 else f"{one.expected:,.0f}"
            test = f"p = {one.pval:.1g}" if one.pval >= _LEAST_P else f"p < {_LEAST_P:g}"
            edges = counted(one.n_edges, _EDGE[kind])
            items.append(f"{one.n_known:,} of {edges}, where chance gives {chance} ({test})")
    if items:
        yield Finding("Known pairs", "Without the marked pairs, so many are among the known pairs supplied:", items)


def _why_none(shown: Shown, target: str) -> Iterator[Finding]:
    empty = [kind for kind in shown.kinds if _unmarked(shown.rows("edges", target, kind)).empty]
    network = shown.network(target, DIRECT)
    if len(empty) == len(shown.kinds):
        stricter = f"The FDR of this report is stricter than that of the fit, so try the fit's {network.fdr:g}."
        is_cause = shown.fdr(target) < network.fdr and any(network.of_kind(kind).counts()[0] for kind in shown.kinds)
        reason = stricter if is_cause else what_to_try(network, True, True)
        yield Finding("What to try", f"{reason} A missing edge does not show that two genes are unrelated.")
    elif empty == [DIRECT]:
        reason = "No pair stays linked once its other partners are held fixed, so look at the co-expression edges."
        yield Finding("Why none is direct", reason)


def _strongest(shown: Shown, target: str) -> Iterator[Finding]:
    around = shown.network(target, DIRECT).around
    of_one_gene = around is not None and len(around) == 1
    for kind in shown.kinds:
        edges = _unmarked(shown.rows("edges", target, kind)).head(_MOST_PARTNERS if of_one_gene else _MOST_PAIRS)
        if len(edges):
            names = _labels(edges, "b") if of_one_gene else _labels(edges, "a") + " with " + _labels(edges, "b")
            values = [f"{value:+.2f}" for value in edges["partial_corr"]]
            values = [
                value + ", rests on the sources" * is_borrowed
                for value, is_borrowed in zip(values, edges["borrowed"], strict=True)
            ]
            values[0] = f"{'partial ' * (kind == DIRECT)}correlation {values[0]}"
            listed = joined(f"{name} ({value})" for name, value in zip(names, values, strict=True))
            partners = "direct partners" if kind == DIRECT else "co-expressed partners"
            yield Finding(f"Strongest {partners if of_one_gene else _EDGE[kind] + 's'}", f"{listed}.")


def _partners_sets(shown: Shown, target: str) -> Iterator[Finding]:
    if len(sets := shown.rows("neighbour_enrichment", target)):
        best = sets.sort_values("pval", kind="stable").drop_duplicates("gene").head(_MOST_NAMED)
        sentences = (
            f"Those co-expressed with {one.gene} are enriched for {one.gene_set} ({one.n_overlap} of the "
            f"{one.n_partners} that are annotated)."
            for one in best.itertuples()
        )
        yield Finding("What the partners share", " ".join(sentences))


def _asked_genes(shown: Shown, target: str) -> Iterator[Finding]:
    network = shown.network(target, DIRECT)
    notes = [] if network.around is None else gene_notes(network, shown.results.networks.genes, network.around)
    if pressing := [note.text for note in notes if note.is_pressing]:
        yield Finding("What the lists may lack", "", pressing)


def _modules(shown: Shown, target: str) -> Iterator[Finding]:
    if shown.results.modules is None or target not in shown.results.modules.targets:
        return
    if (modules := shown.rows("module_summary", target)).empty:
        yield Finding("Modules", "No set of genes rises and falls together beyond chance.")
        return
    sets, items = shown.rows("enrichment", target), []
    for one in modules.nlargest(_MOST_MODULES, "n_genes").itertuples():
        led, size = f"led by {_leading(one.central_genes)}", counted(one.n_genes, "gene")
        if one.top_gene_set:
            # A set can be enriched and still hold few of the module's genes.
            in_set = sets.loc[sets["module"] == one.module, "n_overlap"].iloc[0]
            items.append(f"{one.module}: {one.top_gene_set} ({in_set:,} of its {size}), {led}")
        else:
            items.append(f"{one.module}: {size}, {led}")
    how = "were supplied" if shown.results.modules.params.get("given") else "rise and fall together"
    text = f"{counted(modules['n_genes'].sum(), 'gene')} {how} in {counted(len(modules), 'module')}."
    text += " Each is named by its most enriched gene set, if it has one." * bool(modules["top_gene_set"].any())
    yield Finding("Modules", text + f" These are the {len(items)} largest." * (len(items) < len(modules)), items)


def _factors(shown: Shown, target: str) -> Iterator[Finding]:
    if (factors := shown.rows("factors", target)).empty:
        return
    text = f"{counted(len(factors), 'hidden factor')}, with {factors['variance_share'].sum():.0%} of the variance, "
    text += f"{were(factors)} taken out for direct edges"
    text += (
        ", and turned down for co-expression."
        if shown.network(target, DIRECT).has_plain_corr
        else " and co-expression."
    )
    clear, items = factors[(factors["over_noise"] >= FAINT) & (factors["genes"] != "")].head(_MOST_FACTORS), []
    for one in clear.itertuples():
        seems = [one.gene_set and f"enriched for {one.gene_set}", one.trait and f"going with {one.trait}"]
        clauses = "; ".join([f"led by {_leading(one.genes)}", *filter(None, seems)])
        items.append(f"{one.factor} ({one.variance_share:.0%}): {clauses}")
    faint = " They barely stand out from noise." * bool(factors["over_noise"].max() < FAINT)
    minus = " A gene with a minus falls as the others rise." * any(" -" in item for item in items)
    yield Finding("Hidden factors", text + (f" These are the largest.{minus}" if items else faint), items)


def _rewired_sets(shown: Shown, groups: tuple[str, str]) -> Iterator[Finding]:
    if ("rewired_sets", "") not in shown.tables:
        return
    sets, noun = shown.compared("rewired_sets", groups), "module" if shown.results.gene_sets is None else "gene set"
    in_all, beyond = sets[sets["in_all"] != ""], sets[sets["without_factors"] != ""]
    text = f"{counted(len(sets), noun)} {were(sets)} rewired."
    if len(in_all):
        text += f" The genes of a tighter {noun} move together more closely: its coherence is higher."
        text += " These change most."
    yield Finding(f"Rewired {noun}s", text, [_set_change(one) for one in in_all.head(_MOST_PAIRS).itertuples()])
    if len(beyond):
        least = beyond[["beyond_low", "beyond_high"]].abs().min(axis=1).sort_values(ascending=False)
        text = f"Judged by what the hidden factors leave of each gene, {counted(len(beyond), noun)} {were(beyond)} "
        text += "rewired. These change most."
        items = [_set_change(one) for one in beyond.loc[least.index[:_MOST_NAMED]].itertuples()]
        yield Finding("Without the hidden factors", text, items)


def _set_change(one: Any) -> str:
    """A row of the rewired sets. Its two changes are said apart, as they can differ in size and in sign."""
    term = f"{one.top_gene_set}; " if getattr(one, "top_gene_set", "") else ""
    text = f"{one.gene_set} ({term}{counted(one.n_genes, 'gene')}): {one.in_all or 'no clear change in all'}, "
    text += f"coherence {one.coherence_a:.2f} against {one.coherence_b:.2f}."
    if one.in_all:
        share = "nearly all" if round(one.by_factors, 2) == 1 else f"{one.by_factors:.0%}"
        text += f" The hidden factors make {share} of that."
    left = f"it is {one.without_factors}, by {abs(one.beyond_factors):.2f}" if one.without_factors else ""
    return f"{text} In what {'they' if one.in_all else 'the hidden factors'} leave, {left or 'no change is shown'}."


def _rewired_genes(shown: Shown, groups: tuple[str, str]) -> Iterator[Finding]:
    if COEXPRESSION in shown.comparisons[groups].kinds:
        genes = shown.compared("rewiring", groups)
        named = genes["symbol" if "symbol" in genes else "gene"].head(_MOST_PAIRS)
        yield Finding(
            "Rewired genes", f"The co-expression of {counted(len(genes), 'gene')} differs{_led_by(named, len(genes))}."
        )


def _differing_edges(shown: Shown, groups: tuple[str, str]) -> Iterator[Finding]:
    kinds = [kind for kind in shown.kinds if kind in shown.comparisons[groups].kinds]
    items = [_some_pairs(shown.compared("differences", groups, kind), kind) for kind in kinds]
    yield Finding("Edges that differ", f"At an FDR of {shown.comparisons[groups].params['fdr']:g}:", items)


def across_targets(shown: Shown) -> list[Finding]:
    if len(targets := shown.results.targets) < 2:
        return []
    spans = joined(
        f"{span(len(_unmarked(shown.rows('edges', target, kind))) for target in targets)} {_EDGE[kind]}s"
        for kind in shown.kinds
    )
    text = f"The {len(targets)} targets have {spans} each, without marked pairs."
    shared = {kind: pairs for (name, kind), pairs in shown.tables.items() if name == "sharing"}
    items = [_some_pairs(pairs[pairs["differs"]], kind, among=pairs) for kind, pairs in shared.items()]
    text += " A comparison tests more pairs, and so has other counts." * bool(items and shown.comparisons)
    text += " Of the edges in any, these are shown to differ among them:" * bool(items)
    return [Finding("Targets", text, items)]


# In the order of the page.
_OF_A_TARGET = (
    *(_data, _candidates, _edges, _known, _why_none, _strongest),
    *(_partners_sets, _asked_genes, _modules, _factors),
)


def _some_pairs(pairs: pd.DataFrame, kind: str, among: pd.DataFrame | None = None) -> str:
    """Their number and the first few, with the marked ones counted apart."""
    own = _unmarked(pairs)
    count = counted(len(own if among is None else _unmarked(among)), _EDGE[kind])
    count = count if among is None else f"{len(own):,} of {count}"
    first = own.head(_MOST_NAMED)
    marked = f"; and {len(pairs) - len(own):,} more between neighbouring or related genes" * (len(pairs) > len(own))
    return count + _led_by(_labels(first, "a") + " with " + _labels(first, "b"), len(own)) + marked


def _led_by(names: pd.Series, count: int) -> str:
    return f", {'most clearly' if count > len(names) else 'namely'} {joined(names)}" if count else ""


def _unmarked(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs[pairs["relation"].fillna("") == ""] if "relation" in pairs else pairs


def _labels(pairs: pd.DataFrame, end: str) -> pd.Series:
    return pairs[f"symbol_{end}" if f"symbol_{end}" in pairs else f"gene_{end}"]


def _leading(central_genes: str) -> str:
    return joined(central_genes.split(", ")[:_MOST_NAMED])
