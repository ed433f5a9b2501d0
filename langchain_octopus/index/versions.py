"""Following the published generation, and replacing it."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from langchain_octopus._core.cancelling import stop_if_cancelled
from langchain_octopus._core.forking import watch_forks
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
from langchain_octopus.index.change import Change
from langchain_octopus.index.derived import derive, ensure_derived
from langchain_octopus.index.generation import Generation, StoredHints
from langchain_octopus.index.hints.embedding import embed_hints
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.index.storage.damage import DamagedIndexError
from langchain_octopus.index.storage.salvage import salvage
from langchain_octopus.index.storage.store import GenerationStore, Head, NoAnswerError, Published

logger = logging.getLogger(__name__)

Mode = Literal["update", "create", "create_or_update", "rebuild"]

_RETRY_SECONDS = 10


@dataclass(frozen=True)
class Base:
    """The generation that a change starts from."""

    head: Head | None
    generation: Generation | None
    same_model: bool
    damaged: bool = False
    """Whether it must be written again, even if nothing changes."""
    hints: StoredHints = field(default_factory=StoredHints)
    """Those that were salvaged, where nothing else could be."""

    @property
    def catalog(self) -> Catalog:
        if self.generation is None:
            return Catalog(hints=self.hints)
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
        self._missing_head = f"{store.head_name} is missing"
        watch_forks(self)

    def after_fork(self) -> None:
        self._loading = threading.Lock()  # a thread of the parent may have held it

    def snapshot(self, *, refresh: bool = True) -> Snapshot:
        """Return the newest generation, or the loaded one if the newest cannot be used."""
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
        """Find the generation that a change of this kind starts from, or raise if it may not."""
        if mode != "create_or_update":  # which mostly finds nothing to write
            self._store.require_writable()
        try:
            # create() reads all that is stored, so that it notices damage and repairs it.
            published = self._store.read(verify=True) if mode == "create" else self._newest()
        except DamagedIndexError as error:
            if mode != "create":
                raise
            return self._salvaged(self._store.head(), cause=error.__cause__)
        if published is None:
            if mode in ("update", "rebuild"):
                raise self._not_found()
            return self._salvaged(None, cause=self._missing_head)
        head, generation, sound = published
        if mode in ("create", "rebuild"):
            reuse = mode == "create" and same_model(generation.manifest.model, self._encoder)
            return Base(head, generation, reuse, damaged=not sound)
        require_model(generation.manifest.model, self._encoder)
        return Base(head, generation, same_model=True)

    def commit(self, base: Base, edit: Callable[[Catalog], Catalog]) -> CapabilityUpdateReport:
        """Publish what `edit` makes of `base`, unless it changes nothing."""
        before, old = base.catalog, base.generation
        built = build(edit(before), before, old, self._encoder, reuse_vectors=base.same_model)
        self._publish(base, built.generation, built.change)
        return built.report

    def commit_hints(self, change: Callable[[StoredHints], StoredHints]) -> None:
        """Publish `change` of the newest hints, leaving the tools and their trust as they are."""
        base = self.base("update")
        old = base.generation
        assert old is not None  # or base() would have raised
        new = embed_hints(old, change(old.stored_hints), self._encoder, old)
        self._publish(base, derive(new, old))

    def _newest(self) -> Published | None:
        current = self._current
        if current is not None and current[0] == self._store.head():
            return Published(current[0], current[1].generation)
        return self._store.read()

    def _salvaged(self, head: Head | None, *, cause: object) -> Base:
        """Recover what is left to start from, if `head` cannot be read or there is none."""
        loaded_head, loaded = None, None
        current = self._current
        if current is not None:
            loaded_head, loaded = current[0], current[1].generation
        if loaded is not None and loaded_head == head:
            reuse = same_model(loaded.manifest.model, self._encoder)
            return Base(head, loaded, reuse, damaged=True)
        remains = self._store.remains()
        # If the head has moved, these are another writer's, and publishing will say so.
        if not (head or remains) or self._store.head() != head:
            return Base(head, None, same_model=False)
        generation, hints = salvage(remains, loaded, self._store.location, cause)
        return Base(head, generation, same_model=False, damaged=True, hints=hints)

    def _publish(self, base: Base, new: Generation, change: Change | None = None) -> None:
        old, head = base.generation, base.head
        if head and old and base.same_model and not base.damaged and new.holds_the_same_as(old):
            new = ensure_derived(old, new)
        else:
            stop_if_cancelled()
            head = self._store.publish(new, replacing=head, change=change)
        with self._loading:
            loaded, previous = self._current or (None, None)
            # Another thread may have published and loaded a later one meanwhile.
            if loaded != head and (loaded in (None, base.head) or self._store.head() == head):
                self._current = head, Snapshot(new, self._encoder, previous)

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
            except (DamagedIndexError, NoAnswerError):  # not for ever: a copy may be arriving
                self._unusable = head, time.monotonic() + _RETRY_SECONDS
                raise
            finally:
                self._loading.release()

    def _load(self) -> tuple[Head, Snapshot]:
        published = self._store.read()
        if published is None:
            raise self._not_found()
        head, generation, _ = published
        require_model(generation.manifest.model, self._encoder)
        previous = self._current[1] if self._current else None
        return head, Snapshot(generation, self._encoder, previous)

    def _not_found(self) -> IndexNotFoundError:
        if self._store.has_lost_its_head():
            return IndexNotFoundError(self._store.damage(self._missing_head))
        advice = "Check the location, or build one. " if self._shared else ""
        return IndexNotFoundError(
            f"There is no index {self._store.location} yet. {advice}"
            "After index = OctopusIndex.from_sources(...), run `await index.create()`, or "
            "`asyncio.run(index.create())` in a script."
        )
