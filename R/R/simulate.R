#' Simulate a study with a known network
#'
#' Gaussian samples of a target and of related sources, as in Li, Cai and Li
#' (2023).
#'
#' @param graph `"banded"`, `"block"` or `"random"`.
#' @param ... Options by name, such as `n_genes` (200), `n_target` (150),
#'   `n_source` (300), `n_sources` (5), `n_informative` (all) and the seed `rng`
#'   (0).
#' @return A list of `x`, genes by samples; `groups`, which are `"target"`,
#'   `"source0"`, `"source1"` and so on; and the target's true `precision`
#'   matrix, whose nonzero entries are the edges.
#' @examples
#' table(simulate_study(n_genes = 20, n_sources = 2)$groups)
#' @export
simulate_study <- function(graph = "banded", ...) {
    options <- py_options(list(graph = graph, ...))
    study <- call_python("simulate", options = options)
    genes <- as.vector(study$genes)
    list(
        x = structure(study$x, dimnames = list(genes, c(study$samples))),
        groups = as.vector(study$groups),
        precision = structure(study$precision, dimnames = list(genes, genes))
    )
}
