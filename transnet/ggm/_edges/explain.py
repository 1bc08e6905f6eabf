"""What lies between a pair's plain correlation and its partial one."""

from collections.abc import Sequence

import numpy as np

from transnet.ggm._edges.neighbours import Evidence, select_neighbours
from transnet.ggm._groups.group import Group


def given_genes(target: Group, sources: Sequence[Group], pair: np.ndarray) -> np.ndarray:
    """The genes that the default test conditions the pair on."""
    lists = select_neighbours(Evidence.of([target]), Evidence.of(sources) if sources else None, pair, pair[::-1].copy())
    return np.setdiff1d(lists, [-1, *pair])


def condition_in_turn(pair: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take each column of `given` out of the two of `pair`, always the one that moves their correlation most.

    All are centred. Returns the columns in that order, and the correlation before the first and after each.
    """
    columns = np.column_stack([pair, given])
    scatter = columns.T @ columns
    floor, waiting, order = 1e-9 * np.diag(scatter) + 1e-300, list(range(2, len(scatter))), []
    path = [scatter[0, 1] / np.sqrt(scatter[0, 0] * scatter[1, 1])]
    while waiting:
        pivots = np.where(np.diag(scatter) > floor, np.diag(scatter), np.inf)
        left = scatter[:2, :2, None] - scatter[:2, None, waiting] * scatter[None, :2, waiting] / pivots[waiting]
        after = left[0, 1] / np.sqrt(np.maximum(left[0, 0], floor[0]) * np.maximum(left[1, 1], floor[1]))
        best = int(np.argmax(np.abs(after - path[-1])))
        column = waiting.pop(best)
        scatter = scatter - np.outer(scatter[column], scatter[column]) / pivots[column]
        order.append(column - 2)
        path.append(after[best])
    return np.array(order, int), np.array(path)
