#' Put a target's results into a SingleCellExperiment
#'
#' Copies one target's edges, modules and module scores to where Bioconductor's
#' packages look for them. They are copies: transnet goes on reading the fit.
#'
#' @param x The SummarizedExperiment or SingleCellExperiment that was fitted.
#'   Genes and samples are matched by name.
#' @inheritParams network_modules
#' @param target The label of one target. It may be left out if only one was
#'   fitted.
#' @param fdr The false discovery rate of the edges. `NULL` is that of the fit.
#' @return `x` as a SingleCellExperiment. `rowPairs()` has each edge's
#'   `partial_corr` under `transnet_direct` and `transnet_coexpression`.
#'   `rowData()` has `transnet_module` and `transnet_membership`, and
#'   `reducedDim(x, "transnet_modules")` has the modules' scores. They are
#'   missing for genes that were not fitted and for samples of other groups.
#'   Without `modules`, a fit with `around` or without its data gives only the
#'   edges.
#' @examplesIf requireNamespace("SingleCellExperiment", quietly = TRUE)
#' study <- simulate_study("block", n_genes = 20)
#' x <- SummarizedExperiment::SummarizedExperiment(list(logcounts = study$x))
#' fit <- transnet(x, study$groups, "target")
#' x <- annotate_experiment(x, fit, modules = network_modules(fit, min_size = 3))
#' SummarizedExperiment::rowData(x)
#' @export
annotate_experiment <- function(
    x, fit, target = NULL, modules = NULL, fdr = NULL
) {
    check_fit(fit)
    check_installed("SingleCellExperiment")
    if (!inherits(x, "SummarizedExperiment")) {
        abort("x must be a SummarizedExperiment or a SingleCellExperiment.")
    }
    if (!any(fit$genes %in% rownames(x))) {
        abort("rownames(x) has none of the genes ", quoted(fit$genes), ".")
    }
    targets <- fit$targets$target
    if (length(target <- or_else(target, targets)) != 1) {
        abort("Pass one of ", quoted(targets), " as target.")
    }
    if (!inherits(x, "SingleCellExperiment")) {
        x <- methods::as(x, "SingleCellExperiment")
    }
    for (kind in c("direct", if (!is.null(fit$coexpression)) "coexpression")) {
        edges <- network_edges(fit, target, fdr = fdr, kind = kind)
        name <- paste0("transnet_", kind)
        SingleCellExperiment::rowPair(x, name) <- row_pairs(edges, rownames(x))
    }
    if (is.null(modules) && (is.null(fit[["data"]]) || is_around(fit))) {
        return(x)
    }
    with_modules(x, fit, target, or_else(modules, network_modules(fit, target)))
}

# Both ways round, as a symmetric matrix has them.
row_pairs <- function(edges, genes) {
    a <- match(edges$gene_a, genes)
    b <- match(edges$gene_b, genes)
    kept <- !is.na(a) & !is.na(b)
    S4Vectors::SelfHits(
        c(a[kept], b[kept]), c(b[kept], a[kept]), length(genes),
        partial_corr = rep(edges$partial_corr[kept], 2)
    )
}

with_modules <- function(x, fit, target, modules) {
    both <- py_fit(fit, modules = modules)
    genes <- python_table(both, "modules", list(target = target))
    at <- match(rownames(x), genes$gene)
    SummarizedExperiment::rowData(x)$transnet_module <- genes$module[at]
    SummarizedExperiment::rowData(x)$transnet_membership <- genes$membership[at]
    scores <- score_matrix(both, "module_scores", target)
    at <- match(sample_names(x), rownames(scores))
    scores <- scores[at, , drop = FALSE]
    rownames(scores) <- colnames(x)
    SingleCellExperiment::reducedDim(x, "transnet_modules") <- scores
    x
}
