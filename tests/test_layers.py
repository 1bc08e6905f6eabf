import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import transnet

ROOT = Path(transnet.__file__).parent
LAYERS = {
    **{"_utils": 0, "ggm._solvers.kernels": 0, "ggm._arrays": 1, "ggm._solvers": 2, "ggm._matrices": 2},
    **{"ggm._group": 3, "ggm._edges": 3, "ggm._pairs": 4, "ggm._donors": 4, "ggm._estimators": 5},
    **{f"ggm._{stage}": 6 for stage in ("prepare", "factors", "sources", "neighbours", "statistics", "posterior")},
    **{f"ggm._{stage}": 6 for stage in ("sphere", "coexpression", "null", "check", "ranking")},
    **{"ggm._fit": 7, "ggm": 8, "_data": 9, "_genes": 10, "_store": 11, "_study": 12},
    **{"pp": 13, "get": 13, "tl": 14, "pl": 16, "r": 16, "io": 17, "datasets": 18, "cli": 19},
    **{"__main__": 19, "__init__": 19},
}
MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")}


def layer(module):
    return next((level for name, level in LAYERS.items() if f"{module}.".startswith(f"{name}.")), LAYERS["__init__"])


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down():
    upward = [
        (module, name)
        for module, path in MODULES.items()
        for name in imports(path)
        if name.split(".")[0] == "transnet" and layer(name.partition(".")[2] or "__init__") > layer(module)
    ]
    assert not upward


def test_outer_code_uses_the_one_face_of_ggm():
    outer = {module: path for module, path in MODULES.items() if not module.startswith("ggm")}
    assert not [module for module, path in outer.items() if any("ggm._" in name for name in imports(path))]


def test_one_file_touches_the_private_parts_of_anndata():
    private = re.compile(r"\._(init_as_actual|adata_ref|oidx|vidx)")
    assert [module for module, path in MODULES.items() if private.search(path.read_text("utf-8"))] == ["_data.views"]


@pytest.mark.parametrize("library", ["anndata", "pandas", "matplotlib", "scanpy", "h5py"])
def test_the_mathematics_knows_only_arrays(library):
    assert not [
        m
        for m, path in MODULES.items()
        if layer(m) <= LAYERS["ggm"] and any(n.startswith(library) for n in imports(path))
    ]


def test_importing_loads_nothing_heavy_or_optional():
    heavy = {"bokeh", "cvxpy", "igraph", "matplotlib", "numba", "rpy2", "scanpy", "sklearn"}
    code = f"import sys, transnet; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
