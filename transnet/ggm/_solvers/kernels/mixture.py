"""The mixture of `_posterior.py`: expectation-maximisation for its weights, and looking pairs up in its tables."""

import numpy as np

from transnet._utils.compile import kernel, step

# It keeps every component possible.
_LEAST_PAIRS = 1e-9


@step
def _expect(counts: np.ndarray, by_size: np.ndarray, mixed: np.ndarray, ratio: np.ndarray, back: np.ndarray) -> None:
    """From sizes x t of the mixture's density in `mixed`, the same of the counts over that density, in `back`."""
    for row in range(len(counts)):
        for t in range(len(ratio)):
            ratio[t] = 0.0
        for size in range(len(mixed)):
            weight = by_size[row, size]
            for t in range(len(ratio)):
                ratio[t] += weight * mixed[size, t]
        for t in range(len(ratio)):
            ratio[t] = counts[row, t] / ratio[t]
        for size in range(len(mixed)):
            weight = by_size[row, size]
            for t in range(len(ratio)):
                back[size, t] += weight * ratio[t]


@step
def _smooth(pairs: np.ndarray, start: int, patterns: int, pseudocounts: np.ndarray, gains: np.ndarray) -> None:
    """Draw each component's pairs towards those of its other sign, and of the other sizes.

    After the null come the target's own edges, and from `start` signs x sizes x patterns. Pattern 0 is absent.
    """
    own, half, present = (start - 1) // 2, (len(pairs) - start) // 2, 0.0
    for k in range(1, own + 1):
        pairs[k] = pairs[k + own] = (pairs[k] + pairs[k + own]) / 2
    for gain in range(1, patterns):
        gains[gain] = 0.0
        for k in range(start + gain, len(pairs), patterns):
            gains[gain] += pairs[k]
        present += gains[gain]
    for up in range(start, start + half, patterns):
        down, of_up, of_down = up + half, 0.0, 0.0
        for gain in range(patterns):
            of_up += pairs[up + gain]
            of_down += pairs[down + gain]
        absent, either = pairs[up] + pairs[down], of_up + of_down
        usual = pseudocounts[2] * (absent + pseudocounts[0]) / (either + pseudocounts[0])
        pairs[up] = of_up * (pairs[up] + usual) / (of_up + pseudocounts[2])
        pairs[down] = of_down * (pairs[down] + usual) / (of_down + pseudocounts[2])
        for gain in range(1, patterns):
            count = pairs[up + gain] + pairs[down + gain] + pseudocounts[1] * gains[gain] / present
            share = count / (either - absent + pseudocounts[1])
            pairs[up + gain] = max(of_up - pairs[up], _LEAST_PAIRS) * share
            pairs[down + gain] = max(of_down - pairs[down], _LEAST_PAIRS) * share


@kernel
def fit_weights(
    weights: np.ndarray,
    counts: np.ndarray,
    untested: float,
    by_size: np.ndarray,
    size_of: np.ndarray,
    by_component: np.ndarray,
    start: int,
    patterns: int,
    pseudocounts: np.ndarray,
    strides: np.ndarray,
) -> None:
    """Improve `weights` in place, once for each stride, from the s x t `counts`.

    The density of component k is ``by_size[s, size_of[k]] * by_component[k, t]``. `pseudocounts` has each size's
    absent pairs, the present ones, and those of each sign.
    """
    (components, width), sizes = by_component.shape, by_size.shape[1]
    mixed, back = np.empty((sizes, width)), np.empty((sizes, width))
    pairs, ratio, gains = np.empty(components), np.empty(width), np.empty(patterns)
    for stride in strides:
        for size in range(sizes):
            for t in range(width):
                mixed[size, t] = back[size, t] = 0.0
        for k in range(components):
            weight, row = weights[k], mixed[size_of[k]]
            for t in range(width):
                row[t] += weight * by_component[k, t]
        _expect(counts, by_size, mixed, ratio, back)
        for k in range(components):
            count, row = 0.0, back[size_of[k]]
            for t in range(width):
                count += row[t] * by_component[k, t]
            pairs[k] = weights[k] * count + _LEAST_PAIRS
        pairs[0] += untested
        _smooth(pairs, start, patterns, pseudocounts, gains)
        total = 0.0
        for k in range(components):
            total += pairs[k]
        for k in range(components):
            weights[k] *= (pairs[k] / total / weights[k]) ** stride


@kernel
def interpolate(tables: np.ndarray, t: np.ndarray, row: np.ndarray, column: np.ndarray, found: np.ndarray) -> None:
    """Fill `found` from the first of two tables where t is not negative, and else from the second, bilinearly."""
    _, rows, columns = tables.shape
    for k in range(len(t)):
        side, i, j = int(t[k] < 0), int(row[k]), int(column[k])
        below, right, down, across = i + (i < rows - 1), j + (j < columns - 1), row[k] - i, column[k] - j
        upper = tables[side, i, j] + across * (tables[side, i, right] - tables[side, i, j])
        lower = tables[side, below, j] + across * (tables[side, below, right] - tables[side, below, j])
        found[k] = upper + down * (lower - upper)


@kernel
def tally(
    losses: np.ndarray, bins: np.ndarray, ends: np.ndarray, counts: np.ndarray, sums: np.ndarray, largest: np.ndarray
) -> None:
    """Count each pair in its bin, in the rows of both its `ends`, and add its loss to the same cells of `sums`."""
    for k in range(len(losses)):
        largest[bins[k]] = max(largest[bins[k]], losses[k])
        for end in range(2):
            counts[ends[end, k], bins[k]] += 1
            sums[ends[end, k], bins[k]] += losses[k]


@kernel
def mean_over_genes(counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """For the list that ends with each bin of `tally`, the mean loss of a gene's pairs, over the genes with any."""
    means, genes = np.empty(counts.shape[1]), np.empty(counts.shape[1])
    for last in range(len(means)):
        means[last] = genes[last] = 0.0
    for gene in range(len(counts)):
        pairs, loss = 0, 0.0
        for last in range(len(means)):
            pairs += counts[gene, last]
            loss += sums[gene, last]
            if pairs:
                means[last] += loss / pairs
                genes[last] += 1
    for last in range(len(means)):
        means[last] /= max(genes[last], 1)
    return means
