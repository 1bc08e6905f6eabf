"""Serial numba kernels that release the GIL. Nothing statistical.

A module is imported when it is first used, because numba would be most of the time of `import transnet`.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any


def __getattr__(name: str) -> Any:
    if find_spec(f"{__name__}.{name}") is None:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
