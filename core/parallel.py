"""Independent pieces of work, spread over this machine's cores or over a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from slackwater.core.errors import InputError
from slackwater.core.progress import track

T = TypeVar("T")
R = TypeVar("R")
# Each thread holds a piece in memory, so their number is bounded on large machines too.
MAX_THREADS = 8
_CONNECT_TIMEOUT_S = 10
_cluster: ContextVar[Any] = ContextVar("cluster", default=None)


def on_cluster() -> bool:
    return _cluster.get() is not None


@contextmanager
def using_cluster(address: str | None) -> Iterator[None]:
    """Send each `parallel_map` inside to the Dask scheduler at `address`, if one is given."""
    if not address or on_cluster():
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--dask needs the extra `cluster`; install Slackwater with it") from None
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    token = _cluster.set(client)
    try:
        with client:
            if not client.nthreads():
                raise InputError(f"the Dask scheduler at {address} has no workers")
            yield
    finally:
        _cluster.reset(token)


def parallel_map(
    work: Callable[[T], R],
    pieces: Sequence[T],
    label: str,
    *,
    threads: bool = False,
    processes: bool = False,
) -> Iterator[R]:
    """`work`'s answer for each piece, in order. It may run twice, if a worker is lost.

    Without a cluster the pieces run one by one, or in `threads` if the work releases the GIL, or
    in `processes` if it does not and is worth their start.
    """
    if client := _cluster.get():
        futures = deque(client.submit(work, piece, pure=False) for piece in pieces)
        answers = (futures.popleft().result() for _ in pieces)
    elif threads and len(pieces) > 1:
        answers = _in_threads(work, pieces)
    elif processes:
        # Unlike the standard library's pool, joblib's does not run the user's script again.
        from joblib import Parallel, delayed

        answers = Parallel(-1, return_as="generator")(map(delayed(work), pieces))
    else:
        answers = (work(piece) for piece in pieces)
    return iter(track(answers, label, len(pieces)))


def prefetch(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of them None. A thread makes the next while the last is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def _in_threads(work: Callable[[T], R], pieces: Sequence[T]) -> Any:
    """Only a few answers wait in memory, however slowly they are taken."""
    count = min(os.cpu_count() or 1, MAX_THREADS)
    with ThreadPoolExecutor(count) as pool:
        waiting: deque[Future[R]] = deque()
        for piece in pieces:
            waiting.append(pool.submit(work, piece))
            if len(waiting) > count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
