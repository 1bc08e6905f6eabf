"""Read the lines of a text file, say what another kind is, and write a file whole or not at all."""

import os
import re
import secrets
import shutil
from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO

from isal import igzip, isal_zlib

FilePath = str | os.PathLike[str]
# A tar archive has its signature within this many bytes, and other formats sooner.
_FIRST_BYTES = 512
GZIP = b"\x1f\x8b"
_EXPORT = "Save the table as CSV, TSV or xlsx."
_UNPACK = "Unpack it first."
_SUMMARISE = "Summarise the arrays first, as RMA or limma does."
_FROM_R = "Load it in R, and use transnet's R package or write.csv."

# The first bytes, what the file is, and what to do.
_SIGNATURES = (
    (rb"\xff\xfe|\xfe\xff", "not UTF-8 text, but UTF-16", "Save it with the encoding UTF-8."),
    (GZIP, "compressed with gzip", "Unpack it, or end its name in .gz if it does not."),
    (rb"BZh\d1AY", "compressed with bzip2", _UNPACK),
    (rb"\xfd7zXZ", "compressed with xz", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", _UNPACK),
    (rb".{257}ustar", "a tar archive", _UNPACK),
    (rb"PK\x03\x04.*opendocument", "an OpenDocument file", _EXPORT),
    (rb"PK\x03\x04", "a zip archive", "Unpack it first or, if it is a workbook, end its name in .xlsx."),
    (rb"\xd0\xcf\x11\xe0", "an old Excel (xls) or an encrypted Office file", _EXPORT),
    (rb"\x89HDF", "an HDF5 file", "The ones that can be read end in .h5ad, .loom or, from 10x, .h5."),
    (rb"RD[XA]\d\n", "an RData file of R", _FROM_R),
    (rb"X\n\x00\x00\x00", "an RDS file of R", _FROM_R),
    (rb"PAR1\x15", "a Parquet file", "End its name in .parquet."),
    (rb"ARROW1|FEA1", "a Feather file", "Save it as Parquet."),
    (rb"BAM\x01|CRAM[\x01-\x04]", "a BAM or CRAM file of aligned reads", "Count the reads of each gene first."),
    (rb"\x40\x00\x00\x00\x04|\x3b\x01\x00\x00", "an Affymetrix CEL file", _SUMMARISE),
    (rb"\x93NUMPY", "a NumPy array", _EXPORT),
    (rb"\x80[\x02-\x05]", "a Python pickle", _EXPORT),
    (rb"MATLAB \d\.\d MAT", "a MATLAB file", _EXPORT),
    (rb"SQLite format", "an SQLite database", _EXPORT),
    (rb"%PDF", "a PDF document", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff", "an image", _EXPORT),
    (rb"<Header>", "a NanoString nCounter (RCC) file", "Export a table of genes by samples from nSolver."),
    (rb"(?i)\s*<(\?xml|!doctype|html)", "XML or a web page", "If it was meant to be a table, download it again."),
    (rb"\^(DATABASE|SERIES|DATASET|SAMPLE|PLATFORM) =", "in GEO's SOFT format", "Give the series matrix instead."),
    (rb"\^HEADER|!Checksum", "a SomaScan (ADAT) file", "Export a table of proteins by samples, as SomaDataIO can."),
    (rb"\[CEL\]|ATF\s+1(\.0)?\s*\n|TYPE\ttext\ttext", "the raw scan of one array", _SUMMARISE),
    (rb"%%MatrixMarket", "a sparse matrix", "Name it matrix.mtx, with barcodes.tsv and features.tsv beside it."),
    (rb"(.*?[\x00-\x08]){2}", "a binary file", _EXPORT),
)
_R_SUFFIXES = (".rds", ".rda", ".rdata")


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


@contextmanager
def opened(path: FilePath) -> Iterator[IO[bytes]]:
    """The bytes of a text file, which may be gzipped. A failure to read or decode them names the file."""
    path = existing(path)
    try:
        with (igzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            refuse_other_format(path.name, file.peek(_FIRST_BYTES)[:_FIRST_BYTES])
            yield file
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except EOFError:
        raise CutShortError(f"{path} is cut short. Delete it, and download or copy it again.") from None
    except (OSError, isal_zlib.error) as error:  # type: ignore[misc]
        raise ValueError(f"Cannot read {path}: {error}") from error


def lines(path: FilePath) -> Generator[str]:
    """Yield each line without its ending."""
    with opened(path) as file, TextIOWrapper(file, encoding="utf-8-sig") as text:
        for line in text:
            yield line.rstrip("\n")


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A hidden folder on the same file system, from which a rename is atomic.

    On Windows, what is moved out of a temporary folder would keep that folder's private permissions.
    """
    scratch = folder / f".transnet-{secrets.token_hex(8)}"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a path to write, which becomes `path` if the block succeeds."""
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise ValueError(f"There is no folder {str(path.parent)!r} to write {path.name} in.")
    with scratch_in(path.parent) as scratch:
        draft = scratch / path.name
        yield draft
        draft.replace(path)


def refuse_other_format(name: str, first_bytes: bytes) -> None:
    # These formats are compressed, so their first bytes would name only the compression.
    if name.lower().endswith(_R_SUFFIXES):
        raise ValueError(f"{name} is an RDS or RData file of R. {_FROM_R}")
    if name.lower().endswith(".bam"):
        first_bytes = b"BAM\x01"
    for signature, kind, remedy in _SIGNATURES:
        if re.match(signature, first_bytes.removeprefix(BOM_UTF8).lstrip(b'"'), re.DOTALL):
            raise ValueError(f"{name} is {kind}. {remedy}")
