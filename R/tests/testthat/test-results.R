test_that("tables and the precision matrix equal Python's", {
  study <- small_study()
  fit <- transnet(study$x, study$groups, c("target", "source1"))
  setup <- "tn.tl.network(adata, 'tissue', target=['target', 'source1'])"
  expect_gt(nrow(network_edges(fit)), 10)
  expect_equal(network_edges(fit), python_csv(setup, "tn.get.edges(adata)"))
  expect_equal(network_edges(fit, "source1", fdr = 1), python_csv(setup, "tn.get.edges(adata, 'source1', fdr=1)"))
  expect_equal(network_hubs(fit, "source1"), python_csv(setup, "tn.get.hubs(adata, 'source1')"))
  expect_equal(network_hubs(fit, fdr = 1e-4), python_csv(setup, "tn.get.hubs(adata, fdr=1e-4)"))
  types <- c(shared_donors = "numeric", used = "logical", note = "character")
  expect_equal(network_sources(fit), python_csv(setup, "tn.get.sources(adata)", colClasses = types))
  precision <- as.matrix(python_csv(setup, "tn.get.precision(adata, 'source1')"))
  rownames(precision) <- colnames(precision)
  expect_equal(network_precision(fit, "source1"), precision)
  expect_s4_class(network_precision(fit, "source1", sparse = TRUE), "dsCMatrix")
})

test_that("options reach Python", {
  study <- small_study()
  fit <- transnet(
    study$x, study$groups, "target",
    sources = "source1", method = "trans_clime_paper", test = "debiased", correlation = "spearman", fdr = 0.2,
    penalty = 0.4, rng = 3, n_jobs = 1, mask_var = seq_len(12) > 2
  )
  setup <- "tn.tl.network(adata, 'tissue', target='target', sources=['source1'], method='trans_clime_paper',
    test='debiased', correlation='spearman', fdr=0.2, penalty=0.4, rng=3, mask_var=[j > 1 for j in range(12)])"
  expect_equal(network_edges(fit), python_csv(setup, "tn.get.edges(adata)"))
})

test_that("a saved result works in a new R process, and without Python at the FDR of the fit", {
  skip_if_not_installed("callr")
  study <- small_study()
  fit <- transnet(study$x, study$groups, "target")
  saveRDS(fit, path <- withr::local_tempfile())
  found <- callr::r(args = list(path), function(path) {
    library(transnet)
    fit <- readRDS(path)
    corner <- network_precision(fit, sparse = TRUE)[1:2, 1:2]
    plain <- list(network_edges(fit), network_precision(fit), utils::capture.output(fit))
    started <- reticulate::py_available()
    list(plain = plain, corner = corner, started = started, modules = network_modules(fit, min_size = 3))
  })
  expect_equal(found$plain, list(network_edges(fit), network_precision(fit), utils::capture.output(fit)))
  expect_false(found$started)
  expect_equal(as.matrix(found$corner), network_precision(fit)[1:2, 1:2])
  expect_equal(found$modules, network_modules(fit, min_size = 3))
})

test_that("a fit that version 0.1.0 saved gives its own results", {
  saved <- readRDS(test_path("fixtures", "fit-0.1.0.rds"))
  fit <- saved$fit
  expect_output(print(fit), "at FDR 0.1.*target +60 +19 +2")
  expect_equal(network_edges(fit, fdr = 1e-4), saved$strict, tolerance = 1e-6)
  expect_equal(network_edges(fit, gene = fit$genes), network_edges(fit), tolerance = 1e-6)
  expect_identical(network_hidden_factors(fit)$n_hidden, rep(0L, 3))
  expect_identical(nrow(network_factors(fit)), 0L)
  expect_equal(igraph::ecount(as_igraph(fit)), 19)
  expect_false(identical(drawn(fit), drawn(fit, fdr = 1e-4)))
  expect_identical(nrow(read.csv(write_network(fit, withr::local_tempfile(fileext = ".csv")))), 19L)
  expect_gt(file.size(write_report(fit, withr::local_tempfile(fileext = ".html"))), 0)
  expect_refusal(network_modules(fit), "keep_data = TRUE")
})

