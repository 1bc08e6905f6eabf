test_that("only a checkout or a git URL is installed, never a name", {
  withr::local_dir(withr::local_tempdir())
  expect_refusal(install_transnet("transnet"), "neither a git URL nor a checkout")
  dir.create("transnet")
  file.create("transnet/pyproject.toml")
  expect_identical(pip_requirements("transnet"), normalizePath(file.path(getwd(), "transnet")))
  expect_identical(pip_requirements("https://example.org/transnet.git"), "git+https://example.org/transnet.git")
  expect_identical(pip_requirements("git+ssh://example.org/transnet.git"), "git+ssh://example.org/transnet.git")
})

test_that("install_transnet makes an environment that outranks a .venv, but not the user's choice", {
  skip_if_not_installed("callr")
  # A project that needs no index to build: its backend hands over a wheel of one file.
  project <- file.path(withr::local_tempdir(), "it's a checkout")
  dir.create(project)
  writeLines(
    c("[build-system]", "requires = []", "build-backend = 'backend'", "backend-path = ['.']"),
    file.path(project, "pyproject.toml")
  )
  writeLines(con = file.path(project, "backend.py"), r"---(
from zipfile import ZipFile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    with ZipFile(f"{folder}/transnet-0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("transnet.py", "raise ImportError('the test project was imported')")
        wheel.writestr("transnet-0.dist-info/METADATA", "Metadata-Version: 2.1\nName: transnet\nVersion: 0")
        wheel.writestr("transnet-0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("transnet-0.dist-info/RECORD", "")
    return "transnet-0-py3-none-any.whl"
)---")
  python <- reticulate::py_exe()
  withr::local_envvar(
    WORKON_HOME = withr::local_tempdir(), PIP_NO_INDEX = "1", PIP_QUIET = "1", RETICULATE_USE_MANAGED_VENV = "no",
    RETICULATE_PYTHON = NA, RETICULATE_PYTHON_ENV = NA, PYTHON_SESSION_INITIALIZED = NA, VIRTUAL_ENV = NA, PYTHONPATH = NA
  )
  callr::r(function(...) transnet::install_transnet(...), list(project, python = python))
  withr::local_dir(withr::local_tempdir())
  system2(python, c("-m", "venv", "--without-pip", ".venv"))
  start <- function(chosen = NULL) {
    if (!is.null(chosen)) reticulate::use_virtualenv(chosen, required = TRUE)
    failure <- tryCatch(transnet::simulate_study(), transnet_error = conditionMessage)
    list(failure = failure, python = reticulate::py_exe())
  }
  found <- callr::r(start)
  expect_match(found$python, "r-transnet/bin")
  # The copy that the package carries was imported, and lacks its dependencies here.
  expect_match(found$failure, "Run install_transnet().*No module named")
  expect_match(callr::r(start, list("./.venv"))$python, ".venv/bin", fixed = TRUE)
  withr::local_envvar(RETICULATE_PYTHON = file.path(getwd(), ".venv", "bin", "python"))
  expect_match(callr::r(start)$python, ".venv/bin", fixed = TRUE)
})

test_that("loading the package declares Python's dependencies, and does not start it", {
  skip_if_not_installed("callr")
  found <- callr::r(function() {
    library(transnet)
    list(started = reticulate::py_available(), declared = unclass(reticulate::py_require()))
  })
  bridge()
  project <- reticulate::import("tomllib")$loads(
    paste(readLines(file.path(python_folder(), "pyproject.toml")), collapse = "\n")
  )$project
  expect_false(found$started)
  expect_setequal(setdiff(found$declared$packages, "numpy"), project$dependencies)
  expect_identical(found$declared$python_version, project$`requires-python`)
  expect_identical(pip_requirements(NULL), project$dependencies)
  expect_identical(reticulate::import("transnet")$`__version__`, project$version)
  expect_identical(dirname(dirname(reticulate::import("transnet")$`__file__`)), python_folder())
})
