"""One tenant's records in a LangGraph store, and this process's copy of them."""

import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from langchain_octopus.capability import digest
from langchain_octopus.errors import StorageError
from langchain_octopus.experience.fingerprint import same_model
from langchain_octopus.experience.record import Record

ROOT = "octopus_experience"

_NEAR_DUPLICATE = 0.95
_RELATED = 0.8
_CLOCK_SKEW_SECONDS = 60
_EVERYTHING = 10_000_000  # one page, because offsets shift while others write
_WRITES_AT_ONCE = 500


def hash_tenant(tenant: str | None) -> str:
    """Name a tenant's namespace. Stores restrict its characters, and match it as a prefix."""
    return digest("tenant", tenant)


class RecordStore:
    """Reads and writes one tenant's records, and keeps a copy of them. Not thread-safe."""

    def __init__(self, store: BaseStore, tenant_hash: str, half_life: float) -> None:
        self.changes = 0
        """Counts changes to the copy, so that what was derived from it can tell it is stale."""
        self._store = store
        self._half_life = half_life
        self._records = (ROOT, tenant_hash, "records")
        self._stamps = (ROOT, tenant_hash, "stamps")
        self._by_tool: dict[str, dict[str, Record]] = {}
        self._seen: dict[str, Any] | None = None
        self._read_at = 0.0
        self._ttl_minutes = (store.ttl_config or {}).get("default_ttl")

    def __iter__(self) -> Iterator[Record]:
        return (record for records in self._by_tool.values() for record in records.values())

    def __len__(self) -> int:
        return sum(map(len, self._by_tool.values()))

    def refresh(self) -> None:
        """Catch up with other workers. Two stamps say whether they have written, or removed."""
        started = time.time()
        self._expire(started)
        # By key: a search by namespace makes SQLite scan every record.
        stamps = self._get(self._stamps, ["written", "removed"])
        if stamps == self._seen:
            return
        if self._seen is None or stamps.get("removed") != self._seen.get("removed"):
            new = [_parse_record(item) for item in self._search(None)]
            self._by_tool = {}
            self.changes += 1
        else:
            since = _timestamp(self._read_at - _CLOCK_SKEW_SECONDS)
            items = self._search({"written": {"$gt": since}})
            new = [_parse_record(item) for item in items if not self._has(item)]
            self._drop_ancestors(new)
        self._place(new)
        self._seen, self._read_at = stamps, started
        self._expire(started)

    def add(self, records: Iterable[Record]) -> None:
        """Store `records`, each merged with any near-duplicate."""
        merged = [self._merged(record, self._of_same_tool(record)) for record in records]
        self._write(merged, [key for record in merged for key in record.replaces])
        self._place(merged)

    def consolidate(self) -> None:
        """Merge the near-duplicates that workers wrote without seeing each other's."""
        kept: dict[str, dict[str, Record]] = {}
        for record in sorted(self, key=lambda record: record.at):
            same_tool = kept.setdefault(record.capability_id, {})
            merged = self._merged(record, same_tool.values())
            for key in merged.replaces:
                same_tool.pop(key, None)
            same_tool[merged.key] = merged
        before = {record.key: record for record in self}
        after = {key: record for records in kept.values() for key, record in records.items()}
        if before.keys() != after.keys():
            new = [record for key, record in after.items() if key not in before]
            self._write(new, [key for key in before if key not in after], stamp="removed")
            self._by_tool = kept
            self.changes += 1

    def rewrite(self, changes: Mapping[Record, Mapping[str, Any]]) -> None:
        """Replace each record by a copy with these fields changed."""
        copies = [
            replace(old, **fields, replaces=(old.key,), key=uuid.uuid4().hex)
            for old, fields in changes.items()
        ]
        if copies:
            self._write(copies, [old.key for old in changes], stamp="removed")
            self._place(copies)

    def remove(self, records: Iterable[Record]) -> int:
        """Erase `records`, and return how many there were."""
        gone = list(records)
        if gone:
            self._write([], [record.key for record in gone], stamp="removed")
            for record in gone:
                del self._by_tool[record.capability_id][record.key]
            self.changes += 1
        return len(gone)

    def _expire(self, now: float) -> None:
        """Erase the records that are past the store's TTL.

        The store's own sweep tells nobody, may come late, and misses what was stored without one.
        """
        if self._ttl_minutes is None:
            return
        expired = [record for record in self if record.at + 60 * self._ttl_minutes < now]
        # No stamp: every worker drops them by its own clock.
        self._send([PutOp(self._records, record.key, None) for record in expired])
        for record in expired:
            del self._by_tool[record.capability_id][record.key]
        self.changes += bool(expired)

    def _search(self, conditions: dict[str, Any] | None) -> Iterable[Item]:
        return self._store.search(
            self._records, filter=conditions, limit=_EVERYTHING, refresh_ttl=False
        )

    def _has(self, item: Item) -> bool:
        return item.key in self._by_tool.get(item.value.get("capability_id", ""), ())

    def _of_same_tool(self, record: Record) -> Iterable[Record]:
        return self._by_tool.get(record.capability_id, {}).values()

    def _get(self, namespace: tuple[str, ...], keys: Iterable[str]) -> dict[str, Any]:
        items = self._store.batch([GetOp(namespace, key, refresh_ttl=False) for key in keys])
        return {item.key: item.value for item in items if isinstance(item, Item)}

    def _drop_ancestors(self, new: list[Record]) -> None:
        """Drop copies of records that were merged away. A record names only its last merge."""
        suspects = set()
        for record in new:
            if record.replaces:
                suspects |= {old for old in self._of_same_tool(record) if _is_related(old, record)}
        if not suspects:
            return
        stored = self._get(self._records, [old.key for old in suspects])
        for old in suspects:
            if old.key not in stored:
                del self._by_tool[old.capability_id][old.key]

    def _merged(self, record: Record, others: Iterable[Record]) -> Record:
        comparable = [other for other in others if same_model(other.model, record.model)]
        cosines = np.array([other.vector @ record.vector for other in comparable])
        if not comparable or cosines.max() < _NEAR_DUPLICATE:
            return record
        return comparable[int(cosines.argmax())].merged_with(record, self._half_life)

    def _place(self, records: list[Record]) -> None:
        for record in records:
            self._by_tool.setdefault(record.capability_id, {})[record.key] = record
        for record in records:
            for key in record.replaces:
                self._by_tool[record.capability_id].pop(key, None)
        self.changes += bool(records)

    def _write(self, records: list[Record], removed: list[str], stamp: str = "written") -> None:
        written = {"written": _timestamp(time.time())}
        # In this order, so that a crash leaves a duplicate rather than a hole. `index=False` keeps
        # a store that embeds its values from sending ours to its model.
        put = partial(PutOp, index=False, ttl=self._ttl_minutes)  # `batch` applies no default TTL
        puts = [put(self._records, r.key, r.to_json() | written) for r in records]
        deletes = [PutOp(self._records, key, None) for key in removed]
        mark = [put(self._stamps, stamp, {"id": uuid.uuid4().hex})]
        for operations in (puts, deletes, mark):
            self._send(operations)

    def _send(self, operations: list[PutOp]) -> None:
        for start in range(0, len(operations), _WRITES_AT_ONCE):
            self._store.batch(operations[start : start + _WRITES_AT_ONCE])


def _is_related(one: Record, other: Record) -> bool:
    return same_model(one.model, other.model) and bool(one.vector @ other.vector > _RELATED)


def _parse_record(item: Item) -> Record:
    try:
        return Record.from_json(item.key, item.value)
    except (KeyError, TypeError, ValueError) as error:
        raise StorageError(
            f"The record of experience {item.key!r} in the namespace {item.namespace} is damaged. "
            "Delete it from the store; the others are whole."
        ) from error


def _timestamp(seconds: float) -> str:
    """Pad to a fixed width: Postgres compares a filter as text, `InMemoryStore` as a number."""
    return f"{max(int(1000 * seconds), 0):015d}"
