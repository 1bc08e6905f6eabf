"""The options that say what a folder of results shows. A later command on that folder remembers them."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click
from anndata import AnnData
from click import option

from transnet import _store
from transnet._data import plain
from transnet._data.samples import obs_column
from transnet._genes.membership import ResultGenes, collect
from transnet._genes.symbols import known_symbols
from transnet._utils.terms import speaking
from transnet.cli._folder import checksum
from transnet.cli._reporting import EnrichmentTerms
from transnet.get._known import known_keys
from transnet.ggm import DIRECT, KINDS
from transnet.io._write.results import Results

_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True)
KIND = option(
    "--kind",
    type=click.Choice(KINDS),
    default=DIRECT,
    help="The edges to show: direct ones hold the other genes fixed, and coexpression does not. A fit finds both.",
)
OPTIONS = (
    KIND,
    option("--trait", "traits", multiple=True, help="A column of the samples to test the modules against; repeat."),
    option("--enrich", multiple=True, type=_FILE, help="Sets to test modules or partners for, in place of GO."),
    option("--known", type=_FILE, help="A table of known pairs of genes, to mark and count among the edges."),
    option("--title", default="Gene networks", help="The heading of the report."),
    option("--figures", type=click.Choice(["png", "pdf", "svg", "none"]), default="png", help="Their format."),
    option("--exact-names", is_flag=True, help="Put no apostrophe before names such as '+/+' in the tables."),
)


@dataclass(frozen=True)
class Presentation:
    kind: str = DIRECT
    traits: Sequence[str] = ()
    enrich: Sequence[str] = ()
    known: str | None = None
    title: str = "Gene networks"
    figures: str = "png"
    exact_names: bool = False
    pairs: Sequence[Sequence[str]] = ()

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Presentation":
        return cls(**{field.name: options[field.name] for field in fields(cls) if field.name in options})

    @property
    def inputs(self) -> list[Path]:
        return [Path(name) for name in (*self.enrich, self.known) if name]

    @property
    def checksums(self) -> dict[str, list[str | None]]:
        """Of the files that each option names."""
        return {"enrich": [checksum(Path(name)) for name in self.enrich], "known": [checksum(Path(self.known or ""))]}

    def changed_since(self, record: Mapping[str, Any]) -> set[str]:
        """The options that are not as an earlier command recorded them, or whose files are not."""
        now = json.loads(json.dumps(vars(self)))
        changed = {name for name, value in now.items() if record["presentation"].get(name) != value}
        return changed | {name for name, value in self.checksums.items() if record["inputs"].get(name) != value}

    def results(self, adata: AnnData) -> Results:
        extras = self.enrich or None, self.traits or None, self.known
        return Results(adata, None, None, _store.NETWORKS, *extras, pairs=self.pairs, kind=self.kind)

    def check(self, adata: AnnData) -> None:
        """Refuse a mistyped column or an unusable file now, rather than after a long fit."""
        for name in self.traits:
            obs_column(adata, name)
        symbols = known_symbols(adata)
        genes = _store.Genes(plain.strings(adata.var_names), None if symbols is None else plain.strings(symbols))
        if self.enrich:
            with speaking(EnrichmentTerms()):
                collect(self.enrich, ResultGenes(adata, genes.names, genes.symbols))
        if self.known:
            known_keys(adata, genes, self.known)


def adding(options: Iterable[Callable[..., Any]]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """One decorator for several of click's."""

    def add_all(command: Callable[..., None]) -> Callable[..., None]:
        for add in reversed(list(options)):
            command = add(command)
        return command

    return add_all
