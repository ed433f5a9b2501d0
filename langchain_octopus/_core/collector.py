"""Pausing the garbage collector while many objects, and no garbage, are made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from langchain_octopus._core.forking import watch_forks


class _Pause:
    def after_fork(self) -> None:
        gc.enable()  # the thread that would have done so is not in the child


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the collector, which would scan the new objects again and again and free nothing."""
    if not gc.isenabled():
        yield
        return
    pause = _Pause()
    watch_forks(pause)
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
