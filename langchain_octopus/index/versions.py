"""Following the published generation, and replacing it."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from langchain_octopus.capability import CapabilityUpdateReport
from langchain_octopus.embeddings.encoder import Encoder
from langchain_octopus.errors import (
    FormatVersionError,
    IndexNotFoundError,
    ModelMismatchError,
    OctopusError,
)
from langchain_octopus.index.build import build, require_model, same_model
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.derived import derive, ensure_derived
from langchain_octopus.index.generation import Generation, StoredHints
from langchain_octopus.index.hints.embedding import embed_hints
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.index.storage.chroma import DamagedIndexError
from langchain_octopus.index.storage.store import GenerationStore, Head

logger = logging.getLogger(__name__)

Mode = Literal["update", "create", "create_or_update", "rebuild"]

_DAMAGED_RETRY_SECONDS = 10


@dataclass(frozen=True)
class Base:
    """The generation that a change starts from."""

    head: Head | None
    generation: Generation | None
    same_model: bool

    @property
    def catalog(self) -> Catalog:
        return Catalog.of(self.generation)


class Versions:
    """Keeps one store's current generation in memory."""

    def __init__(self, store: GenerationStore, encoder: Encoder, *, shared: bool) -> None:
        self._store = store
        self._encoder = encoder
        self._shared = shared
        self._loading = threading.Lock()
        self._current: tuple[Head, Snapshot] | None = None
        self._unusable: tuple[Head | None, float] = None, 0
        self._last_warning = ""

    def snapshot(self, *, refresh: bool = True) -> Snapshot:
        """The newest generation. Once one is loaded, it serves on if the next cannot be."""
        if self._current is None:
            with self._loading:
                self._current = self._current or self._load()
        elif refresh and self._shared:
            try:
                self._refresh(self._current[0])
                self._last_warning = ""
            except OctopusError as error:
                if str(error) != self._last_warning:
                    logger.warning("Serving the tools already loaded. %s", error)
                self._last_warning = str(error)
        return self._current[1]

    def base(self, mode: Mode) -> Base:
        """Where a change of this kind starts, if it may be made at all."""
        head, generation = self._store.head(), None
        # create() reads the store itself, so that it notices damage and repairs it.
        if mode != "create" and self._current is not None and self._current[0] == head:
            generation = self._current[1].generation
        else:
            try:
                head, generation = self._store.read() or (None, None)
            except DamagedIndexError:
                if mode != "create":
                    raise
        if generation is None:
            if mode in ("update", "rebuild"):
                raise self._not_found()
            return Base(head, None, same_model=False)
        if mode in ("create", "rebuild"):
            reuse = mode == "create" and same_model(generation.manifest.model, self._encoder)
            return Base(head, generation, reuse)
        require_model(generation.manifest.model, self._encoder)
        return Base(head, generation, same_model=True)

    def commit(self, base: Base, change: Callable[[Catalog], Catalog]) -> CapabilityUpdateReport:
        """Publish `change` of `base`, unless it changes nothing."""
        catalog = change(base.catalog)
        new, report = build(catalog, base.generation, self._encoder, reuse_vectors=base.same_model)
        self._publish(base, new)
        return report

    def commit_hints(self, change: Callable[[StoredHints], StoredHints]) -> None:
        """Publish `change` of the newest hints, leaving the tools and their trust as they are."""
        base = self.base("update")
        old = base.generation
        assert old is not None  # or base() would have raised
        new = embed_hints(old, change(old.stored_hints), self._encoder, old)
        self._publish(base, derive(new, old))

    def _publish(self, base: Base, new: Generation) -> None:
        old, head = base.generation, base.head
        if head and old and base.same_model and new.holds_the_same_as(old):
            new = ensure_derived(old, new)
        else:
            head = self._store.publish(new, replacing=head)
        with self._loading:
            if self._current is None or self._current[0] != head:
                snapshot = Snapshot(new, self._encoder)
                # Another thread may have published and loaded a later one meanwhile.
                if self._current is None or self._store.head() == head:
                    self._current = head, snapshot

    def _refresh(self, loaded: Head) -> None:
        head = self._store.poll()
        unusable, until = self._unusable
        if head == loaded or (head == unusable and time.monotonic() < until):
            return
        # While one thread loads the new generation, the others serve the old.
        if self._loading.acquire(blocking=False):
            try:
                if self._current is not None and self._current[0] != head:
                    self._current = self._load()
            except (ModelMismatchError, FormatVersionError):
                self._unusable = head, math.inf
                raise
            except DamagedIndexError:  # not for ever: it may be a copy that is still arriving
                self._unusable = head, time.monotonic() + _DAMAGED_RETRY_SECONDS
                raise
            finally:
                self._loading.release()

    def _load(self) -> tuple[Head, Snapshot]:
        if (published := self._store.read()) is None:
            raise self._not_found()
        head, generation = published
        require_model(generation.manifest.model, self._encoder)
        previous = self._current[1] if self._current else None
        return head, Snapshot(generation, self._encoder, previous)

    def _not_found(self) -> IndexNotFoundError:
        return IndexNotFoundError(
            f"There is no index {self._store.location} yet. "
            + ("Check the location, or build one. " if self._shared else "")
            + "After index = OctopusIndex.from_sources(...), run `await index.create()`, or "
            "`asyncio.run(index.create())` in a script."
        )
