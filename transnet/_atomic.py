"""Write a file whole or not at all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from transnet._text import FilePath


def scratch_in(folder: Path) -> TemporaryDirectory[str]:
    """A hidden folder on the same file system, from which a rename is atomic."""
    return TemporaryDirectory(prefix=".transnet-", dir=folder)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a path to write, which becomes `path` if the block succeeds."""
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise ValueError(f"There is no folder {str(path.parent)!r} to write {path.name} in.")
    with scratch_in(path.parent) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        draft.replace(path)
