"""Serial numba kernels that release the GIL.

A module is imported when it is first used, because numba would be most of the time of `import transnet`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["cholesky", "columns", "concordance", "dantzig", "lasso", "mixture", "simplex"]

if TYPE_CHECKING:
    from transnet.ggm._solvers.kernels import cholesky, columns, concordance, dantzig, lasso, mixture, simplex
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")
