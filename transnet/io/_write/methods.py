"""The methods paragraphs of a paper, from what was stored of each analysis."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from transnet import _store
from transnet._genes.ontology import human_ontology
from transnet._utils.messages import joined, span, were
from transnet.ggm import ALL_PAIRS_UP_TO, COEXPRESSION, DEFAULT_METHOD, DIRECT, EDGE_TESTS
from transnet.io._write.preparation import as_fitted, normalisation, selection
from transnet.io._write.results import Results

# By the citation as it stands in the text.
_REFERENCES = {
    "Ashburner et al. 2000": "Gene Ontology: tool for the unification of biology. Nature Genetics 25, 25-29.",
    "Benjamini & Hochberg 1995": "Controlling the false discovery rate: a practical and powerful approach to multiple "
    "testing. Journal of the Royal Statistical Society B 57, 289-300.",
    "Cai, Liu & Luo 2011": "A constrained l1 minimization approach to sparse precision matrix estimation. Journal of "
    "the American Statistical Association 106, 594-607.",
    "Fan, Feng & Wu 2009": "Network exploration via the adaptive LASSO and SCAD penalties. Annals of Applied "
    "Statistics 3, 521-541.",
    "Friedman, Hastie & Tibshirani 2008": "Sparse inverse covariance estimation with the graphical lasso. "
    "Biostatistics 9, 432-441.",
    "Guo et al. 2011": "Joint estimation of multiple graphical models. Biometrika 98, 1-15.",
    "Ignatiadis & Huber 2021": "Covariate powered cross-weighted multiple testing. Journal of the Royal Statistical "
    "Society B 83, 720-751.",
    "Li, Cai & Li 2023": "Transfer learning in large-scale Gaussian graphical models with false discovery rate "
    "control. Journal of the American Statistical Association 118, 2171-2183.",
    "Ren et al. 2015": "Asymptotic normality and optimalities in estimation of large Gaussian graphical models. Annals "
    "of Statistics 43, 991-1026.",
    "Stephens 2017": "False discovery rates: a new deal. Biostatistics 18, 275-294.",
    "Sun & Zhang 2013": "Sparse matrix inversion with scaled lasso. Journal of Machine Learning Research "
    "14, 3385-3418.",
    "Tyler 1987": "A distribution-free M-estimator of multivariate scatter. Annals of Statistics 15, 234-251.",
    "Traag, Waltman & van Eck 2019": "From Louvain to Leiden: guaranteeing well-connected communities. Scientific "
    "Reports 9, 5233.",
    "Zaykin et al. 2002": "Truncated product method for combining P-values. Genetic Epidemiology 22, 170-185.",
}
_ESTIMATORS = {
    DEFAULT_METHOD: "a mixture of least-squares fits by forward selection, weighted by their held-out loss",
    "trans_clime": "Trans-CLIME (Li, Cai & Li 2023) on these prepared values",
    "trans_clime_paper": "the published equations of Trans-CLIME (Li, Cai & Li 2023)",
    "trans_clime_authors": "a port of the R code for Trans-CLIME (Li, Cai & Li 2023)",
    "clime": "CLIME (Cai, Liu & Luo 2011) on the target alone",
    "pooled_clime": "CLIME (Cai, Liu & Luo 2011) on the pooled groups",
    "scaled_lasso": "the scaled lasso (Sun & Zhang 2013) on the target alone",
    "glasso": "the graphical lasso (Friedman, Hastie & Tibshirani 2008) on the target alone",
    "scad": "the graphical lasso with the SCAD penalty (Fan, Feng & Wu 2009) on the target alone",
    "multitask_glasso": "the joint graphical lasso of all groups (Guo et al. 2011)",
}
_BH = "the Benjamini-Hochberg procedure (Benjamini & Hochberg 1995)"
_ALGORITHM_2 = "Edges were selected by their Algorithm 2 at a nominal false discovery rate (FDR) of {fdr}."
_BY_BH = f"Edges were selected by {_BH} at a false discovery rate (FDR) of {{fdr}}."
_TESTS = {
    "calibrated": "Each pair of genes was tested by its partial correlation in the target's own samples, given the "
    "neighbours of both genes, which were found by forward selection.",
    "guided": "Each pair of genes was tested by its partial correlation in the target's own samples, given the "
    "neighbours of both genes in that estimate. " + _BY_BH,
    "ant": "Each pair of genes was tested in the target's own samples by scaled-lasso regressions on all other genes "
    "(Ren et al. 2015). " + _BY_BH,
    "debiased": "Each entry of that estimate was debiased and tested (Li, Cai & Li 2023). " + _ALGORITHM_2,
    "debiased_bh": "Each entry of that estimate was debiased and tested (Li, Cai & Li 2023), with the greater of their "
    "variance and its sandwich form. " + _BY_BH,
    "authors": "Each entry of that estimate was debiased and tested by a port of the R code for the method "
    "(Li, Cai & Li 2023). " + _ALGORITHM_2,
}
_COEXPRESSION = (
    "Each pair of genes was {also}tested for co-expression by its correlation in the target's own samples, with no "
    "other gene held fixed."
)
_SPHERING = (
    "For that the hidden factors were turned down and not removed: unless the genes were few, each group's leading "
    "principal components were scaled to the variance of a later one, with the genes weighted as in one step of a "
    "robust estimator of scatter (Tyler 1987)."
)
_GENE_CHECKS = (
    "A gene could borrow edges only as far as the target bore out its partners in the sources. For co-expression, a "
    "source counted less for the genes that it expressed less than the target."
)
_OWN_MIXTURE = (
    "Co-expression was selected at a false discovery rate (FDR) of {fdr}, by local false sign rates (Stephens 2017) "
    "from a mixture model that was fitted by empirical Bayes."
)
# More genes than this are counted, and named in the parameters.
_MOST_NAMED = 5
_BORROWING = (
    "The sources were weighted by how well they predicted the target, {helped}and gave each "
    "pair a second statistic, with allowance for shared donors. A mixture model of the two statistics, fitted to all "
    "pairs by empirical Bayes, gave each pair's local false sign rate (Stephens 2017). Edges were selected by those "
    "rates at a false discovery rate (FDR) of {fdr}."
)
_WEIGHTING = (
    "The sources helped to choose the neighbours, and their own evidence for each pair weighted its p-value "
    "(Ignatiadis & Huber 2021), with allowance for shared donors. " + _BY_BH
)
_SCORES = {
    "normal_scores": "Each gene was replaced by its normal scores",
    "spearman": "The estimate used Spearman's correlations, and the test normal scores,",
    "kendall": "The estimate used Kendall's correlations, and the test normal scores,",
}


def methods(results: Results, tables: Collection[str], kinds: Sequence[str] = ()) -> tuple[list[str], list[str]]:
    """The paragraphs, and the references that they cite.

    `tables` names the results that are shown, and `kinds` the kinds of edge, unless that is only the one of `results`.
    """
    parts = [
        _data(results),
        _networks(results, kinds or [results.kind]),
        _modules(results, tables),
        _candidates(results),
        _differences(results),
    ]
    paragraphs = [text for sentences in parts if (text := " ".join(sentences))]
    cited = (name for name in _REFERENCES if any(f"({name})" in text for text in paragraphs))
    return paragraphs, [f"{name}. {_REFERENCES[name]}" for name in cited]


def _data(results: Results) -> Iterator[str]:
    entry = results.networks
    params, chosen = entry.params, entry.select(results.targets)
    groups = joined(f"{results.named(label)} (n = {network.n_samples})" for label, network in chosen.items())
    yield (
        f"Gene networks of {len(entry.genes.names):,} genes were estimated with transnet "
        f"{_store.written_by(results.adata, results.key)} for {groups}, where n counts independent samples."
    )
    if "layer" in params:
        yield f"The values were those of the layer {params['layer']}."
    else:
        yield from normalisation(results)
    yield from selection(results)
    yield from as_fitted(results)
    for kind, sentence in _SCORES.items():
        if scored := [results.named(label) for label, network in chosen.items() if network.correlation == kind]:
            yield f"{sentence} in {'every target' if len(scored) == len(chosen) > 1 else joined(scored)}."
    if "covariates" in params:
        yield f"Within each group, {joined(params['covariates'])} {were(params['covariates'])} regressed out."
    if not params["method"].startswith("trans_clime_"):
        yield "Outlying samples were given less weight."
    factors = results.table("hidden_factors").set_index("group").reindex(list(chosen)).fillna(0)
    if _has_factors(chosen.values()):
        is_auto = params.get("n_hidden") == "auto"
        yield (
            "Hidden factors were estimated in each group, from the genes analysed and any others in the data, and "
            f"conditioned on. Their number was {'chosen from the data' if is_auto else 'set beforehand'}: "
            f"{span(factors['n_hidden'])} in a target, which held {span(100 * factors['variance_share'])}% of a "
            "gene's variance on average."
        )
    else:
        yield "No hidden factors were conditioned on."


def _has_factors(networks: Iterable[_store.StoredNetwork]) -> bool:
    """In a target or any of its sources."""
    return any(network.factors["n_hidden"].any() for network in networks)


def _sources(results: Results) -> Iterator[str]:
    tables = [network.sources for network in results.networks.select(results.targets).values()]
    if not any(map(len, tables)):
        return
    used = {row.source: row.n_samples for table in tables for row in table.itertuples() if row.used}
    unused = dict.fromkeys(label for table in tables for label in table["source"] if label not in used)
    names = [f"{results.named(label)} (n = {n_samples})" for label, n_samples in used.items()]
    if used and len(tables) == 1:
        yield f"{joined(names)} {were(names)} used as {'a source' if len(names) == 1 else 'sources'}."
    elif used:
        which = "the other targets" if set(used) == set(results.targets) else joined(names)
        yield f"The sources were {which}, of which each target used {span(sum(table['used']) for table in tables)}."
    if unused:
        yield f"{joined(map(results.named, unused))} {were(unused)} offered as a source, and not used."


def _networks(results: Results, kinds: Sequence[str]) -> Iterator[str]:
    params, chosen = results.networks.params, list(results.networks.select(results.targets).values())
    yield from _sources(results)
    has_direct, around = DIRECT in kinds, chosen[0].around
    if around is not None:
        names = results.networks.genes.labels[around]
        genes = joined(names) if len(names) <= _MOST_NAMED else f"one of {len(names):,} chosen genes"
        yield f"Only the pairs with {genes} were tested."
    elif has_direct:
        penalty = f", with the penalty constant {params['penalty']:g}" if "penalty" in params else ""
        yield f"The precision matrix was estimated by {_ESTIMATORS[params['method']]}{penalty}."
    test, fdr = chosen[0].test if has_direct else "calibrated", " or ".join(f"{level:g}" for level in results.levels)
    if has_direct:
        yield _TESTS[test].format(fdr=fdr)
        if test == "calibrated" and around is None:
            yield "This test does not use the estimated matrix."
    if COEXPRESSION in kinds:
        yield _COEXPRESSION.format(also="also " * has_direct)
        if chosen[0].has_plain_corr and _has_factors(chosen):
            yield _SPHERING
    if test == "calibrated" or COEXPRESSION in kinds:
        helped = "helped to choose the neighbours, " if has_direct and test == "calibrated" else ""
        by_stages = [kind for kind in kinds if kind == COEXPRESSION or test == "calibrated"]
        sentences = (text for one in chosen for kind in by_stages for text in _selection(one.of_kind(kind)))
        yield from (text.format(fdr=fdr, helped=helped) for text in dict.fromkeys(sentences))
    if len(kinds) > 1:
        yield "The direct edges and those of co-expression each had their own FDR."
    if len(chosen[0].related.keys) and EDGE_TESTS[test].threshold_step is None:
        yield "Pairs of genes that lie within a megabase or are of one family were marked, and had their FDR apart."
        if any(network.related.stretch is not None for network in chosen):
            yield "So were those in a stretch of a chromosome whose genes moved together in the target."
    if test in ("calibrated", "guided", "debiased_bh") and params["n_hidden"] != 0:
        yield "Where the bulk of the test statistics was wider than its null distribution, they were scaled down to it."


def _selection(network: _store.StoredNetwork) -> list[str]:
    if network.borrowing is not None:
        return [_BORROWING, _GENE_CHECKS]
    if network.has_plain_corr or not network.sources["used"].any():
        return [_OWN_MIXTURE if network.has_plain_corr and network.kind == COEXPRESSION else _BY_BH]
    # Sources that have no weights of their own weighted the p-values.
    return [_BORROWING if "weight" in network.sources else _WEIGHTING]


def _modules(results: Results, tables: Collection[str]) -> Iterator[str]:
    if results.modules is None or "modules" not in tables:
        return
    params = results.modules.params
    borrowed = any(one.borrowed for label, one in results.modules.targets.items() if label in results.targets)
    by = "the target's and the sources' correlations" if borrowed else "the target's correlations"
    if params.get("given"):
        yield "The modules were supplied by the user."
    else:
        is_fine = "borrow" in params and len(results.modules.genes.names) > ALL_PAIRS_UP_TO
        yield (
            f"For modules, hidden factors were {'turned down' if is_fine else 'left in'}. Each gene was linked to its "
            f"nearest genes by {by}, and that graph was split by Leiden's method (Traag, Waltman & van Eck 2019) at "
            f"resolution {params['resolution']:g}. A gene stayed in a module only if it followed it beyond chance. "
            f"Modules have at least {params['min_size']} genes."
        )
    if "enrichment" in tables:
        yield (
            f"Enrichment in {_gene_sets(results.gene_sets)} was tested against the annotated genes by the "
            f"hypergeometric test, with {_BH} over each target's modules and sets at an FDR of {params['fdr']:g}. Sets "
            "that repeat a more significant one are not listed."
        )
    if "traits" in tables:
        yield (
            "A module's score is the mean of its standardised genes. Scores were tested against traits by t tests, "
            "between donors given the covariates or, for a trait that varies mostly within donors, within them. "
            "The larger of the p-values from the values and from their normal scores was taken."
        )
        if "donor_key" not in results.networks.params:
            yield "Where a trait was constant within sets of samples that were alike, each set counted once."


def _candidates(results: Results) -> Iterator[str]:
    for one in list(results.candidates.values())[:1]:
        yield (
            "Candidates for a gene list were scored by their co-expression with its genes, other than their own "
            "neighbours and paralogs. The ranks of the list's genes among each gene's partners were tested by their "
            f"truncated product (Zaykin et al. 2002), with {_BH} over the genes at an FDR of {one.params['fdr']:g}. A "
            "candidate also had to be correlated with the supporting genes in the target alone."
        )


def _differences(results: Results) -> Iterator[str]:
    if (shared := results.sharing) is not None:
        yield (
            f"Each pair that was an edge in any of {len(shared.targets)} targets was measured anew in each, given the "
            "same genes and any hidden factors of the targets together. The equality of these values was tested by "
            "Cochran's Q and the largest single departure, with allowance for any shared donors that were named. The "
            f"FDR was held at {shared.params['fdr']:g} over all pairs of genes, to allow for the selection."
        )
    named = results.named
    for one in results.comparisons.values():
        params = one.params
        b = f"the pool of {joined(map(named, params['rest']))}" if "rest" in params else named(params["b"])
        given = ["the same genes", *params.get("covariates", ()), *["hidden factors"] * bool(params.get("n_hidden"))]
        yield (
            f"Partial correlations in {named(params['a'])} and in {b}, given {joined(given)}, were compared by "
            f"Fisher's z, with {_BH} at an FDR of {params['fdr']:g}."
        ) + (
            " Co-expression was compared likewise with no gene held fixed, and pairs that were edges in both groups "
            "together were given more weight. Genes and gene sets were tested by a weighted sum of their pairs' "
            "differences, with the variance that the donors showed."
        ) * (len(one.kinds) > 1)


def _gene_sets(source: Any) -> str:
    if source is None:
        return f"the human Gene Ontology (Ashburner et al. 2000), release {human_ontology().release},"
    if isinstance(source, Mapping):
        return f"{len(source):,} supplied gene set(s)"
    paths = [source] if isinstance(source, str | os.PathLike) else source
    return f"the gene sets of {joined(Path(path).name for path in paths)}"
