"""The R package from a checkout as Git makes it on Windows, where each link is a small text file."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def rscript(code, folder):
    code = f'.libPaths(c("library", .libPaths())); {code}'
    return subprocess.run(
        ["Rscript", "-e", code], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def test_the_remedy_for_lost_links_installs_the_python_code(tmp_path):
    if not shutil.which("Rscript") or rscript("reticulate::py_require; library(withr)", tmp_path).returncode:
        pytest.skip("needs R with reticulate 1.41")
    checkout = tmp_path / "transnet"
    for folder in ("R", "transnet"):
        shutil.copytree(ROOT / folder, checkout / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", checkout)
    for link in filter(Path.is_symlink, list((checkout / "R").rglob("*"))):
        target = os.readlink(link)
        link.unlink()
        link.write_text(target)
    (tmp_path / "library").mkdir()

    refusal = rscript('install.packages("transnet/R", repos = NULL, type = "source")', tmp_path).stdout
    remedy = re.search(r"source\(.*\)", refusal)[0]
    installed = rscript(f"{remedy}; library(transnet, lib.loc = 'library')", tmp_path)
    assert installed.returncode == 0, installed.stdout
    for file in ("python/pyproject.toml", "python/transnet/ggm/_fit.py", "COPYRIGHTS"):
        assert (tmp_path / "library/transnet" / file).read_bytes() == (ROOT / "R/inst" / file).read_bytes()
