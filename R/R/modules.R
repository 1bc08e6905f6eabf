#' Modules, their gene sets and their traits
#'
#' A module is a set of genes that rise and fall together in a target. Among
#' more than 2,000 genes it is about one cell type or pathway, and among fewer
#' it is broad, as WGCNA's are.
#'
#' @param fit The result of [transnet()], or of [read_networks()] with
#'   `keep_data = TRUE`.
#' @param target A label or several; `NULL` is all.
#' @param ... Options by name: `min_size` (10), the fewest genes of a module;
#'   `resolution` (1), higher for more and smaller modules; `borrow`, whether
#'   the sources help, which they do only a single target; `rng` and `n_jobs`.
#' @param modules The result of `network_modules()` for this fit, which you may
#'   edit. Or modules of your own: a data frame of `gene` and `module`, labels
#'   that are named by their genes as WGCNA's `colors` are, or a named list of
#'   genes. `NULL` finds the modules with the default options.
#' @param gene_sets A GMT file, a GAF and an OBO file, or a named list of gene
#'   sets. By default, the human GO table that comes with the package.
#' @param fdr The false discovery rate over a target's modules and sets. `NULL`
#'   is that of the fit.
#' @param redundant Also list the sets that nearly repeat a more significant
#'   one.
#' @param of `"modules"`, or `"factors"` for the [hidden
#'   factors][network_factors]. Enrichment also takes `"neighbours"`, for the
#'   partners of each gene of the fit's `around`, or of `gene`.
#' @param gene The genes whose partners to test.
#' @param kind The edges that make a partner: `"coexpression"` or `"direct"`.
#' @param traits The names of columns of the samples' annotations; or a data
#'   frame of traits, with the samples' names as its row names.
#' @return
#' `network_modules()`: a data frame of `target`, `gene`, any `symbol`, `module`
#' and `membership`, the gene's correlation with the mean of its module.
#' [plot()][plot.transnet] draws it. In every table `module` is a factor, with
#' the levels `"M1"`, `"M2"` and so on by number, and `"unassigned"` last.
#'
#' `network_enrichment()`: a data frame with a row for each module and enriched
#' `gene_set`, with the counts of genes, `fold`, `pval`, `qval` and the `genes`.
#' The background is the genes of the fit.
#'
#' `network_traits()`: a data frame with a row for each module and `trait`, or
#' each `level` of one, with `corr`, `pval` and `qval`. The test allows for the
#' fit's covariates and donors.
#'
#' With `of = "factors"`, both have `factor` in place of `module`, and the genes
#' that go `"up"` and `"down"` with a factor are tested apart, by `direction`.
#'
#' `network_module_scores()`: a matrix of one target's samples by its modules.
#' @examples
#' study <- simulate_study("block", n_genes = 20)
#' fit <- transnet(study$x, study$groups, "target")
#' modules <- network_modules(fit, min_size = 3)
#' head(modules)
#' sets <- list(first = paste0("g", 0:3), second = paste0("g", 4:11))
#' network_enrichment(fit, gene_sets = sets, modules = modules)
#' network_traits(fit, data.frame(g0 = study$x["g0", ]), modules = modules)
#' head(network_module_scores(fit, modules = modules))
#' @export
network_modules <- function(fit, target = NULL, ..., modules = NULL) {
    analyse(fit, "modules", list(target = target, modules = modules, ...))
}

# A result of network_modules() whose record agrees with its table.
as_modules <- function(modules, fit) {
    record <- attr(modules, "transnet", exact = TRUE)
    if (is.null(modules) || !is.null(record) && !is_edited(modules)) {
        return(modules)
    }
    network_modules(fit, modules = modules)
}

is_edited <- function(analysis) {
    if (!identical(attr(analysis, "transnet", exact = TRUE)$kind, "modules")) {
        return(FALSE)
    }
    rows <- function(table) paste(table$target, table$gene, table$module)
    stored <- python_table(py_analysis(analysis), "modules", list())
    !setequal(rows(analysis), rows(stored[stored$target %in% analysis$target, ]))
}

#' @rdname network_modules
#' @export
network_enrichment <- function(
    fit, target = NULL, gene_sets = NULL, fdr = NULL, redundant = FALSE,
    modules = NULL, of = "modules", gene = NULL, kind = "coexpression"
) {
    python_table(py_fit(fit, modules = modules), "enrichment", list(
        target = target, source = gene_sets, fdr = fdr, of = of, gene = gene,
        kind = kind, redundant = check_flag(redundant, "redundant")
    ))
}

#' @rdname network_modules
#' @export
network_traits <- function(
    fit, traits, target = NULL, modules = NULL, of = "modules"
) {
    python_table(
        with_traits(py_fit(fit, modules = modules), traits), "traits",
        list(traits = trait_names(traits), target = target, of = of)
    )
}

#' @rdname network_modules
#' @export
network_module_scores <- function(fit, target = NULL, modules = NULL) {
    score_matrix(py_fit(fit, modules = modules), "module_scores", target)
}

score_matrix <- function(fit, name, target) {
    found <- call_python(
        "table",
        fit = fit, name = name, options = py_options(list(target = target))
    )
    scores <- as.matrix(r_table(found$scores, length(found$samples)))
    rownames(scores) <- as.character(found$samples)
    scores
}

trait_names <- function(traits) {
    if (length(dim(traits)) == 2) colnames(traits) else traits
}

# A table of traits joins the fit's annotations by the samples' names.
with_traits <- function(fit, traits) {
    if (length(dim(traits)) == 2) {
        if (is.null(colnames(traits))) abort("traits needs column names.")
        table <- as.data.frame(traits)
        columns <- stats::setNames(lapply(table, py_column), colnames(traits))
        fit$traits <- list(columns = columns, names = as.list(rownames(table)))
    } else if (!is.null(traits) && !is.character(traits)) {
        abort("traits must be the names of columns, or a data frame.")
    }
    fit
}
