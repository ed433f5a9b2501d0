"""Mending objects in a forked child, which inherits their locks but none of their threads."""

import os
from typing import Protocol
from weakref import WeakSet


class ForkAware(Protocol):
    """An object that holds something which a child process cannot use."""

    def after_fork(self) -> None: ...


_watched: WeakSet[ForkAware] = WeakSet()


def watch_forks(instance: ForkAware) -> None:
    """Call `instance.after_fork()` in each child that is forked while it lives."""
    _watched.add(instance)


def _after_fork() -> None:
    for instance in list(_watched):
        instance.after_fork()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_after_fork)
