"""Count concordant pairs of samples, 64 to a machine word."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from transnet._utils.compile import kernel, step

_WORDS_IN_TILE = 512  # so that a block of genes stays in the cache


@intrinsic
def _count_bits(typing_context: Any, word: Any) -> Any:
    """The processor's population count, which numba does not expose."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@step
def _net_of_two(rises: np.ndarray, untied: np.ndarray, other_rises: np.ndarray, other_untied: np.ndarray) -> int:
    net = 0
    for w in range(len(rises)):
        counted = untied[w] & other_untied[w]
        net += _count_bits(counted) - 2 * _count_bits(counted & (rises[w] ^ other_rises[w]))  # type: ignore[call-arg]
    return net


@kernel
def net_concordance(start: int, stop: int, rises: np.ndarray, untied: np.ndarray) -> np.ndarray:
    """Concordant less discordant pairs, for rows `start:stop` of the lower triangle of genes x genes.

    Each bit of a gene's row in `rises` and `untied` is one pair of samples.
    """
    counts = np.zeros((stop - start, len(rises)), np.int64)
    for low in range(0, rises.shape[1], _WORDS_IN_TILE):
        high = low + _WORDS_IN_TILE
        for j in range(stop):
            other_rises, other_untied = rises[j][low:high], untied[j][low:high]
            for i in range(max(start, j), stop):
                counts[i - start, j] += _net_of_two(rises[i][low:high], untied[i][low:high], other_rises, other_untied)
    return counts
