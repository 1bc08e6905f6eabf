# Any supported input as an AnnData that Python may change, with the names of its samples, genes and obs columns.
read_input <- function(x, assay, normalize) {
  if (is_string(x) || inherits(x, c("python.builtin.object", "AnnDataR6"))) {
    return(read_anndata(x, assay))
  }
  if (inherits(x, "SummarizedExperiment")) {
    return(read_experiment(x, assay, normalize))
  }
  if (!is.null(assay)) abort("assay applies to a SummarizedExperiment, an AnnData or an h5ad file, not to a matrix.")
  read_matrix(x)
}

read_anndata <- function(x, assay) {
  if (!is.null(assay)) check_string(assay, "assay")
  adata <- call_python("from_anndata", source = if (is_string(x)) check_file(x) else x, layer = assay)
  as_input(adata)
}

read_experiment <- function(x, assay, normalize) {
  assays <- SummarizedExperiment::assayNames(x)
  if (is.null(assay)) assay <- if (isFALSE(normalize) && "logcounts" %in% assays) "logcounts" else 1
  assay <- py_scalar(assay, "assay")
  known <- if (is.character(assay)) assays else seq_along(SummarizedExperiment::assays(x))
  if (!assay %in% known) abort("Unknown assay ", quoted(as_text(assay)), ". x has ", quoted(as_text(known)), ".")
  read_matrix(
    SummarizedExperiment::assay(x, assay),
    obs = plain_columns(SummarizedExperiment::colData(x)), var = plain_columns(SummarizedExperiment::rowData(x))
  )
}

plain_columns <- function(table) {
  columns <- lapply(seq_len(ncol(table)), function(at) table[[at]])
  names(columns) <- colnames(table)
  columns <- lapply(columns, function(column) if (inherits(column, "Rle")) as.vector(column) else column)
  Filter(function(column) is.atomic(column) && is.null(dim(column)) && !is.raw(column), columns)
}

read_matrix <- function(x, obs = list(), var = list()) {
  if (length(dim(x)) != 2) {
    abort("x must be a SummarizedExperiment, a matrix with genes in rows, an AnnData or the path of an h5ad file.")
  }
  if (inherits(x, "sparseMatrix")) {
    values <- methods::as(methods::as(methods::as(x, "dMatrix"), "generalMatrix"), "CsparseMatrix")
    values@x <- py_numbers(values@x)
  } else {
    values <- as.matrix(x)
    if (!is.numeric(values)) abort("x must hold numbers only. Gene names belong in rownames(x).")
    values <- py_numbers(unclass(values))
  }
  genes <- if (is.null(rownames(x))) paste0("gene", seq_len(nrow(x))) else rownames(x)
  samples <- if (is.null(colnames(x))) paste0("sample", seq_len(ncol(x))) else colnames(x)
  adata <- call_python(
    "from_matrix",
    values = values, obs = lapply(obs, py_column), var = lapply(var, py_column),
    samples = as.list(make.unique(samples)), genes = py_labels(genes, "rownames(x)")
  )
  as_input(adata)
}

as_input <- function(adata) c(list(adata = adata), call_python("axes", adata = adata))

# Stop unless `values` has an entry for each of `names`, in their order.
check_aligned <- function(values, argument, names, unit) {
  if (!is.atomic(values) || length(values) != length(names)) {
    abort(
      argument, " must name a column or have a value for each of the ", length(names), " ", unit, "s, but has ",
      length(values), ". A matrix needs genes in rows and samples in columns."
    )
  }
  if (setequal(names(values), names) && any(names(values) != names)) {
    abort(argument, " names the ", unit, "s in another order than x does.")
  }
}

# The arguments that either name a column of x or hold its values. Values become new columns.
annotate <- function(input, groups, donor_key, covariates, mask_var) {
  obs <- var <- list()
  add_obs <- function(values, name, argument = name, convert = py_categories) {
    check_aligned(values, argument, input$samples, "sample")
    name <- utils::tail(make.unique(c(as.character(input$columns), names(obs), name)), 1)
    obs[[name]] <<- convert(values)
    name
  }
  if (!is.null(groups) && !is_string(groups)) groups <- add_obs(groups, "groups")
  if (!is.null(donor_key) && !is_string(donor_key)) donor_key <- add_obs(donor_key, "donor", "donor_key")
  if (!is.null(covariates) && !(is.character(covariates) && length(covariates) < length(input$samples))) {
    table <- as.data.frame(covariates)
    covariates <- unlist(Map(add_obs, table, names(table), "covariates", list(py_column)), use.names = FALSE)
  }
  if (!is.null(mask_var) && !is_string(mask_var)) {
    if (!is.logical(mask_var) || anyNA(mask_var)) abort("mask_var must be TRUE or FALSE for each gene.")
    check_aligned(mask_var, "mask_var", input$genes, "gene")
    var$transnet_mask <- py_column(mask_var)
    mask_var <- "transnet_mask"
  }
  options <- list(donor_key = donor_key, covariates = covariates, mask_var = mask_var)
  list(obs = obs, var = var, groupby = groups, options = options)
}
