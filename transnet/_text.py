"""Lines of a text file, gzipped or not."""

from __future__ import annotations

import gzip
import os
import zlib
from collections.abc import Generator
from pathlib import Path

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
