# Two programmes of 12 genes among 150.
planted <- function() {
  withr::local_seed(1)
  values <- matrix(rnorm(150 * 60), 150, dimnames = list(paste0("g", 1:150), paste0("s", 1:60)))
  for (rows in list(1:12, 13:24)) values[rows, ] <- values[rows, ] + rep(2 * rnorm(60), each = 12)
  values
}
fitted <- function(x = planted(), ...) quietly(transnet(x, rep(c("a", "b"), c(40, 20)), "a", ...))

test_that("a list's candidates are the rest of its programme, from data and from a fit", {
  found <- quietly(network_candidates(planted(), rep(c("a", "b"), c(40, 20)), paste0("g", 1:6), "a"))
  expect_setequal(head(found$gene, 6), paste0("g", 7:12))
  expect_equal(network_candidates(fit <- fitted(), paste0("g", 1:6))$score, found$score)
  expect_gt(network_candidates(found, of = "sets")$auroc, 0.95)
  expect_equal(nrow(network_candidates(found, fdr = 1)), 144)
  expect_gt(length(drawn(found)), 1000)
  write_network(fit, path <- withr::local_tempfile(fileext = ".csv"), found, table = "candidates")
  expect_equal(read.csv(path)$gene, found$gene)
})

test_that("lists come as a named list or a file", {
  fit <- fitted()
  found <- network_candidates(fit, list(first = paste0("g", 1:6), second = paste0("g", 13:18)))
  expect_equal(network_candidates(found, gene = "g20")$set, "second")
  writeLines(paste0("g", 13:18), path <- withr::local_tempfile(fileext = ".txt"))
  expect_equal(network_candidates(fit, path)$gene, found$gene[found$set == "second"])
  expect_refusal(network_candidates(fit, "g1"), "at least two genes")
})

test_that("edits to the table of modules count, as do modules of one's own", {
  fit <- fitted()
  modules <- network_modules(fit)
  expect_equal(colnames(network_module_scores(fit, modules = modules)), c("M1", "M2"))
  modules$module[modules$module == "M2"] <- "M1"
  scores <- network_module_scores(fit, modules = modules)
  joined <- modules$gene[modules$module == "M1"]
  expect_equal(c(scores), c(scale(rowMeans(scale(t(planted()[joined, 1:40]))))), tolerance = 1e-6)
  expect_refusal(plot(modules), "were edited")
  write_network(fit, path <- withr::local_tempfile(fileext = ".csv"), modules, table = "modules")
  expect_false("M2" %in% read.csv(path)$module)

  colours <- setNames(rep(c("blue", "grey"), c(12, 138)), paste0("g", 1:150))
  own <- quietly(network_module_scores(fit, modules = colours))
  expect_equal(colnames(own), "blue")
  expect_equal(network_module_scores(fit, modules = list(blue = paste0("g", 1:12))), own)
  sets <- list(mine = paste0("g", 1:8))
  expect_equal(as.character(quietly(network_enrichment(fit, gene_sets = sets, modules = colours))$module), "blue")
})

test_that("results go to rowData, reducedDim and rowPairs, by name", {
  x <- SummarizedExperiment::SummarizedExperiment(list(logcounts = planted()))
  fit <- fitted(x)
  x <- annotate_experiment(x[150:1, 60:1], fit)
  modules <- network_modules(fit)
  expect_equal(SummarizedExperiment::rowData(x)[modules$gene, "transnet_module"], modules$module)
  scores <- SingleCellExperiment::reducedDim(x, "transnet_modules")
  expect_equal(scores[paste0("s", 1:40), ], network_module_scores(fit))
  expect_true(all(is.na(scores[paste0("s", 41:60), ])))
  pairs <- SingleCellExperiment::rowPair(x, "transnet_coexpression", asSparse = TRUE)
  edges <- network_edges(fit, kind = "coexpression")
  expect_gt(nrow(edges), 50)
  expect_equal(pairs[cbind(match(edges$gene_b, rownames(x)), match(edges$gene_a, rownames(x)))], edges$partial_corr)
})

test_that("positions are read from rowRanges, of genes or of exons", {
  starts <- c(1, 50, 1e7 * 3:150)
  genes <- GenomicRanges::GRanges(paste0("chr1:", sprintf("%d-%d", as.integer(starts), as.integer(starts + 99))))
  for (ranges in list(genes, S4Vectors::split(rep(genes, 2), rep(1:150, 2)))) {
    x <- SummarizedExperiment::SummarizedExperiment(list(planted()), rowRanges = setNames(ranges, paste0("g", 1:150)))
    edges <- network_edges(fitted(x), kind = "coexpression")
    close <- edges[edges$relation %in% c("overlapping", "nearby"), c("gene_a", "gene_b", "relation")]
    expect_equal(unlist(close, use.names = FALSE), c("g1", "g2", "overlapping"))
  }
})
