"""Where generations are kept: the part that folders, servers and memory share.

A generation is stored as a chain of immutable segments: a whole one, then a few deltas, each
several times smaller than the one before. A change writes one segment, and moves the head.
"""

import logging
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from langchain_octopus.errors import ConcurrentUpdateError, OctopusError, StorageError
from langchain_octopus.index.change import Change
from langchain_octopus.index.generation import FORMAT_VERSION, Generation
from langchain_octopus.index.storage.assembly import apply_deltas, open_whole
from langchain_octopus.index.storage.changes import Changes, changes_between
from langchain_octopus.index.storage.damage import DamagedIndexError
from langchain_octopus.index.storage.segment import Segment, delta_segment, whole_segment

logger = logging.getLogger(__name__)

_READ_ATTEMPTS = 10
_ANCESTORS_KEPT = 64

# A new delta absorbs the one before it if that is small, or at most this many times its size.
_SMALL_DELTA = 32
_GROWTH = 4

_SMALL_CATALOG = 200  # written whole, which costs hardly more than a delta


class NoAnswerError(StorageError):
    """The server took too long, so asking it anything else would only add to the wait."""


class Head(NamedTuple):
    """Which generation is the published one."""

    number: int
    segments: tuple[str, ...]
    """Their keys, unique even if the index is built again. Empty if their list is damaged."""
    version: int = FORMAT_VERSION


class Published(NamedTuple):
    """A generation as it was read."""

    head: Head
    generation: Generation
    sound: bool = True
    """False if a segment was found whole in only one of its two forms."""


@dataclass(frozen=True)
class _Held:
    """The generation last read or written, from which the next differs by little."""

    head: Head
    generation: Generation
    deltas: tuple[Changes, ...] = ()
    ancestors: tuple[str, ...] = ()
    sound: bool = True


