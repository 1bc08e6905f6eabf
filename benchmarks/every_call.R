# The R part of every_call.py, which writes the study. It prints each call's name and seconds.
suppressMessages(library(transnet))
table <- read.delim("counts.gct", skip = 2, row.names = 1, check.names = FALSE)
counts <- as.matrix(table[-1])
samples <- read.delim("samples.tsv", row.names = 1)
genes <- rownames(counts)
timed <- function(name, work) {
  time <- system.time(capture.output(value <- suppressWarnings(suppressMessages(work))))
  cat(name, time[["elapsed"]], "\n")
  invisible(value)
}
pdf(NULL)

timed("start_and_simulate_study", simulate_study())
timed("pseudobulk", pseudobulk(counts, samples$tissue, substring(samples$donor, nchar(samples$donor)), min_cells = 1))
own <- samples$tissue == "T0"
timed("combine_datasets", combine_datasets(list(a = counts[, own], b = counts[, !own])))
fit <- timed("transnet", transnet(counts, samples$tissue, target = c("T0", "T1"), donor_key = samples$donor,
                                  normalize = TRUE))
for (name in c("network_edges", "network_hubs", "network_sources", "network_hidden_factors", "network_factors",
               "network_factor_genes", "network_factor_scores", "network_precision", "network_layout", "as_igraph",
               "network_stability", "network_evaluation")) {
  timed(name, get(name)(fit, target = "T0"))
}
modules <- timed("network_modules", network_modules(fit))
timed("network_module_scores", network_module_scores(fit, "T0", modules = modules))
timed("network_enrichment", network_enrichment(fit, "T0", gene_sets = "programmes.gmt", modules = modules))
timed("network_traits", network_traits(fit, samples["age"], modules = modules))
timed("network_known_pairs", network_known_pairs(fit, "programmes.gmt"))
timed("network_pair", network_pair(fit, genes[1], genes[2], "T0"))
timed("network_candidates", network_candidates(fit, genes[1:8], "T0"))
timed("network_sharing", network_sharing(fit))
differences <- timed("network_differences", network_differences(fit, "T0"))
timed("network_rewiring", network_rewiring(differences, "programmes.gmt"))
timed("plot", plot(fit, target = "T0"))
timed("write_report", write_report(fit, "report.html"))
timed("write_network", write_network(fit, "network.xlsx"))
timed("read_networks", read_networks("out/network.h5ad"))
