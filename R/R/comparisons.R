#' Edges that the targets share, and edges that are stable
#'
#' `network_sharing()` takes every pair that is an edge in some target, and
#' tests whether its partial correlation differs among the targets.
#' `network_stability()` refits on subsamples of the target.
#'
#' @inheritParams network_modules
#' @param ... Options by name. For sharing, `fdr`. For stability,
#'   `n_subsamples` (50), `fraction` (0.8) and `rng`. For both, `n_jobs`.
#' @param kind `"direct"` edges or `"coexpression"`, as in [network_edges()].
#' @return
#' `network_sharing()`: a data frame with a row for each pair: the targets that
#' it is an `edge_in`, the test `pval_differs`, `qval_differs` and `differs`,
#' the target that `stands_out`, and each target's partial correlation.
#' [plot()][plot.transnet] draws it.
#'
#' `network_stability()`: the table of [network_edges()] with the column
#' `stability`, the share of subsamples that found the edge.
#' @examples
#' study <- simulate_study("block", n_genes = 20, n_sources = 2)
#' fit <- transnet(study$x, study$groups)
#' head(network_sharing(fit))
#' head(network_stability(fit, "target", n_subsamples = 5))
#' @export
network_sharing <- function(fit, target = NULL, ..., kind = "direct") {
    analyse(fit, "sharing", list(target = target, kind = check_kind(kind), ...))
}

#' @rdname network_sharing
#' @export
network_stability <- function(fit, target = NULL, ...) {
    analyse(fit, "stability", list(target = target, ...))
}

#' Pairs that differ between two groups
#'
#' Tests each pair's difference in partial correlation and in co-expression,
#' with control of the false discovery rate. An edge in one group and none in
#' the other is no evidence of a difference; this test is. Pass the result to
#' [network_rewiring()] for genes and gene sets, which need fewer samples.
#'
#' @param x Expression, as for [transnet()]. Or a fit, whose data, groups, genes
#'   and options are then used. Or an earlier result of
#'   `network_differences()`, to list its other `kind` without a new test.
#' @inheritParams transnet
#' @param a The label of a group.
#' @param b That of another. `NULL` is all other groups that are large enough.
#' @param ... Options of [transnet()] by name: `fdr`, `correlation`, `n_hidden`
#'   and `n_jobs`; and unless `x` is a fit, `donor_key`, `covariates`, `assay`,
#'   `mask_var` and those that prepare the data.
#' @param kind The pairs to list: `"direct"` edges or `"coexpression"`, as in
#'   [network_edges()]. With `n_hidden = 0`, co-expression is the plain
#'   correlation.
#' @param keep_data Keep the prepared expression values and the samples'
#'   annotations in the result's attribute `data`, as [network_rewiring()] tests
#'   gene sets on them. Set `attr(result, "data") <- NULL` before you pass the
#'   result to someone who may not see the samples.
#' @return A data frame with a row for each pair that differs, strongest first:
#'   `partial_corr_a`, `partial_corr_b`, their `difference`, `z`, `pval` and
#'   `qval`; the `change`, which is `"gained"` in `a`, `"lost"` or `"reversed"`;
#'   and the genes' `relation`, as in [network_edges()].
#'   [plot()][plot.transnet] draws it. Unless `x` is a fit, its attributes
#'   `removed_genes`, `removed_samples` and `gene_set` are the records of the
#'   preparing steps.
#' @examples
#' study <- simulate_study("block", n_genes = 20, n_informative = 0)
#' changes <- network_differences(study$x, study$groups, "target", "source0")
#' head(changes)
#' head(network_differences(changes, kind = "coexpression"))
#' @export
network_differences <- function(x, ...) UseMethod("network_differences")

#' @rdname network_differences
#' @export
network_differences.default <- function(
    x, groups, a, b = NULL, ..., kind = "direct", keep_data = TRUE
) {
    options <- list(a = a, b = b, kind = check_kind(kind), ...)
    analyse_data(x, groups, "differences", options, keep_data)
}

#' @rdname network_differences
#' @export
network_differences.transnet <- function(
    x, a, b = NULL, ..., kind = "direct", keep_data = TRUE
) {
    options <- list(a = a, b = b, kind = check_kind(kind), ...)
    analyse_as_fitted(x, "differences", options, keep_data)
}

#' @rdname network_differences
#' @export
network_differences.transnet_analysis <- function(x, ..., kind = "direct") {
    record <- analysis_record(x, "differences", "x")
    if (...length()) {
        abort(
            "An earlier comparison takes only kind, by name. ",
            "For other options, pass the expression data or a fit as x."
        )
    }
    record$edges <- check_kind(kind)
    table <- python_table(py_analysis(x), "differences", list(kind = kind))
    kept <- setdiff(names(attributes(x)), c("names", "row.names"))
    attributes(table)[kept] <- attributes(x)[kept]
    structure(table, transnet = record)
}

