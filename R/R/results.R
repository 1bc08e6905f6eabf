#' Results as tables, matrices and graphs
#'
#' These need Python only for `gene`, `genes`, `known`, `related`, the hubs of
#' co-expression, or an `fdr` other than that of the fit.
#'
#' @param fit,x The result of [transnet()] or [read_networks()].
#' @param target A label or several; `NULL` is all. `network_precision()` and
#'   `as_igraph()` take one, which may be left out if there is only one.
#' @param fdr `NULL` is that of the fit; another needs no refit. 1 gives every
#'   pair, for up to 2,000 genes.
#' @param gene List only the edges of this gene, or these, by name or symbol.
#' @param known Known pairs: a file or a table with two columns of genes, such
#'   as STRING's or BioGRID's.
#' @param kind `"direct"` edges, which hold the other genes fixed, or
#'   `"coexpression"`, which holds only covariates fixed and turns the hidden
#'   factors down.
#' @param related Also count the edges between neighbouring or related genes.
#' @param genes List the genes that have partners in the sources, instead of
#'   the sources.
#' @param sparse Return a sparse symmetric `Matrix` instead of a dense matrix.
#' @param row.names,optional As in [as.data.frame()].
#' @param ... Passed on to `network_edges()` or `as_igraph()`.
#' @return
#' `network_edges()` and `as.data.frame()`: a data frame with a row for each
#' detected pair, best first: `target`, `gene_a`, `gene_b`, any symbols;
#' `partial_corr` with its 95% interval `ci_low` to `ci_high`, `z` and `pval`,
#' all from the target's own samples; `qval`, the least FDR at which the pair is
#' an edge with the help of the sources; `qval_target`, the same from the target
#' alone; `plain_corr`, the ordinary correlation in the target; `source_corr`,
#' what the sources show; `borrowed`, whether the edge rests almost wholly on
#' them; `relation`, which marks genes that are `"overlapping"`, `"nearby"`, of
#' the `"same family"` or in the `"same stretch"` of a chromosome that moves
#' together, and whose edges have their FDR apart; `in_both`,
#' whether the pair is also an edge of the other `kind`; and with `known`,
#' whether the pair is among them.
#'
#' `network_hubs()`: a data frame of every gene, the most connected first, with
#' its `degree` and its `strength`, the sum of its edges' absolute partial
#' correlations.
#'
#' `network_sources()`: a data frame with a row for each source of each target,
#' the most helpful first: `n_samples`, `shared_donors`, `weight` (how much each
#' of its samples counts), `similarity` (-1 to 1),
#' `contribution` (the rise in prediction error without it), `used`, `note`, and
#' `transfer_gain` (the fall in held-out loss that the sources bring together).
#' For each kind of edge it also says how many the sources have, and the share
#' of those that is `borne_out` by the target. With `genes = TRUE` it has a row
#' for each gene with partners in the sources, and whether it is `borne_out`.
#'
#' `network_hidden_factors()`: a data frame with a row for each group:
#' `n_hidden`, and the `variance_share` that those factors account for.
#' [network_factors()] says what each of them is.
#'
#' `network_known_pairs()`: a data frame with a row for each target: `n_edges`,
#' `n_known`, the number `expected` by chance, their ratio `fold`, and `pval`.
#'
#' `network_precision()`: the symmetrised estimate, genes by genes, in the units
#' of the input. Its nonzero entries are not the tested edges.
#'
#' `as_igraph()` and igraph's `as.igraph()`: an undirected graph of all genes.
#' Its edges have the numbers of `network_edges()` and a `weight`, the absolute
#' partial correlation.
#' @examples
#' study <- simulate_study("block", n_genes = 20)
#' fit <- transnet(study$x, study$groups, "target")
#' network_edges(fit, fdr = 0.01, gene = "g1")
#' head(network_edges(fit, kind = "coexpression"))
#' head(network_hubs(fit))
#' network_sources(fit)
#' network_hidden_factors(fit)
#' network_known_pairs(fit, data.frame(c("g0", "g1"), c("g1", "g2")))
#' network_precision(fit)[1:4, 1:4]
#' as_igraph(fit)
#' @export
network_edges <- function(
    fit, target = NULL, fdr = NULL, gene = NULL, known = NULL,
    kind = "direct"
) {
    result_table(fit, "edges", target, fdr, kind, gene = gene, known = known)
}

#' @rdname network_edges
#' @export
network_hubs <- function(
    fit, target = NULL, fdr = NULL, kind = "direct", related = FALSE
) {
    related <- if (check_flag(related, "related")) TRUE
    result_table(fit, "hubs", target, fdr, kind, related = related)
}

#' @rdname network_edges
#' @export
network_sources <- function(fit, target = NULL, genes = FALSE) {
    if (check_flag(genes, "genes")) {
        options <- list(target = chosen_targets(fit, target), genes = TRUE)
        return(python_table(py_fit(fit), "sources", options))
    }
    result_table(fit, "sources", target)
}

#' @rdname network_edges
#' @export
network_hidden_factors <- function(fit, target = NULL) {
    check_fit(fit)
    if (is.null(target) && !is.null(fit$hidden_factors)) {
        return(fit$hidden_factors)
    }
    python_table(py_fit(fit), "hidden_factors", list(target = target))
}

