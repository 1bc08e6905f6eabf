"""The `transnet` command: a thin layer over `io`, `pp`, `tl` and `pl`."""

import atexit
import gc

import click

from transnet.cli._demo import demo
from transnet.cli._findings import candidates, compare, edges, evaluate, modules, pair, report, sharing, stability
from transnet.cli._reporting import Commands
from transnet.cli._run import run

_COMMANDS = [demo, run, report, edges, pair, candidates, modules, sharing, compare, stability, evaluate]
_SETTINGS = {"help_option_names": ["-h", "--help"], "show_default": True}


@click.group(cls=Commands, commands=_COMMANDS, context_settings=_SETTINGS)
@click.version_option(package_name="transnet")
def main() -> None:
    """Gene networks of one tissue that borrow strength from related tissues.

    Start with `run`. The commands after it take its folder, or an h5ad file with networks, as RESULTS.
    """
    atexit.register(gc.freeze)  # or Python searches every object for garbage as it exits, more than once
