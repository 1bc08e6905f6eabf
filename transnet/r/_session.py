"""The embedded R. Only rpy2's low-level interface is used, which has no global conversion rules to disturb."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

_ERRORS = {"package": ImportError, "code": ValueError, "run": RuntimeError}


def call_driver(**arguments: str | float | np.ndarray) -> dict[str, np.ndarray]:
    """Run `driver.R`. The arguments go in as values, never as code."""
    driver = _driver()
    returned = driver(**{name: _to_r(value) for name, value in arguments.items()})
    result = {name: _from_r(value) for name, value in zip(returned.names, returned, strict=True)}
    if "failure" in result:
        kind, message = result["failure"]
        raise _ERRORS[kind](str(message))
    return result


@cache
def _driver() -> Any:
    try:
        from rpy2.situation import get_r_home
    except ImportError as error:
        raise ImportError("tn.r needs the Python package rpy2: pip install rpy2") from error
    if not get_r_home():
        raise RuntimeError("tn.r needs R, which is not on the PATH. Install R, or set R_HOME to its folder.")
    try:
        from rpy2 import rinterface

        if not rinterface.embedded.isinitialized():
            rinterface.initr()
    except Exception as error:  # rpy2 passes on whatever the system's loader raised
        raise RuntimeError(
            f"rpy2 cannot load the R in {get_r_home()}: {error}. With R 4.2 or older, run pip install 'rpy2<3.6'. "
            "Otherwise install rpy2 again for this R, with pip install --force-reinstall --no-cache-dir --no-binary "
            "rpy2-rinterface rpy2, or take both from conda-forge."
        ) from error
    source = rinterface.parse(files(__package__).joinpath("driver.R").read_text())
    return rinterface.baseenv["eval"](source, rinterface.baseenv["new.env"](parent=rinterface.baseenv))


def _to_r(value: str | float | np.ndarray) -> Any:
    from rpy2 import rinterface

    if isinstance(value, str):
        return rinterface.StrSexpVector([value])
    numbers = rinterface.FloatSexpVector.from_memoryview(np.ravel(np.asarray(value, float), order="F").data)
    return rinterface.baseenv["matrix"](numbers, nrow=len(value)) if isinstance(value, np.ndarray) else numbers


def _from_r(vector: Any) -> np.ndarray:
    shape = tuple(vector.do_slot("dim")) if "dim" in vector.list_attrs() else -1
    return np.array(tuple(vector)).reshape(shape, order="F")
