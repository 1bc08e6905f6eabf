# Two modules of six genes, in R and in Python, with the groups in the same order.
module_study <- function() {
  study <- small_study()
  study$x <- study$x + 3 * rbind(sin(1:220), cos(3 * 1:220))[rep(1:2, each = 6), ]
  study
}
with_modules <- c(
  "import numpy as np", "at = np.arange(1, 221)", "adata.obs['tissue'] = adata.obs['tissue'].astype(str).astype('category')",
  "adata.X = adata.X + 3 * np.repeat(np.column_stack([np.sin(at), np.cos(3 * at)]), 6, axis=1)"
)
fitted <- c(with_modules, "tn.tl.network(adata, 'tissue')")

labels_as_text <- function(table) rapply(as.data.frame(table), as.character, "factor", how = "replace")

# CSV has no types, so it is read in those of the table.
expect_as_python <- function(table, setup, expression) {
  table <- labels_as_text(table)
  types <- unname(vapply(table, class, ""))
  expect_gt(nrow(table), 0)
  expect_equal(table, python_csv(setup, expression, colClasses = types, check.names = FALSE))
}

test_that("modules, their gene sets, scores and traits equal Python's", {
  study <- module_study()
  fit <- transnet(study$x, study$groups)
  modules <- network_modules(fit, min_size = 3)
  setup <- c(fitted, "tn.tl.modules(adata, min_size=3)", "adata.obs['level'] = adata.X[:, 0]")
  expect_as_python(modules, setup, "tn.get.modules(adata)")
  expect_as_python(network_modules(fit), c(fitted, "tn.tl.modules(adata)"), "tn.get.modules(adata)")
  expect_as_python(
    network_enrichment(fit, gene_sets = list(first = paste0("g", 0:4)), fdr = 1, modules = modules), setup,
    "tn.get.enrichment(adata, source={'first': ['g0', 'g1', 'g2', 'g3', 'g4']}, fdr=1)"
  )
  traits <- data.frame(level = study$x["g0", ])
  expect_as_python(network_traits(fit, traits[220:1, , drop = FALSE], modules = modules), setup, "tn.get.traits(adata, 'level')")
  annotated <- transnet(SummarizedExperiment::SummarizedExperiment(study$x, colData = traits), study$groups)
  expect_equal(
    network_traits(annotated, "level", modules = network_modules(annotated, min_size = 3)),
    network_traits(fit, traits, modules = modules)
  )
  scores <- network_module_scores(fit, "target", modules)
  expect_identical(rownames(scores), colnames(study$x)[study$groups == "target"])
  expect_as_python(data.frame(scores, row.names = NULL), setup, "tn.get.module_scores(adata, 'target')")

  expect_identical(class(head(modules)), "data.frame")
  expect_refusal(network_traits(fit, "level", modules = 1:3), "named by their genes")
  expect_refusal(network_traits(transnet(study$x[-1, ], study$groups), traits, modules = modules), "of another fit")
  expect_refusal(network_traits(fit, data.frame(level = 1:220)), "row names of traits")
  expect_refusal(network_modules(fit, minsize = 3), "Did you mean 'min_size'?")
})

test_that("modules sort by their numbers", {
  x <- withr::with_seed(1, matrix(rnorm(11 * 80), 11)[c(rep(1:11, each = 4), 1), ] * c(rep(2, 44), 0) + rnorm(45 * 80))
  fit <- transnet(x, NULL, n_hidden = 0)
  modules <- network_modules(fit, min_size = 3)
  expect_identical(levels(modules$module), c(paste0("M", 1:11), "unassigned"))
  scores <- network_module_scores(fit, modules = modules)
  tenth <- list(tenth = modules$gene[modules$module == "M10"], all = modules$gene)
  enriched <- network_enrichment(fit, gene_sets = tenth, modules = modules)
  expect_identical(colnames(scores)[enriched$module], "M10")
  traits <- network_traits(fit, data.frame(level = x[1, ], row.names = rownames(scores)), modules = modules)
  expect_identical(as.character(sort(traits$module)), paste0("M", 1:11))
})

