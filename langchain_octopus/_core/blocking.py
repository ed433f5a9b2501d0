"""Run async code for a sync caller, and blocking code for an async one."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """Run `coroutine` on a thread of its own, since the caller's may be running a loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, asyncio.run, coroutine).result()


def start_daemon(work: Callable[[], T]) -> Future[T]:
    """Start `work` on a daemon thread, for a wait that the caller may give up.

    The threads of asyncio and anyio would keep the process from exiting until `work` ends.
    """
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return future