test_that("print and summary count each target's edges and sources", {
  study <- small_study()
  fit <- transnet(study$x, study$groups)
  row <- summary(fit)[summary(fit)$target == "target", ]
  expect_setequal(summary(fit)$target, study$groups)
  expect_identical(row$n_samples, 60L)
  expect_identical(row$n_edges, nrow(network_edges(fit, "target")))
  expect_identical(row$n_sources, sum(network_sources(fit, "target")$used))
  expect_identical(row$top_hub, network_hubs(fit, "target")$gene[1])
  expect_output(print(fit), paste0("12 genes by empirical_bayes, at FDR 0.1.*target +60 +", row$n_edges))
  expect_refusal(network_precision(fit), "There are 3 networks")
  expect_refusal(network_edges(fit, "liver"), "Unknown target 'liver'")
  expect_refusal(network_edges(fit, fdr = 2), "fdr must be above 0")
  expect_refusal(network_edges(study), "fit must be the result")
})

test_that("a graph has every gene and the table's edges", {
  skip_if_not_installed("igraph")
  study <- small_study()
  fit <- transnet(study$x, study$groups, "target")
  graph <- as_igraph(fit)
  hubs <- network_hubs(fit)
  expect_identical(igraph::V(graph)$name, rownames(study$x))
  expect_equal(unname(igraph::strength(graph)[hubs$gene]), hubs$strength, tolerance = 1e-6)
  expect_equal(igraph::E(graph)$z, network_edges(fit)$z)
  expect_equal(igraph::E(igraph::as.igraph(fit, fdr = 1e-4))$z, network_edges(fit, fdr = 1e-4)$z)
  expect_identical(as.data.frame(fit), network_edges(fit))
  expect_identical(data.frame(fit), network_edges(fit))
})

test_that("plot draws the edges at the FDR asked for, and takes any name as text", {
  study <- small_study()
  rownames(study$x)[1:2] <- c("$\\bad{$", "a'b\"<")
  fit <- transnet(study$x, study$groups, "target")
  expect_identical(drawn(fit), drawn(fit, fdr = 0.1))
  expect_false(identical(drawn(fit), drawn(fit, fdr = 1e-4)))
})

test_that("a result without edges or sources keeps its columns' types", {
  skip_if_not_installed("igraph")
  study <- small_study()
  full <- transnet(study$x, study$groups, "target")
  empty <- transnet(study$x, study$groups, "target", method = "clime", fdr = 1e-200)
  expect_identical(network_edges(empty), network_edges(full)[0, ])
  expect_identical(network_edges(full, fdr = 1e-200), network_edges(full)[0, ])
  expect_identical(network_sources(empty), network_sources(full)[0, ])
  expect_identical(summary(empty)$top_hub, NA_character_)
  expect_equal(igraph::vcount(as_igraph(empty)), 12)
  expect_false(identical(drawn(empty), drawn(full)))
})

test_that("co-expression and networks around genes equal Python's", {
  study <- small_study()
  fit <- quietly(transnet(study$x, study$groups, "target", around = c("g1", "g6")))
  setup <- "tn.tl.network(adata, 'tissue', target='target', around=['g1', 'g6'])"
  plain <- network_edges(fit, kind = "coexpression")
  expect_gt(nrow(plain), 2)
  expect_equal(plain, python_csv(setup, "tn.get.edges(adata, kind='coexpression')"))
  expect_equal(network_edges(fit, fdr = 1), python_csv(setup, "tn.get.edges(adata, fdr=1)"))
  expect_equal(network_hubs(fit, kind = "coexpression"), python_csv(setup, "tn.get.hubs(adata, kind='coexpression')"))
  expect_identical(summary(fit)$n_coexpression, nrow(plain))
  expect_equal(igraph::ecount(as_igraph(fit, kind = "coexpression")), nrow(plain))
  sets <- list(own = paste0("g", c(0, 2, 3)), other = paste0("g", 8:11))
  expect_identical(network_enrichment(fit, gene_sets = sets, of = "neighbours", gene = "g1")$gene_set, "own")
  expect_false(identical(drawn(fit), drawn(fit, kind = "coexpression")))
  write_network(fit, path <- withr::local_tempfile(fileext = ".csv"), kind = "coexpression")
  expect_equal(utils::read.csv(path)$z, plain$z)
  expect_identical(quietly(transnet(study$x, study$groups, "target", around = "g1"))$params$around, "g1")
  expect_refusal(network_precision(fit), "no precision matrix")
  expect_refusal(transnet(study$x, study$groups, "target", around = "g77"), "Unknown gene 'g77'")
})
