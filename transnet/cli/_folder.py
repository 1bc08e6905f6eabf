"""The folder that the commands fill: its file names, and how one run replaces another."""

import hashlib
import json
import os
import re
import signal
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from transnet._utils.files import scratch_in
from transnet._utils.messages import listing
from transnet._utils.parallel import map_threads

MANIFEST = "run.json"
_LOCK = ".transnet-lock"
_LONGEST_STEM = 80
#: Those of a scheduler and of a closed terminal. They unwind as Ctrl-C does, which removes the scratch files.
STOP_SIGNALS = tuple(one for one in signal.Signals if one.name in ("SIGTERM", "SIGHUP"))


def file_stems(labels: Iterable[str]) -> dict[str, str]:
    """A part of a file name for each label, distinct even where case is ignored.

    >>> file_stems(["Brain - Cortex", "CD4+/CD25 T", "a b", "A/b"])
    {'Brain - Cortex': 'Brain_Cortex', 'CD4+/CD25 T': 'CD4+_CD25_T', 'a b': 'a_b.c8687a08', 'A/b': 'A_b.3646f792'}
    """
    words = {label: re.findall(r"[A-Za-z0-9+-]+", label.replace(" - ", " ")) for label in labels}
    stems = {label: "_".join(parts)[:_LONGEST_STEM] for label, parts in words.items()}
    uses = Counter(stem.casefold() for stem in stems.values())
    return {
        label: stem
        if stem and uses[stem.casefold()] == 1
        else f"{stem}.{hashlib.sha256(label.encode()).hexdigest()[:8]}"
        for label, stem in stems.items()
    }


def nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.absolute().parents) if os.path.exists(folder))


def read_record(folder: Path) -> dict[str, Any]:
    """What an earlier run recorded there. It is empty if there is no record, or another program's."""
    try:
        record = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        return {**record, "files": list(map(str, record["files"]))} if "transnet_version" in record else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def checksum(path: Path) -> str | None:
    """None if there is no such file."""
    # Read whole, or each chunk would wait for the other threads to give up Python's lock.
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


class RunFolder:
    """`inputs` are never changed. Nor is any file that an earlier run did not write, unless `overwrite` is set.

    Nor are the results that another command has written there since this one began.
    """

    def __init__(self, path: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
        self.path, self.inputs, self.overwrite = path, list(inputs), overwrite
        self._record_at_start = _record_version(path)
        # Of each file that the last command would write. Those of results that did not exist have None.
        self._checksums: dict[str, str | None] = read_record(path).get("checksums", {})
        self.is_intact = cache(self._is_intact)
        nearest = nearest_existing(path)
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):  # now, rather than after a long fit
            raise ValueError(f"Cannot write --out, as {str(nearest)!r} is not a writable folder.")
        for source in self.inputs:
            if path.resolve().is_relative_to(source.resolve()):
                raise ValueError(f"--out lies inside the input {str(source)!r}. Choose another folder.")

    def check(self, names: Iterable[str]) -> list[Path]:
        """Refuse unless these files may be written. Return those that would go, the record first."""
        if _record_version(self.path) not in (self._record_at_start, None):
            raise ValueError(
                f"Another command changed {str(self.path)!r} meanwhile, and its results were kept. "
                "Run this one again, or choose another folder for --out."
            )
        earlier = read_record(self.path).get("files", [])
        # File systems may ignore case.
        replaced = {name.casefold() for name in (*names, *earlier, MANIFEST)}
        present = sorted(self.path.iterdir(), key=lambda file: file.name != MANIFEST) if self.path.exists() else []
        going = [file for file in present if file.name.casefold() in replaced]
        for file in going:
            if file.exists() and any(file.samefile(source) for source in self.inputs):
                raise ValueError(f"The output {str(file)!r} is also an input. Choose another folder for --out.")
            if file.is_dir():
                raise ValueError(f"The output {str(file)!r} is a folder. Move it, or choose another --out.")
        if (foreign := [file.name for file in going if file.name not in earlier]) and not self.overwrite:
            raise ValueError(
                f"{str(self.path)!r} holds {listing(foreign)}, which no {MANIFEST} there lists as an earlier run's. "
                "Choose another folder, or pass --overwrite."
            )
        return going

    @contextmanager
    def filling(self, record: Mapping[str, Any], names: Collection[str], kept: Collection[str]) -> Iterator[Path]:
        """Yield a scratch folder for `names`, which replace the earlier files but for `kept` if the block succeeds."""
        self.path.mkdir(parents=True, exist_ok=True)
        with scratch_in(self.path) as scratch:
            try:
                yield scratch
            except OSError as error:
                raise OSError(f"Cannot write to {str(self.path)!r}: {error.strerror or error}.") from error
            new = dict(zip(names, map_threads(checksum, [scratch / name for name in names]), strict=True))
            checksums = new | {name: self._checksums[name] for name in kept}
            # The record goes first and comes last, so a folder that has one is complete.
            present = [*sorted(name for name in names if checksums[name]), MANIFEST]
            files = [name for name in present if name not in kept]
            text = json.dumps({**record, "files": present, "checksums": checksums}, indent=2, default=str)
            (scratch / MANIFEST).write_text(text + "\n", encoding="utf-8")
            (earlier := scratch / ".earlier").mkdir()
            with _locked(self.path):
                going = [file.name for file in self.check(files) if file.name not in kept]
                moves = [(self.path / name, earlier / name) for name in going]
                _move_all_or_none([*moves, *((scratch / name, self.path / name) for name in files)])

    def _is_intact(self, name: str) -> bool:
        """Whether a file is as the last command left it."""
        return name in self._checksums and checksum(self.path / name) == self._checksums[name]


def _record_version(folder: Path) -> tuple[int, bytes] | None:
    """Every command writes the record anew. Its time alone may be too coarse to tell two of them apart."""
    try:
        return (folder / MANIFEST).stat().st_mtime_ns, (folder / MANIFEST).read_bytes()
    except OSError:
        return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Only one process can make a folder, also on a cluster's file system, where locks on files may not hold."""
    try:
        (lock := folder / _LOCK).mkdir()
    except FileExistsError:
        raise ValueError(
            f"Another command is changing {str(folder)!r}. Run this one again, or choose another folder for --out. "
            f"If no other is running, one was killed there: remove {str(lock)!r} and pass --overwrite."
        ) from None
    try:
        yield
    finally:
        lock.rmdir()


@contextmanager
def handling(signals: Iterable[signal.Signals], handler: Any) -> Iterator[None]:
    """A signal that is ignored already, as under nohup, stays so."""
    before = {one: signal.signal(one, handler) for one in signals if signal.getsignal(one) != signal.SIG_IGN}
    try:
        yield
    finally:
        for one, earlier in before.items():
            signal.signal(one, earlier)


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.replace(destination)
    except BaseException:
        with handling((signal.SIGINT, *STOP_SIGNALS), signal.SIG_IGN):
            for source, destination in reversed(begun):
                if not os.path.lexists(source):
                    destination.replace(source)
        raise