#' Genes and gene sets that are rewired between two groups
#'
#' Pools the evidence of a gene's pairs, or of a set's, and so finds changes
#' that no single pair shows. *Coherence* is how strongly genes move together:
#' their mean correlation, with each pair counted in the direction and with the
#' strength that it has in the two groups together.
#'
#' Most change in a set's coherence is the work of the hidden factors, such as
#' the mix of cell types. `beyond_factors` is the closer answer to whether the
#' pathway itself is regulated otherwise. Genes are judged beyond the factors.
#'
#' @param differences The result of [network_differences()].
#' @param gene_sets `NULL` tests each gene. Otherwise the sets to test: a named
#'   list, a GMT file, a GAF and an OBO file, `"GO"` for the human Gene
#'   Ontology, or `"modules"` for the modules of the two groups together. A set
#'   needs three of the genes that were compared.
#' @param fdr `NULL` is that of the comparison. 1 lists every gene or set.
#' @return A data frame with the most significant genes, or the most changed
#'   sets, first: `gene` and `n_partners`, or `gene_set` and `n_genes`;
#'   `coherence_a`, `coherence_b`, and their `difference` with its 95% interval
#'   `ci_low` to `ci_high`; and `qval`. Sets also have `by_factors`, the hidden
#'   factors' share in the difference; `beyond_factors`, the difference once
#'   they are out, with `beyond_low`, `beyond_high` and `qval_beyond`; and their
#'   `genes`. [`plot(differences, type = "rewiring")`][plot.transnet] draws it.
#' @examples
#' study <- simulate_study("block", n_genes = 20, n_informative = 0)
#' changes <- network_differences(study$x, study$groups, "target", "source0")
#' head(network_rewiring(changes))
#' sets <- list(first = paste0("g", 0:3), second = paste0("g", 4:11))
#' network_rewiring(changes, sets, fdr = 1)
#' plot(changes, type = "rewiring", gene_sets = sets, gene_set = "first")
#' @export
network_rewiring <- function(differences, gene_sets = NULL, fdr = NULL) {
    analysis_record(differences, "differences")
    options <- list(source = gene_sets, fdr = fdr)
    python_table(py_analysis(differences), "rewiring", options)
}

#' Compare methods on held-out samples
#'
#' Measures each method's loss in samples that it has not seen, which shows
#' whether the sources help.
#'
#' @inheritParams network_differences
#' @param x Expression, as for [transnet()]. Or a fit, whose data, groups, genes
#'   and options are then used.
#' @param target A label or several. `NULL` is the targets of the fit, or each
#'   group that is large enough.
#' @param ... Options by name: `methods` (by default `"empirical_bayes"`,
#'   `"clime"`
#'   and `"pooled_clime"`), `n_folds` (5), `sources`, `rng`, and those of
#'   [network_differences()].
#' @return A data frame of `target`, `method`, `loss` (lower is better), its
#'   standard error `loss_se`, `n_edges` and `edge_share`.
#'   [plot()][plot.transnet] draws it.
#' @examples
#' study <- simulate_study("block", n_genes = 20, n_sources = 2)
#' network_evaluation(study$x, study$groups, "target", n_folds = 2)
#' @export
network_evaluation <- function(x, ...) UseMethod("network_evaluation")

#' @rdname network_evaluation
#' @export
network_evaluation.default <- function(x, groups, target = NULL, ...) {
    analyse_data(x, groups, "evaluation", list(target = target, ...))
}

#' @rdname network_evaluation
#' @export
network_evaluation.transnet <- function(x, target = NULL, ...) {
    analyse_as_fitted(x, "evaluation", list(target = target, ...))
}

analyse_data <- function(x, groups, kind, options, keep_data = FALSE) {
    check_flag(keep_data, "keep_data")
    prepares <- names(options) %in% names(formals(prepare))
    own <- py_options(options[!prepares])
    data <- do.call(prepare, c(list(x, groups), options[prepares]), TRUE)
    result <- call_python(
        "analyse_data",
        adata = data$adata, groupby = data$groupby, kind = kind,
        options = c(own, data$options), keep_data = keep_data
    )
    analysis <- new_analysis(result, kind, options[["kind"]])
    records <- step_records(result$steps)
    for (name in names(records)) attr(analysis, name) <- records[[name]]
    analysis
}

analyse_as_fitted <- function(fit, kind, options, keep_data = FALSE) {
    check_flag(keep_data, "keep_data")
    if (length(fixed <- intersect(names(options), names(formals(prepare))))) {
        abort(
            "A fit has its own ", quoted(fixed),
            ". For others, pass the expression data as x."
        )
    }
    result <- call_python(
        "analyse_as_fitted",
        fit = py_fit(fit), kind = kind, options = py_options(options)
    )
    if (keep_data) result$data <- fit[["data"]]
    new_analysis(result, kind, options[["kind"]])
}
