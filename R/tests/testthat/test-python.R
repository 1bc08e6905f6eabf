test_that("only a checkout or a git URL is installed, never a name", {
  withr::local_dir(withr::local_tempdir())
  expect_refusal(install_transnet("transnet"), "neither a git URL nor a checkout")
  dir.create("transnet")
  file.create("transnet/pyproject.toml")
  expect_identical(pip_requirement("transnet"), normalizePath(file.path(getwd(), "transnet")))
  expect_identical(pip_requirement("https://example.org/transnet.git"), "git+https://example.org/transnet.git")
  expect_identical(pip_requirement("git+ssh://example.org/transnet.git"), "git+ssh://example.org/transnet.git")
})

test_that("install_transnet makes the environment that the next session finds", {
  skip_if_not_installed("callr")
  skip_without_python()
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
  failure <- callr::r(function() tryCatch(transnet::simulate_study(), transnet_error = conditionMessage))
  expect_match(failure, "Run install_transnet().*the test project was imported")
})

test_that("loading the package neither starts Python nor declares a requirement", {
  skip_if_not_installed("callr")
  found <- callr::r(function() {
    before <- reticulate::py_require()$packages
    library(transnet)
    list(started = reticulate::py_available(), added = setdiff(reticulate::py_require()$packages, before))
  })
  expect_identical(found, list(started = FALSE, added = character()))
})
