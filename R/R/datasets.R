#' Sum the counts of each donor's cells of each type
#'
#' The cells of one donor are not independent samples, but donors are.
#'
#' @param x The cells' raw counts, in any container that [transnet()] takes.
#' @param groups,donor_key The cell types and the donors, each as the name of a
#'   column or a vector with a label for each cell.
#' @param cell_types Sum these cell types only.
#' @param min_cells Leave out a donor's cell type if it has fewer cells.
#' @param assay The assay of counts. By default `"counts"` if there is one.
#' @param units `"counts"` sums the values whatever they look like. `"auto"`
#'   refuses values that may be logarithms.
#' @return A `SummarizedExperiment` with the assay `counts`, which [transnet()]
#'   normalises. Its `colData` has the cell type, the donor, `n_cells`, and each
#'   column that has one value in every sample. Vectors of labels become the
#'   columns `groups` and `donor`. `metadata()$removed_samples` lists any
#'   samples that had too few cells.
#' @examples
#' counts <- matrix(rpois(50 * 120, 2), 50)
#' pseudobulk(counts, rep(c("T", "B"), each = 60), rep(1:3, 40))
#' @export
pseudobulk <- function(
    x, groups, donor_key, cell_types = NULL, min_cells = 10, assay = NULL,
    units = "auto"
) {
    check_installed("SummarizedExperiment")
    if (is.null(groups) || is.null(donor_key)) {
        abort("pseudobulk needs both groups and donor_key.")
    }
    if (inherits(x, "SummarizedExperiment") &&
        "counts" %in% SummarizedExperiment::assayNames(x)) {
        assay <- or_else(assay, "counts")
    }
    input <- read_input(x, assay, raw = TRUE)
    options <- list(groups = cell_types, min_cells = min_cells, units = units)
    sums <- call_python(
        "pseudobulk",
        adata = input$adata, groupby = sample_column(input, groups, "groups"),
        donor_key = sample_column(input, donor_key, "donor", "donor_key"),
        options = py_options(options)
    )
    as_experiment(sums, "counts")
}

#' Join a cohort to reference data sets
#'
#' The references' groups can then be the cohort's sources. Each data set is
#' normalised in its own units and with its own size factors. Genes are matched
#' by id and by symbol, and the result has the cohort's genes.
#'
#' @param datasets A named list of containers that [transnet()] takes, with the
#'   cohort first.
#' @param groups The name of the column that holds the groups; or a list that
#'   names each data set's column, with `NULL` for one that is a single group.
#'   By default each data set is one group, and the column is `dataset`.
#' @param units `"auto"`, `"counts"`, `"tpm"`, `"linear"`, `"intensities"` or
#'   `"log"`, or a named vector of them by data set.
#' @param donor_key The column that holds the donors, or a list as for `groups`.
#' @param assay The assay, or a list as for `groups`. The default is that of
#'   [transnet()].
#' @param merge_groups Make one group of equal labels in different data sets. By
#'   default the later ones become `"dataset:label"`.
#' @param shared_donors Equal donor ids in different data sets are the same
#'   people.
#' @return A `SummarizedExperiment` with the assay `logcounts`, which is `NA`
#'   where a reference lacks a gene (or zero, if all data sets are sparse).
#'   `colData` has `dataset`, every data set's columns, and the matrix
#'   `other_genes`, from which hidden factors are learnt. `rowData` has
#'   `in_<name>` for each reference.
#' @examples
#' study <- simulate_study("block", n_genes = 20, n_sources = 1)
#' own <- study$groups == "target"
#' both <- combine_datasets(
#'     list(mine = study$x[, own], reference = study$x[, !own])
#' )
#' transnet(both, "dataset", "mine")
#' @export
combine_datasets <- function(
    datasets, groups = NULL, units = "auto", donor_key = NULL, assay = NULL,
    merge_groups = FALSE, shared_donors = FALSE
) {
    check_installed("SummarizedExperiment")
    if (!is.vector(datasets, "list") || length(datasets) < 2 ||
        !all_named(datasets) || anyDuplicated(names(datasets))) {
        abort(
            "datasets must be a list of two or more data sets, each with its ",
            "own name and the cohort first: list(mine = a, gtex = b)."
        )
    }
    units <- for_each(datasets, units, "units")
    inputs <- Map(
        function(x, assay, units) {
            read_input(x, assay, raw = identical(units, "counts"))
        },
        datasets, for_each(datasets, assay, "assay"), units
    )
    stated <- function(input, units) {
        if (or_else(units, "auto") == "auto") input$units else units
    }
    columns <- function(value, name) {
        if (!is.null(value)) py_mapping(value, name)
    }
    options <- list(
        units = lapply(Map(stated, inputs, units), or_else, "auto"),
        donor_key = columns(donor_key, "donor_key"),
        merge_groups = check_flag(merge_groups, "merge_groups"),
        shared_donors = check_flag(shared_donors, "shared_donors")
    )
    joined <- call_python(
        "combine",
        datasets = lapply(inputs, `[[`, "adata"),
        groupby = columns(groups, "groups"), options = options
    )
    as_experiment(joined, "logcounts")
}

# A value for each data set, from one for all or from some by name.
for_each <- function(datasets, values, argument) {
    if (is.null(names(values))) {
        value <- if (!is.null(values)) py_scalar(values, argument)
        return(lapply(datasets, function(x) value))
    }
    for (name in names(values)) {
        check_choice(name, paste("data set in", argument), names(datasets))
    }
    Map(function(name) as.list(values)[[name]], names(datasets))
}

as_experiment <- function(result, assay) {
    values <- result$values
    dimnames(values) <- list(c(result$genes), c(result$samples))
    annotations <- function(columns, names) {
        table <- r_table(columns, length(names))
        S4Vectors::DataFrame(table, row.names = names, check.names = FALSE)
    }
    samples <- annotations(result$obs, colnames(values))
    samples$other_genes <- result$other_genes
    SummarizedExperiment::SummarizedExperiment(
        stats::setNames(list(values), assay),
        colData = samples, rowData = annotations(result$var, rownames(values)),
        metadata = c(
            list(transnet = result$record), lapply(result$removed, r_table)
        )
    )
}
