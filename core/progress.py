"""Progress of long work. Code reports it here; a front end decides whether it is shown."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Tracker = Callable[[Iterable[Any], str, int | None], Iterable[Any]]
_tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """The same items, with a progress bar if one is wanted."""
    tracker = _tracker.get()
    if total is None and isinstance(items, Sized):
        total = len(items)
    return tracker(items, label, total) if tracker else items


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw bars on standard error, if it is a terminal, for the work done inside."""
    if _tracker.get() or not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)

    def tracker(items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
        task = bars.add_task(escape(label), total=total)
        try:
            for item in items:
                yield item
                bars.advance(task)
        finally:
            bars.remove_task(task)

    token = _tracker.set(tracker)
    try:
        with bars:
            yield
    finally:
        _tracker.reset(token)
