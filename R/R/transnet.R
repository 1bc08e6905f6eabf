#' Fit gene networks
#'
#' Finds the genes that depend on each other in each target group, with help
#' from the other groups. A fit holds two lists, direct edges and co-expression:
#' see [network_edges()]. First it runs any of the steps
#' `normalize`, `gene_set`, `drop_missing` and `filter_genes`, in that order.
#' `x` is not changed.
#'
#' Errors are conditions of class `transnet_error` and warnings of class
#' `transnet_warning`. Reports of what was left out are messages.
#'
#' @param x Expression, with its annotations of samples and genes: a
#'   `SummarizedExperiment`, `SingleCellExperiment`, `DESeqDataSet`, `DGEList`,
#'   `EList`, `ExpressionSet` or `Seurat` object; a dense or sparse matrix with
#'   genes in rows; a Python `AnnData`; or the path of an h5ad file. Values that
#'   are not on a log scale need `normalize`.
#' @param groups The tissues or cell types: the name of a column of the samples'
#'   annotations, or a vector with a label for each sample. Seurat's identities
#'   are `"ident"`. Samples with `NA` are left out. `NULL` fits all samples as
#'   one group.
#' @param target A label or several. `NULL` is each group that has 20
#'   independent samples.
#' @param ... Must be empty: the options below are given by name.
#' @param sources The groups to learn from. `NULL` is all others. The default
#'   method weighs them.
#' @param around Test only the pairs with one of these genes, and seek their
#'   partners among all genes: a vector of genes, a GO id or name, or a file
#'   that lists genes. Such a fit has no precision matrix.
#' @param method The estimator: `"empirical_bayes"`, which is transnet's own,
#'   `"trans_clime"` (Li, Cai & Li 2023), `"trans_clime_paper"`,
#'   `"trans_clime_authors"`, `"clime"`, `"pooled_clime"`, `"scaled_lasso"`,
#'   `"glasso"`, `"scad"` or `"multitask_glasso"`.
#' @param test `"auto"` (the method's own), `"calibrated"`, `"debiased"` or
#'   `"ant"`.
#' @param correlation `"auto"`, `"pearson"`, `"normal_scores"`, `"spearman"` or
#'   `"kendall"`.
#' @param fdr The false discovery rate of the edges.
#' @param penalty The constant c of the penalty `2 c sqrt(log(p) / n)`. `NULL`
#'   chooses it from the data.
#' @param n_hidden The number of hidden factors to take out of each group:
#'   unrecorded causes, such as RNA quality, that move many genes at once.
#'   `"auto"` lets the data decide, and 0 turns this off. `NULL` is `"auto"`,
#'   and 0 for the two published methods. They are learnt best from the whole
#'   genome, so choose genes with `gene_set` and not by subsetting `x`.
#' @param donor_key The donors, as a column's name or a vector. One donor's
#'   samples in a group are averaged, and a donor that is in several groups does
#'   not count as independent evidence. Many cells of under 20 donors are not
#'   averaged, and give the network within donors.
#' @param covariates What to regress out within each group: a formula such as
#'   `~ age + batch`; the names of columns, of a `reducedDim` or of a Seurat
#'   reduction; or a data frame, matrix or vector with a row for each sample.
#'   Normalising makes the columns `log_library_size`, `library_size` and
#'   `size_factor`, which may be named too.
#'   Factors and text are labels. Numbers are amounts, unless they are whole
#'   and the column is named for a batch, plate or donor.
#' @param assay The assay, or the layer of an AnnData. By default `"logcounts"`
#'   if there is one and `normalize` is not asked for, or else the first other
#'   assay. Of a Seurat assay the layer `data` is used, or `counts` with
#'   `normalize`; layers of batches are joined, and must hold every cell. Of an
#'   `EList`, `E` is used without voom's weights.
#' @param mask_var Use only these genes: a logical vector, or the name of one in
#'   the genes' annotations.
#' @param normalize `TRUE` divides counts by size factors and takes
#'   `log2(x + 1)`; TPM is only logged. Or a list of options: `units`
#'   (`"counts"`, `"tpm"`, `"linear"`, `"intensities"` or `"log"`) and
#'   `library_size`. `NULL` is
#'   `TRUE` for a `DGEList`, a `DESeqDataSet`, the result of [pseudobulk()] and
#'   counts that have size factors, and otherwise `FALSE`.
#' @param size_factors A number for each sample, or the name of a column. `NULL`
#'   uses those of `x`: `sizeFactors()`, `normalizationFactors()`, or edgeR's
#'   `offset` or `lib.size * norm.factors`. Without any they are estimated.
#' @param gene_set Keep only these genes: a GO id or name, a vector of symbols
#'   or ids, a file that lists genes, or the name of a set in `gene_set_source`.
#' @param gene_set_source A GMT file, a GAF and an OBO file, or a named list of
#'   gene sets. By default, the human GO table that comes with the package.
#' @param drop_missing `TRUE` removes the samples that are mostly missing, then
#'   the genes that still have a missing value. Or a list of options:
#'   `max_missing`, `groups`.
#' @param filter_genes `TRUE` removes the genes that are constant in a group. Or
#'   a list of further limits, each of which must hold in every group:
#'   `min_expression` (the mean), `min_fraction` (of samples above zero),
#'   `min_variance`; with `groups` to look at those groups only.
#' @param keep_data Keep the prepared expression values and the samples'
#'   annotations in the result, as `lm()` keeps its data. Modules, traits,
#'   scores, sharing, stability and [network_pair()] need them. Set
#'   `fit$data <- NULL` before you pass a fit to someone who may not see the
#'   samples.
#' @param rng The seed of the validation folds. R's own seed plays no part.
#' @param n_jobs The number of threads. `NULL` uses every core.
#' @return A list of class `transnet`, without any Python object, so [saveRDS()]
#'   keeps it. Read it with [network_edges()] and its relatives,
#'   [summary()][summary.transnet] and [plot()][plot.transnet]. Its `genes` and
#'   `params` are those of the fit. `removed_genes` and `removed_samples`, if
#'   any, say what the steps removed and why, and `gene_set$missing` lists the
#'   set's genes that `x` lacks.
#' @examples
#' study <- simulate_study("block", n_genes = 20)
#' fit <- transnet(study$x, study$groups, "target")
#' fit
#' head(network_edges(fit))
#' @export
transnet <- function(
    x, groups, target = NULL, ..., sources = NULL, around = NULL,
    method = "empirical_bayes", test = "auto", correlation = "auto",
    fdr = 0.1, penalty = NULL, n_hidden = NULL, donor_key = NULL,
    covariates = NULL, assay = NULL, mask_var = NULL, normalize = NULL,
    size_factors = NULL, gene_set = NULL, gene_set_source = NULL,
    drop_missing = FALSE, filter_genes = FALSE, keep_data = TRUE, rng = 0,
    n_jobs = NULL
) {
    if (...length()) {
        abort(
            "Unknown or unnamed option(s) ", quoted(as.character(...names())),
            ". See ?transnet."
        )
    }
    check_flag(keep_data, "keep_data")
    options <- py_options(list(
        target = target, sources = sources, method = method, test = test,
        correlation = correlation, fdr = fdr, penalty = penalty,
        n_hidden = n_hidden, around = around, rng = rng, n_jobs = n_jobs
    ))
    data <- prepare(
        x, groups,
        donor_key = donor_key, covariates = covariates, assay = assay,
        mask_var = mask_var, normalize = normalize, size_factors = size_factors,
        gene_set = gene_set, gene_set_source = gene_set_source,
        drop_missing = drop_missing, filter_genes = filter_genes
    )
    new_transnet(call_python(
        "fit",
        adata = data$adata, groupby = data$groupby,
        options = c(options, data$options), keep_data = keep_data
    ))
}

