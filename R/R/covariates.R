# The names of the covariates' columns. Values become new columns.
covariate_columns <- function(input, covariates) {
    if (inherits(covariates, "formula")) {
        return(formula_columns(input, covariates))
    }
    are_names <- is.character(covariates) && is.null(dim(covariates)) &&
        length(covariates) < length(input$samples)
    if (is.null(covariates) || are_names) {
        return(covariates)
    }
    table <- as.data.frame(covariates)
    # Row numbers are no names, even if the samples are named by numbers.
    samples <- if (.row_names_info(table) > 0) rownames(table)
    add <- function(values, name) {
        names(values) <- samples
        sample_column(input, values, name, "covariates", py_column)
    }
    unlist(Map(add, table, names(table)), use.names = FALSE)
}

# A term that is a column stays one, so that a whole group may lack it.
formula_columns <- function(input, formula) {
    if (length(formula) != 2 || "." %in% all.vars(formula)) {
        abort("A formula of covariates names them after ~, as in ~ age + sex.")
    }
    terms <- attr(stats::terms(formula), "term.labels")
    names <- gsub("^`|`$", "", terms)
    is_column <- names %in% input$columns
    if (all(is_column)) {
        return(if (length(names)) names)
    }
    rest <- stats::reformulate(terms[!is_column], env = environment(formula))
    c(names[is_column], covariate_columns(input, design_matrix(input, rest)))
}

design_matrix <- function(input, formula) {
    used <- as.list(intersect(all.vars(formula), input$columns))
    columns <- call_python("annotations", adata = input$adata, names = used)
    columns <- lapply(columns, function(column) {
        if (length(dim(column)) == 2) as.matrix(column) else r_column(column)
    })
    design <- tryCatch(
        stats::model.matrix(
            formula,
            stats::model.frame(formula, columns, na.action = stats::na.pass)
        ),
        error = function(e) {
            abort(
                "Cannot evaluate the covariates: ", conditionMessage(e),
                ". The columns are ", quoted(as.character(input$columns)), "."
            )
        }
    )
    rownames(design) <- NULL
    design[, -1, drop = FALSE]
}
