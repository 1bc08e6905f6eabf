"""What an estimator returns."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Estimate:
    """An estimate of the target's precision matrix."""

    #: For genes of unit variance, column by column as estimated: not symmetric.
    standardised: sparse.csc_array
    #: The genes' standard deviations.
    scale: np.ndarray
    #: The constant c of the penalty ``2 c sqrt(log p / n)``. For a blend of fits, their weighted mean.
    penalty: float
    #: The share of the held-out residual variance that the sources remove, where the method measures that.
    transfer_gain: float = np.nan

    @property
    def precision(self) -> np.ndarray:
        """The estimate in the units of the input."""
        return self.standardised.toarray() / self.scale / self.scale[:, None]
