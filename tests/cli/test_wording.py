"""A remedy that a message names must exist on the command line."""

import ast
import re
from pathlib import Path

import pytest

import transnet
from transnet._store.entries import _WRITERS
from transnet.cli import main
from transnet.cli._reporting import CommandLineTerms, EnrichmentTerms, ReferenceTerms
from transnet.io._write.results import _REMEDIES

ROOT = Path(transnet.__file__).parent
FLAGS = {flag for command in main.commands.values() for p in command.params for flag in (*p.opts, *p.secondary_opts)}
# What a call can be given, where that is not written out in it.
COMPUTED = {
    ("_store/derived.py", "code"): ["tn.tl.modules", "tn.tl.sharing"],
    ("_store/entries.py", "code"): _WRITERS.values(),
    ("_study/scope.py", "option"): ["around", "genes"],
    ("io/_write/results.py", "code"): _REMEDIES.values(),
    ("io/_write/results.py", "option"): ["known", "traits", "around"],
    ("pp/_scaling.py", "option"): ["library_size", "size_factors"],
}
UNREACHABLE = {
    ("pp/_normalize.py", "copy"): "the commands open no backed file",
    ("_store/entries.py", "key"): "the commands read only the keys that they have found",
    ("io/_write/network.py", "table"): "the commands pass no table",
    ("_study/scope.py", "mask_var"): "the commands mask no gene",
    ("get/_enrichment.py", "of"): "the commands name no gene",
    ("get/_candidates.py", "of"): "the commands ask for the genes or the lists, and nothing else",
}


def calls(function):
    """The file, the name and any constant value of each call of a function of `terms`."""
    for path in sorted(ROOT.rglob("*.py")):
        file, tree = path.relative_to(ROOT).as_posix(), ast.parse(path.read_text("utf-8"))
        imports = (node for node in ast.walk(tree) if getattr(node, "module", None) == "transnet._utils.terms")
        spellings = {f"terms.{function}", *(n.asname or n.name for i in imports for n in i.names if n.name == function)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and ast.unparse(node.func) in spellings:
                first, value = node.args[0], getattr(node.args[-1], "value", None) if node.args[1:] else None
                for name in [first.value] if isinstance(first, ast.Constant) else COMPUTED[file, function]:
                    yield file, name, value if isinstance(value, str | bool) else None


def is_on_the_command_line(words):
    commands = re.findall(r"`transnet (\w+)", words)
    return set(re.findall(r"--[a-z0-9-]+", words)) <= FLAGS and set(commands) <= set(main.commands)


@pytest.mark.parametrize("terms", [CommandLineTerms(), EnrichmentTerms()])
def test_each_expression_has_a_wording(terms):
    used = {name for _, name, _ in calls("code")}
    assert {"tn.pp.normalize", "tn.tl.evaluate"} <= used
    assert used - set(terms.expressions) == set()
    assert [words for words in terms.expressions.values() if not is_on_the_command_line(words)] == []


@pytest.mark.parametrize("terms", [CommandLineTerms(), EnrichmentTerms(), ReferenceTerms()])
def test_each_option_has_a_flag(terms):
    used = set(calls("option"))
    assert set(UNREACHABLE) | {("io/_read/tables/layout.py", "header")} <= {(file, name) for file, name, _ in used}
    worded = {terms.option(name, value) for file, name, value in used if (file, name) not in UNREACHABLE}
    assert [words for words in worded if not is_on_the_command_line(words)] == []
