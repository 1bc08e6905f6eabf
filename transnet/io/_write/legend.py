"""What each exported table and column means, for a reader who has not seen the manual."""

import re
from collections.abc import Mapping

import pandas as pd

from transnet.get._sharing import PARTIAL_CORR_IN
from transnet.ggm import COEXPRESSION

_AS_COMPARED = (
    "These values are not those of the edges. To be compared, the groups have the same hidden factors taken out and, "
    "for direct edges, the same genes held fixed. Their many samples together show more factors, so more is taken out "
    "than in one group's network. A value is therefore often lower than the pair's edge, and can have the other sign. "
    "Read here how the groups differ, and take a pair's sign and strength from the edges."
)
_ABOUT = {
    "edges": "Pairs of genes that still depend on each other once other genes, covariates and any hidden factors are "
    "accounted for. An edge has no direction, and is not evidence that one gene regulates the other.",
    "nodes": "The genes, the most connected first.",
    "sources": "The other groups that were offered to guide each target's network.",
    "hidden_factors": "Unmeasured influences that move many genes at once, such as cell composition or RNA quality. "
    "They were estimated from the data and accounted for in the edges.",
    "known_pairs": "How many edges are among the known pairs that were supplied, beside what chance gives.",
    "modules": "Sets of genes that rise and fall together. Each target numbers its own, from the largest.",
    "module_scores": "How high each module is in each sample.",
    "enrichment": "Gene sets that a module holds more of than chance gives, among the genes analysed.",
    "neighbour_enrichment": "Gene sets that a gene's partners hold more of than chance gives.",
    "traits": "Each module's score against what is known of the samples, given the covariates.",
    "sharing": "Every pair that is an edge in some target, with a test of whether it differs among the targets. A pair "
    "that is an edge in one target and not in another need not differ. " + _AS_COMPARED,
    "differences": "Edges that differ between two groups. " + _AS_COMPARED,
    "rewiring": "Genes whose co-expression differs between two groups, beyond the hidden factors.",
    "rewired_sets": "Gene sets or modules whose genes move together more in one group than in the other. Modules "
    "are found anew in the two groups together, so they are not a target's own.",
    "factors": "What each hidden factor seems to be. Each target numbers its own, from the largest.",
    "factor_genes": "The genes that follow each hidden factor.",
    "factor_scores": "How high each hidden factor is in each sample.",
    "candidates": "Genes that are co-expressed with the genes of a list, its seeds, more than with genes drawn by lot.",
    "candidate_sets": "Whether each list hangs together: how well its other genes find each of them again.",
    "evaluation": "How well each method predicts samples that it did not see.",
    "pairs": "The plain and the partial correlation of chosen pairs of genes, and what accounts for the gap.",
    "pair_steps": "How the correlation of each chosen pair changes as one thing after another is taken out.",
    "parameters": "The options of each analysis, and the versions of the software.",
}
_COEXPRESSION = (
    "Pairs of genes that rise and fall together, beyond the covariates and what broad hidden factors make. No other "
    "gene is held fixed, so the link may run through others. It is not evidence that one gene regulates the other."
)
_OF_COEXPRESSION = {
    "partial_corr": "The co-expression: from -1 to 1, the correlation beyond the covariates and broad hidden factors. "
    "No gene is held fixed.",
    "partial_corr_a": "The pair's co-expression in the first group.",
    "partial_corr_b": "That in the other.",
    "mean_partial_corr": "The mean of the targets' co-expression.",
    "strength": "The sum of their absolute co-expression.",
}
_ANYWHERE = {
    "target": "The group, such as a tissue, that the row is about.",
    "gene": "The gene, as the data name it.",
    "symbol": "The gene's symbol.",
    "gene_a": "One gene of the pair, as the data name it.",
    "gene_b": "The other gene.",
    "symbol_a": "The first gene's symbol.",
    "symbol_b": "The other gene's symbol.",
    "module": "The module: M1 is the target's largest. A gene that fits none is unassigned.",
    "n_samples": "The number of independent samples. Those of one donor count once.",
    "factor": "The hidden factor: F1 is the target's largest.",
    "sample": "The sample, as the data name it.",
    "group_a": "One group.",
    "group_b": "The other group, or the rest of the groups together.",
    "relation": "Whether the genes overlap, lie within a megabase, are of one family, or lie in a stretch of a "
    "chromosome that moves together. Shared reads, promoters and copy number can link such genes. "
    "Their edges have their FDR apart from the others.",
    "n_edges": "The number of edges.",
    "pval": "The p-value, not corrected for the number of tests.",
    "qval": "The least false discovery rate (FDR) at which this row counts as a finding.",
}
_IN_TABLE = {
    "edges": {
        "partial_corr": "The partial correlation: from -1 to 1, the correlation that is left in the target's samples.",
        "ci_low": "The lower end of its 95% interval.",
        "ci_high": "The upper end of its 95% interval.",
        "z": "The test statistic in the target's own samples. Without an edge it is standard normal.",
        "qval": "The least false discovery rate (FDR) at which the pair is an edge, with any help from the sources.",
        "qval_target": "The same from the target alone.",
        "plain_corr": "The pair's ordinary correlation in the target's samples, with nothing taken out.",
        "source_corr": "What the sources together show, measured as in the target.",
        "borrowed": "Whether the edge rests almost wholly on the sources: the target's own interval includes zero.",
        "stability": "The share of subsamples in which the edge was found again.",
        "in_both": "Whether the pair is both a direct edge and co-expressed.",
        "known": "Whether the pair is among the known pairs that were supplied.",
    },
    "nodes": {
        "degree": "The gene's number of edges, without those to neighbouring or related genes.",
        "strength": "The sum of their absolute partial correlations.",
    },
    "sources": {
        "source": "The other group.",
        "shared_donors": "The number of donors in both groups, if donors were named.",
        "weight": "How much each of its samples counts among the sources. With equal sources it is 1.",
        "similarity": "From -1 to 1, how alike the two groups are in the pairs that the sources find strongest.",
        "contribution": "How much worse the target's correlations of those pairs are predicted without this source.",
        "used": "Whether the fit used the source.",
        "note": "Why it was not used.",
        "transfer_gain": "The share of the target's unexplained variance that all sources together remove.",
        "direct_edges": "About how many direct edges the sources together have.",
        "direct_borne_out": "The share of those that the target has too.",
        "coexpression_edges": "About how many edges of co-expression the sources together have.",
        "coexpression_borne_out": "The share of those that the target has too.",
    },
    "hidden_factors": {
        "group": "A target or a source.",
        "n_hidden": "The number of hidden factors.",
        "variance_share": "The share of a gene's variance that they account for, on average.",
    },
    "known_pairs": {
        "n_known": "The edges that are known pairs.",
        "expected": "The known pairs among as many random pairs of these genes.",
        "fold": "Known over expected.",
    },
    "modules": {"membership": "The gene's correlation with the mean of its module. Central genes are near 1."},
    "enrichment": {
        "gene_set": "The name of the set.",
        "go_id": "Its Gene Ontology id, if it has one.",
        "n_overlap": "The genes in both the module and the set.",
        "n_module": "The annotated genes in the module.",
        "n_set": "The genes in the set, among those analysed.",
        "fold": "The overlap over that which chance gives.",
        "n_similar": "How many less significant sets were left out because they have nearly the same genes.",
        "genes": "The genes in both, the most central first.",
    },
    "traits": {
        "trait": "The property of the samples.",
        "level": "For a category, the one that is tested against the others.",
        "corr": "The correlation. It is positive if the module is higher with the trait, or in that level.",
    },
    "sharing": {
        "n_targets": "The number of targets in which the pair is an edge.",
        "edge_in": "Those targets.",
        "mean_partial_corr": "The mean of the targets' partial correlations.",
        "pval_differs": "The p-value of the test that they are all equal, not corrected for the number of tests.",
        "qval_differs": "The least false discovery rate (FDR) at which they differ.",
        "differs": "Whether they differ at the FDR of the analysis.",
        "stands_out": "If they differ, the targets that depart from the rest.",
    },
    "differences": {
        "partial_corr_a": "The pair's partial correlation in the first group.",
        "partial_corr_b": "That in the other, given the same genes.",
        "difference": "The first less the second.",
        "z": "The test statistic. Without a difference it is standard normal.",
        "change": "Whether the edge is gained (stronger) in the first group, lost (weaker), or reversed in sign.",
    },
    "rewiring": {
        "n_partners": "The genes that it is co-expressed with in both groups together.",
        "coherence_a": "The mean strength of the correlations in the first group.",
        "coherence_b": "That in the other.",
        "difference": "The first less the second.",
        "ci_low": "The lower end of its 95% interval.",
        "ci_high": "The upper end of its 95% interval.",
    },
    "factors": {
        "variance_share": "The share of a gene's variance that the factor accounts for, on average.",
        "over_noise": "How many times more it varies than noise can. Below 2 it barely stands out.",
        "genes": "The genes that follow it most closely. Those that fall with it have a minus sign.",
        "gene_set": "The gene set that its genes are most enriched for.",
        "trait": "The property of the samples that it goes with most.",
        "trait_corr": "Its correlation with that.",
    },
    "candidates": {
        "set": "The name of the list.",
        "score": "How much more closely the gene is co-expressed with the list than with other genes.",
        "seeds": "The genes of the list that are among its closest partners, the closest first.",
    },
    "candidate_sets": {
        "set": "The name of the list.",
        "n_genes": "The number of its genes that were used.",
        "auroc": "The share of the other genes that one of its own outscores, on average. Chance gives 0.5.",
        "n_candidates": "The number of its candidates.",
        "recovered": "Those of its genes that the others find again.",
        "missing": "Those that were unknown, filtered out or silent.",
    },
    "factor_genes": {"loading": "About the gene's correlation with the factor."},
    "evaluation": {
        "method": "The estimator of the network.",
        "loss": "Its error on held-out samples. Lower is better.",
        "loss_se": "The standard error of that.",
        "edge_share": "The share of all pairs that are edges.",
    },
    "parameters": {"result": "The analysis.", "parameter": "The option or the package.", "value": "Its value."},
}
_IN_TABLE["pairs"] = _IN_TABLE["edges"] | {
    "corr": "The plain correlation.",
    "by_covariates": "How much of it goes with the covariates.",
    "by_ranks": "How much more goes with normal scores, and with less weight for outlying samples.",
    "by_factors": "How much more goes with the hidden factors.",
    "by_genes": "How much more goes with the other genes.",
    "edge": "Whether the pair is an edge.",
    "n_hidden": "The number of hidden factors.",
    "main_factor": "The one that accounts for most, with its leading genes.",
    "given": "The genes that were conditioned on, the one that matters most first.",
}
_IN_TABLE["neighbour_enrichment"] = {
    name: text.replace("the module", "the partners") for name, text in _IN_TABLE["enrichment"].items()
} | {"n_partners": "The gene's annotated partners, without neighbouring or related genes."}
_IN_TABLE["rewired_sets"] = _IN_TABLE["rewiring"] | {
    "gene_set": "The name of the set. A module is named by its most central genes.",
    "n_genes": "The number of its genes that were measured.",
    "by_factors": "The share of the difference that the hidden factors explain, from 0 to 1.",
    "beyond_factors": "The difference in what the hidden factors leave of each gene. It can have the other sign.",
    "beyond_low": "The lower end of its 95% interval.",
    "beyond_high": "The upper end of its 95% interval.",
    "qval_beyond": "The least false discovery rate (FDR) at which the set differs beyond the hidden factors.",
    "top_gene_set": "The most significant of the gene sets that are enriched in the module.",
    "genes": "Its measured genes.",
}
_IN_TABLE["pair_steps"] = {
    "kind": "What is taken out or changed: covariates, ranks, hidden factors or genes.",
    "given": "Its name.",
    "change": "The change in the correlation.",
    "corr": "The correlation that is left.",
}


def about(table: str, kind: str) -> str:
    return _COEXPRESSION if (table, kind) == ("edges", COEXPRESSION) else _ABOUT[table]


def meaning(table: str, column: str, kind: str) -> str:
    if kind == COEXPRESSION and column in _OF_COEXPRESSION:
        return _OF_COEXPRESSION[column]
    if column.startswith(PARTIAL_CORR_IN):
        measure = "co-expression" if kind == COEXPRESSION else "partial correlation"
        return f"The pair's {measure} in that target, with the same taken out of all targets."
    if table == "module_scores" and column not in ("target", "sample"):
        return "The mean of that module's standardised genes, in standard deviations among the target's samples."
    if re.fullmatch(r"F\d+", column):
        return "That factor's score, in standard deviations among the target's samples."
    return (_ANYWHERE | _IN_TABLE.get(table, {}))[column]


def legend(tables: Mapping[str, pd.DataFrame], kind: str) -> pd.DataFrame:
    """A row for each table, with an empty `column`, and then one for each of its columns."""
    rows = []
    for name, table in tables.items():
        rows += [(name, "", about(name, kind)), *((name, column, meaning(name, column, kind)) for column in table)]
    return pd.DataFrame(rows, columns=["table", "column", "meaning"])
