# Rscript bioccheck.R TARBALL: Bioconductor's checks of a new package, without those that go online.
check_offline <- function(tarball) {
  testthat::local_mocked_bindings(
    version = function() package_version("3.16"), # that of Debian 12
    available = function(...) rownames(utils::installed.packages()),
    .package = "BiocManager"
  )
  testthat::local_mocked_bindings(
    checkIsPackageNameAlreadyInUse = function(...) NULL, recommendBiocViews = function(...) NULL,
    .package = "BiocCheck"
  )
  BiocCheck::BiocCheck(
    tarball,
    `new-package` = TRUE, `no-check-deprecated` = TRUE, `no-check-CRAN` = TRUE, `no-check-bioc-help` = TRUE
  )
}

found <- check_offline(commandArgs(trailingOnly = TRUE))
quit(status = found$getNum("error") + found$getNum("warning") > 0)
