"""Run a function over blocks of work: on threads or, inside joblib's Dask backend, on that cluster."""

import operator
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from numbers import Integral
from typing import Any, TypeVar

from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from transnet._utils.machine import configured_jobs, cores, is_watched

Result = TypeVar("Result")
# Up to this many genes a task takes some hundred megabytes at most, and whole tasks keep the threads busier.
_GENES_SIDE_BY_SIDE = 1500
# A smaller value costs less to send to a cluster again than to keep track of.
_LARGE_BYTES = 2**16
# The future of each large object that is still alive here, by the client's id and its own.
_sent: dict[tuple[str, int], Any] = {}


class _State(threading.local):
    threads: int | None = None
    # Set while this thread runs a block: work inside a block is serial, and ends when the event is set.
    stop: threading.Event | None = None


_state = _State()
_blas = cache(ThreadpoolController)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[int]:
    """Use `n_jobs` threads (None: as outside, or all our cores) and keep BLAS from starting more of its own."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a number of threads, or -1 or None for every core, not {n_jobs!r}.")
    if _state.stop is not None:
        yield 1
        return
    outer = _state.threads
    wanted = n_jobs or outer or configured_jobs() or -1
    count = wanted if wanted > 0 else max(cores() + 1 + wanted, 1)
    _state.threads = count
    try:
        with _blas().limit(limits=1, user_api="blas"):
            yield count
    finally:
        _state.threads = outer


def map_threads(
    function: Callable[..., Result], blocks: Sequence[Any], *shared: Any, n_jobs: int | None = None, label: str = ""
) -> list[Result]:
    """`[function(block, *shared) for block in blocks]` on this machine's threads, so blocks may write to `shared`."""
    if _state.stop is not None:
        return [_run_block(function, _state.stop, block, *shared) for block in blocks]
    stop = threading.Event()
    with threads(n_jobs) as count:
        if count == 1 or len(blocks) < 2:
            return _collect((function(block, *shared) for block in blocks), len(blocks), label)
        with ThreadPoolExecutor(count) as pool:
            try:
                results = pool.map(lambda block: _run_block(function, stop, block, *shared), blocks)
                return _collect(results, len(blocks), label)
            finally:
                stop.set()


def map_blocks(
    function: Callable[..., Result], blocks: Sequence[Any], *shared: Any, n_jobs: int | None = None, label: str = ""
) -> list[Result]:
    """As `map_threads`, but on the cluster if there is one. A block should take under a second, for Ctrl-C's sake."""
    client = _active_client()
    if client is None or _state.stop is not None or len(blocks) < 2:
        return map_threads(function, blocks, *shared, n_jobs=n_jobs, label=label)
    with _submitted(client, partial(_run_remote, function), blocks, shared) as results:
        return _collect(results, len(blocks), label)


def map_tasks(
    function: Callable[..., Result], tasks: Sequence[Any], *shared: Any, genes: int, label: str = ""
) -> list[Result]:
    """As `map_blocks`, for tasks that map blocks themselves. On one machine, large ones take turns, to save memory."""
    if genes <= _GENES_SIDE_BY_SIDE or _active_client() is not None:
        return map_blocks(function, tasks, *shared, label=label)
    return _collect((function(task, *shared) for task in tasks), len(tasks), label)


def spans(count: int, width: int) -> list[slice]:
    """`range(count)` in slices of at most `width`, and one empty slice if `count` is zero."""
    width = max(width, 1)
    return [slice(start, min(start + width, count)) for start in range(0, max(count, 1), width)]


def _run_block(function: Callable[..., Result], stop: threading.Event, *arguments: Any) -> Result:
    if stop.is_set():
        raise CancelledError
    outer, _state.stop = _state.stop, stop
    try:
        return function(*arguments)
    finally:
        _state.stop = outer


def _run_remote(function: Callable[..., Result], *arguments: Any) -> Result:
    return _run_block(function, threading.Event(), *arguments)


def _collect(results: Iterable[Result], count: int, label: str) -> list[Result]:
    if _state.stop is not None or count < 2:
        return list(results)
    return list(tqdm(results, desc=label or None, total=count, delay=2, leave=False, disable=not is_watched()))


def _active_client() -> Any | None:
    """The `distributed.Client` of an enclosing ``joblib.parallel_config(backend="dask")``."""
    return getattr(get_active_backend()[0], "client", None)


@contextmanager
def _submitted(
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
