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
from transnet.ggm._factors import Joined, remove_factors
from transnet.ggm._group import Cleaned, Group, Measured, Samples
from transnet.ggm._pairs import EVERY_PAIR, Scope
from transnet.ggm._prepare import prepare
from transnet.ggm._ranking import rank_coexpression, rank_direct
from transnet.ggm._sources import SourceWeights, weigh_sources
from transnet.ggm._sphere import as_source, sphere
from transnet.ggm._statistics import Direct


def clean(samples: Samples, correlation: str = "auto", *, weigh: bool = True, n_hidden: int | None = None) -> Group:
    """A group's samples, with nothing left that ties genes together but their edges."""
    return remove_factors(Joined.of([prepare(samples, correlation, weigh=weigh)]), n_hidden)[0]


def clean_prepared(measured: Measured, prepared: Group, n_hidden: int | None) -> Cleaned:
    """After stage 1, which gives each sample its scores and its weight, and takes out the covariates."""
    joined = Joined.of([prepared])
    [without_factors] = remove_factors(joined, n_hidden)  # 2. take the hidden factors out, for direct edges,
    [sphered] = sphere(joined, [without_factors])  # or turn them down, for co-expression
    rows = prepared.rows.astype(np.float32, copy=False)
    return Cleaned(measured, rows, without_factors.with_scatter(), sphered, as_source(sphered))


class Edges(NamedTuple):
    tests: dict[str, Tests]  # by kind
    checks: GeneChecks | None = None


def find_edges(
    target: Cleaned,
    sources: Sequence[Cleaned],
    scope: Scope = EVERY_PAIR,
    kinds: Sequence[str] = KINDS,
    *,
    confounded: bool = True,
    guide: np.ndarray | None = None,
    weights: SourceWeights | None = None,
) -> Edges:
    """Unless `confounded`, the hidden factors were left in on purpose.

    Without sources, `guide` has lists that the target's neighbours start from.
    """
    own, theirs = target.without_factors, [source.without_factors for source in sources]
    weights, tests, checks = weights or weigh_sources(own, theirs), {}, None  # 3. how much each source counts
    if DIRECT in kinds:
        direct = Direct.of(own, weights.apply(theirs), scope, guide)  # 4. what to hold fixed
        tests[DIRECT] = judge_direct(direct, scope, confounded)
        del direct  # It holds two genes x genes matrices.
    if COEXPRESSION in kinds:
        pooled = pool_sources(target, sources, weights.weight)  # 3. and for which genes
        coexpression = Coexpression.of(target.sphered, pooled, confounded=confounded)  # 5.
        tests[COEXPRESSION], checks = rank_coexpression(coexpression, target.prepared, scope)  # 6. and 7.
    return Edges(tests, checks)


def judge_direct(direct: Direct, scope: Scope, confounded: bool) -> Tests:
    scored = direct.score(confounded=confounded)  # 5. z scores in the target and in the sources, and their null
    return rank_direct(scored, scope)  # 6. from those two to a q-value, 7. if the genes allow it
