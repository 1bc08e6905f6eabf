#' Write tables, graphs and a report
#'
#' `write_report()` writes one HTML file that works offline, with the networks
#' to explore, the tables and the methods. It holds no expression values, and no
#' names of samples or donors. `write_network()` writes tables, or GraphML for
#' Cytoscape. A file appears whole or not at all.
#'
#' @param fit The result of [transnet()] or [read_networks()].
#' @param path For the report, it ends in `.html`. Otherwise its suffix picks
#'   the format: `.csv` and `.tsv`, which may end in `.gz`, hold one table;
#'   `.xlsx` has a sheet for each; `.graphml` holds the graph.
#' @param target A label or several. `NULL` is all.
#' @param table Write only this one: `"edges"` (the default for CSV and TSV),
#'   `"nodes"`, `"sources"`, `"hidden_factors"`, `"known_pairs"`, `"modules"`,
#'   `"module_scores"`, `"enrichment"`, `"neighbour_enrichment"`, `"traits"`,
#'   `"factors"`, `"factor_genes"`, `"factor_scores"`, `"sharing"`,
#'   `"differences"`, `"rewiring"`, `"rewired_sets"`, `"evaluation"`,
#'   `"candidates"` or `"candidate_sets"`.
#' @param title The heading of the page.
#' @param gene_sets,traits As in [network_enrichment()] and [network_traits()].
#'   The rewired sets are `gene_sets`, or else the modules of the two groups.
#'   They are written if the fit holds the data that were compared.
#' @param known,fdr,kind As in [network_edges()]. `kind` also chooses the pairs
#'   of the sharing and of the differences.
#' @param escape_formulas In CSV and TSV, put an apostrophe before a name that a
#'   spreadsheet would run as a formula.
#' @param ... Results to include, in any order: those of [network_modules()],
#'   [network_sharing()], [network_stability()], [network_differences()] and
#'   [network_evaluation()]. Modules are found with the default options if
#'   `table`, `gene_sets` or `traits` needs them, and for the report of a fit
#'   that holds its data.
#' @return `path`, invisibly.
#' @examples
#' study <- simulate_study("block", n_genes = 20)
#' fit <- transnet(study$x, study$groups, "target")
#' write_network(fit, tempfile(fileext = ".csv"))
#' modules <- network_modules(fit, min_size = 3)
#' write_report(fit, tempfile(fileext = ".html"), modules)
#' @export
write_network <- function(
    fit, path, ..., target = NULL, table = NULL, gene_sets = NULL,
    traits = NULL, known = NULL, fdr = NULL, escape_formulas = TRUE,
    kind = "direct"
) {
    write_results(fit, path, list(...), "write_network", table, list(
        target = target, table = table, gene_sets = gene_sets, traits = traits,
        known = known, fdr = fdr, kind = kind,
        escape_formulas = check_flag(escape_formulas, "escape_formulas")
    ))
}

#' @rdname write_network
#' @export
write_report <- function(
    fit, path, ..., target = NULL, title = "Gene networks", gene_sets = NULL,
    traits = NULL, known = NULL, fdr = NULL, kind = "direct"
) {
    check_fit(fit)
    needs <- if (!is.null(fit[["data"]]) && !is_around(fit)) "modules"
    write_results(fit, path, list(...), "write_report", needs, list(
        target = target, title = check_string(title, "title"),
        gene_sets = gene_sets, traits = traits, known = known, fdr = fdr,
        kind = kind
    ))
}

write_results <- function(fit, path, analyses, name, needs, options) {
    check_fit(fit)
    traits <- options[["traits"]]
    options$traits <- trait_names(traits)
    if (is.null(options[["table"]])) {
        has_sets <- !is.null(options[["gene_sets"]]) && !is_around(fit)
        needs <- c(
            needs, if (!is.null(traits)) "traits", if (has_sets) "enrichment"
        )
    }
    analyses <- lapply(analyses, function(analysis) {
        is_table <- all(c("gene", "module") %in% names(analysis))
        if (is_table) as_modules(analysis, fit) else analysis
    })
    fit <- with_traits(py_fit(fit), traits)
    fit$parts <- analysis_records(compact(analyses))
    call_python(
        "write",
        fit = fit, name = name, needs = as.list(needs),
        path = path.expand(check_string(path, "path")),
        options = py_options(options)
    )
    invisible(path)
}

is_around <- function(fit) !is.null(fit$params[["around"]])

analysis_records <- function(analyses) {
    records <- lapply(analyses, attr, "transnet", exact = TRUE)
    if (any(strays <- vapply(records, is.null, NA))) {
        named <- setdiff(as.character(names(analyses)[strays]), "")
        abort(
            if (length(named)) paste0("Cannot use ", quoted(named), ". "),
            "After path come the whole results of network_modules() and its ",
            "relatives, and options by their full names."
        )
    }
    unname(records)
}