test_that("sharing, stability, pairs, known pairs and hidden factors equal Python's", {
  study <- module_study()
  fit <- transnet(study$x, study$groups)
  expect_as_python(network_sharing(fit), c(fitted, "tn.tl.sharing(adata)"), "tn.get.sharing(adata)")
  expect_as_python(
    network_stability(fit, "target", n_subsamples = 3), c(fitted, "tn.tl.stability(adata, 'target', n_subsamples=3)"),
    "tn.get.edges(adata, 'target')"
  )
  expect_as_python(network_pair(fit, "g0", "g2"), fitted, "tn.get.pair(adata, 'g0', 'g2')")
  expect_as_python(network_pair(fit, "g0", "g2", steps = TRUE), fitted, "tn.get.pair(adata, 'g0', 'g2', steps=True)")
  known <- cbind(c("g0", "g1", NA), c("g1", "g9", "g2"))
  pairs <- "[('g0', 'g1'), ('g1', 'g9')]"
  expect_as_python(network_known_pairs(fit, known), fitted, sprintf("tn.get.known_pairs(adata, %s)", pairs))
  expect_as_python(network_edges(fit, gene = "g1", known = known), fitted, sprintf("tn.get.edges(adata, gene='g1', known=%s)", pairs))
  hidden <- transnet(study$x, study$groups, n_hidden = 1)
  setup <- c(with_modules, "tn.tl.network(adata, 'tissue', n_hidden=1)")
  expect_as_python(network_hidden_factors(hidden), setup, "tn.get.hidden_factors(adata)")
})

test_that("differences and evaluation equal Python's, from data and from a fit", {
  study <- small_study()
  options <- list(mask_var = 1:12 > 1, covariates = data.frame(age = sin(1:220)), fdr = 0.99)
  fit <- do.call(transnet, c(list(study$x, study$groups, "target"), options))
  setup <- c(
    "import numpy as np", "adata.obs['age'] = np.sin(np.arange(1, 221))",
    "options = dict(mask_var=np.arange(12) > 0, covariates='age', fdr=0.99)",
    "tn.tl.compare(adata, 'tissue', 'target', **options)",
    "tn.tl.evaluate(adata, 'tissue', target='target', methods=['clime'], n_folds=2, **options)"
  )
  from_data <- function(analysis, ...) do.call(analysis, c(list(study$x, study$groups, "target", ...), options))
  expect_as_python(from_data(network_differences), setup, "tn.get.differences(adata)")
  expect_as_python(network_differences(fit, "target"), setup, "tn.get.differences(adata)")
  expect_as_python(from_data(network_evaluation, methods = "clime", n_folds = 2), setup, "tn.get.evaluation(adata)")
  expect_as_python(network_evaluation(fit, methods = "clime", n_folds = 2), setup, "tn.get.evaluation(adata)")
  expect_refusal(network_differences(fit, "target", normalize = TRUE), "A fit has its own 'normalize'")
})

test_that("a planted factor comes back with its genes, scores, gene set and trait", {
  planted <- withr::with_seed(1, matrix(rnorm(11 * 200), 11, dimnames = list(NULL, paste0("donor", 1:200))))
  x <- planted[rep(1:11, each = 6), ] * rep(seq(3, 1.2, length.out = 11), each = 6) + withr::with_seed(2, rnorm(66 * 200))
  fit <- unserialize(serialize(transnet(x, NULL, n_hidden = 11), NULL))
  scores <- network_factor_scores(fit)
  expect_identical(dimnames(scores), list(colnames(x), paste0("F", 1:11)))
  expect_gt(cor(scores[, "F10"], planted[at <- which.max(cor(t(planted), scores[, "F10"])), ]), 0.9)
  sets <- list(mine = paste0("gene", 6 * at - 0:5), all = fit$genes)
  traits <- data.frame(age = planted[at, ])
  factors <- network_factors(fit, gene_sets = sets, traits = traits)
  expect_identical(as.character(sort(factors$factor)), colnames(scores))
  expect_identical(unlist(factors[10, c("gene_set", "trait")], use.names = FALSE), c("mine", "age"))
  expect_setequal(subset(network_factor_genes(fit), factor == "F10")$gene, sets$mine)
  expect_identical(as.integer(network_enrichment(fit, gene_sets = sets, of = "factors")$factor), 10L)
  tests <- network_traits(fit, traits, of = "factors")
  expect_equal(tests$corr, cor(scores, traits$age)[tests$factor], tolerance = 1e-5)
  expect_match(network_pair(fit, sets$mine[1], sets$mine[2])$main_factor, "10 (gene", fixed = TRUE)
  expect_false(identical(drawn(fit, type = "hidden_factors", gene_sets = sets, traits = traits), drawn(fit, type = "hidden_factors")))
  written <- read.csv(write_network(fit, withr::local_tempfile(fileext = ".csv"), table = "factor_scores"))
  expect_equal(written$F10, unname(scores[, "F10"]), tolerance = 1e-4)

  # Only `data` says anything of single samples.
  stability <- network_stability(fit, n_subsamples = 2)
  fit$data <- NULL
  expect_length(grepRaw("donor199", serialize(list(fit, stability), NULL), fixed = TRUE), 0)
  expect_equal(network_factors(fit, gene_sets = sets)[1:6], factors[1:6])
  expect_refusal(network_factor_scores(fit), "keep_data = TRUE")
  expect_refusal(network_factors(fit, traits = traits), "keep_data = TRUE")
})

