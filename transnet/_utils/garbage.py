"""Spare Python's garbage collector the work that finds nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Python looks for garbage after every 700 new objects, and now and then visits all. The tables of genes and the cells
# of a workbook are millions of objects that stay, so those visits would take a fifth of the time.
_NEW_OBJECTS = 200_000


@contextmanager
def rarely_collecting() -> Iterator[None]:
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], _NEW_OBJECTS))  # zero is never
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def without_collecting() -> Iterator[None]:
    """For imports, whose objects all stay."""
    before = gc.get_threshold()
    gc.set_threshold(0)
    try:
        yield
        # They now count as old, which the frequent collections pass over.
        gc.freeze()
        gc.unfreeze()
    finally:
        gc.set_threshold(*before)
