"""The default's tests again, on a subsample of the target. The sources keep their weights and their statistics.

Most pairs are far from being edges in the whole target, and cannot become one in a part of it. They serve only to
show the null and the mixture, and a fair sample of them does that too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from transnet.ggm._arrays import gene_order
from transnet.ggm._coexpression import Coexpression, Correlated, pool_sources
from transnet.ggm._edges import COEXPRESSION, DIRECT, Tests
from transnet.ggm._fit import judge_direct
from transnet.ggm._group import Cleaned
from transnet.ggm._pairs import Pairs, Scope
from transnet.ggm._ranking import rank_coexpression
from transnet.ggm._sources import weigh_sources
from transnet.ggm._statistics import Direct, Scored

# So many pairs give the null's spread to two thirds of a percent.
_FAIR_PAIRS = 50_000
# A pair is far from being an edge if neither of its z scores reaches this, nor has a p-value of half the FDR.
_FAR_BELOW = 2.0


@dataclass(frozen=True, eq=False)
class Refit:
    direct: Direct
    pooled: Correlated | None
    sample: (
        tuple[np.ndarray, Pairs] | None
    )  # the genes and the pairs that co-expression is learnt from, if it is wanted
    scope: Scope
    confounded: bool

    @classmethod
    def of(
        cls,
        target: Cleaned,
        sources: Sequence[Cleaned],
        scope: Scope,
        kinds: Sequence[str],
        fdr: float,
        confounded: bool,
    ) -> Self:
        """Only the edges at that `fdr` can be read from its tests."""
        own, theirs = target.without_factors, [source.without_factors for source in sources]
        weights, sample = weigh_sources(own, theirs), None
        direct, pooled = Direct.of(own, weights.apply(theirs), scope), pool_sources(target, sources, weights.weight)
        direct = direct.of_pairs(*_screened(direct.score(confounded=confounded), own.lots, scope, fdr))
        if COEXPRESSION in kinds:
            whole = Coexpression.of(target.sphered, pooled, confounded=confounded)
            sample = whole.sampled, _screened(whole.sample, own.lots, scope, fdr)[0]
        return cls(direct, pooled, sample, scope, confounded)

    def __call__(self, target: Cleaned) -> dict[str, Tests]:
        tests = {DIRECT: judge_direct(self.direct.redone(target.without_factors), self.scope, self.confounded)}
        if self.sample is not None:
            coexpression = Coexpression.of(target.sphered, self.pooled, *self.sample, confounded=self.confounded)
            tests[COEXPRESSION], _ = rank_coexpression(coexpression, target.prepared, self.scope)
        return tests


def _screened(scored: Scored, lots: np.ndarray, scope: Scope, fdr: float) -> tuple[Pairs, np.ndarray | slice]:
    """The pairs to test again, and their mask. Where they are few, or were screened already, that is all."""
    pairs, step = scored.pairs, len(scored.t) // _FAIR_PAIRS
    if step < 2 or len(scored.t) < pairs.total:
        return pairs, slice(None)
    # Each gene gets its share of the fair pairs, whatever the order of the genes.
    place = np.argsort(gene_order(lots))
    fair = (place[pairs.first] + place[pairs.second]) % step == 0
    is_far = np.maximum(np.abs(scored.t), np.abs(scored.s)) < min(_FAR_BELOW, -special.ndtri(fdr / 4))
    is_far[scope.marks(pairs, scored.n_genes)] = False
    kept = fair | ~is_far
    return Pairs(pairs.first[kept], pairs.second[kept], fair[kept], pairs.total, np.flatnonzero(is_far[kept])), kept
