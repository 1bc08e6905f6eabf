# Calls the authors' functions, and keeps the result of each stage. The value of this file is its last function.

needed <- c("Myfastclime.s", "Trans.CLIME", "Agg", "DB.clime.FDR", "BH.func")

fail <- function(kind, ...) stop(errorCondition(paste0(...), kind = kind, class = "transnet_failure"))

# Only assignments are run, so the packages that the file attaches for its other functions need not be installed.
read_file <- function(path, into) {
  statements <- tryCatch(
    parse(path, keep.source = FALSE),
    error = function(e) fail("code", "Cannot read '", path, "' as R code: ", conditionMessage(e))
  )
  for (statement in statements) {
    if (class(statement)[[1]] %in% c("<-", "=")) eval(statement, into)
  }
}

read_package <- function(into) {
  package <- loadNamespace("TransCLIME")
  for (name in ls(package)) {
    definition <- package[[name]]
    if (is.function(definition)) environment(definition) <- into
    into[[name]] <- definition
  }
}

# A private copy of their functions, which neither sees nor changes the global environment.
load_functions <- function(path) {
  theirs <- new.env(parent = parent.env(globalenv()))
  if (nzchar(path)) read_file(path, theirs) else read_package(theirs)
  if (length(lacking <- setdiff(needed, names(theirs)))) {
    origin <- if (nzchar(path)) paste0("'", path, "'") else "The TransCLIME package"
    fail("code", origin, " does not define ", toString(lacking), ". Pass the authors' CLIME-opt.R as code.")
  }
  if ("fastlp" %in% setdiff(all.names(body(theirs$Myfastclime.s)), names(theirs))) {
    theirs$fastlp <- getExportedValue("fastclime", "fastlp")
  }
  theirs
}

# `fitted` is a 0/1 matrix with a row for each of the target's samples and a column for each split.
fit_and_test <- function(theirs, target, sources, fitted, constant, fdr) {
  # Trans.CLIME drops the flag that tells of a failed programme, so it is noted on the way.
  solver <- theirs$Myfastclime.s
  failed <- character()
  theirs$Myfastclime.s <- function(..., scale = TRUE) {
    solved <- solver(..., scale = scale)
    if (!solved$conv) failed <<- union(failed, if (scale) stage else "divergence")
    solved
  }

  p <- ncol(target)
  clime <- transfer <- aggregated <- array(0, c(ncol(fitted), p, p))
  started <- Sys.time()
  for (split in seq_len(ncol(fitted))) {
    training <- target[fitted[, split] == 1, ]
    stage <- "clime"
    level <- 2 * constant * sqrt(log(p) / nrow(training))
    clime[split, , ] <- theirs$Myfastclime.s(training, diag(p), level)$Theta.hat
    stage <- "transfer"
    transfer[split, , ] <- theirs$Trans.CLIME(training, sources, constant, agg = FALSE, Theta.cl = clime[split, , ])
    aggregated[split, , ] <- theirs$Agg(cbind(clime[split, , ], transfer[split, , ]), target[fitted[, split] == 0, ])
  }
  tests <- theirs$DB.clime.FDR(colMeans(aggregated), target)
  selected <- theirs$BH.func(tests[, 3], fdr)
  seconds <- as.numeric(Sys.time() - started, units = "secs")
  list(
    clime = clime, transfer = transfer, aggregated = aggregated, tests = tests, selected = selected, failed = failed,
    seconds = seconds
  )
}

function(path, ...) {
  tryCatch(
    {
      utils::capture.output(result <- fit_and_test(suppressMessages(load_functions(path)), ...))
      result
    },
    transnet_failure = function(e) list(failure = c(e$kind, conditionMessage(e))),
    packageNotFoundError = function(e) {
      hint <- switch(e$package,
        TransCLIME = " Install it, or pass as code the path of CLIME-opt.R from github.com/saili0103/TransCLIME.",
        fastclime = ' CRAN has archived it, so run remotes::install_version("fastclime", "1.4.1.1") in R.'
      )
      list(failure = c("package", paste0("The R package '", e$package, "' is needed, and R cannot find it.", hint)))
    },
    error = function(e) list(failure = c("run", paste("The authors' code stopped:", conditionMessage(e))))
  )
}
