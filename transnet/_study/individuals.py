"""What counts as one independent sample: all of a group's samples of one donor, and all replicates of one sample.

Where a group has many cells of too few donors, each cell counts, and only differences within a donor are used.
"""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data.blocks import grouped_sums, stack
from transnet._data.samples import obs_column
from transnet._utils.messages import listing, logger
from transnet._utils.terms import option
from transnet.ggm import MIN_TARGET_SIZE, UNLABELLED, find_replicates

# Finding replicates compares all pairs of samples. In a larger group a few do no harm, and many are refused later.
_MOST_TO_COMPARE = 2000
# With fewer for each donor, samples are more often technical replicates than cells.
_CELLS_PER_DONOR = 10


class Individuals:
    def __init__(self, adata: AnnData, rows: Mapping[str, np.ndarray], donor_key: str | None) -> None:
        self._names, self._rows, self._has_donors = adata.obs_names, rows, donor_key is not None
        self._donors = np.full(adata.n_obs, UNLABELLED) if donor_key is None else _codes(obs_column(adata, donor_key))
        # A sample without a donor counts as a donor of its own.
        own = adata.n_obs + np.arange(adata.n_obs)
        self._by_label = np.where(self._donors != UNLABELLED, self._donors, own)
        counts = {label: len(np.unique(self._by_label[some])) for label, some in rows.items()}
        #: The groups whose cells are the samples.
        self.within_donors = [
            label for label, n in counts.items() if 0 < n < MIN_TARGET_SIZE and len(rows[label]) >= _CELLS_PER_DONOR * n
        ]
        for label in self.within_donors:
            self._by_label[rows[label]] = own[rows[label]]
        self._merged = self._by_label.copy()

    def count(self, label: str) -> int:
        return len(np.unique(self._merged[self._rows[label]]))

    def labelled_count(self, label: str) -> int:
        """The count before any replicates were found."""
        return len(np.unique(self._by_label[self._rows[label]]))

    def has_few_of_each(self, label: str) -> bool:
        """Whether some individuals have several samples, as in a paired design, but not as many as cells would be."""
        return self.count(label) < len(self._rows[label]) < _CELLS_PER_DONOR * self.count(label)

    def of_rows(self, label: str) -> np.ndarray:
        """For each of the group's rows, the position of its individual. Unless some repeat, that is the row's own."""
        found, position = np.unique(self._merged[self._rows[label]], return_inverse=True)
        return position if len(found) < len(position) else np.arange(len(position))

    def first_rows(self, label: str) -> np.ndarray:
        """A row of `obs` for each of the group's individuals."""
        return self._rows[label][np.unique(self.of_rows(label), return_index=True)[1]]

    def donors(self, label: str) -> np.ndarray:
        """Each individual's donor, if it has something in common with that donor's samples in other groups."""
        donors = self._donors[self.first_rows(label)]
        return np.full(len(donors), UNLABELLED) if label in self.within_donors else donors

    def donor_columns(self, label: str) -> np.ndarray:
        """The covariates that leave only differences within donors, if the group needs them."""
        donors = self._donors[self.first_rows(label)]
        return donors[:, None] == np.unique(donors if label in self.within_donors else [])

    def units(self, label: str) -> np.ndarray:
        """For each of the group's rows, a number for its donor or, without one, its individual."""
        if label in self.within_donors:
            return np.unique(self._donors[self._rows[label]], return_inverse=True)[1]
        return self.of_rows(label)

    def shared_donors(self, label: str, other: str) -> float:
        shared = np.intersect1d(self._donors[self._rows[label]], self._donors[self._rows[other]])
        return len(np.setdiff1d(shared, UNLABELLED)) if self._has_donors else np.nan

    def average(self, label: str, chunks: Iterable[np.ndarray]) -> np.ndarray:
        """Each individual's mean of the group's rows, which come in chunks."""
        position = self.of_rows(label)
        counts = np.bincount(position)
        if len(counts) == len(position):
            return stack(list(chunks))
        return grouped_sums(chunks, position) / counts[:, None]

    def merge_replicates(self, label: str, values: Callable[[], np.ndarray], covariates: np.ndarray) -> bool:
        """Count as one the individuals whose `values` repeat, unless their donors differ. Whether any did."""
        firsts = self.first_rows(label)
        donors, own = self._donors[firsts], np.arange(len(firsts))
        if len(firsts) > _MOST_TO_COMPARE or (donors != UNLABELLED).all():
            return False
        repeated = find_replicates(values(), covariates)
        repeated = np.where((donors != UNLABELLED) & (donors != donors[repeated]), own, repeated)
        if not len(later := np.flatnonzero(repeated != own)):
            return False
        pairs = listing((f"{self._names[firsts[repeated[at]]]} and {self._names[firsts[at]]}" for at in later), 3)
        logger.warning(
            f"Averaged {len(later)} sample(s) of {label!r} with the one that each repeats: {pairs}. If they are of "
            f"different people, name each sample's donor with {option('donor_key')}."
        )
        self._merged[self._rows[label]] = self._merged[firsts][repeated][self.of_rows(label)]
        return True


def _codes(column: pd.Series) -> np.ndarray:
    codes, labels = pd.factorize(column)
    blank = [-1, *(at for at, label in enumerate(labels) if not str(label).strip())]
    return np.where(np.isin(codes, blank), UNLABELLED, codes)
