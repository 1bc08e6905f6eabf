# WGCNA's modules for each file of samples x genes, written beside it. 0 is unassigned.
# The network is signed. Its power is the first with a scale-free fit of 0.8, or else the one that WGCNA's FAQ gives
# for that many samples. The rest is as in WGCNA's tutorial, but for a least module size that equals transnet's.
suppressMessages(library(WGCNA))
for (path in commandArgs(trailingOnly = TRUE)) {
  x <- as.matrix(read.table(path))
  power <- pickSoftThreshold(x, networkType = "signed", RsquaredCut = 0.8, powerVector = seq(4, 20, 2))$powerEstimate
  if (is.na(power)) power <- c(18, 16, 14, 12)[findInterval(nrow(x), c(20, 30, 41)) + 1]
  found <- blockwiseModules(x, power = power, networkType = "signed", TOMType = "signed", minModuleSize = 10,
                            reassignThreshold = 0, mergeCutHeight = 0.25, pamRespectsDendro = FALSE,
                            numericLabels = TRUE, nThreads = 1)
  writeLines(as.character(found$colors), paste0(path, ".modules"))
}
