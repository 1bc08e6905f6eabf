"""Hand blocks of work to the Dask cluster of joblib's active backend."""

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
        arguments = [_send(client, value) for value in shared]
        futures = client.map(partial(_call, function), blocks, shared=arguments, pure=False)
    try:
        yield (future.result() for future in futures)
    finally:
        client.cancel(futures)


def _call(function: Callable[..., Any], block: Any, shared: Sequence[Any]) -> Any:
    return function(block, *shared)


def _send(client: Any, value: Any) -> Any:
    """Send a large object once. It goes as a task, which outlives a lost worker as scattered data would not."""
    if type(value) is list:
        return [_send(client, item) for item in value]
    if getattr(value, "nbytes", 0) < _LARGE_BYTES:
        return value
    key = (client.id, id(value))
    if key not in _sent:
        _sent[key] = client.submit(_identity, value, pure=False)
        weakref.finalize(value, _sent.pop, key)
    return _sent[key]


def _identity(value: Any) -> Any:
    return value
