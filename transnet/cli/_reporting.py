"""How the commands speak: in flags, a line for each message, and without tracebacks."""

import logging
import os
import signal
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from transnet._utils.garbage import rarely_collecting
from transnet._utils.messages import logger
from transnet._utils.terms import Terms, speaking
from transnet.cli._folder import STOP_SIGNALS, handling, nearest_existing

# The keywords whose flag is not the keyword with dashes.
_FLAGS = {"source": "--gene-set-source", "sources": "--source", "covariates": "--covariate", "groups": "--group"}
_FLAGS |= {"gene_sets": "--enrich", "traits": "--trait"}
# The keywords whose value the flag does not take, or that have no flag.
_IN_WORDS = {"escape_formulas": "--exact-names", "keep_as": "keep_as= of tn.pp.normalize in Python, or use --layer"}
_IN_WORDS |= {"key_added": "key_added= in Python"}
_OTHER_ORGANISM = "source=tn.io.download_go(organism)"


class CommandLineTerms(Terms):
    expressions: Mapping[str, str] = {
        "tn.pp.pseudobulk": "--pseudobulk",
        "tn.pp.normalize": "the command with --units",
        "tn.pp.filter_genes": "--min-expression",
        "tn.pp.select_gene_set": "--gene-set",
        "tn.pp.drop_missing": "naming that group with --target",
        "tn.io.read_expression": "--samples",
        "tn.pp.combine": "--reference",
        "adata.raw.to_adata()": "with --use-raw",
        "adata.var_names_make_unique()": "var_names_make_unique() on the file in Python",
        "scanpy.pp.filter_cells(adata, min_counts=1)": "an editor",
        "scanpy.pp.regress_out": "scanpy's regress_out",
        _OTHER_ORGANISM: "--gene-set-source mouse.gaf --gene-set-source go-basic.obo",
        "tn.pl.layout": "A layout made in Python",
        "tn.get.factors": "factors.tsv",
        "tn.tl.network": "`transnet run`",
        **{
            f"tn.tl.{name}": f"`transnet {name}`"
            for name in ("candidates", "modules", "sharing", "compare", "evaluate")
        },
    }

    words: Mapping[str, str] = {
        "obs": "the sample table",
        "obs column": "column of the samples",
        "obs[{}]": "the column {}",
        "var_names or var[{}]": "the names of the genes, or in a column {}",
        "groupby": "--groupby",
    }

    def option(self, name: str, value: object) -> str:
        if name in _IN_WORDS:
            return _IN_WORDS[name]
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        if value is False:
            return flag.replace("--", "--no-", 1)
        if isinstance(value, list):
            return " ".join(f"{flag} {one!r}" for one in value)
        return flag if value is None or value is True else f"{flag} {value!r}"

    def record(self, key: str) -> str:
        return f"uns[{key!r}] of network.h5ad"


class ReferenceTerms(CommandLineTerms):
    """While a reference is read, to which the flags of DATA do not apply."""

    def option(self, name: str, value: object) -> str:
        if name in ("samples", "groupby", "groups"):
            return super().option(name, value).replace("--", "--reference-", 1)
        if name in ("gene_set", "source", "allow_truncated"):
            return super().option(name, value)
        return f"{Terms().option(name, value)} (in Python's read_expression, saving the reference as h5ad)"


class CandidateTerms(CommandLineTerms):
    """While `run` finds candidates."""

    def option(self, name: str, value: object) -> str:
        return super().option("candidates" if name == "genes" else name, value)


class EnrichmentTerms(CommandLineTerms):
    """While results are written, when the only gene sets are those that the modules are tested for."""

    expressions = {**CommandLineTerms.expressions, _OTHER_ORGANISM: "--enrich mouse.gaf --enrich go-basic.obo"}  # noqa: RUF012

    def option(self, name: str, value: object) -> str:
        return super().option("gene_sets" if name == "source" else name, value)


class Commands(click.Group):
    """Reports any bad input in one line, without the usage text or a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order in which a user needs them."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with rarely_collecting(), _reporting():
                return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(_one_line(error.format_message())) from None
        except (ValueError, OSError, MemoryError) as error:
            raise click.ClickException(_reworded(str(error) or "Out of memory.")) from None


def tell(message: str) -> None:
    click.echo(message, err=True)


class _Messages(logging.Handler):
    """Says each thing once, though a table, its figure and the report each find it."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        self.say(record.getMessage())

    def say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            tell(f"  {_reworded(message)}")


@contextmanager
def _reporting() -> Iterator[None]:
    handler = _Messages()
    logger.addHandler(handler)
    try:
        with (
            handling(STOP_SIGNALS, signal.default_int_handler),
            warnings.catch_warnings(),
            speaking(CommandLineTerms()),
        ):
            warnings.filterwarnings("default", category=UserWarning)
            warnings.showwarning = lambda message, *_, **__: handler.say(f"Warning: {message}")
            yield
    finally:
        logger.removeHandler(handler)


def _reworded(message: str) -> str:
    return _one_line(CommandLineTerms().reworded(message))


def _one_line(message: str) -> str:
    return " ".join(line.strip() for line in message.splitlines())


@contextmanager
def writable_cache() -> Iterator[None]:
    """Our kernels do without a cache, but scanpy cannot be imported if numba finds no folder for one."""
    import numba
    from numba.misc.appdirs import user_cache_dir

    scanpy, before = find_spec("scanpy"), vars(numba.config)["CACHE_DIR"]
    places = [before, user_cache_dir("numba", appauthor=False), *((scanpy and scanpy.submodule_search_locations) or ())]
    if any(place and os.access(nearest_existing(Path(place)), os.W_OK) for place in places):
        yield
        return
    with TemporaryDirectory(prefix="transnet-") as folder:
        numba.config.CACHE_DIR = folder  # type: ignore[attr-defined]
        try:
            yield
        finally:
            numba.config.CACHE_DIR = before  # type: ignore[attr-defined]
