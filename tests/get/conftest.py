import numpy as np
import pytest
from planted_modules import Planted

import transnet as tn


@pytest.fixture(scope="package")
def _with_modules():
    adata = Planted(sizes=(30, 20, 12), genes=100, n_target=80, sources=0, loadings=(0.8, 0.9)).draw(0)
    adata.var_names = [f"g{j}" for j in range(100)]
    adata.obs["donor"] = np.arange(80) // 2
    adata.obs["batch"] = np.where(np.arange(80) // 2 % 3, "a", "b")
    tn.tl.network(adata, "tissue", donor_key="donor", covariates="batch")
    tn.tl.modules(adata)
    return adata


@pytest.fixture
def with_modules(_with_modules):
    """40 donors with two samples each. M1 starts at g0, M2 at g30, and M3 at g50."""
    return _with_modules.copy()
