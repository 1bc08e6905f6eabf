"""Pairs of genes, and which are kept when there are too many."""

import numpy as np

from transnet._utils.parallel import map_threads, spans
from transnet.ggm._arrays import spread_genes
from transnet.ggm._groups.group import strip_width

# Two million pairs are as many as are worth testing and storing for a target.
ALL_PAIRS_UP_TO = 2000
_STRONGEST = 1_700_000


def count_pairs(p: int) -> int:
    return p * (p - 1) // 2


def unscreened_genes(p: int) -> np.ndarray:
    """The genes all of whose pairs are kept, whatever their statistics."""
    return np.arange(p) if p <= ALL_PAIRS_UP_TO else spread_genes(p)


def pair_keys(first: np.ndarray, second: np.ndarray, p: int) -> np.ndarray:
    return np.minimum(first, second) * p + np.maximum(first, second)


def kept_pairs(p: int, *screened: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of the unscreened genes and those whose keys are given, in order."""
    genes = unscreened_genes(p)
    first, second = (genes[side] for side in np.triu_indices(len(genes), 1))
    if not screened:
        return first, second
    keys = np.sort(np.concatenate([first * p + second, *screened]))
    return np.divmod(keys[np.diff(keys, prepend=-1) > 0], p)


def most_correlated(rows: np.ndarray, count: int) -> np.ndarray:
    """The keys of about `count` pairs of columns with the largest absolute cosine."""
    n, p = rows.shape
    unit = (rows / np.maximum(np.linalg.norm(rows, axis=0), 1e-12)).astype(np.float32)
    pilot = np.abs(unit[:, spread_genes(p)].T @ unit)
    least = np.quantile(pilot, max(1 - count / count_pairs(p), 0))

    def strip_keys(strip: slice) -> np.ndarray:
        first, second = np.nonzero(np.abs(unit[:, strip].T @ unit[:, strip.start :]) > least)
        return ((first + strip.start) * p + second + strip.start)[first < second]

    return np.concatenate(map_threads(strip_keys, spans(p, strip_width(n, p)), label="Screening pairs"))


def strongest_pairs(z: np.ndarray, p: int) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray] | None]:
    """From the z of all pairs, the mask of those that are kept and, unless that is all, their genes."""
    if p <= ALL_PAIRS_UP_TO:
        return np.ones(len(z), bool), None
    first, second = np.triu_indices(p, 1)
    keep = is_unscreened(p, first, second)
    keep[np.argpartition(-np.abs(z), _STRONGEST)[:_STRONGEST]] = True
    return keep, (first[keep], second[keep])


def is_unscreened(p: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mask of the pairs of unscreened genes, which are a fair sample of all pairs."""
    unscreened = np.isin(np.arange(p), unscreened_genes(p))
    return unscreened[first] & unscreened[second]
