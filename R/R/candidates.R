#' The genes that go with a list of genes
#'
#' Finds the genes that are co-expressed with a list, its *seeds*, more than
#' with a list that is drawn by lot. Give it a whole genome, as the other genes
#' are both the candidates and the yardstick. It needs no earlier fit.
#'
#' @param x Expression, as for [transnet()]. Or a fit, whose data, groups and
#'   options are then used. Or an earlier result of `network_candidates()`, to
#'   read it in another way.
#' @inheritParams transnet
#' @param genes The genes of one list, a file of them or a GO term. Or many
#'   lists: a named list, a GMT file, or `"GO"` for all human terms.
#' @param ... Options of [transnet()] by name: `fdr`, `sources` and `n_jobs`;
#'   and unless `x` is a fit, `donor_key`, `covariates`, `assay`, `mask_var` and
#'   those that prepare the data. For an earlier result: `fdr`; `gene_set`, the
#'   name of one list; `gene`, for the lists that a gene goes with; or
#'   `of = "sets"`, for whether each list hangs together.
#' @return A data frame of `target`, `set`, `gene`, `score`, `qval` and `seeds`,
#'   the genes of the list that support the candidate, best first.
#'   [plot()][plot.transnet] draws it. With `of = "sets"` it has a row for each
#'   list, with its `auroc`, its `qval`, the seeds that the others `recovered`,
#'   and those that were `missing`.
#' @examples
#' values <- matrix(stats::rnorm(200 * 40), 200)
#' rownames(values) <- paste0("g", seq_len(200))
#' values[1:12, ] <- values[1:12, ] + rep(2 * stats::rnorm(40), each = 12)
#' found <- network_candidates(values, NULL, genes = paste0("g", 1:6))
#' head(found)
#' network_candidates(found, of = "sets")
#' @export
network_candidates <- function(x, ...) UseMethod("network_candidates")

#' @rdname network_candidates
#' @export
network_candidates.default <- function(x, groups, genes, target = NULL, ...) {
    options <- list(genes = genes, target = target, ...)
    analyse_data(x, groups, "candidates", options)
}

#' @rdname network_candidates
#' @export
network_candidates.transnet <- function(x, genes, target = NULL, ...) {
    options <- list(genes = genes, target = target, ...)
    analyse_as_fitted(x, "candidates", options)
}

#' @rdname network_candidates
#' @export
network_candidates.transnet_analysis <- function(x, target = NULL, ...) {
    analysis_record(x, "candidates", "x")
    python_table(py_analysis(x), "candidates", list(target = target, ...))
}
