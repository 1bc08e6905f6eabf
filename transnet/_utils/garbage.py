"""Spare Python's garbage collector the work that finds nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Python looks for garbage after every 700 new objects, and now and then visits all. Imports, tables of genes and the
# cells of a workbook are millions of objects that stay, so that took a fifth of their time.
_NEW_OBJECTS = 200_000


@contextmanager
def rarely_collecting() -> Iterator[None]:
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], _NEW_OBJECTS))  # zero is never
    try:
        yield
    finally:
        gc.set_threshold(*before)
