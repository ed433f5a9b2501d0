"""A lock for each conversation."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from langchain_octopus._core.forking import watch_forks

Lock = TypeVar("Lock")


class KeyedLocks(Generic[Lock]):
    """Hands out one lock for each key, which exists only while someone holds or awaits it."""

    def __init__(self, make: Callable[[], Lock]) -> None:
        self._make = make
        self._guard = threading.Lock()
        self._locks: WeakValueDictionary[Hashable, Lock] = WeakValueDictionary()
        watch_forks(self)

    def get(self, key: Hashable) -> Lock:
        with self._guard:
            return self._locks.setdefault(key, self._make())

    def after_fork(self) -> None:
        self._guard = threading.Lock()
        self._locks = WeakValueDictionary()
