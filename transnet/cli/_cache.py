"""A place for numba's cache when neither the install nor the home folder can be written, as in a container."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
from numba.misc.appdirs import user_cache_dir

from transnet.cli._folder import nearest_existing


@contextmanager
def writable_cache() -> Iterator[None]:
    """Our kernels do without a cache, but scanpy cannot be imported if numba finds no folder for one."""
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
