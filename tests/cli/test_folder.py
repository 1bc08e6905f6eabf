"""Two commands in one folder, and a command that is stopped while it moves its files."""

import signal
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

import transnet as tn
from transnet.cli import main

RUN = ["run", "data.h5ad", "--units", "log", "--figures", "none", "--no-modules", "--target"]
FIRST, SECOND = [*RUN, "target", "--out", "out"], [*RUN, "source0", "--out", "out", "--overwrite"]


def transnet(arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def contents():
    """With any folder that was left behind."""
    return {file.name: file.is_dir() or file.read_bytes() for file in Path("out").iterdir()}


def files():
    return {name: content for name, content in contents().items() if content is not True}


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tn.datasets.simulate("block", n_genes=12, n_sources=2).write_h5ad("data.h5ad")


def once_before(monkeypatch, owner, name, action, when=lambda *_: True):
    original = getattr(owner, name)

    def late(*arguments, **options):
        if when(*arguments):
            monkeypatch.setattr(owner, name, original)
            action()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, late)


@pytest.mark.parametrize(
    ("earlier", "slow", "quick"),
    [
        (None, SECOND, FIRST),
        (FIRST, SECOND, FIRST),
        (FIRST, SECOND, ["pair", "out", "g0", "g1"]),
        (FIRST, ["report", "out"], SECOND),
        ([*RUN, "target", "--out", "other"], ["report", "other", "--out", "out"], SECOND),
    ],
)
def test_the_slower_of_two_commands_stops_and_the_quicker_keeps_its_results(earlier, slow, quick, monkeypatch):
    assert earlier is None or transnet(earlier).exit_code == 0
    seen = []
    once_before(
        monkeypatch,
        Path,
        "write_bytes",
        lambda: seen.extend([transnet(quick).exit_code, files()]),
        when=lambda path, _: path.name == "results.xlsx",
    )
    result = transnet(slow)
    assert (result.exit_code, "Another command changed" in result.stderr) == (1, True)
    assert seen == [0, contents()]


def test_a_command_does_not_move_its_files_among_those_of_another(monkeypatch):
    seen = []
    once_before(
        monkeypatch,
        Path,
        "replace",
        lambda: seen.append(transnet(SECOND)),
        when=lambda _, destination: Path(destination) == Path("out/run.json"),
    )
    assert transnet(FIRST).exit_code == 0
    assert (seen[0].exit_code, "Another command is changing" in seen[0].stderr) == (1, True)
    assert b"source0" not in files()["edges.tsv"]
    assert contents() == files()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("name", ["edges.tsv", "run.json"])
def test_a_command_that_is_stopped_among_its_moves_leaves_the_folder_as_it_was(stop, name, monkeypatch, request):
    # A shell ignores Ctrl-C in what it starts in the background.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    assert transnet(FIRST).exit_code == 0
    before = contents()
    once_before(
        monkeypatch,
        Path,
        "replace",
        lambda: signal.raise_signal(stop),
        when=lambda _, destination: Path(destination) == Path("out", name),
    )
    assert transnet(SECOND).exit_code == 1
    assert contents() == before
    assert transnet(SECOND).exit_code == 0
