"""Generations behind a Chroma client: a journal, and a collection for the whole segment's tools."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import httpx

from langchain_octopus._core.cancelling import stop_if_cancelled
from langchain_octopus._core.forking import watch_forks
from langchain_octopus.errors import StorageError
from langchain_octopus.index.generation import Generation
from langchain_octopus.index.storage import connection
from langchain_octopus.index.storage.chroma import read_tools, write_tools
from langchain_octopus.index.storage.damage import DamagedIndexError
from langchain_octopus.index.storage.journal import Journal
from langchain_octopus.index.storage.patches import is_patch
from langchain_octopus.index.storage.segment import Segment
from langchain_octopus.index.storage.store import GenerationStore, Head, NoAnswerError
from langchain_octopus.index.storage.version_1 import read_version_1, version_1_records

_POLL_SECONDS = 1.0

# A whole segment costs the server a directory for good, so deltas may grow this large first.
_DELTA_ALLOWANCE = 1000

# To a release that reads only version 1, the journal is then the newest generation. It says
# "upgrade", where it would otherwise see no index and build another.
_JOURNAL_NUMBER = 10**12


class ClientStore(GenerationStore):
    """An index in the collections whose names begin with `prefix`."""

    def __init__(self, client: Any, prefix: str, location: str) -> None:
        super().__init__(location, prefix)
        self._host_client = client
        self._journal_name = f"{prefix}-{_JOURNAL_NUMBER}"
        self._segment_name = re.compile(rf"{prefix}-\d+-[0-9a-f]{{12}}")
        self._version_1_name = re.compile(rf"{prefix}-(\d+)(-draft-\w+)?")
        self._journal: Journal | None = None
        self._overdue: tuple[Future[Head | None], float] | None = None
        watch_forks(self)

    def after_fork(self) -> None:
        self._journal = None  # it holds the parent's connections
        self._overdue = None

    def poll(self) -> Head | None:
        # While one request is overdue, selections do not wait at all.
        overdue = self._overdue
        if overdue is None or overdue[0].done() or time.monotonic() > overdue[1]:
            answer: Future[Head | None] = Future()
            threading.Thread(target=self._answer, args=(answer,), daemon=True).start()
            with suppress(TimeoutError):
                return answer.result(_POLL_SECONDS)
            self._overdue = answer, time.monotonic() + connection.TIMEOUT_SECONDS
        raise NoAnswerError(f"The index {self.location} does not answer. Check the server.")

    def _answer(self, answer: Future[Head | None]) -> None:
        try:
            answer.set_result(self.head())
        except Exception as error:
            answer.set_exception(error)

    @property
    def _client(self) -> Any:
        return connection.own_client(self._host_client)

    def _collections(self) -> dict[str, Any]:
        return {collection.name: collection for collection in self._client.list_collections()}

    def _collection(self, name: str) -> Any:
        collection = self._collections().get(name)
        if collection is None:
            raise DamagedIndexError(f"the collection {name} is missing")
        return collection

    def _open_journal(self) -> Journal:
        journal = self._journal or Journal(self._collection(self._journal_name))
        self._journal = journal
        return journal

    def _head(self) -> Head | None:
        from chromadb.errors import NotFoundError

        journal = self._journal
        with suppress(NotFoundError):  # the index was deleted, and perhaps built again
            if journal is not None and (heads := journal.heads()):
                return heads[-1]
        collections = self._collections()
        self._journal = None
        if self._journal_name in collections:
            self._journal = journal = Journal(collections.pop(self._journal_name))
            if heads := journal.heads():
                return heads[-1]
        matches = map(self._version_1_name.fullmatch, collections)
        heads = [Head(int(m[1]), (m[0],), version=1) for m in matches if m and not m[2]]
        return max(heads, default=None)

    def _read_copy(self, key: str) -> Segment:
        try:
            return Segment.from_parts(self._open_journal().read(key))
        except KeyError as error:
            raise DamagedIndexError(f"the journal has lost rows of {key}") from error

    def _read_rows(self, key: str) -> Segment:
        parts = self._open_journal().read(key)
        if is_patch(parts.get("manifest", b"")):  # a delta has no other form
            return self._read_copy(key)
        return read_tools(self._collection(key), parts)

    def _read_version_1(self, key: str) -> Generation:
        return read_version_1(self._collection(key))

    def _remains(self) -> list[Mapping[str, bytes]]:
        head = self._head()
        if head is None:
            return []
        if head.version == 1:
            return [version_1_records(self._collection(head.segments[0]))]
        journal = self._open_journal()
        keys = head.segments or [key for key in journal.stored() if _number(key) <= head.number]
        return [journal.read(key) for key in sorted(keys, key=_number)]

    def _looks_whole(self, head: Head) -> bool:
        return head.segments[0] in self._collections()

    def _prefers_whole(self, changed: int, tools: int) -> bool:
        return changed > max(_DELTA_ALLOWANCE, tools / 2)

    def _publish(self, head: Head, segment: Segment, replacing: Head | None) -> bool:
        # The journal comes first, since it stops any writer of version 1 from publishing.
        journal = self._journal or Journal.create(self._client, self._journal_name)
        if self._head() != replacing:
            return False
        key = head.segments[-1]
        try:
            if len(head.segments) == 1:
                write_tools(self._client, key, segment, save_graph=False)
            journal.write(key, segment.to_parts())
            stop_if_cancelled()
        except httpx.TimeoutException:
            raise
        except BaseException as error:
            self._delete(journal, lambda name: name == key, latest=0)
            # The winner of a race sweeps away what the others are still writing.
            if isinstance(error, Exception) and self._head() != replacing:
                return False
            raise
        won = journal.claim(head)
        self._sweep(journal, head if won else journal.heads()[-1])
        return won

    def _sweep(self, journal: Journal, head: Head) -> None:
        """Delete what neither `head` nor any successor of it can need."""

        def is_obsolete(name: str) -> bool:
            if self._version_1_name.fullmatch(name):
                return name != self._journal_name
            if not self._segment_name.fullmatch(name):
                return False
            return _number(name) <= head.number and name not in head.segments

        self._delete(journal, is_obsolete, latest=head.number)

    def _delete(self, journal: Journal, is_obsolete: Callable[[str], bool], latest: int) -> None:
        from chromadb.errors import NotFoundError

        with suppress(Exception):  # the next writer sweeps what is left
            journal.sweep(is_obsolete, latest=latest)
            for name in filter(is_obsolete, self._collections()):
                with suppress(NotFoundError):
                    self._client.delete_collection(name)

    def _failure(self, verb: str, error: Exception) -> StorageError:
        if not isinstance(error, httpx.TimeoutException):
            return super()._failure(verb, error)
        return NoAnswerError(
            f"The index {self.location} could not be {verb}: the server did not answer within "
            f"{connection.TIMEOUT_SECONDS:g} seconds. Check it, then try again."
        )


def _number(key: str) -> int:
    return int(key.split("-")[-2])
