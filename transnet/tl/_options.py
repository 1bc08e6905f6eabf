"""Options that several tools share."""

from __future__ import annotations

from numbers import Integral
from typing import Literal

import numpy as np

from transnet.ggm._network import Recipe
from transnet.tl._roles import Roles

Method = Literal[
    "trans_clime",
    "trans_clime_paper",
    "trans_clime_authors",
    "clime",
    "pooled_clime",
    "scaled_lasso",
    "glasso",
    "scad",
    "multitask_glasso",
]
Correlation = Literal["auto", "pearson", "normal_scores", "spearman", "kendall"]


def as_seed(rng: int | np.random.Generator | None) -> int:
    """A seed that can be stored, and that gives each target the same folds whichever others are fitted."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**31))
    if not isinstance(rng, Integral) or not 0 <= rng < 2**63:
        raise ValueError(f"rng must be a whole number from 0, a NumPy generator or None, not {rng!r}.")
    return int(rng)


def check_count(value: int, name: str, least: int) -> None:
    if not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_has_sources(roles: Roles, recipe: Recipe) -> None:
    for target in roles.targets:
        if recipe.estimator.sources == "all" and not roles.sources(target):
            raise ValueError(
                f"method={recipe.method!r} needs a source, and {target!r} has none. "
                "The default method and 'clime' work on one group."
            )
