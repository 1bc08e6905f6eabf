"""Hand blocks of work to the Dask cluster of joblib's active backend."""

import operator
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from joblib.parallel import get_active_backend

_LARGE_BYTES = 2**16
# The future of each large object that is still alive here, by the client's id and its own.
_sent: dict[tuple[str, int], Any] = {}


def active_client() -> Any | None:
    """The `distributed.Client` of an enclosing ``joblib.parallel_config(backend="dask")``."""
    return getattr(get_active_backend()[0], "client", None)


@contextmanager
def submitted(
    client: Any, function: Callable[..., Any], blocks: Sequence[Any], shared: Sequence[Any]
) -> Iterator[Iterator[Any]]:
    """Submit `function(block, *shared)` for each block, and give the results in order. Leaving cancels the rest."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Dask looks into its arguments, and rebuilds tuples and large keywords. It leaves alone what a partial holds.
        calls = [partial(function, block) for block in blocks]
        columns = [[_send(client, value)] * len(blocks) for value in shared]
        futures = client.map(operator.call, calls, *columns, pure=False)
    try:
        yield (future.result() for future in futures)
    finally:
        client.cancel(futures)


def _send(client: Any, value: Any) -> Any:
    """The value as a task, which outlives a lost worker as scattered data would not. A large one is sent once."""
    if type(value) is list:
        return [_send(client, item) for item in value]
    if (key := (client.id, id(value))) in _sent:
        return _sent[key]
    future = client.submit(partial(_identity, value), pure=False)
    if getattr(value, "nbytes", 0) >= _LARGE_BYTES:
        _sent[key] = future
        weakref.finalize(value, _sent.pop, key)
    return future


def _identity(value: Any) -> Any:
    return value