test_that("a set that loses its co-expression is rewired, in a saved comparison and in files", {
  groups <- rep(c("ill", "well"), each = 100)
  x <- withr::with_seed(1, matrix(rnorm(12 * 200), 12) + outer(1:12 <= 4, 2 * rnorm(200) * (groups == "well")))
  sets <- list(lost = paste0("gene", 1:4), same = paste0("gene", 5:12))
  compared <- unserialize(serialize(network_differences(x, groups, "ill", "well", n_hidden = 0, fdr = 0.01), NULL))
  pairs <- network_differences(compared, kind = "coexpression")
  expect_identical(pairs$change, rep("lost", 6))
  expect_equal(pairs$partial_corr_b, cor(t(`rownames<-`(x, unlist(sets))[, 101:200]))[cbind(pairs$gene_a, pairs$gene_b)], tolerance = 0.02)
  expect_setequal(network_rewiring(compared)$gene, sets$lost)
  rewired <- network_rewiring(pairs, sets)
  expect_identical(rewired$gene_set, "lost")
  expect_equal(rewired$difference, mean(pairs$difference), tolerance = 0.02)
  writeLines(paste(c("lost", "", sets$lost), collapse = "\t"), gmt <- withr::local_tempfile(fileext = ".gmt"))
  expect_equal(network_rewiring(compared, gmt)$difference, rewired$difference)
  expect_message(network_rewiring(compared, c(sets, tiny = "gene1")), "Left out 'tiny'")

  fit <- transnet(x, groups, n_hidden = 0, fdr = 0.01)
  from_fit <- network_differences(fit, "ill", "well", kind = "coexpression")
  expect_equal(as.data.frame(from_fit), as.data.frame(pairs))
  expect_equal(network_rewiring(from_fit, sets), rewired)
  sharing <- network_sharing(fit, kind = "coexpression")
  expect_equal(sort(sharing[["partial_corr in well"]][sharing$differs]), sort(pairs$partial_corr_b), tolerance = 0.02)

  expect_identical(drawn(pairs), drawn(compared, edges = "coexpression"))
  rewiring <- function(...) drawn(compared, type = "rewiring", ...)
  pictures <- list(rewiring(), rewiring(gene = "gene1"), rewiring(gene_sets = sets), rewiring(gene_sets = sets, gene_set = "lost"))
  expect_identical(anyDuplicated(pictures), 0L)

  written <- function(fit, ...) utils::read.csv(write_network(fit, withr::local_tempfile(fileext = ".csv"), compared, ...))
  expect_equal(written(fit, table = "rewired_sets", gene_sets = sets), rewired, tolerance = 1e-4)
  other <- transnet(x[, -1], groups[-1], "ill")
  expect_setequal(written(other, table = "rewiring")$gene, sets$lost)
  expect_refusal(written(other, table = "rewired_sets"), "network_rewiring() gives them")
  expect_message(write_report(other, withr::local_tempfile(fileext = ".html"), compared), "Left out the rewired gene sets")

  expect_refusal(network_rewiring(fit), "the whole result of network_differences()")
  bare <- network_differences(fit, "ill", "well", keep_data = FALSE)
  expect_equal(network_rewiring(bare), network_rewiring(compared))
  expect_refusal(network_rewiring(bare, "modules"), "Run network_differences() again, with keep_data = TRUE")
})

test_that("a fit without its data says what needs them, and a gene set says what it missed", {
  study <- small_study()
  wanted <- c(rownames(study$x)[1:8], "ABSENT")
  expect_message(fit <- transnet(study$x, study$groups, gene_set = wanted, keep_data = FALSE), "$gene_set", fixed = TRUE)
  expect_identical(fit$gene_set$missing, "ABSENT")
  expect_null(fit[["data"]])
  expect_length(grepRaw("s219", serialize(fit, NULL), fixed = TRUE), 0)
  expect_refusal(network_pair(fit, "g0", "g1"), "keep_data = TRUE")
  expect_refusal(network_sharing(transnet(study$x, NULL)), "network_differences()")
})

