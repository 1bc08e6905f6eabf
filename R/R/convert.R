is_string <- function(value) is.character(value) && length(value) == 1 && !is.na(value)

check_string <- function(value, name) {
  if (!is_string(value)) abort(name, " must be one string.")
}

check_file <- function(path) {
  if (!file.exists(path)) abort("There is no file ", quoted(path), ".")
  path.expand(path)
}

# Labels are text on both sides. as.character() would turn the label 100000 into "1e+05".
as_text <- function(values) if (is.numeric(values)) sprintf("%.15g", values) else as.character(values)

# A list, so that Python gets a sequence from a vector of one too.
py_labels <- function(values, name) {
  if (anyNA(values)) abort(name, " has a missing value.")
  if (!is.null(values)) as.list(as_text(values))
}

# One value. R passes 5 as a double, so a whole number becomes an integer, which Python takes for a float too.
py_scalar <- function(value, name) {
  if (is.null(value)) {
    return(NULL)
  }
  if (!is.atomic(value) || length(value) != 1 || is.na(value)) abort(name, " must be one value, and not NA.")
  value <- as.vector(value)
  if (is.numeric(value) && value == round(value) && abs(value) <= .Machine$integer.max) as.integer(value) else value
}

py_options <- function(options, name = "...") {
  if (length(options) && (is.null(names(options)) || !all(nzchar(names(options))))) {
    abort("Each option in ", name, " needs a name.")
  }
  convert <- function(value, option) {
    several <- option %in% c("target", "sources", "groups", "covariates") || is.character(value) && length(value) > 1
    if (several) py_labels(value, option) else py_scalar(value, option)
  }
  Map(convert, options, names(options))
}

# In NumPy, R's integer NA is a large negative number and its double NA a NaN that raises warnings.
py_numbers <- function(values) {
  storage.mode(values) <- "double"
  if (anyNA(values)) values[is.na(values)] <- NaN
  values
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
  list(codes = as.array(match(values, levels, nomatch = 0L) - 1L), levels = as.list(as_text(levels)))
}

r_table <- function(columns) {
  list2DF(lapply(columns, function(column) {
    column <- as.vector(column)
    replace(column, is.na(column), NA)
  }))
}
