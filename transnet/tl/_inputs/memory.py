"""Refuse a job that cannot fit in memory before it starts."""

from transnet._utils.machine import free_memory
from transnet._utils.terms import code, option
from transnet.ggm import ALL_PAIRS_UP_TO, Recipe, count_pairs
from transnet.tl._inputs.load import pilot_size, reduced_groups
from transnet.tl._inputs.roles import Roles
from transnet.tl._inputs.study import Study

# At most two positions, four numbers in single precision and a weight; and the peak that was measured while testing.
_STORED_BYTES_PER_PAIR, _WORKING_BYTES_PER_PAIR = 21, 160
# The values as read, adjusted, weighted and stacked.
_COPIES_OF_SAMPLES = 4


def check_memory(study: Study, roles: Roles, recipe: Recipe, *, keep_samples: bool = False, matrices: int = 0) -> None:
    """`matrices` is how many genes x genes matrices the caller needs, if that is more than the fit."""
    p, labels = len(study.columns), roles.labels
    reduced = set() if keep_samples else reduced_groups(study, labels, recipe)
    rows = sum(pilot_size(p) if label in reduced else study.count(label) for label in labels)
    peak = max(recipe.peak_matrices(len(labels) - 1), matrices)
    per_pair = _WORKING_BYTES_PER_PAIR + _STORED_BYTES_PER_PAIR * len(roles.targets)
    needed = 8 * p * (peak * p + _COPIES_OF_SAMPLES * rows) + count_pairs(min(p, ALL_PAIRS_UP_TO)) * per_pair
    if needed > (available := free_memory()):
        raise ValueError(
            f"{p:,} genes and {len(roles.targets)} target(s) need about {needed / 1e9:.1f} GB of memory with "
            f"{option('method', recipe.method)}, and {available / 1e9:.1f} GB is free. Keep fewer genes "
            f"({code('tn.pp.filter_genes')}, {code('tn.pp.select_gene_set')} or mask_var), fit fewer targets at once, "
            "or use a larger machine."
        )
