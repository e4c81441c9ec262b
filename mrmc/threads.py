"""Run GIL-free kernels on threads, in slices short enough for progress lines and Ctrl-C."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from mrmc.errors import UsageError
from mrmc.machine import available_cores
from mrmc.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_chosen: ContextVar[int | None] = ContextVar("threads", default=None)
_all_cores = cache(available_cores)


def thread_count() -> int:
    return _chosen.get() or _all_cores()


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Within the block, work on `count` threads; None changes nothing."""
    if count is not None and count < 1:
        raise UsageError(f"threads must be at least 1, not {count}.")
    token = _chosen.set(count or _chosen.get())
    try:
        yield
    finally:
        _chosen.reset(token)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on threads, and only a little ahead of the consumer. `work` must not call this itself."""
    threads = thread_count()
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(threads).submit(work, item))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def over_slices(work: Callable[[slice], Result], total: int, step: int, label: str = "") -> list[Result]:
    """`work` on consecutive slices of range(total), each at most `step` long."""
    step = max(1, min(step, -(-total // (2 * thread_count()))))
    slices = [slice(start, min(start + step, total)) for start in range(0, total, step)]
    progress = Progress(label, total)
    results = []
    for part, result in zip(slices, in_parallel(work, slices), strict=True):
        results.append(result)
        if label:
            progress.advance(part.stop - part.start)
    return results


def watched(work: Callable[[], None], label: str, done: Callable[[], int]) -> None:
    """Run one long kernel on another thread, so that this one can report progress and answer Ctrl-C."""
    future, progress = _pool(thread_count()).submit(work), Progress(label)
    while wait([future], timeout=1).not_done:
        progress.advance(done() - progress.done)
    future.result()


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Make the next item on another thread while the consumer works on this one."""
    pool = _pool(thread_count())
    upcoming = pool.submit(next, items, None)
    while (item := upcoming.result()) is not None:
        upcoming = pool.submit(next, items, None)
        yield item


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="mrmc")


# A forked child inherits the pools but none of their threads.
os.register_at_fork(after_in_child=_pool.cache_clear)
