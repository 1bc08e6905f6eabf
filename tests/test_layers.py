import ast
import subprocess
import sys
from pathlib import Path

import pytest

import transnet

ROOT = Path(transnet.__file__).parent
# Modules with a leading underscore at the top are shared by the layer of tl, get, pp and io.
LAYERS = {"ggm._kernels": 0, "_messages": 1, "ggm": 1, "pl": 3, "r": 3, "cli": 4, "__main__": 4, "__init__": 4}
MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")}


def layer(module):
    return next((level for name, level in LAYERS.items() if f"{module}.".startswith(f"{name}.")), 2)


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


@pytest.mark.parametrize("library", ["anndata", "pandas", "matplotlib", "scanpy", "h5py"])
def test_the_mathematics_knows_only_arrays(library):
    assert not [m for m, path in MODULES.items() if layer(m) < 2 and any(n.startswith(library) for n in imports(path))]


def test_importing_loads_nothing_heavy_or_optional():
    heavy = {"cvxpy", "matplotlib", "numba", "rpy2", "scanpy", "sklearn"}
    code = f"import sys, transnet; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
