"""Generations in this process's memory: a Chroma for each segment.

Chroma keeps a deleted collection's vectors in memory until it is closed itself.
"""

import threading
from collections.abc import Mapping

from langchain_octopus._core.cancelling import stop_if_cancelled
from langchain_octopus.index.storage.chroma import (
    only_collection,
    read_collection,
    read_records,
    write_collection,
)
from langchain_octopus.index.storage.embedded import EmbeddedChroma, require_embedded_chroma
from langchain_octopus.index.storage.segment import Segment
from langchain_octopus.index.storage.store import GenerationStore, Head


class MemoryStore(GenerationStore):
    """An index that no other object sees."""

    def __init__(self) -> None:
        super().__init__("in memory")
        self._published: Head | None = None
        self._databases: dict[str, EmbeddedChroma] = {}
        self._lock = threading.Lock()  # a forked child is refused before it could wait for this

    def require_writable(self) -> None:
        require_embedded_chroma()

    def _head(self) -> Head | None:
        return self._published

    def _read_copy(self, key: str) -> Segment:
        return self._read_rows(key)

    def _read_rows(self, key: str) -> Segment:
        require_embedded_chroma()
        with self._lock:
            return read_collection(only_collection(self._databases[key]))

    def _remains(self) -> list[Mapping[str, bytes]]:
        with self._lock:
            return [read_records(only_collection(each)) for each in self._databases.values()]

    def _publish(self, head: Head, segment: Segment, replacing: Head | None) -> bool:
        require_embedded_chroma()
        with self._lock:
            if self._published != replacing:
                return False
            database = self._databases[head.segments[-1]] = EmbeddedChroma()
            try:
                write_collection(database, segment)
                stop_if_cancelled()
                self._published = head
            finally:
                self._sweep()
        return True

    def _sweep(self) -> None:
        needed = self._published.segments if self._published else ()
        for key in self._databases.keys() - needed:
            self._databases.pop(key).close()
