"""The R package words every remedy in its own terms. This needs no R."""

import ast
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WORDING = runpy.run_path(str(ROOT / "R/inst/python/transnet_bridge/wording.py"))
RTerms, reworded = WORDING["RTerms"], WORDING["reworded"]


def remedies():
    """The text that is passed to `code`, and the names of functions in the tables from which it is also called."""
    for path in (ROOT / "transnet").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and ast.unparse(node.func) in ("code", "terms.code"):
                yield from (one.value for one in node.args if isinstance(one, ast.Constant))
            elif isinstance(node, ast.Constant) and re.fullmatch(r"tn\.\w+\.\w+", str(node.value)):
                yield node.value


def test_every_python_expression_has_an_r_wording():
    found = set(remedies())
    assert {"adata.raw.to_adata()", "tn.tl.evaluate"} <= found
    assert not found - set(RTerms.expressions)


def test_the_wordings_name_functions_that_r_exports():
    named = set(re.findall(r"\b(network_\w+|combine_\w+|pseudobulk)\(", " ".join(RTerms.expressions.values())))
    assert named
    assert named <= set(re.findall(r"export\((\w+)\)", (ROOT / "R/NAMESPACE").read_text()))


@pytest.mark.parametrize(
    ("function", "name", "value", "expected"),
    [
        ("fit", "units", "log", 'normalize = list(units = "log")'),
        ("combine", "units", "log", 'units = "log"'),
        ("prepare", "source", None, "gene_set_source"),
        ("table", "source", None, "gene_sets"),
        ("combine", "merge_groups", True, "merge_groups = TRUE"),
    ],
)
def test_an_option_has_the_name_that_the_r_function_gives_it(function, name, value, expected):
    assert RTerms(function).option(name, value) == expected


def test_the_parts_of_an_anndata_are_reworded():
    assert reworded("No sample has a label in obs['a b'].") == "No sample has a label in the column 'a b'."
    assert reworded("Name a target, or pass None for all.") == "Name a target, or pass NULL for all."
    assert reworded("Unknown group 'groupby'.") == "Unknown group 'groupby'."
