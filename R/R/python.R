session <- new.env(parent = emptyenv())

abort <- function(...) stop(errorCondition(paste0(...), class = "transnet_error"))

quoted <- function(names) toString(encodeString(names, quote = "'"), width = 200)

# There is no py_require() here: it would fetch whichever package has the name "transnet" in the public index.
bridge <- function() {
  if (is.null(session$bridge)) {
    # The first import is what makes reticulate look for the environment "r-transnet".
    tryCatch(reticulate::import("transnet")$tl, error = function(e) {
      abort(
        "Cannot load the Python package transnet. Run install_transnet() on a checkout or git URL of its ",
        "repository, or set RETICULATE_PYTHON to a Python that has it; then restart R.\n", conditionMessage(e)
      )
    })
    session$bridge <- reticulate::import_from_path("transnet_bridge", system.file("python", package = "transnet"))
  }
  session$bridge
}

# Call a function of inst/python/transnet_bridge.py, and signal what Python said.
call_python <- function(.function, ...) {
  outcome <- bridge()$call(.function, list(...))
  for (text in outcome$messages) message(text)
  for (text in outcome$warnings) warning(warningCondition(text, class = "transnet_warning"))
  if (!is.null(outcome$error)) abort(outcome$error)
  outcome$value
}

#' Set up Python
#'
#' Installs the Python half of transnet, with its dependencies, into a virtual environment. Run it once, and again to
#' upgrade. Python itself, 3.11 or newer, must be installed already.
#'
#' reticulate finds the environment `"r-transnet"` by itself. To use another Python that has transnet, set the
#' environment variable `RETICULATE_PYTHON`, or call [reticulate::use_python()] before anything starts Python.
#'
#' @param source The folder of a checkout of the transnet repository, or its git URL. A bare package name is refused,
#'   because transnet is in no package index.
#' @param envname The name or path of the virtual environment.
#' @param python The Python from which a new environment is made.
#' @return The path of the environment's Python, invisibly.
#' @examples
#' \dontrun{
#' install_transnet("~/transnet")
#' }
#' @export
install_transnet <- function(source, envname = "r-transnet", python = reticulate::virtualenv_starter(">=3.11")) {
  requirement <- pip_requirement(source)
  if (!reticulate::virtualenv_exists(envname)) {
    if (is.null(python)) abort("Found no Python 3.11 or newer. Install one, or give its path as python.")
    reticulate::virtualenv_create(envname, python, packages = FALSE)
  }
  interpreter <- reticulate::virtualenv_python(envname)
  if (system2(interpreter, c("-m", "pip", "install", "--upgrade", shQuote(requirement))) != 0) {
    abort("pip could not install ", quoted(source), ": see its output above.")
  }
  message("Installed. If Python has run in this R session, restart R.")
  invisible(interpreter)
}

# An absolute path or a URL, neither of which pip looks up by name.
pip_requirement <- function(source) {
  check_string(source, "source")
  if (grepl("^(git\\+)?(https?|ssh|file)://", source)) {
    return(sub("^(git\\+)?", "git+", source))
  }
  if (!file.exists(file.path(source, "pyproject.toml"))) {
    abort(quoted(source), " is neither a git URL nor a checkout of transnet, the folder that holds pyproject.toml.")
  }
  normalizePath(source)
}
