"""Generations behind a Chroma client: on a server, or in this process's memory.

Chroma has no compare-and-swap, but collection names are unique. A writer fills a draft and
renames it to the next generation's name, which only one writer can do.
"""

import re
import threading
import time
import uuid
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from langchain_octopus.errors import StorageError
from langchain_octopus.index.generation import Generation
from langchain_octopus.index.storage.chroma import read_collection, write_collection
from langchain_octopus.index.storage.store import GenerationStore, Head

_POLL_SECONDS = 1.0
_OVERDUE_SECONDS = 30.0


class ClientStore(GenerationStore):
    """An index in the collections whose names begin with `prefix`."""

    def __init__(self, client: Any, prefix: str, location: str) -> None:
        self.location = location
        self._client = client
        self._prefix = prefix
        self._name = re.compile(rf"{prefix}-(\d+)(-draft-\w+)?")
        self._overdue: tuple[Future[Head | None], float] | None = None

    def poll(self) -> Head | None:
        # Chroma's HTTP client has no timeout, so a server that hangs would hang every selection.
        overdue = self._overdue
        if overdue is None or overdue[0].done() or time.monotonic() > overdue[1]:
            answer: Future[Head | None] = Future()
            threading.Thread(target=self._answer, args=(answer,), daemon=True).start()
            with suppress(TimeoutError):
                return answer.result(_POLL_SECONDS)
            self._overdue = answer, time.monotonic() + _OVERDUE_SECONDS
        raise StorageError(f"The index {self.location} does not answer. Check the server.")

    def _answer(self, answer: Future[Head | None]) -> None:
        try:
            answer.set_result(self.head())
        except Exception as error:
            answer.set_exception(error)

    def _collections(self) -> list[tuple[Head, bool, Any]]:
        """Each of our collections, and whether it is still a draft."""
        return [
            (Head(int(match[1]), str(collection.id)), bool(match[2]), collection)
            for collection in self._client.list_collections()
            if (match := self._name.fullmatch(collection.name))
        ]

    def _head(self) -> Head | None:
        return max((head for head, draft, _ in self._collections() if not draft), default=None)

    def _read(self, head: Head) -> Generation:
        for found, _, collection in self._collections():
            if found == head:
                return read_collection(collection)
        raise StorageError(f"The index {self.location} was removed while it was being read.")

    def _publish(self, generation: Generation, replacing: Head | None) -> Head | None:
        if self._head() != replacing:
            return None
        number = replacing.number + 1 if replacing else 1
        name = f"{self._prefix}-{number}"
        draft = f"{name}-draft-{uuid.uuid4().hex}"
        try:
            collection = write_collection(self._client, draft, generation, save_graph=False)
            collection.modify(name=name)
        except Exception:
            self._delete(draft)
            if self._head() != replacing:
                return None
            raise
        head = Head(number, str(collection.id))
        # A slow writer can win a name that was used and removed meanwhile; a newer one shows it.
        if self._head() != head:
            self._delete(name)
            return None
        for other, _, stale in self._collections():
            if other != head and other.number <= number:
                self._delete(stale.name)
        return head

    def _delete(self, name: str) -> None:
        with suppress(Exception):  # the next writer sweeps what is left
            self._client.delete_collection(name)