#' @rdname network_edges
#' @export
network_known_pairs <- function(
    fit, known, target = NULL, fdr = NULL, kind = "direct", related = FALSE
) {
    options <- list(
        known = known, target = target, fdr = fdr, kind = kind,
        related = check_flag(related, "related")
    )
    python_table(py_fit(fit), "known_pairs", options)
}

#' @rdname network_edges
#' @export
network_precision <- function(fit, target = NULL, sparse = FALSE) {
    target <- single_target(fit, target)
    if (!length(fit$precision)) {
        abort("A fit with around estimates no precision matrix.")
    }
    estimate <- fit$precision[[match(target, fit$targets$target)]]
    if (sparse) estimate else Matrix::as.matrix(estimate)
}

#' @rdname network_edges
#' @export
as_igraph <- function(fit, target = NULL, fdr = NULL, kind = "direct") {
    check_installed("igraph")
    target <- single_target(fit, target)
    edges <- network_edges(fit, target, fdr, kind = kind)
    edges$weight <- abs(edges$partial_corr)
    edges <- edges[!names(edges) %in% c("target", "symbol_a", "symbol_b")]
    genes <- network_hubs(fit, target)
    genes <- genes[names(genes) %in% c("gene", "symbol")]
    genes <- genes[match(fit$genes, genes$gene), , drop = FALSE]
    graph <- igraph::graph_from_data_frame(edges, FALSE, vertices = genes)
    igraph::set_graph_attr(graph, "target", target)
}

#' @rdname network_edges
#' @exportS3Method igraph::as.igraph
as.igraph.transnet <- function(x, ...) as_igraph(x, ...)

#' @rdname network_edges
#' @export
as.data.frame.transnet <- function(
    x, row.names = NULL, optional = FALSE, target = NULL, fdr = NULL,
    kind = "direct", ...
) {
    edges <- network_edges(x, target, fdr, kind = kind)
    as.data.frame(edges, row.names, optional)
}

#' Why two genes have an edge, or none
#'
#' Their plain and partial correlation in each target, and what accounts for
#' the gap between the two.
#'
#' @inheritParams network_modules
#' @param gene_a,gene_b The genes, by name or symbol.
#' @param steps Instead give a row for each covariate, factor and gene that is
#'   taken out, with the `change` in the correlation and the `corr` that is
#'   left.
#' @param fdr `NULL` is that of the fit.
#' @param kind The kind of edge to explain: `"direct"` or `"coexpression"`.
#' @return A data frame with a row for each target: the plain `corr`; how much
#'   of it goes `by_covariates`, `by_ranks` (normal scores and less weight for
#'   outliers), `by_factors` and `by_genes`; the test, as in
#'   [network_edges()]; whether the pair is an `edge`; the `main_factor`, which
#'   is the one of [network_factors()] that accounts for most, with its leading
#'   genes; and the genes that were conditioned on, in `given`.
#' @examples
#' study <- simulate_study("banded", n_genes = 20)
#' fit <- transnet(study$x, study$groups, "target")
#' network_pair(fit, "g3", "g5")
#' @export
network_pair <- function(
    fit, gene_a, gene_b, target = NULL, steps = FALSE, fdr = NULL,
    kind = "direct"
) {
    python_table(py_fit(fit), "pair", list(
        gene_a = gene_a, gene_b = gene_b, target = target,
        steps = check_flag(steps, "steps"), fdr = fdr, kind = kind
    ))
}

python_table <- function(fit, name, options) {
    r_result(call_python(
        "table",
        fit = fit, name = name, options = py_options(options)
    ))
}

# From the fit's own tables where they hold the answer.
result_table <- function(fit, name, target, fdr = NULL, kind = "direct", ...) {
    target <- chosen_targets(fit, target)
    check_kind(kind)
    as_fitted <- is.null(fdr) || all(py_scalar(fdr, "fdr") == fitted_fdr(fit))
    is_direct <- kind == "direct"
    table <- if (is_direct) fit[[name]] else if (name == "edges") fit[[kind]]
    if (is.null(table) || !as_fitted || length(compact(list(...)))) {
        options <- list(target = target, fdr = fdr, kind = kind, ...)
        return(python_table(py_fit(fit), name, options))
    }
    table <- table[order(match(table$target, target), na.last = NA), ]
    rownames(table) <- NULL
    table
}

fitted_fdr <- function(fit) unique(or_else(fit$targets$fdr, fit$params$fdr))

chosen_targets <- function(fit, target) {
    check_fit(fit)
    fitted <- fit$targets$target
    target <- if (is.null(target)) fitted else unique(as_text(target))
    if (!length(target) || !all(target %in% fitted)) {
        abort(
            "Unknown target ", quoted(setdiff(target, fitted)),
            ". Choose from ", quoted(fitted), "."
        )
    }
    target
}

single_target <- function(fit, target) {
    target <- chosen_targets(fit, target)
    if (length(target) > 1) {
        abort(
            "There are ", length(target), " networks. Pass one of ",
            quoted(target), " as target."
        )
    }
    target
}
