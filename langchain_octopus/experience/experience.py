"""`Experience`: selection that learns from use."""

import logging
import time
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from types import EllipsisType
from typing import Self

from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.experience.background import BackgroundThread
from langchain_octopus.experience.keeper import Keeper
from langchain_octopus.experience.record import TOLD, Record
from langchain_octopus.experience.shelf import Shelf, label
from langchain_octopus.experience.stores import SqliteFile
from langchain_octopus.experience.teaching import Use, model_sketch, records_of, same_model
from langchain_octopus.experience.usage import Usage
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.snapshot import Snapshot

logger = logging.getLogger(__name__)

Tenants = str | EllipsisType | None
"""One tenant; `None` for requests that name none; or `...` for all."""

_FADED = 0.05


class ExperienceStats(BaseModel, frozen=True):
    """What is stored. A record is one kind of request with one tool."""

    records: int
    failures: int
    dormant: int
    """Records that do not count: their tool is gone, or another embedding model made them."""
    tenants: int
    tools: dict[str, int]
    """Capability id to its number of records, the most first."""


class Experience:
    """Remembers which tools served which requests, and ranks them higher for similar ones.

    Args:
        index: The catalog.
        store: Any LangGraph store. The default is SQLite beside an index on disk, else memory.
        half_life: How long it takes a record that is not reinforced to lose half its weight.
        max_records: The most records for each tenant. The weakest go first.
        keep_text: Store each request's text, so that records can outlive a change of model.

    Example:
        ```python
        middleware = OctopusMiddleware(index, experience=Experience(index))
        ```
    """

    def __init__(
        self,
        index: OctopusIndex,
        store: BaseStore | None = None,
        *,
        half_life: timedelta = timedelta(days=30),
        max_records: int = 10_000,
        keep_text: bool = False,
    ) -> None:
        if not isinstance(index, OctopusIndex) or not isinstance(store, BaseStore | None):
            raise ConfigurationError("Experience takes an OctopusIndex and a LangGraph BaseStore.")
        if not isinstance(half_life, timedelta) or half_life <= timedelta(0) or max_records < 1:
            raise ConfigurationError("Pass a positive half_life=timedelta(...) and max_records=.")
        index.snapshot(refresh=False)  # a mistyped path fails here, before any file is made
        self.index = index
        if store is None:
            store = InMemoryStore() if index.folder is None else SqliteFile(index.folder)
        # SQLite forbids carrying a connection across a fork.
        self._disconnect = store.disconnect if isinstance(store, SqliteFile) else lambda: None
        self._half_life = half_life.total_seconds()
        self._max_records = max_records
        self._keep_text = keep_text
        self._thread = BackgroundThread(before_fork=self._disconnect)
        self._keeper = Keeper(store, self._half_life, self._thread)

    def record(
        self,
        request: str,
        capability_ids: Iterable[str],
        *,
        success: bool = True,
        tenant: str | None = None,
    ) -> None:
        """Say that these tools served `request`, or did not. It outweighs what is inferred.

        It returns once the record is stored. If the store fails, that is logged, not raised.

        Raises:
            StorageError: After `close`.
        """
        if not isinstance(request, str) or isinstance(capability_ids, str):
            raise ConfigurationError(
                'Pass a text and a list: record("Book a taxi", ["book_taxi"]).'
            )
        snapshot, ids = self.index.snapshot(), list(capability_ids)
        known = [snapshot.by_id.get(key) or snapshot.by_name.get(key) for key in ids]
        if None in known:  # not an error: an update may have removed it since it ran
            logger.warning("Not recorded: the index has no tool %r.", ids[known.index(None)])
        ids = [capability.capability_id for capability in known if capability]
        use, name = Use(request, ids, TOLD if success else -TOLD), _label(tenant)
        self._thread.attempt(lambda: self._learn(use, name))

    def linked(self, capability_id: str, *, tenant: str | None = None) -> dict[str, float]:
        """The tools that are used together with this one, each with a strength from 0 to 1."""
        snapshot, name = self.index.snapshot(), _label(tenant)
        self.index.get_tool(capability_id)  # raises if there is none
        return self._thread.run(lambda: self._keeper.rebuild(name, snapshot).linked(capability_id))

    def stats(self, *, tenant: Tenants = ...) -> ExperienceStats:
        """Count the records of one tenant, or of all."""
        snapshot = self.index.snapshot()
        shelves = self._thread.run(lambda: [list(shelf) for shelf in self._shelves(tenant)])
        records = [record for shelf in shelves for record in shelf]
        return ExperienceStats(
            records=len(records),
            failures=sum(record.weight < 0 for record in records),
            dormant=sum(_is_dormant(record, snapshot) for record in records),
            tenants=sum(map(bool, shelves)),
            tools=dict(Counter(record.capability_id for record in records).most_common()),
        )

    def forget(
        self,
        *,
        tenant: Tenants = ...,
        capability_id: str | None = None,
        older_than: timedelta | None = None,
    ) -> int:
        """Erase the records that meet every condition given, and say how many there were."""
        if tenant is ... and capability_id is None and older_than is None:
            raise ConfigurationError(
                "Say what to forget: tenant=, capability_id= or older_than=. "
                "older_than=timedelta(0) is everything."
            )
        if not isinstance(older_than, timedelta | None):
            raise ConfigurationError("older_than takes a timedelta, such as timedelta(days=90).")
        snapshot = self.index.snapshot()
        if capability_id in snapshot.by_name and capability_id not in snapshot.by_id:
            capability_id = snapshot.by_name[capability_id].capability_id  # as in `record`
        cutoff = float("inf") if not older_than else time.time() - older_than.total_seconds()

        def erase(shelf: Shelf) -> int:
            old = [record for record in shelf if record.at <= cutoff]
            named = [record for record in old if capability_id in record.companions]
            shelf.rewrite({r: {"companions": _without(r, capability_id)} for r in named})
            return shelf.remove(r for r in old if capability_id in (None, r.capability_id))

        return self._thread.run(lambda: sum(map(erase, self._shelves(tenant))))

    def prune(self) -> int:
        """Merge duplicates and erase faded and dormant records. Says how many fewer there are."""
        snapshot = self.index.snapshot()

        def tidy(shelf: Shelf) -> int:
            before = len(shelf)
            shelf.rewrite(self._embedded_again(shelf, snapshot))
            shelf.remove(record for record in shelf if _is_dormant(record, snapshot))
            shelf.consolidate()
            self._trim(shelf, self._max_records)
            return before - len(shelf)

        return self._thread.run(lambda: sum(map(tidy, self._shelves(...))))

    def flush(self) -> None:
        """Wait until what turns have recorded in the background is stored."""
        self._thread.run(lambda: None)

    def close(self) -> None:
        """Flush, and release the default store. Exiting the process does the same."""
        self._thread.close()
        self._disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def observe(self, use: Use, tenant: str | None) -> None:
        """For selectors: record in the background what a turn has shown."""
        self._thread.later(lambda: self._learn(use, label(tenant)))

    def usage(
        self, snapshot: Snapshot, tenant: str | None, *, refresh: bool = True
    ) -> Usage | None:
        """For selectors: what ranking needs of a tenant's records."""
        if refresh:
            return self._keeper.usage(label(tenant), snapshot)
        return self._keeper.usage_in_hand(label(tenant), snapshot)

    def _learn(self, use: Use, tenant: str) -> None:
        snapshot = self.index.snapshot(refresh=False)
        if records := records_of(use, snapshot, self._keep_text):
            shelf = self._keeper.shelf(tenant)
            shelf.add(records)
            if len(shelf) > self._max_records:
                # With room to spare, since every removal makes the other workers read everything.
                self._trim(shelf, self._max_records - self._max_records // 20)
            self._keeper.prepare(tenant, snapshot, always=abs(use.weight) != TOLD)

    def _trim(self, shelf: Shelf, size: int) -> None:
        now = time.time()
        strength = {record: abs(record.weight_at(now, self._half_life)) for record in shelf}
        ranked = sorted(strength, key=strength.__getitem__, reverse=True)
        shelf.remove(r for at, r in enumerate(ranked) if at >= size or strength[r] < _FADED)

    def _embedded_again(self, shelf: Shelf, snapshot: Snapshot) -> dict[Record, dict[str, object]]:
        """The new model's vector for each dormant record that kept its text."""
        return {
            old: {"vector": new.vector, "model": new.model}
            for old in shelf
            if old.text and _is_dormant(old, snapshot)
            for new in records_of(Use(old.text, [old.capability_id], 1), snapshot, False)
        }

    def _shelves(self, tenant: Tenants) -> Iterable[Shelf]:
        return map(self._keeper.shelf, self._keeper.labels() if tenant is ... else [_label(tenant)])


def checked_experience(experience: object) -> Experience | None:
    """The `experience=` option of a selector."""
    if experience is None:
        return None
    if not isinstance(experience, Experience):
        raise ConfigurationError("experience= takes an Experience: Experience(index).")
    return experience


def _label(tenant: str | None) -> str:
    if not isinstance(tenant, str | None):
        raise ConfigurationError("tenant takes a string, such as str(customer_id).")
    return label(tenant)


def _is_dormant(record: Record, snapshot: Snapshot) -> bool:
    is_known = record.capability_id in snapshot.identities
    return not (is_known and same_model(record.model, model_sketch(snapshot)))


def _without(record: Record, capability_id: str | None) -> dict[str, float]:
    return {key: weight for key, weight in record.companions.items() if key != capability_id}
