#' Fit gene networks
#'
#' Finds the genes that depend on each other, given the rest, in each target group, with help from the other groups.
#' It runs Python's `tn.tl.network`, after any of the steps `normalize`, `gene_set`, `drop_missing` and
#' `filter_genes`, in that order. `x` is not changed.
#'
#' Python's errors arrive as conditions of class `transnet_error` and its warnings as `transnet_warning`. Reports of
#' what was left out are messages.
#'
#' @param x Normalised, log-scale expression: a `SummarizedExperiment` or `SingleCellExperiment`; a dense or sparse
#'   matrix with genes in rows; a Python `AnnData`; or the path of an h5ad file.
#' @param groups The tissues or cell types: the name of a column of `colData` or `obs`, or a vector with a label for
#'   each sample. Samples with `NA` are left out. `NULL` fits all samples as one group.
#' @param target A label or several. `NULL` is each group that has 20 independent samples.
#' @param ... Must be empty: the options below are given by name.
#' @param sources The groups to learn from. `NULL` is all others. The default method chooses among them.
#' @param method The estimator: `"trans_clime"`, `"trans_clime_paper"`, `"trans_clime_authors"`, `"clime"`,
#'   `"pooled_clime"`, `"scaled_lasso"`, `"glasso"`, `"scad"` or `"multitask_glasso"`.
#' @param test `"auto"` (the calibrated test, or a published method's own), `"debiased"` or `"ant"`.
#' @param correlation `"auto"`, `"pearson"`, `"normal_scores"`, `"spearman"` or `"kendall"`.
#' @param fdr The false discovery rate of the edges.
#' @param penalty The constant c of the penalty `2 c sqrt(log(p) / n)`. `NULL` chooses it from the data.
#' @param donor_key The donors, as a column's name or a vector. One donor's samples in a group are averaged, and a
#'   donor that is in several groups does not count as independent evidence.
#' @param covariates What to regress out within each group: the names of columns, or a data frame, matrix or vector
#'   with a row for each sample.
#' @param assay The assay, or the layer of an AnnData. By default `"logcounts"` if there is one and `normalize` is
#'   `FALSE`, or else the first assay; for an AnnData, `X`.
#' @param mask_var Use only these genes: a logical vector, or the name of one in `rowData` or `var`.
#' @param normalize `TRUE` scales counts to their group's median library size and takes `log2(x + 1)`; TPM is only
#'   logged. Or a list of options: `units`, `library_size`.
#' @param gene_set Keep only these genes: a GO id or name, a vector of symbols or Ensembl ids, a file that lists
#'   genes, or the name of a set in `gene_set_source`.
#' @param gene_set_source A GMT file, a GAF and an OBO file, or a named list of gene sets. By default, the human GO
#'   table that comes with the Python package.
#' @param drop_missing `TRUE` removes the samples that are mostly missing, then the genes that still have a missing
#'   value. Or a list of options: `max_missing`, `groups`.
#' @param filter_genes `TRUE` removes the genes that are constant in a group. Or a list of further limits, each of
#'   which must hold in every group: `min_expression` (the mean), `min_fraction` (of samples above zero),
#'   `min_variance`; with `groups` to look at those groups only.
#' @param rng The seed of the validation folds. R's own seed plays no part.
#' @param n_jobs The number of threads. `NULL` uses every core.
#' @return A list of class `transnet`, without any Python object, so [saveRDS()] keeps it. Read it with
#'   [network_edges()] and its relatives, [summary()][summary.transnet] and [plot()][plot.transnet]. Its `genes` and
#'   `params` are those of the fit; `removed_genes` and `removed_samples`, if any, say what the steps removed and why.
#' @examplesIf reticulate::py_module_available("transnet")
#' study <- simulate_study("block", n_genes = 20)
#' fit <- transnet(study$x, study$groups, "target", filter_genes = list(min_variance = 0.1))
#' fit
#' head(network_edges(fit))
#' @export
transnet <- function(x, groups, target = NULL, ..., sources = NULL, method = "trans_clime", test = "auto",
                     correlation = "auto", fdr = 0.1, penalty = NULL, donor_key = NULL, covariates = NULL,
                     assay = NULL, mask_var = NULL, normalize = FALSE, gene_set = NULL, gene_set_source = NULL,
                     drop_missing = FALSE, filter_genes = FALSE, rng = 0, n_jobs = NULL) {
  if (...length()) abort("Unknown or unnamed option(s) ", quoted(as.character(...names())), ". See ?transnet.")
  options <- py_options(list(
    target = target, sources = sources, method = method, test = test, correlation = correlation, fdr = fdr,
    penalty = penalty, rng = rng, n_jobs = n_jobs
  ))
  steps <- list(
    normalize = step_options(normalize, "normalize"),
    select_gene_set = gene_set_options(gene_set, gene_set_source),
    drop_missing = step_options(drop_missing, "drop_missing"),
    filter_genes = step_options(filter_genes, "filter_genes")
  )
  input <- read_input(x, assay, normalize)
  given <- annotate(input, groups, donor_key, covariates, mask_var)
  new_transnet(call_python(
    "fit",
    adata = input$adata, obs = given$obs, var = given$var, groupby = given$groupby,
    steps = Filter(Negate(is.null), steps), options = c(options, py_options(given$options))
  ))
}

# NULL for a step that is not wanted.
step_options <- function(value, name) {
  if (isFALSE(value)) {
    return(NULL)
  }
  if (!isTRUE(value) && !is.list(value)) abort(name, " must be TRUE, FALSE or a list of options.")
  py_options(if (isTRUE(value)) list() else value, name)
}

gene_set_options <- function(gene_set, source) {
  if (is.null(gene_set)) {
    if (!is.null(source)) abort("gene_set_source needs gene_set, the name of one of its sets.")
    return(NULL)
  }
  genes <- function(set) as.list(as_text(set[!is.na(set)]))
  list(
    gene_set = if (is_string(gene_set)) gene_set else genes(gene_set),
    source = if (is.list(source)) lapply(source, genes) else source
  )
}

#' Read networks that Python wrote
#'
#' Reads the result of `tn.tl.network` from an h5ad file, without a new fit and without loading the expression.
#'
#' @param path An h5ad file.
#' @param key The key of the networks in `uns`.
#' @return The same kind of object as [transnet()] returns.
#' @examples
#' \dontrun{
#' network_edges(read_networks("brain.h5ad"))
#' }
#' @export
read_networks <- function(path, key = "transnet") {
  check_string(path, "path")
  check_string(key, "key")
  new_transnet(call_python("read", path = check_file(path), key = key))
}

new_transnet <- function(result) {
  genes <- as.vector(result$genes)
  tables <- lapply(result$tables, r_table)
  precision <- lapply(lapply(result$precision, r_table), function(upper) {
    Matrix::sparseMatrix(
      upper$i, upper$j,
      x = upper$x, dims = rep(length(genes), 2), dimnames = list(genes, genes), symmetric = TRUE
    )
  })
  # `stored` is Python's own record as bytes, from which it selects edges at another FDR and draws.
  parts <- list(genes = genes, params = result$params, precision = precision, stored = result$stored)
  structure(c(tables, parts), class = "transnet")
}
