"""Options that several tools share."""

import numpy as np

from transnet._utils.checks import check_whole
from transnet._utils.terms import option
from transnet.ggm import Recipe
from transnet.tl._inputs.roles import Roles

# h5ad stores a whole number in 64 bits.
_LARGEST_SEED = 2**62


def as_seed(rng: int | np.random.Generator | None) -> int:
    """A seed that can be stored, and that gives each target the same folds whichever others are fitted."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**31))
    return check_whole(rng, "rng", 0, _LARGEST_SEED)


def check_has_sources(roles: Roles, recipe: Recipe) -> None:
    for target in roles.targets:
        if recipe.estimator.sources == "all" and not roles.sources(target):
            raise ValueError(
                f"{option('method', recipe.method)} needs a source, and {target!r} has none. "
                "The default method and 'clime' work on one group."
            )
