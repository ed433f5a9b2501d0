"""The records of the tenants seen lately, kept ready for ranking."""

import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import lru_cache

from langgraph.store.base import BaseStore

from langchain_octopus._core.forking import watch_forks
from langchain_octopus.experience.background import BackgroundThread
from langchain_octopus.experience.shelf import ROOT, Shelf
from langchain_octopus.experience.teaching import model_sketch, same_model
from langchain_octopus.experience.usage import Usage
from langchain_octopus.index.snapshot import Snapshot

_MAX_TENANTS_IN_MEMORY = 256
_FIRST_LOAD_SECONDS = 2.0
_REFRESH_SECONDS = 0.05


@dataclass
class _Tenant:
    shelf: Shelf
    usage: Usage | None = None
    built_from: int = -1
    in_demand: bool = False
    """Whether a turn has asked for `usage` since it was built."""


class Keeper:
    """The shelves of the tenants seen lately, which only `thread` touches."""

    def __init__(self, store: BaseStore, half_life: float, thread: BackgroundThread) -> None:
        self._store = store
        self._half_life = half_life
        self._thread = thread
        # Turns look tenants up too, and this cache is safe to share between threads.
        self._tenant = lru_cache(_MAX_TENANTS_IN_MEMORY)(
            lambda label: _Tenant(Shelf(store, label, half_life))
        )
        self._loading: dict[str, Future[None]] = {}
        watch_forks(self)

    def usage(self, tenant: str, snapshot: Snapshot) -> Usage | None:
        """The tenant's usage, as fresh as a short wait allows."""
        held = self._tenant(tenant)
        # What this process itself has recorded or forgotten is worth the longer wait.
        known = held.built_from == held.shelf.changes
        known = known and self.usage_in_hand(tenant, snapshot) is not None
        busy = self._thread.busy
        loading = self._loading.get(tenant)
        if (loading is None or loading.done()) and (
            loading := self._thread.later(lambda: self.rebuild(tenant, snapshot))
        ):
            self._loading[tenant] = loading
            loading.add_done_callback(lambda _: self._loading.pop(tenant, None))
            # Behind other work, the wait would be for a recording, and none may delay a turn.
            wait([loading], 0 if busy else _REFRESH_SECONDS if known else _FIRST_LOAD_SECONDS)
        held.in_demand = True
        return self.usage_in_hand(tenant, snapshot)

    # What follows runs on the thread.

    def labels(self) -> list[str]:
        """The label of every tenant that has anything stored."""
        spaces = self._store.list_namespaces(prefix=(ROOT,), max_depth=2, limit=10_000_000)
        return [space[1] for space in spaces]

    def shelf(self, tenant: str) -> Shelf:
        shelf = self._tenant(tenant).shelf
        shelf.refresh()
        return shelf

    def rebuild(self, tenant: str, snapshot: Snapshot) -> Usage:
        held = self._tenant(tenant)
        shelf, now = held.shelf, time.time()
        shelf.refresh()
        if (
            held.usage is None
            or held.usage.snapshot is not snapshot
            or held.built_from != shelf.changes
            or now - held.usage.built_at > self._half_life / 100
        ):
            model = model_sketch(snapshot)
            current = (record for record in shelf if same_model(record.model, model))
            held.usage = Usage(current, snapshot, now, self._half_life)
            held.built_from, held.in_demand = shelf.changes, False
        return held.usage

    def prepare(self, tenant: str, snapshot: Snapshot, *, always: bool) -> None:
        """Rebuild after a change, so that the next turn need not. A bulk load does so only once."""
        if always or self._tenant(tenant).in_demand:
            self.rebuild(tenant, snapshot)

    def usage_in_hand(self, tenant: str, snapshot: Snapshot) -> Usage | None:
        usage = self._tenant(tenant).usage
        return usage if usage and usage.snapshot is snapshot else None

    def after_fork(self) -> None:
        self._tenant.cache_clear()
        self._loading = {}
