"""A lock for each conversation."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from langchain_octopus._core.forking import watch_forks

Lock = TypeVar("Lock")


class Locks(Generic[Lock]):
    """Locks by key. Each exists only while someone holds it or waits for it."""

    def __init__(self, make: Callable[[], Lock]) -> None:
        self._make = make
        self._guard = threading.Lock()
        self._locks: WeakValueDictionary[Hashable, Lock] = WeakValueDictionary()
        watch_forks(self)

    def of(self, key: Hashable) -> Lock:
        with self._guard:
            return self._locks.setdefault(key, self._make())

    def after_fork(self) -> None:
        self._guard = threading.Lock()
        self._locks = WeakValueDictionary()