#' Read networks that Python wrote
#'
#' Reads the networks from an h5ad file, without a new fit. Under the default
#' key, their modules and sharing come with them.
#'
#' The networks are plain HDF5 arrays and strings, so hdf5r and anndataR read
#' them without Python. `uns/transnet/networks/0/pairs` has the first target's
#' edges at the FDR of the fit. Its `first` and `second` are positions in
#' `uns/transnet/genes` that count from 0, and with the default test a stricter
#' FDR is a limit on its `qval`. Under pandas 3, anndata writes the text of
#' `obs` and `var` in an encoding that some R readers lack: anndataR of July
#' 2025 then loses those two tables, though not the networks.
#'
#' @param path An h5ad file.
#' @param key The key under which Python stored the networks.
#' @param keep_data Load the expression values too, for further analyses.
#' @return The same kind of object as [transnet()] returns.
#' @examples
#' simulate_study(n_genes = 10)$groups[1] # starts Python
#' tn <- reticulate::import("transnet")
#' adata <- tn$datasets$simulate("block", n_genes = 20L)
#' tn$tl$network(adata, "tissue", target = "target")
#' adata$write_h5ad(path <- tempfile(fileext = ".h5ad"))
#' read_networks(path)
#' @export
read_networks <- function(path, key = "transnet", keep_data = FALSE) {
    new_transnet(call_python(
        "read",
        path = check_file(check_string(path, "path")),
        key = check_string(key, "key"),
        keep_data = check_flag(keep_data, "keep_data")
    ))
}

# Importing from Matrix loads its methods for a fit that comes from readRDS().
#' @importFrom Matrix sparseMatrix
new_transnet <- function(result) {
    genes <- as.vector(result$genes)
    precision <- lapply(lapply(result$precision, r_table), function(upper) {
        sparseMatrix(
            upper$i, upper$j,
            x = upper$x, dims = rep(length(genes), 2),
            dimnames = list(genes, genes), symmetric = TRUE
        )
    })
    # `stored` and `data` are Python's own records, as bytes.
    parts <- list(
        genes = genes, params = result$params, precision = precision,
        stored = result$stored, data = result$data
    )
    tables <- lapply(result$tables, r_table)
    structure(
        c(tables, step_records(result$steps), compact(parts)),
        class = "transnet"
    )
}

# A fit as the bridge takes it, with any results of later analyses.
py_fit <- function(fit, ...) {
    check_fit(fit)
    given <- compact(list(...))
    given$modules <- as_modules(given[["modules"]], fit)
    parts <- unname(Map(analysis_record, given, names(given)))
    list(stored = fit[["stored"]], data = fit[["data"]], parts = parts)
}
