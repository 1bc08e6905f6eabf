# Any supported input as an AnnData that Python may change, with the names of
# its samples, genes and columns, and its `units` where they are certain.
read_input <- function(x, assay, raw) {
    if (is_string(x) || inherits(x, c("python.builtin.object", "AnnDataR6"))) {
        if (!is.null(assay)) check_string(assay, "assay")
        source <- if (is_string(x)) check_file(x) else x
        adata <- call_python("from_anndata", source = source, layer = assay)
        return(as_input(adata))
    }
    parts <- container_parts(x, assay, raw)
    values <- parts$values
    genes <- sprintf("gene%d", seq_len(nrow(values)))
    obs <- table_columns(parts[["obs"]])
    adata <- call_python(
        "from_matrix",
        values = py_matrix(values),
        obs = lapply(Filter(is_plain, obs), py_column),
        var = lapply(Filter(is_plain, table_columns(parts$var)), py_column),
        obsm = lapply(Filter(is_numbers, c(obs, parts$obsm)), py_matrix),
        record = parts$record,
        samples = as.list(sample_names(values)),
        genes = py_labels(or_else(rownames(values), genes), "rownames(x)")
    )
    c(as_input(adata), list(units = parts$units))
}

sample_names <- function(x) {
    make.unique(or_else(colnames(x), sprintf("sample%d", seq_len(ncol(x)))))
}

as_input <- function(adata) {
    c(list(adata = adata), lapply(call_python("axes", adata = adata), c))
}

table_columns <- function(table) {
    if (is.atomic(table) && !is.null(table)) table <- as.data.frame(table)
    columns <- lapply(seq_along(table), function(at) {
        column <- table[[at]]
        if (inherits(column, "Rle")) as.vector(column) else column
    })
    stats::setNames(columns, make.unique(as.character(names(table))))
}

is_plain <- function(column) {
    is.atomic(column) && length(dim(column)) < 2 && !is.raw(column)
}

is_numbers <- function(x) {
    inherits(x, "Matrix") || is.matrix(x) && is.numeric(x)
}

# The name of a column of the samples. Values become a new column.
sample_column <- function(
    input, values, name, argument = name, convert = py_categories
) {
    if (is.null(values) || is_string(values)) {
        return(values)
    }
    check_aligned(values, argument, input$samples, "sample")
    taken <- as_input(input$adata)$columns
    name <- utils::tail(make.unique(c(as.character(taken), name)), 1)
    obs <- stats::setNames(list(convert(values)), name)
    call_python("annotate", adata = input$adata, obs = obs, var = list())
    name
}

mask_column <- function(input, mask) {
    if (is.null(mask) || is_string(mask)) {
        return(mask)
    }
    if (!is.logical(mask) || anyNA(mask)) {
        abort("mask_var must be TRUE or FALSE for each gene.")
    }
    check_aligned(mask, "mask_var", input$genes, "gene")
    var <- list(transnet_mask = py_column(mask))
    call_python("annotate", adata = input$adata, obs = list(), var = var)
    names(var)
}
