"""Mending objects in a forked child, which inherits their locks but none of their threads."""

import ctypes
import os
import threading
from typing import Protocol
from weakref import WeakSet


class ForkAware(Protocol):
    """An object that holds something which a child process cannot use."""

    def after_fork(self) -> None: ...


_watched: WeakSet[ForkAware] = WeakSet()


def watch_forks(instance: ForkAware) -> None:
    """Call `instance.after_fork()` in each child that is forked while it lives."""
    _watched.add(instance)


class ForkSafeLock:
    """A lock that is free in a forked child, whichever thread of the parent held it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        watch_forks(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def after_fork(self) -> None:
        self._lock = threading.Lock()


def never_free(value: object) -> None:
    """Keep `value` even at exit. In a child, its destructor would wait for lost threads."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def _after_fork() -> None:
    for instance in list(_watched):
        instance.after_fork()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_after_fork)
