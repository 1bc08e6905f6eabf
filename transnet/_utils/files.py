"""Read the lines of a text file, and write a file whole or not at all."""

import gzip
import os
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

FilePath = str | os.PathLike[str]


class CutShortError(ValueError):
    """A file ends before it should."""


def existing(path: FilePath) -> Path:
    path = Path(path).expanduser()
    if not path.exists():
        raise ValueError(f"There is no file {str(path)!r}.")
    return path


def suffix(path: FilePath) -> str:
    """The suffix that names the format.

    >>> suffix("Brain.v8.GCT.gz")
    '.gct'
    """
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def lines(path: FilePath) -> Generator[str]:
    """Yield each line without its ending."""
    path = existing(path)
    count = 0
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            for line in file:
                count += 1
                yield line.rstrip("\n")
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except EOFError:
        raise CutShortError(f"{path.name} is cut short after {count} lines. Download or copy it again.") from None
    except (OSError, zlib.error) as error:
        raise ValueError(f"Cannot read {path.name}: {error}") from error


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
