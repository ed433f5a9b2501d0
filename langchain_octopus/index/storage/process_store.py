"""Generations in this process's memory: a Chroma for each whole segment, with its deltas.

Chroma keeps a deleted collection's vectors until it is closed itself, so deltas go to a journal.
"""

import threading
from collections.abc import Mapping

from langchain_octopus._core.cancelling import stop_if_cancelled
from langchain_octopus.index.storage.chroma import read_tools, write_tools
from langchain_octopus.index.storage.embedded import EmbeddedChroma, require_embedded_chroma
from langchain_octopus.index.storage.journal import Journal
from langchain_octopus.index.storage.segment import Segment
from langchain_octopus.index.storage.store import GenerationStore, Head

_DELTA_ALLOWANCE = 200  # each new Chroma leaves the heap more fragmented


class _Database:
    """One whole segment, and the deltas that rest on it."""

    def __init__(self, key: str, whole: Segment) -> None:
        self.key = key
        self.chroma = EmbeddedChroma()
        self.tools = write_tools(self.chroma, "octopus", whole, save_graph=True)
        self.journal = Journal.create(self.chroma, "journal")
        self.journal.write(key, whole.records)

    def read(self, key: str) -> Segment:
        parts = self.journal.read(key)
        if key == self.key:
            return read_tools(self.tools, parts)
        return Segment.from_parts(parts)


class ProcessStore(GenerationStore):
    """An index that no other object sees."""

    def __init__(self) -> None:
        super().__init__("in memory")
        self._published: Head | None = None
        self._database: _Database | None = None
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
            assert self._database is not None  # or there would be no head
            return self._database.read(key)

    def _remains(self) -> list[Mapping[str, bytes]]:
        return []  # its one reader has the generation loaded

    def _prefers_whole(self, changed: int, tools: int) -> bool:
        return changed > max(_DELTA_ALLOWANCE, tools / 2)

    def _publish(self, head: Head, segment: Segment, replacing: Head | None) -> bool:
        require_embedded_chroma()
        with self._lock:
            if self._published != replacing:
                return False
            old, key = self._database, head.segments[-1]
            if old is not None and len(head.segments) > 1:
                database = old
                database.journal.write(key, segment.to_parts())
            else:
                database = _Database(key, segment)
            stop_if_cancelled()
            self._published, self._database = head, database
            database.journal.sweep(lambda stored: stored not in head.segments, latest=0)
            if old is not None and old is not database:
                old.chroma.close()
        return True
