#' Print and summarise networks
#'
#' Neither needs Python.
#'
#' @param x,object The result of [transnet()] or [read_networks()].
#' @param ... Passed on to `print()` for data frames.
#' @return `summary()` returns a data frame with a row for each target: its samples, edges, the sources that were
#'   used, the most connected gene, and the correlation, test and penalty of the fit. `print()` returns `x`, invisibly.
#' @examplesIf reticulate::py_module_available("transnet")
#' study <- simulate_study("block", n_genes = 20, n_sources = 2)
#' summary(transnet(study$x, study$groups))
#' @export
summary.transnet <- function(object, ...) {
  targets <- object$targets
  count <- function(labels) tabulate(match(labels, targets$target), nrow(targets))
  hubs <- object$hubs[object$hubs$degree > 0, ]
  data.frame(
    targets[c("target", "n_samples")],
    n_edges = count(object$edges$target),
    n_sources = count(object$sources$target[object$sources$used]),
    top_hub = hubs[[if ("symbol" %in% names(hubs)) "symbol" else "gene"]][match(targets$target, hubs$target)],
    targets[c("correlation", "test", "penalty")]
  )
}

#' @rdname summary.transnet
#' @export
print.transnet <- function(x, ...) {
  cat(sprintf("Networks of %d genes by %s, at FDR %g\n", length(x$genes), x$params$method, x$params$fdr))
  print(summary(x)[c("target", "n_samples", "n_edges", "n_sources")], row.names = FALSE, ...)
  invisible(x)
}

#' Draw a network
#'
#' Draws Python's `tn.pl.network` on the current graphics device, as an image. For vector graphics or a style of your
#' own, plot [as_igraph()].
#'
#' @param x The result of [transnet()] or [read_networks()].
#' @param target A label. It may be left out if there is only one.
#' @param ... Options of `tn.pl.network`, such as `fdr`.
#' @param dpi The image's dots per inch.
#' @return `x`, invisibly.
#' @examplesIf reticulate::py_module_available("transnet")
#' study <- simulate_study("block", n_genes = 20)
#' plot(transnet(study$x, study$groups, "target"), fdr = 0.05)
#' @export
plot.transnet <- function(x, target = NULL, ..., dpi = 200) {
  target <- single_target(x, target)
  image <- call_python(
    "draw",
    stored = x$stored, target = target, inches = graphics::par("fin"), dpi = py_scalar(dpi, "dpi"),
    options = py_options(list(...))
  )
  margins <- graphics::par(mar = rep(0, 4))
  on.exit(graphics::par(margins))
  graphics::plot.new()
  graphics::plot.window(0:1, 0:1, xaxs = "i", yaxs = "i")
  graphics::rasterImage(grDevices::as.raster(image), 0, 0, 1, 1)
  invisible(x)
}
