"""Refuse a job that cannot fit in memory before it starts."""

from __future__ import annotations

import psutil

from transnet.ggm._edge_tests import EDGE_TESTS
from transnet.ggm._group import RANK_METHODS
from transnet.ggm._network import Recipe
from transnet.ggm._pairs import ALL_PAIRS_UP_TO, count_pairs
from transnet.ggm._validation import FOLDS
from transnet.tl._load import reduced_groups
from transnet.tl._roles import Roles
from transnet.tl._study import Study

_STORED_BYTES_PER_PAIR, _WORKING_BYTES_PER_PAIR = 44, 200
_COPIES_OF_SAMPLES = 4


def check_memory(study: Study, roles: Roles, recipe: Recipe, *, keep_samples: bool = False, matrices: int = 0) -> None:
    """`matrices` is how many genes x genes matrices the caller needs, if that is more than the fit."""
    p, labels = len(study.columns), roles.labels
    reduced = set() if keep_samples else reduced_groups(study, labels, recipe)
    rows = sum(FOLDS * p if label in reduced else study.count(label) for label in labels)
    fixed, per_source = recipe.estimator.matrices
    peak = max(fixed + per_source * (len(labels) - 1), EDGE_TESTS[recipe.edge_test].matrices, matrices)
    peak += 8 * (recipe.correlation in RANK_METHODS)
    per_pair = _WORKING_BYTES_PER_PAIR + _STORED_BYTES_PER_PAIR * len(roles.targets)
    needed = 8 * p * (peak * p + _COPIES_OF_SAMPLES * rows) + count_pairs(min(p, ALL_PAIRS_UP_TO)) * per_pair
    if needed > (available := psutil.virtual_memory().available):
        raise ValueError(
            f"{p:,} genes and {len(roles.targets)} target(s) need about {needed / 1e9:.1f} GB of memory with "
            f"method={recipe.method!r}, and {available / 1e9:.1f} GB is free. Keep fewer genes (tn.pp.filter_genes, "
            "tn.pp.select_gene_set or mask_var), fit fewer targets at once, or use a larger machine."
        )
