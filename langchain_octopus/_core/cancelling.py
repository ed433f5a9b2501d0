"""Work in a thread that stops when the task that awaits it is cancelled."""

import asyncio
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)


async def to_cancellable_thread(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `asyncio.to_thread`, but cancelling it ends `work` at its next `stop_if_cancelled`."""
    cancelled = threading.Event()

    def run() -> T:
        _cancelled.set(cancelled)  # in the thread's own copy of the context
        return work(*args, **kwargs)

    try:
        return await asyncio.to_thread(run)
    except BaseException:
        cancelled.set()
        raise


def stop_if_cancelled() -> None:
    """Raise `CancelledError` if nobody waits for this thread's work any longer."""
    cancelled = _cancelled.get()
    if cancelled is not None and cancelled.is_set():
        raise asyncio.CancelledError
