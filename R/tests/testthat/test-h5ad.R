# The labels and symbols go through pandas' own string type, as they do in a user's session.
write_fitted <- function(path) {
  in_python(
    "adata.obs['tissue'] = adata.obs['tissue'].cat.rename_categories({'target': 'CD4/CD25 \u00e9'})",
    "adata.var['symbol'] = list('ABCDEFGHIJKL')",
    "tn.tl.network(adata, 'tissue', target=['CD4/CD25 \u00e9', 'source0'], key_added='nets')"
  )$adata$write_h5ad(path)
}

test_that("read_networks gives what a fit in R gives", {
  write_fitted(path <- withr::local_tempfile(fileext = ".h5ad"))
  fit <- read_networks(path, "nets")
  expected <- transnet(path, "tissue", c("CD4/CD25 \u00e9", "source0"))
  expect_same_edges(fit, expected)
  expect_equal(summary(fit), summary(expected))
  expect_equal(network_edges(fit, fdr = 0.5), network_edges(expected, fdr = 0.5))
  expect_refusal(read_networks(path), "Pass key as one of 'nets'")
})

test_that("hdf5r reads all of the stored networks, in the first encodings of h5ad", {
  skip_if_not_installed("hdf5r")
  write_fitted(path <- withr::local_tempfile(fileext = ".h5ad"))
  edges <- network_edges(read_networks(path, "nets"), "CD4/CD25 \u00e9")
  file <- hdf5r::H5File$new(path, "r")
  withr::defer(file$close_all())
  read <- function(node) {
    expect_in(hdf5r::h5attr(node, "encoding-type"), c("dict", "array", "string-array", "string", "numeric-scalar"))
    if (inherits(node, "H5Group")) sapply(names(node), function(name) read(node[[name]]), simplify = FALSE) else node$read()
  }
  stored <- read(file[["uns/nets"]])
  network <- stored$networks[["0"]]
  pairs <- as.data.frame(network$pairs)
  pairs <- pairs[pairs$qval <= stored$params$fdr, ]
  pairs <- pairs[order(pairs$qval_target, -abs(pairs$z)), ]
  edges <- edges[order(edges$qval_target, -abs(edges$z)), ]
  expect_identical(network$target, edges$target[1])
  expect_identical(stored$genes[pairs$first + 1], edges$gene_a)
  expect_identical(stored$symbols[pairs$second + 1], edges$symbol_b)
  expect_equal(pairs$partial_corr, edges$partial_corr)
})
