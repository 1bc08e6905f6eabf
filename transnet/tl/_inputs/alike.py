"""Read groups that are to be compared."""

from dataclasses import replace

from transnet.ggm import CORRELATIONS, RANK_METHODS, Group, Recipe
from transnet.tl._inputs.load import load
from transnet.tl._inputs.memory import check_memory
from transnet.tl._inputs.roles import Roles
from transnet.tl._inputs.study import Study

# A test of differences needs each sample's residuals, which rank correlations do not have.
COMPARABLE = tuple(name for name in CORRELATIONS if name not in RANK_METHODS)


def load_alike(study: Study, labels: list[str], recipe: Recipe) -> list[Group]:
    """With all their samples and genes, and as normal scores if any of them needs that."""
    roles = Roles(labels, {})
    check_memory(study, roles, recipe, keep_samples=True)
    groups = load(study, roles, recipe, keep_samples=True).groups
    unscored = [label for label in labels if groups[label].correlation != "normal_scores"]
    if 0 < len(unscored) < len(labels):
        scored = replace(recipe, correlation="normal_scores")
        groups |= load(study, Roles(unscored, {}), scored, keep_samples=True).groups
    return [groups[label] for label in labels]
