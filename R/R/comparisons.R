#' Edges that the targets share, and edges that are stable
#'
#' `network_sharing()` takes every pair that is an edge in some target, and
#' tests whether its partial correlation differs among the targets.
#' `network_stability()` refits on subsamples of the target.
#'
#' @inheritParams network_modules
#' @param ... Options by name. For sharing, `fdr`. For stability,
#'   `n_subsamples` (50), `fraction` (0.8) and `rng`. For both, `n_jobs`.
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
network_sharing <- function(fit, target = NULL, ...) {
    analyse(fit, "sharing", list(target = target, ...))
}

#' @rdname network_sharing
#' @export
network_stability <- function(fit, target = NULL, ...) {
    analyse(fit, "stability", list(target = target, ...))
}

#' Pairs that differ between two groups
#'
#' Tests each pair's difference in partial correlation, with control of the
#' false discovery rate. An edge in one group and none in the other is no
#' evidence of a difference; this test is.
#'
#' @param x Expression, as for [transnet()]. Or a fit, whose data, groups, genes
#'   and options are then used.
#' @inheritParams transnet
#' @param a The label of a group.
#' @param b That of another. `NULL` is all other groups that are large enough.
#' @param ... Options of [transnet()] by name: `fdr`, `correlation`, `n_hidden`
#'   and `n_jobs`; and unless `x` is a fit, `donor_key`, `covariates`, `assay`,
#'   `mask_var` and those that prepare the data.
#' @return A data frame with a row for each pair that differs, strongest first:
#'   `partial_corr_a`, `partial_corr_b`, their `difference`, `z`, `pval` and
#'   `qval`. [plot()][plot.transnet] draws it. Unless `x` is a fit, its
#'   attributes `removed_genes`, `removed_samples` and `gene_set` are the
#'   records of the preparing steps.
#' @examples
#' study <- simulate_study("block", n_genes = 20, n_informative = 0)
#' head(network_differences(study$x, study$groups, "target", "source0"))
#' @export
network_differences <- function(x, ...) UseMethod("network_differences")

#' @rdname network_differences
#' @export
network_differences.default <- function(x, groups, a, b = NULL, ...) {
    analyse_data(x, groups, "differences", list(a = a, b = b, ...))
}

#' @rdname network_differences
#' @export
network_differences.transnet <- function(x, a, b = NULL, ...) {
    analyse_as_fitted(x, "differences", list(a = a, b = b, ...))
}

#' Compare methods on held-out samples
#'
#' Measures each method's loss in samples that it has not seen, which shows
#' whether the sources help.
#'
#' @inheritParams network_differences
#' @param target A label or several. `NULL` is the targets of the fit, or each
#'   group that is large enough.
#' @param ... Options by name: `methods` (by default `"trans_clime"`, `"clime"`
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

analyse_data <- function(x, groups, kind, options) {
    prepares <- names(options) %in% names(formals(prepare))
    own <- py_options(options[!prepares])
    data <- do.call(prepare, c(list(x, groups), options[prepares]), TRUE)
    result <- call_python(
        "analyse_data",
        adata = data$adata, groupby = data$groupby, kind = kind,
        options = c(own, data$options)
    )
    analysis <- new_analysis(result, kind)
    records <- step_records(result$steps)
    for (name in names(records)) attr(analysis, name) <- records[[name]]
    analysis
}

analyse_as_fitted <- function(fit, kind, options) {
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
    new_analysis(result, kind)
}
