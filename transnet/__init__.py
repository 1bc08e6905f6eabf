"""Gene networks of one tissue that borrow strength from related tissues."""

from importlib.metadata import version

from transnet._utils.garbage import rarely_collecting

with rarely_collecting():
    from transnet import datasets, get, ggm, io, pl, pp, r, tl

__version__ = version("transnet")
__all__ = ["datasets", "get", "ggm", "io", "pl", "pp", "r", "tl"]
