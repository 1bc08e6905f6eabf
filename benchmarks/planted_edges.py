"""Simulated tissues with the same network, or with edges that one alone has. The tests use them too."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

# Each joins two chains, in one tissue.
SPECIFIC = {(f"g{5 * k}", f"g{5 * k + 29}"): f"t{k % 3}" for k in range(6)}
_COMMON_EDGE, _SPECIFIC_EDGE = 0.35, 0.5


@dataclass(frozen=True)
class Tissues:
    """Chains of five genes, in every tissue."""

    tissues: int = 5
    samples: int = 150
    genes: int = 60
    donor_share: float = 0.0  # the share of variance that a donor carries into each tissue
    floor: float = 0.0  # the share of each gene's values that are tied at its lowest
    factors: int = 0  # hidden ones, with other loadings in each tissue

    def draw(self, seed: int, *, specific: bool) -> AnnData:
        rng, shape = np.random.default_rng(seed), (self.samples, self.genes)
        links = np.diag(-_COMMON_EDGE * (np.arange(1, self.genes) % 5 > 0), 1)
        donors, blocks = rng.normal(size=shape), []
        for k in range(self.tissues):
            own = links.copy()
            for (a, b), tissue in SPECIFIC.items():
                own[int(a[1:]), int(b[1:])] = -_SPECIFIC_EDGE * (specific and tissue == f"t{k}")
            root = np.linalg.cholesky(np.linalg.inv(np.eye(self.genes) + own + own.T))
            values = (
                np.sqrt(self.donor_share) * donors + np.sqrt(1 - self.donor_share) * rng.normal(size=shape)
            ) @ root.T
            values += rng.normal(size=(self.samples, self.factors)) @ rng.normal(0, 0.7, (self.factors, self.genes))
            blocks.append(np.maximum(values, special.ndtri(self.floor) * values.std(axis=0)))
        rows = np.arange(self.tissues * self.samples)
        obs = {
            "tissue": [f"t{k}" for k in rows // self.samples],
            "donor": rows % self.samples if self.donor_share else rows,
        }
        return AnnData(
            np.vstack(blocks), pd.DataFrame(obs, rows.astype(str)), {"var_names": [f"g{j}" for j in range(self.genes)]}
        )
