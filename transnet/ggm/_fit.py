"""The default method, stage by stage. Each stage is one file, with its formula on top. docs/method.md has it in words.

Stages 1 and 2 are done once for each group, and the others for each target. The precision matrix is a separate
estimate, which no edge depends on: see `_estimators/blend.py`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transnet.ggm._check import GeneChecks
from transnet.ggm._coexpression import Coexpression, pool_sources
from transnet.ggm._edges import COEXPRESSION, DIRECT, KINDS, Tests
from transnet.ggm._factors import remove_factors
from transnet.ggm._group import Cleaned, Group, Measured, Samples
from transnet.ggm._pairs import EVERY_PAIR, Scope
from transnet.ggm._prepare import prepare
from transnet.ggm._ranking import rank_coexpression, rank_direct
from transnet.ggm._sources import SourceWeights, weigh_sources
from transnet.ggm._sphere import sphere
from transnet.ggm._statistics import Direct


def clean(samples: Samples, correlation: str = "auto", *, weigh: bool = True, n_hidden: int | None = None) -> Group:
    """A group's samples, with nothing left that ties genes together but their edges."""
    return remove_factors([prepare(samples, correlation, weigh=weigh)], n_hidden)[0]


def clean_prepared(measured: Measured, prepared: Group, n_hidden: int | None) -> Cleaned:
    """After stage 1, which gives each sample its scores and its weight, and takes out the covariates."""
    without_factors = remove_factors([prepared], n_hidden)  # 2. take the hidden factors out, for direct edges,
    sphered = sphere([prepared], without_factors)  # or turn them down, for co-expression
    return Cleaned(measured, prepared, without_factors[0], sphered[0])


class Setting(NamedTuple):
    """What the tests of a target work on. A kind of edge that is not wanted has None."""

    target: Cleaned
    scope: Scope
    direct: Direct | None
    pooled: list[Group] | None  # the sources of co-expression

    def redone(self, target: Cleaned) -> "Setting":
        """For other samples of the target."""
        return self._replace(target=target, direct=self.direct and self.direct.redone(target.without_factors))


class Edges(NamedTuple):
    tests: dict[str, Tests]  # by kind
    checks: GeneChecks | None = None


def set_up(
    target: Cleaned,
    sources: Sequence[Cleaned],
    scope: Scope = EVERY_PAIR,
    kinds: Sequence[str] = KINDS,
    *,
    guide: np.ndarray | None = None,
    weights: SourceWeights | None = None,
) -> Setting:
    """Without sources, `guide` has lists that the target's neighbours start from."""
    own, theirs = target.without_factors, [source.without_factors for source in sources]
    weights = weights or weigh_sources(own, theirs)  # 3. how much each source counts,
    pooled = pool_sources(target, sources, weights.weight) if COEXPRESSION in kinds else None  # and for which genes
    direct = Direct.of(own, weights.apply(theirs), scope, guide) if DIRECT in kinds else None  # 4. what to hold fixed
    return Setting(target, scope, direct, pooled)


def find_edges(setting: Setting, *, confounded: bool = True) -> Edges:
    """Unless `confounded`, the hidden factors were left in on purpose."""
    target, scope, direct, pooled = setting
    tests, checks = dict[str, Tests](), None
    if direct is not None:
        scored = direct.score(confounded=confounded)  # 5. z scores in the target and in the sources, and their null
        tests[DIRECT] = rank_direct(scored, scope)  # 6. from those two to a q-value, 7. if the genes allow it
    if pooled is not None:
        coexpression = Coexpression.of(target.sphered, pooled, confounded=confounded)  # 5.
        tests[COEXPRESSION], checks = rank_coexpression(coexpression, target.prepared, scope)  # 6. and 7.
    return Edges(tests, checks)
