# Values between R and Python. transnet_bridge/convert.py is the other side.

or_else <- function(value, default) if (is.null(value)) default else value

compact <- function(values) Filter(Negate(is.null), values)

# Labels are text on both sides. as.character() would turn 100000 into "1e+05".
as_text <- function(values) {
    if (is.numeric(values)) sprintf("%.15g", values) else as.character(values)
}

# A list, so that Python gets a sequence from a vector of one too.
py_labels <- function(values, name) {
    if (anyNA(values)) abort(name, " has a missing value.")
    if (!is.null(values)) as.list(as_text(values))
}

# One value. R passes 5 as a double, so a whole number becomes an integer,
# which Python takes for a float too.
py_scalar <- function(value, name) {
    if (!is.atomic(value) || length(value) != 1 || is.na(value)) {
        abort(name, " must be one value, and not NA.")
    }
    value <- as.vector(value)
    fits <- is.numeric(value) && abs(value) <= .Machine$integer.max
    if (fits && value == round(value)) as.integer(value) else value
}

# Options that are NULL are left to Python's defaults.
py_options <- function(options, name = "...") {
    if (!all_named(options)) abort("Each option in ", name, " needs a name.")
    options <- compact(options)
    Map(py_option, options, names(options))
}

py_option <- function(value, name) {
    several <- c(
        "target", "sources", "groups", "covariates", "methods", "traits",
        "gene", "genes", "others"
    )
    if (name == "genes" && is.list(value)) {
        return(py_gene_sets(value))
    }
    if (name %in% several || name == "labels" && is.character(value)) {
        return(py_labels(value, name))
    }
    if (name == "around" && length(value) != 1) {
        return(py_labels(value, name))
    }
    switch(name,
        around = ,
        a = ,
        b = ,
        gene_a = ,
        gene_set = ,
        gene_b = as_text(py_scalar(value, name)),
        source = ,
        gene_sets = py_gene_sets(value),
        known = py_pairs(value),
        modules = py_modules(value),
        pos = py_positions(value),
        save = path.expand(check_string(value, name)),
        units = py_mapping(value, name),
        py_scalar(value, name)
    )
}

# One value for all, or a value for each name.
py_mapping <- function(values, name) {
    if (is.null(names(values))) py_scalar(values, name) else as.list(values)
}

py_genes <- function(genes) as.list(as_text(genes[!is.na(genes)]))

py_gene_sets <- function(sets) {
    if (is_string(sets) && sets %in% c("GO", "modules")) {
        return(sets)
    }
    if (is.character(sets) && length(sets) && !anyNA(sets)) {
        return(vapply(sets, check_file, "", USE.NAMES = FALSE))
    }
    if (!is.list(sets) || is.data.frame(sets) || !all_named(sets)) {
        abort(
            "Gene sets must be files or a named list of genes. ",
            "split(genes, sets) makes such a list from two columns."
        )
    }
    lapply(sets, py_genes)
}

py_pairs <- function(known) {
    if (is_string(known)) {
        return(check_file(known))
    }
    if (length(dim(known)) != 2 || ncol(known) < 2) {
        abort("known must be a file, or a table with two columns of genes.")
    }
    py_text_table(known)
}

py_text_table <- function(table) {
    lapply(as.data.frame(table), function(column) {
        as.list(replace(as_text(column), is.na(column), ""))
    })
}

py_modules <- function(modules) {
    if (is_string(modules) && is.null(names(modules))) {
        return(path.expand(modules))
    }
    if (!is.data.frame(modules)) {
        if (!length(modules) || !all_named(modules)) {
            abort(
                "modules must be a table of gene and module, labels that are ",
                "named by their genes, or a named list of genes."
            )
        }
        is_sets <- is.list(modules)
        names <- rep(names(modules), lengths(modules))
        values <- unlist(lapply(modules, as_text), use.names = FALSE)
        values[is.na(unlist(modules))] <- NA
        modules <- data.frame(gene = names, module = values)
        if (is_sets) names(modules) <- c("module", "gene")
    }
    py_text_table(modules)
}

py_positions <- function(places) {
    if (!is.matrix(places) || ncol(places) != 2 || is.null(rownames(places))) {
        abort("pos must be a matrix like that of network_layout().")
    }
    lapply(asplit(places, 1), as.vector)
}

# In NumPy, R's integer NA is a large negative number and its double NA a NaN
# that raises warnings.
py_numbers <- function(values) {
    storage.mode(values) <- "double"
    if (anyNA(values)) values[is.na(values)] <- NaN
    values
}

py_matrix <- function(x) {
    if (inherits(x, "DelayedArray") && DelayedArray::is_sparse(x)) {
        x <- methods::as(x, "dgCMatrix")
    }
    if (inherits(x, "sparseMatrix")) {
        for (class in c("dMatrix", "generalMatrix", "CsparseMatrix")) {
            x <- methods::as(x, class)
        }
        methods::slot(x, "x") <- py_numbers(methods::slot(x, "x"))
        return(x)
    }
    x <- as.matrix(x)
    if (!is.numeric(x)) {
        abort("x must hold numbers only. Gene names belong in rownames(x).")
    }
    py_numbers(unclass(x))
}

# A column of annotations: numbers, or else categories.
py_column <- function(values) {
    if (is.numeric(values)) {
        return(as.array(py_numbers(as.vector(values))))
    }
    if (is.logical(values) && !anyNA(values)) {
        return(as.array(as.vector(values)))
    }
    py_categories(values)
}

py_categories <- function(values) {
    # The radix order is Python's, whatever the locale.
    if (is.character(values)) values <- enc2utf8(values)
    levels <- sort(unique(values), method = "radix")
    levels <- levels[!is.na(as.vector(levels))]
    list(
        codes = as.array(match(values, levels, nomatch = 0L) - 1L),
        levels = as.list(as_text(levels))
    )
}

r_column <- function(column) {
    if (is.list(column)) {
        codes <- as.vector(column$codes)
        return(as.character(column$levels)[replace(codes, codes < 0, NA) + 1])
    }
    column <- as.vector(column)
    replace(column, is.na(column), NA)
}

r_table <- function(columns, nrow = 0L) list2DF(lapply(columns, r_column), nrow)

r_result <- function(columns) {
    table <- r_table(columns)
    prefixes <- c(module = "M", factor = "F")
    for (name in intersect(names(prefixes), names(table))) {
        table[[name]] <- by_number(table[[name]], prefixes[[name]])
    }
    table
}

# As text, M10 would sort before M2. No number is skipped, so that a label's
# code is its column in the matrix of scores.
by_number <- function(labels, prefix) {
    labels <- as.character(labels)
    numbered <- grepl(paste0("^", prefix, "[0-9]+$"), labels)
    last <- max(0L, as.integer(substring(labels[numbered], 2)))
    numbers <- sprintf("%s%d", prefix, seq_len(last))
    factor(labels, c(numbers, unique(labels[!numbered])))
}
