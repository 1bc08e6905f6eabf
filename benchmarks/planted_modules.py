"""Simulated studies with known modules. The tests use them too."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

NONE = -1


@dataclass(frozen=True)
class Planted:
    """The last module is the target's alone, and the sources have one that the target lacks."""

    sizes: tuple[int, ...] = (150, 100, 80, 60, 40, 30, 20, 50)
    genes: int = 1000
    n_target: int = 40
    n_source: int = 100
    sources: int = 4
    loadings: tuple[float, float] = (0.4, 0.8)  # each gene's correlation with its module's signal
    related: float = 0.0  # the correlation between the modules' signals
    unrelated_sources: int = 0  # sources whose modules are of other genes
    rewired: bool = False  # in the sources, the genes of the target's own module belong to the other modules

    def draw(self, seed: int) -> AnnData:
        """With the truth in `var["module"]`."""
        rng, own = np.random.default_rng(seed), len(self.sizes) - 1
        module = np.full(self.genes, NONE)
        module[: sum(self.sizes)] = np.repeat(np.arange(own + 1), self.sizes)
        theirs = np.where(module == own, rng.integers(own, size=self.genes) if self.rewired else NONE, module)
        theirs[-self.sizes[-1] :] = own
        loading = rng.uniform(*self.loadings, self.genes)

        def samples(n: int, module: np.ndarray) -> np.ndarray:
            signals = np.sqrt(1 - self.related) * rng.normal(size=(n, own + 1))
            signals += np.sqrt(self.related) * rng.normal(size=(n, 1))
            strength = loading * (module != NONE)
            return signals[:, module] * strength + rng.normal(size=(n, self.genes)) * np.sqrt(1 - strength**2)

        groups = {"target": samples(self.n_target, module)}
        for k in range(self.sources):
            groups[f"source{k}"] = samples(
                self.n_source, rng.permutation(theirs) if k < self.unrelated_sources else theirs
            )
        tissue = np.repeat(list(groups), [len(values) for values in groups.values()])
        obs = pd.DataFrame({"tissue": pd.Categorical(tissue)}, [f"s{i}" for i in range(len(tissue))])
        var = pd.DataFrame({"module": module}, [f"g{j}" for j in rng.permutation(self.genes)])
        return AnnData(np.vstack(list(groups.values())), obs, var)


def best_overlap(found: np.ndarray, genes: np.ndarray) -> float:
    """The largest Jaccard index of the mask `genes` with a module that was found."""
    modules = (found == label for label in np.unique(found[found != NONE]))
    return max(((genes & members).sum() / (genes | members).sum() for members in modules), default=0.0)


def recovery(found: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    from sklearn.metrics import adjusted_rand_score

    overlaps = [best_overlap(found, truth == module) for module in range(truth.max() + 1)]
    return {"ARI": adjusted_rand_score(truth, found), "mean overlap": np.mean(overlaps), "own module": overlaps[-1]}
