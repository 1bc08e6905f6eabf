small_study <- function(...) {
  simulate_study("block", n_genes = 12, n_target = 60, n_source = 80, n_sources = 2, divergence = 1, ...)
}

# Run Python code on the same study, without this package in between, and return its variables.
in_python <- function(...) {
  bridge()
  code <- c(
    "import transnet as tn",
    "adata = tn.datasets.simulate('block', n_genes=12, n_target=60, n_source=80, n_sources=2, divergence=1)",
    ...
  )
  reticulate::py_run_string(paste(code, collapse = "\n"), local = TRUE)
}

# A table of Python's, by way of CSV, so that no conversion is shared with the code under test.
python_csv <- function(setup, expression, ...) {
  table <- utils::read.csv(text = in_python(setup, paste0("csv = ", expression, ".to_csv(index=False)"))$csv, ...)
  if ("relation" %in% names(table)) table$relation <- ifelse(is.na(table$relation), "", table$relation)
  for (flag in intersect(c("in_both", "borrowed"), names(table))) table[[flag]] <- as.logical(table[[flag]])
  if ("source_corr" %in% names(table)) table$source_corr <- as.numeric(table$source_corr)
  table
}

expect_same_edges <- function(fit, expected) {
  expect_gt(nrow(network_edges(expected)), 0)
  expect_equal(network_edges(fit), network_edges(expected), tolerance = 1e-6)
}

expect_refusal <- function(call, text) expect_error(call, text, fixed = TRUE, class = "transnet_error")

quietly <- suppressMessages

drawn <- function(...) {
  withr::with_png(path <- withr::local_tempfile(), {
    margins <- graphics::par("mar")
    plot(..., dpi = 50)
    expect_identical(graphics::par("mar"), margins)
  })
  readBin(path, "raw", 1e6)
}
