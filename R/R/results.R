#' Results as tables, matrices and graphs
#'
#' The same results as Python's `tn.get`. They need Python only for an `fdr` other than that of the fit.
#'
#' @param fit The result of [transnet()] or [read_networks()].
#' @param target A label or several; `NULL` is all. `network_precision()` and `as_igraph()` take one, which may be
#'   left out if there is only one.
#' @param fdr `NULL` is that of the fit; another needs no refit. 1 gives every pair, for up to 2,000 genes.
#' @param sparse Return a sparse symmetric `Matrix` instead of a dense matrix.
#' @return
#' `network_edges()`: a data frame with a row for each detected pair, strongest first: `target`, `gene_a`, `gene_b`,
#' any symbols; `partial_corr` with its 95% interval `ci_low` to `ci_high`, `z` and `pval`, all from the target's own
#' samples; `qval`, the least FDR at which the pair is an edge with the sources as a prior; and `qval_target`, the
#' same without that prior.
#'
#' `network_hubs()`: a data frame of every gene, the most connected first, with its `degree` and its `strength`, the
#' sum of its edges' absolute partial correlations.
#'
#' `network_sources()`: a data frame with a row for each source of each target, the most helpful first: `n_samples`,
#' `shared_donors`, `similarity` (-1 to 1), `contribution` (the rise in prediction error without it), `used`, `note`,
#' and `transfer_gain` (the fall in held-out loss that the sources bring together).
#'
#' `network_precision()`: the symmetrised estimate, genes by genes, in the units of the input. Its nonzero entries are
#' not the tested edges.
#'
#' `as_igraph()`: an undirected igraph graph of all genes. Its edges have the numbers of `network_edges()` and a
#' `weight`, the absolute partial correlation.
#' @examplesIf reticulate::py_module_available("transnet")
#' study <- simulate_study("block", n_genes = 20)
#' fit <- transnet(study$x, study$groups, "target")
#' head(network_edges(fit, fdr = 0.01))
#' head(network_hubs(fit))
#' network_sources(fit)
#' network_precision(fit)[1:4, 1:4]
#' if (requireNamespace("igraph", quietly = TRUE)) as_igraph(fit)
#' @export
network_edges <- function(fit, target = NULL, fdr = NULL) result_table(fit, "edges", target, fdr)

#' @rdname network_edges
#' @export
network_hubs <- function(fit, target = NULL, fdr = NULL) result_table(fit, "hubs", target, fdr)

#' @rdname network_edges
#' @export
network_sources <- function(fit, target = NULL) result_table(fit, "sources", target)

#' @rdname network_edges
#' @export
network_precision <- function(fit, target = NULL, sparse = FALSE) {
  target <- single_target(fit, target)
  estimate <- fit$precision[[match(target, fit$targets$target)]]
  if (sparse) estimate else Matrix::as.matrix(estimate)
}

#' @rdname network_edges
#' @export
as_igraph <- function(fit, target = NULL, fdr = NULL) {
  target <- single_target(fit, target)
  edges <- network_edges(fit, target, fdr)
  edges$weight <- abs(edges$partial_corr)
  genes <- network_hubs(fit, target)
  genes <- genes[match(fit$genes, genes$gene), names(genes) %in% c("gene", "symbol"), drop = FALSE]
  edges <- edges[!names(edges) %in% c("target", "symbol_a", "symbol_b")]
  igraph::set_graph_attr(igraph::graph_from_data_frame(edges, directed = FALSE, vertices = genes), "target", target)
}

result_table <- function(fit, name, target, fdr = NULL) {
  target <- chosen_targets(fit, target)
  fdr <- py_scalar(fdr, "fdr")
  if (!is.null(fdr) && !identical(fdr, fit$params$fdr)) {
    return(r_table(call_python("table", stored = fit$stored, name = name, target = as.list(target), fdr = fdr)))
  }
  table <- fit[[name]][order(match(fit[[name]]$target, target), na.last = NA), ]
  rownames(table) <- NULL
  table
}

chosen_targets <- function(fit, target) {
  if (!inherits(fit, "transnet")) abort("fit must be the result of transnet() or read_networks().")
  fitted <- fit$targets$target
  target <- if (is.null(target)) fitted else unique(as_text(target))
  if (!length(target) || !all(target %in% fitted)) {
    abort("Unknown target ", quoted(setdiff(target, fitted)), ". Choose from ", quoted(fitted), ".")
  }
  target
}

single_target <- function(fit, target) {
  target <- chosen_targets(fit, target)
  if (length(target) > 1) abort("There are ", length(target), " networks. Pass one of ", quoted(target), " as target.")
  target
}
