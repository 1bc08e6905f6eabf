"""Each donor's part in a partial correlation. Sums of their squares give variances that assume no distribution."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from transnet.ggm._groups.group import Group

# Even the same donors measured twice leave a difference some variance.
MOST_OVERLAP = 0.95


def to_donors(groups: Sequence[Group]) -> list[sparse.csr_array]:
    """For each group, its rows x all donors. A row without a label is a donor of its own."""
    codes = np.concatenate([group.donors.codes for group in groups])
    labelled = np.concatenate([group.donors.labelled for group in groups])
    donor = np.unique(np.where(labelled, codes, codes.max() + 1 + np.arange(len(codes))), return_inverse=True)[1]
    whole = sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), donor)))
    ends = np.cumsum([len(group.rows) for group in groups])
    return [whole[end - len(group.rows) : end] for group, end in zip(groups, ends, strict=True)]


def influence(residuals: np.ndarray, common: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Pairs x samples: each sample's part in the correlation's departure from `common`, centred.

    It is taken at the groups' common correlation, so that one which a few samples make cannot look certain.
    """
    x, y = residuals
    parts = x * y - common[:, None] * (x**2 + y**2) / 2
    return (parts - parts.mean(axis=1, keepdims=True)) * np.sqrt(variance / x.shape[1])[:, None]
