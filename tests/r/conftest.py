import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

import transnet as tn


@pytest.fixture(scope="session")
def real_r():
    if find_spec("rpy2") is None:
        pytest.skip("needs rpy2")
    if not (shutil.which("R") or os.environ.get("R_HOME")):
        pytest.skip("needs R")
    from rpy2 import robjects

    return robjects.r


@pytest.fixture(scope="session")
def equations(real_r):
    if not real_r("nzchar(system.file(package = 'lpSolve'))")[0]:
        pytest.skip("needs the R package lpSolve")
    return Path(__file__).with_name("equations.R")


@pytest.fixture
def altered(equations, tmp_path):
    """The path of a copy of equations.R with one piece of it replaced."""

    def alter(old, new):
        source = equations.read_text()
        assert source.count(old) == 1
        path = tmp_path / "altered.R"
        path.write_text(source.replace(old, new))
        return path

    return alter


@pytest.fixture
def study():
    return tn.datasets.simulate("block", n_genes=16, n_target=80, n_source=150, n_sources=2, divergence=4)


@pytest.fixture
def reference():
    return Path(__file__).parents[1] / "reference"
