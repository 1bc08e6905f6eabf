import doctest
import inspect
import re

import pytest

import transnet as tn
from transnet._utils.docs import shared_parameters

PUBLIC = {
    f"{area}.{name}": member
    for area in ("io", "pp", "tl", "get", "pl", "r")
    for name in getattr(tn, area).__all__
    if inspect.isfunction(member := getattr(getattr(tn, area), name))
}
NEED_THE_INTERNET_OR_THE_AUTHORS_CODE = {"io.download_go", "r.cross_check", "r.run_authors"}


def sections(name):
    _, *parts = re.split(r"\n\n(\w+)\n-{3,}\n", inspect.getdoc(PUBLIC[name]))
    return dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_and_the_result_are_described(name):
    found = sections(name)
    entries = re.findall(r"^(\S.*)\n    \S", found["Parameters"], flags=re.MULTILINE)
    assert sorted(", ".join(entries).split(", ")) == sorted(inspect.signature(PUBLIC[name]).parameters)
    assert found["Returns"].strip()


@pytest.mark.parametrize("name", PUBLIC)
def test_an_example_that_runs_calls_the_function(name):
    examples = doctest.DocTestParser().get_examples(sections(name)["Examples"])
    if name not in NEED_THE_INTERNET_OR_THE_AUTHORS_CODE:
        examples = [example for example in examples if not example.options.get(doctest.SKIP)]
    assert any(f"tn.{name}(" in example.source for example in examples)


def test_a_mistyped_shared_entry_fails_on_import():
    def function():
        """$no_such_entry"""

    with pytest.raises(KeyError, match="no_such_entry"):
        shared_parameters(function)
