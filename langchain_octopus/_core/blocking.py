"""Async code for sync callers."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any


def run_blocking(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """Run `coroutine` on a thread of its own, since the caller's may be running a loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, asyncio.run, coroutine).result()
