"""The results that a later command reads, and the folder that it then brings up to date."""

from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import anndata
import click
from anndata import AnnData

from transnet import __version__, _store
from transnet._utils.files import suffix
from transnet._utils.messages import listing
from transnet._utils.parallel import threads
from transnet.cli import _presentation
from transnet.cli._folder import MANIFEST, RunFolder, read_record
from transnet.cli._presentation import Presentation, adding
from transnet.cli._reporting import tell
from transnet.cli._run_options import OVERWRITE, THREADS, files_among, is_default
from transnet.cli._writing import H5AD, check_exportable, write_folder
from transnet.io._write.results import Results

RESULTS = click.argument("results", type=click.Path(exists=True, path_type=Path))
_OUT = click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="The folder to write. By default that of RESULTS."
)
folder_options: Callable[..., Any] = adding((_OUT, *_presentation.OPTIONS, THREADS, OVERWRITE))


@dataclass
class Saved:
    adata: AnnData
    shown: Presentation

    @cached_property
    def results(self) -> Results:
        """What is written. It is to be asked for once the command has made its changes."""
        return self.shown.results(self.adata)

    @property
    def networks(self) -> _store.StoredNetworks:
        return _store.read_networks(self.adata, _store.NETWORKS)

    def as_fitted(self) -> dict[str, Any]:
        """The genes and the options of the stored fit, for a tool that starts from the data."""
        entry = self.networks
        options = {name: entry.params.get(name) for name in ("groupby", "donor_key", "covariates", "layer")}
        return options | {"mask_var": self.adata.var_names.isin(entry.genes.names)}


def read_saved(results: Path) -> AnnData:
    file = _file(results)
    if not file.is_file() or suffix(file) != ".h5ad":
        raise ValueError(f"{str(results)!r} is neither an h5ad file nor a folder of `transnet run`, with {H5AD}.")
    try:
        adata = anndata.read_h5ad(file)
    except (OSError, KeyError, TypeError) as error:
        raise ValueError(f"Cannot read {str(file)!r}: {error}") from error
    if _store.NETWORKS not in (keys := _store.keys_holding(adata, "networks")):
        others = f" Those in {listing(keys)} can be read in Python only." if keys else " Run `transnet run` first."
        raise ValueError(f"{str(file)!r} has no networks in uns[{_store.NETWORKS!r}].{others}")
    return adata


def _file(results: Path) -> Path:
    return results / H5AD if results.is_dir() else results


@contextmanager
def updating(
    options: dict[str, Any], changes: Collection[str] | None, inputs: Iterable[str | None] = (), *, forget: bool = False
) -> Iterator[Saved]:
    """Yield the saved results, and then write what is made from those that the command `changes`. `None` is all."""
    version = _version(file := _file(options["results"]))
    record = read_record(file.parent)
    record = record if file.name == H5AD and H5AD in record.get("files", ()) else {}
    if not (record or options["out"]) and file.is_file():
        raise click.UsageError(f"No {MANIFEST} lists {str(file)!r} as a run's. Name a folder to write with --out.")
    out = options["out"] or file.parent
    in_place = bool(record) and out.resolve() == file.parent.resolve()

    given = {name: value for name, value in options.items() if not is_default(name)}
    remembered = {} if forget else record.get("presentation", record.get("options", {}))
    shown = Presentation.of(remembered | given)
    if gone := [path for path in shown.inputs if not path.is_file()]:
        raise ValueError(
            f"An earlier command used {listing(gone)}, which is gone. Name it again with --enrich or --known, or do "
            "without it by `transnet report --forget`."
        )
    read = [*shown.inputs, *files_among(inputs), *[file] * (not in_place)]
    folder = RunFolder(out, read, overwrite=options["overwrite"])
    with ThreadPoolExecutor(1) as pool:
        is_intact = pool.submit(lambda: in_place and folder.is_intact(H5AD))
        saved = Saved(read_saved(options["results"]), shown)
    folder.check([H5AD])
    is_current = is_intact.result() and record["transnet_version"] == __version__
    if not is_current or shown.changed_since(record):
        shown.check(saved.adata)
    if not is_current:
        check_exportable(saved.adata, saved.networks.networks)
    with threads(options["threads"]):
        yield saved
        tell(f"Writing to {out}")
        changed = {*changes, *saved.shown.changed_since(record)} if is_current and changes is not None else None

        def check_unchanged() -> None:
            if in_place and _version(file) != version:
                raise ValueError(f"Another command changed {str(file)!r} meanwhile. Run this one again.")

        write_folder(saved.results, saved.shown, folder, record, changed=changed, last_check=check_unchanged)


def _version(file: Path) -> list[tuple[int, int]]:
    """Of the results and of their record."""
    return [(one.stat().st_ino, one.stat().st_mtime_ns) for one in (file, file.with_name(MANIFEST)) if one.exists()]