test_that("every plot draws, and each draws something else", {
  study <- module_study()
  fit <- transnet(study$x, study$groups)
  modules <- network_modules(fit, min_size = 3)
  one <- function(...) drawn(fit, "target", ..., modules = modules)
  pictures <- c(
    lapply(c("network", "hubs", "heatmap", "degrees", "sources", "calibration", "hidden_factors"), \(type) one(type = type)),
    list(
      one(main = "A title"), one(color = "module", labels = "g1", pos = network_layout(fit)),
      one(type = "pair", gene_a = "g0", gene_b = "g2"), one(type = "enrichment", gene_sets = list(a = paste0("g", 0:4))),
      one(type = "traits", traits = data.frame(level = study$x[1, ])),
      drawn(modules), drawn(fit, type = "sharing"), drawn(network_differences(fit, "target", "source0")),
      drawn(network_evaluation(fit, "target", methods = "clime", n_folds = 2))
    )
  )
  expect_identical(anyDuplicated(pictures), 0L)
  expect_identical(drawn(network_sharing(fit)), drawn(fit, type = "sharing"))
  one(save = path <- withr::local_tempfile(fileext = ".pdf"))
  expect_identical(readChar(path, 4, useBytes = TRUE), "%PDF")
  expect_refusal(plot(fit, type = "hub"), "Unknown type 'hub'")
})

test_that("a vector device gets shapes, and no image", {
  study <- small_study()
  fit <- transnet(study$x, study$groups, "target")
  page <- function(device, ...) {
    device(path <- withr::local_tempfile(), plot(fit, ...))
    readLines(path, warn = FALSE)
  }
  count <- function(pattern, lines) sum(grepl(pattern, lines, useBytes = TRUE))
  as_pdf <- function(path, code) withr::with_pdf(path, code, compress = FALSE)
  network <- page(as_pdf)
  expect_identical(count("/Subtype /Image", c(network, page(as_pdf, type = "heatmap"))), 0L)
  expect_gte(count("(^| )S$", network), nrow(network_edges(fit)))
  expect_no_warning(page(withr::with_postscript))
})

test_that("files hold the results that were given", {
  study <- module_study()
  fit <- transnet(study$x, study$groups)
  written <- function(...) utils::read.csv(write_network(fit, withr::local_tempfile(fileext = ".csv"), ...))
  modules <- network_modules(fit, min_size = 3)
  stability <- network_stability(fit, "target", n_subsamples = 2)
  expect_equal(written()[1:10], network_edges(fit)[1:10], tolerance = 1e-5)
  expect_equal(written(modules, table = "modules"), labels_as_text(modules), tolerance = 1e-5)
  expect_equal(written(stability, target = "target")$stability, stability$stability)
  expect_identical(nrow(written(table = "sharing")), nrow(network_sharing(fit)))
  differences <- lapply(c("source0", "source1"), \(b) network_differences(fit, "target", b, fdr = 0.9999))
  expect_setequal(written(differences[[1]], differences[[2]], table = "differences")$group_b, c("source0", "source1"))
  expect_refusal(written(table = "evaluation"), "Run network_evaluation() first")
  expect_refusal(written(tabel = "modules"), "Cannot use 'tabel'")
  path <- withr::local_tempfile(fileext = ".html")
  sets <- list(a = paste0("g", 0:5))
  write_report(fit, path, modules, title = "<b>Mine", gene_sets = sets, traits = data.frame(my_trait = study$x[1, ]))
  page <- readLines(path, warn = FALSE)
  expect_true(any(grepl("&lt;b&gt;Mine", page, fixed = TRUE)) && any(grepl("my_trait", page, fixed = TRUE)))
})

test_that("networks from Python bring their modules, and their data if asked", {
  in_python(
    with_modules, "adata.layers['log'], adata.X = adata.X, adata.X ** 2", "tn.tl.network(adata, 'tissue', layer='log')",
    "tn.tl.modules(adata, min_size=3)"
  )$adata$write_h5ad(path <- withr::local_tempfile(fileext = ".h5ad"))
  fit <- transnet(path, "tissue", assay = "log")
  expect_equal(as.data.frame(network_modules(read_networks(path))), as.data.frame(network_modules(fit, min_size = 3)))
  expect_equal(as.data.frame(network_modules(read_networks(path), "source0"))$target, rep("source0", 12))
  expect_equal(network_pair(read_networks(path, keep_data = TRUE), "g0", "g1"), network_pair(fit, "g0", "g1"))
})