class GenerationStore(ABC):
    """Publishes generations atomically, and removes the segments that they no longer need."""

    head_name = "the record of its current generation"
    """What error messages call the place where the head is kept."""

    def __init__(self, location: str, prefix: str = "octopus") -> None:
        self.location = location
        """Where the index is, for error messages."""
        self._prefix = prefix
        self._held: _Held | None = None

    def head(self) -> Head | None:
        """Say which generation is published, or return `None` if there is no index."""
        with self._translating("read"):
            return self._head()

    def poll(self) -> Head | None:
        """Ask for the head, for a caller that can do without it and must not be kept waiting."""
        return self.head()

    def read(self, *, verify: bool = False) -> Published | None:
        """Read the published generation. With `verify`, read all that is stored of it afresh."""
        for _ in range(_READ_ATTEMPTS):
            head = self.head()
            if head is None:
                return None
            try:
                with self._translating("read"):
                    return self._read(head, verify)
            except NoAnswerError:
                raise
            except StorageError:
                # A writer may have replaced and removed it while we were reading.
                if self.head() == head:
                    raise
        raise ConcurrentUpdateError(
            f"The index {self.location} changes faster than it can be read. Update it less often."
        )

    def publish(
        self, generation: Generation, *, replacing: Head | None, change: Change | None = None
    ) -> Head:
        """Make `generation` the published one, provided that `replacing` still is.

        `change` says how their tools differ, if the caller knows.
        """
        number = replacing.number + 1 if replacing else 1
        key = f"{self._prefix}-{number}-{uuid.uuid4().hex[:12]}"
        with self._translating("written"):
            held, segment = self._plan(generation, replacing, Head(number, (key,)), change)
            won = self._publish(held.head, segment, replacing)
        if not won:
            raise ConcurrentUpdateError(
                f"Another writer changed the index {self.location} first. Run the update again."
            )
        self._held = held
        return held.head

    def remains(self) -> list[Mapping[str, bytes]]:
        """Read the records that are whole in each segment of a damaged index, oldest first."""
        with self._translating("read"):
            return self._remains()

    def has_lost_its_head(self) -> bool:
        """Tell whether there is no head, although a generation was published."""
        return False

    def damage(self, cause: object) -> str:
        """Word the error for a damaged index."""
        return (
            f"The index {self.location} is damaged: {cause}. Restore it from a backup, or "
            "build it again with create(), which keeps the settings that it can still read."
        )

    def require_writable(self) -> None:  # noqa: B027  (most stores can always try)
        """Raise if this process can never write here."""

    @abstractmethod
    def _head(self) -> Head | None: ...

    @abstractmethod
    def _read_copy(self, key: str) -> Segment:
        """Read a segment from the form that is quick to read."""

    @abstractmethod
    def _read_rows(self, key: str) -> Segment:
        """Read a segment from Chroma's rows."""

    @abstractmethod
    def _remains(self) -> list[Mapping[str, bytes]]: ...

    @abstractmethod
    def _publish(self, head: Head, segment: Segment, replacing: Head | None) -> bool:
        """Store the last segment of `head` and publish it, unless another writer got in first."""

    def _read_version_1(self, key: str) -> Generation:
        raise NotImplementedError  # only a store that outlives the process can have one

    def _looks_whole(self, head: Head) -> bool:
        """Check quickly the segments that a delta would rest on."""
        return True

    def _prefers_whole(self, changed: int, tools: int) -> bool:
        return tools <= _SMALL_CATALOG or changed > tools / 2

    def _plan(
        self, generation: Generation, replacing: Head | None, whole: Head, change: Change | None
    ) -> tuple[_Held, Segment]:
        """Return the segment to write, and what will be held once it is published."""
        held, changes = self._held, None
        if held and held.head == replacing and held.sound and self._looks_whole(held.head):
            changes = changes_between(held.generation, generation, change)
        if held is None or changes is None:
            return _Held(whole, generation), whole_segment(generation)
        deltas = list(held.deltas)
        while deltas and deltas[-1].size <= max(_SMALL_DELTA, _GROWTH * changes.size):
            changes = deltas.pop() | changes
        deltas.append(changes)
        if self._prefers_whole(sum(delta.size for delta in deltas), len(generation.capabilities)):
            return _Held(whole, generation), whole_segment(generation)
        head = Head(whole.number, held.head.segments[: len(deltas)] + whole.segments)
        ancestors = (*held.ancestors, held.head.segments[-1])[-_ANCESTORS_KEPT:]
        segment = delta_segment(generation, changes, ancestors)
        return _Held(head, generation, tuple(deltas), ancestors), segment

    def _read(self, head: Head, verify: bool) -> Published:
        if not head.segments:
            raise DamagedIndexError(f"{self.head_name} is unreadable")
        if head.version == 1:
            return Published(head, self._read_version_1(head.segments[0]))
        held = self._held
        if held and not verify:
            followed = self._follow(held, head)
            if followed:
                self._held = followed
                return Published(head, followed.generation, followed.sound)
        self._held = None  # if what follows finds damage, no delta may be written on top of it
        known = held.generation if held else None
        (whole, *deltas), sound = self._segments(head.segments, verify)
        generation, changes = apply_deltas(open_whole(whole, known), deltas, known)
        ancestors = tuple(deltas[-1].header.ancestors) if deltas else ()
        self._held = _Held(head, generation, tuple(changes), ancestors, sound)
        return Published(head, generation, sound)

    def _follow(self, held: _Held, head: Head) -> _Held | None:
        """Apply only the new deltas, if `head` descends from `held`."""
        if held.head == head:
            return held
        shared = len(set(held.head.segments) & set(head.segments))
        if shared in (0, len(head.segments)):
            return None
        deltas, sound = self._segments(head.segments[shared:], verify=False)
        # It need not: a backup may have been restored, with the same whole segment.
        extends = shared == len(held.head.segments)
        if not extends and held.head.segments[-1] not in deltas[0].header.ancestors:
            return None
        generation, changes = apply_deltas(held.generation, deltas, held.generation)
        return _Held(
            head,
            generation,
            (*held.deltas[: shared - 1], *changes),
            tuple(deltas[-1].header.ancestors),
            sound and held.sound,
        )

    def _segments(self, keys: tuple[str, ...], verify: bool) -> tuple[list[Segment], bool]:
        """Return the segments, and whether no damage was found in them."""
        segments, faults = [], []
        for key in keys:
            try:
                segments.append(self._read_copy(key))
            except DamagedIndexError as error:
                segments.append(self._read_rows(key))
                faults.append(error)
                continue
            try:
                if verify:
                    self._read_rows(key)
            except DamagedIndexError as error:
                faults.append(error)
        if faults:
            logger.warning(
                "Part of the index %s is damaged (%s), but nothing is lost. "
                "The next change, or create(), writes it whole again.",
                self.location,
                faults[0],
            )
        return segments, not faults

    @contextmanager
    def _translating(self, verb: str) -> Iterator[None]:
        try:
            yield
        except DamagedIndexError as error:
            if verb == "written":  # found in the new segment, which is gone again
                raise StorageError(
                    f"The index {self.location} is as it was: the new data did not read back "
                    f"({error}). Check the disk and its free space."
                ) from error
            raise DamagedIndexError(self.damage(error)) from error
        except OctopusError:
            raise
        except Exception as error:
            raise self._failure(verb, error) from error

    def _failure(self, verb: str, error: Exception) -> StorageError:
        return StorageError(
            f"The index {self.location} could not be {verb}: {type(error).__name__}: {error}"
        )
