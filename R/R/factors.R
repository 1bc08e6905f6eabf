#' What the hidden factors are
#'
#' A hidden factor is an unrecorded cause that moves many genes at once. The fit
#' takes the factors out or turns them down, but they often hold biology of their own, such as the
#' mix of cell types. Only genes of the fit can name a factor, so fit many.
#'
#' [network_enrichment()] and [network_traits()] give all gene sets and all
#' tests with `of = "factors"`, and
#' [`plot(fit, type = "hidden_factors")`][plot.transnet] draws the leading
#' factors.
#'
#' @inheritParams network_modules
#' @param fit The result of [transnet()] or [read_networks()]. Scores and traits
#'   need a fit that holds its data.
#' @param target A label or several; `NULL` is all. `network_factor_scores()`
#'   takes one, which may be left out if there is only one.
#' @param traits The names of columns of the samples' annotations, or a data
#'   frame with the samples' names as its row names. `NULL` tries every column.
#' @return
#' `network_factors()`: a data frame with a row for each `factor` of each
#' target, the largest first: its `variance_share`; `over_noise`, which is below
#' 2 if it barely stands out from noise; its leading `genes`, with a minus sign
#' for those that fall with it; its best `gene_set`; and the `trait` that it
#' goes with most, with `trait_corr`. In every table the levels of `factor` are
#' `"F1"`, `"F2"` and so on, by number.
#'
#' `network_factor_genes()`: a data frame of each factor's genes, the closest
#' first. The `loading` is about the gene's correlation with the factor.
#'
#' `network_factor_scores()`: a matrix of one target's samples by its factors.
#' Samples that were averaged have one row, under the name of the first.
#' @examples
#' study <- simulate_study("block", n_genes = 40)
#' quality <- stats::setNames(sin(seq_along(study$groups)), colnames(study$x))
#' x <- study$x + outer(rep(c(3, 0), each = 20), quality)
#' fit <- transnet(x, study$groups, "target", n_hidden = 1)
#' network_factors(fit, traits = data.frame(quality))
#' head(network_factor_genes(fit))
#' head(network_factor_scores(fit))
#' @export
network_factors <- function(
    fit, target = NULL, gene_sets = NULL, traits = NULL
) {
    python_table(
        with_traits(py_fit(fit), traits), "factors",
        list(target = target, source = gene_sets, traits = trait_names(traits))
    )
}

#' @rdname network_factors
#' @export
network_factor_genes <- function(fit, target = NULL) {
    python_table(py_fit(fit), "factor_genes", list(target = target))
}

#' @rdname network_factors
#' @export
network_factor_scores <- function(fit, target = NULL) {
    score_matrix(py_fit(fit), "factor_scores", single_target(fit, target))
}
