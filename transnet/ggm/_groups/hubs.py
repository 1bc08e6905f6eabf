"""Tell a hub from a hidden factor. Both move many genes, but a hub is one of the genes, and explains the rest."""

import numpy as np

# A hub has at least this leverage on the loadings, and this multiple of the mean. That spares most genes the search.
_LEAST_LEVERAGE, _TIMES_MEAN = 0.15, 2.5
_REWEIGHTINGS = 12
# A gene follows a direction if its loading has this z score, and a hub has at least a few followers.
_FOLLOWING_Z, _LEAST_FOLLOWERS = 3.5, 3
# Given a hub, its followers keep little of their covariance. One that more than 40% of the genes follow is more
# likely a good marker of a factor, and must leave less than one gene's noise.
_MOST_LEFT, _MOST_FOLLOWING = 0.35, 0.4
# Two genes can mark one direction. Their slight difference must not count as a second hub, and free a true factor.
_MOST_REPEATED = 0.5
_LEAST_NOISE = 1e-3


def hub_directions(rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A row for each hub: the combination of the orthonormal `scores` that is the hub's own variation."""
    loadings = rows.T @ scores
    z = loadings / np.sqrt(np.maximum(1 - (loadings**2).sum(axis=1) / len(rows), _LEAST_NOISE))[:, None]
    leverage, found = (np.linalg.qr(z)[0] ** 2).sum(axis=1), np.empty((0, scores.shape[1]))
    for gene in np.argsort(-leverage)[
        : min(scores.shape[1], (leverage >= max(_LEAST_LEVERAGE, _TIMES_MEAN * leverage.mean())).sum())
    ]:
        direction = _sparsest_direction(z, gene)
        followers = np.setdiff1d(np.flatnonzero(np.abs(z @ direction) > _FOLLOWING_Z), gene)
        if len(followers) < _LEAST_FOLLOWERS or ((found @ direction) ** 2).sum() > _MOST_REPEATED:
            continue
        genes = np.r_[gene, followers]
        others = loadings[genes] - np.outer(loadings[genes] @ direction, direction)
        left, strength = _covariance_left(np.corrcoef(rows[:, genes].T - others @ scores.T))
        if left < _MOST_LEFT and (len(followers) <= _MOST_FOLLOWING * len(z) or left * strength < 1):
            found = np.vstack([found, direction])
    return found


def _sparsest_direction(z: np.ndarray, gene: int) -> np.ndarray:
    """The unit combination of factors on which `gene` loads, and few other genes do, by Cauchy's reweighting."""
    weights = np.ones(len(z))
    for _ in range(_REWEIGHTINGS):
        direction = np.linalg.lstsq(z.T @ (z * weights[:, None]), z[gene])[0]
        direction /= np.linalg.norm(direction)
        weights = 1 / (1 + (z @ direction) ** 2 / 2)
    return direction


def _covariance_left(corr: np.ndarray) -> tuple[float, float]:
    """What the other genes share given the first, relative to what they share through it, and that over their noise."""
    slopes = corr[0, 1:]
    squares = slopes @ slopes
    left = (slopes @ corr[1:, 1:] @ slopes - squares) / (squares**2 - (slopes**4).sum()) - 1
    return left, (slopes**2 / np.maximum(1 - slopes**2, _LEAST_NOISE)).sum()
