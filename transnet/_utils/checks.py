"""Checks of the numbers and names that users pass as options."""

from collections.abc import Collection
from numbers import Real

import numpy as np

from transnet._utils.messages import unknown

# h5ad stores a whole number in 64 bits.
_LARGEST_SEED = 2**62


def check_choice(value: object, name: str, choices: Collection[object]) -> None:
    if value not in tuple(choices):
        raise unknown(name, value, choices)


def check_whole(value: object, name: str, least: int, most: float = np.inf) -> int:
    """`value` as an int. R passes 5 as 5.0."""
    if not isinstance(value, Real) or not least <= float(value) <= most or not float(value).is_integer():
        limits = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)  # type: ignore[call-overload]


def check_fraction(value: float, name: str, *, allow_one: bool = False) -> float:
    if not isinstance(value, int | float | np.number) or not (0 < value < 1 or (allow_one and value == 1)):
        raise ValueError(f"{name} must be above 0 and {'at most' if allow_one else 'below'} 1, not {value!r}.")
    return value


def check_above(value: float, name: str, bound: float = 0, *, or_equal: bool = False) -> float:
    """`value` as a float, if it is a finite number above `bound`."""
    if not isinstance(value, int | float | np.number) or not (bound < value < np.inf or (or_equal and value == bound)):
        raise ValueError(
            f"{name} must be a finite number {'of at least' if or_equal else 'above'} {bound}, not {value!r}."
        )
    return float(value)


def as_seed(rng: int | np.random.Generator | None) -> int:
    """A seed that can be stored, and that gives each target the same folds whichever others are fitted."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**31))
    return check_whole(rng, "rng", 0, _LARGEST_SEED)
