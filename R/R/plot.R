#' Draw networks and their analyses
#'
#' Draws one of transnet's plots on the current graphics device: as vector
#' graphics on one such as `pdf()` or `svg()`, and otherwise as an image. The
#' letters are outlines there; for text that can be edited, pass
#' `save = "figure.pdf"`. For a style of your own, plot [as_igraph()].
#'
#' | `type` | shows | options |
#' |---|---|---|
#' | `"network"` | the edges | `gene`, `depth`, `color`, `labels`, `pos` |
#' | `"hubs"` | the most connected genes | `n_genes` |
#' | `"heatmap"` | partial correlations | `genes`, `max_genes` |
#' | `"degrees"` | degrees in two targets | `others` |
#' | `"sources"` | how much each helps | `value` |
#' | `"calibration"` | z scores against the null | |
#' | `"hidden_factors"` | what each is | `n_factors`, `gene_sets`, `traits` |
#' | `"pair"` | why two genes are linked | `gene_a`, `gene_b`, `kind` |
#' | `"modules"` | sizes and central genes | `kind`, `n_genes` |
#' | `"enrichment"` | the modules' gene sets | `gene_sets`, `n_sets`, `of` |
#' | `"traits"` | modules against traits | `traits` |
#' | `"sharing"` | pairs by targets | `kind`, `edges`, `gene`, `max_pairs` |
#'
#' The first four and `"calibration"` take `kind = "coexpression"`.
#' `color` is `"module"` or a column of the genes' annotations. An evaluation
#' takes `value` and `baseline`, and candidates take `gene_set` and `n_genes`.
#' The result of [network_differences()] has two plots:
#'
#' | `type` | shows | options |
#' |---|---|---|
#' | `"differences"` | the pairs that differ | `kind`, `edges`, `labels` |
#' | `"rewiring"` | rewired genes, or rewired `gene_sets` | `n_top` |
#'
#' With `gene`, or with the name of one of `gene_sets` as `gene_set`,
#' `"rewiring"` draws that gene or set in both groups. Differences and sharing
#' draw the kind of edge that their table lists, unless `edges` is `"direct"` or
#' `"coexpression"`; their `kind` is the kind of picture.
#'
#' @param x The result of [transnet()] or [read_networks()]; or that of
#'   [network_modules()], [network_candidates()], [network_sharing()],
#'   [network_differences()] or [network_evaluation()].
#' @param fit The result of [transnet()] or [read_networks()].
#' @param target A label or several. `NULL` is all.
#' @param ... Options of the plot by name: those in the tables, `fdr` and
#'   `save`.
#' @param type One of the plots in the tables.
#' @param modules Modules, as for [network_enrichment()]. `NULL` finds
#'   the modules with the default options, if the plot needs them.
#' @param main A title.
#' @param dpi The dots per inch of an image.
#' @param fdr,kind As in [network_edges()].
#' @return `x`, invisibly. `network_layout()` returns a matrix of every gene's
#'   coordinates, for `pos`, so that separate figures agree.
#' @examples
#' study <- simulate_study("block", n_genes = 20)
#' fit <- transnet(study$x, study$groups, "target")
#' plot(fit, fdr = 0.05, pos = network_layout(fit), main = "A simulation")
#' plot(fit, type = "sources")
#' @export
plot.transnet <- function(
    x, target = NULL, ..., type = "network", modules = NULL, main = NULL,
    dpi = 200
) {
    check_choice(type, "type", c(
        "network", "hubs", "heatmap", "degrees", "sources", "calibration",
        "hidden_factors", "pair", "modules", "enrichment", "traits", "sharing"
    ))
    options <- list(target = target, ...)
    fit <- with_traits(py_fit(x, modules = modules), options[["traits"]])
    options$traits <- trait_names(options[["traits"]])
    draw(fit, type, options, main, dpi)
    invisible(x)
}

#' @rdname plot.transnet
#' @export
plot.transnet_analysis <- function(
    x, ..., type = NULL, main = NULL, dpi = 200
) {
    record <- attr(x, "transnet", exact = TRUE)
    if (is_edited(x)) {
        abort(
            "These modules were edited, so their fit is needed: ",
            'plot(fit, type = "modules", modules = x).'
        )
    }
    if (identical(record$kind, "stability")) {
        graphics::plot(
            abs(x$z), x$stability,
            type = or_else(type, "p"), xlab = "|z|", ylab = "stability",
            main = main, ...
        )
    } else {
        types <- c(record$kind, if (record$kind == "differences") "rewiring")
        type <- check_choice(or_else(type, record$kind), "type", types)
        options <- list(...)
        if (type == record$kind) {
            options$edges <- or_else(options[["edges"]], record$edges)
        }
        draw(py_analysis(x), type, options, main, dpi)
    }
    invisible(x)
}

#' @rdname plot.transnet
#' @export
network_layout <- function(fit, target = NULL, fdr = NULL, kind = "direct") {
    options <- py_options(list(target = target, fdr = fdr, kind = kind))
    places <- call_python("layout", fit = py_fit(fit), options = options)
    structure(places$xy, dimnames = list(c(places$genes), c("x", "y")))
}
