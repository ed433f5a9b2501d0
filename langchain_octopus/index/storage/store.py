"""Where generations are kept: the part that folders and Chroma clients share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from langchain_octopus.errors import ConcurrentUpdateError, OctopusError, StorageError
from langchain_octopus.index.generation import Generation

_READ_ATTEMPTS = 10


class Head(NamedTuple):
    """Which generation is the published one."""

    number: int
    key: str
    """Unique, even if the index is deleted and built again."""


class GenerationStore(ABC):
    """Publishes generations atomically, and removes those that they replace."""

    location: str
    """Where the index is, for error messages."""

    def head(self) -> Head | None:
        """The published generation, or `None` if there is no index."""
        with self._translating("read"):
            return self._head()

    def poll(self) -> Head | None:
        """`head`, for a caller that can do without the answer and must not be kept waiting."""
        return self.head()

    def read(self) -> tuple[Head, Generation] | None:
        """The published generation, whole."""
        for _ in range(_READ_ATTEMPTS):
            if (head := self.head()) is None:
                return None
            try:
                with self._translating("read"):
                    return head, self._read(head)
            except StorageError:
                # A writer may have replaced and removed it while we were reading.
                if self.head() == head:
                    raise
        raise ConcurrentUpdateError(
            f"The index {self.location} changes faster than it can be read. Update it less often."
        )

    def publish(self, generation: Generation, *, replacing: Head | None) -> Head:
        """Make `generation` the published one, provided that `replacing` still is."""
        with self._translating("written"):
            head = self._publish(generation, replacing)
        if head is None:
            raise ConcurrentUpdateError(
                f"Another writer changed the index {self.location} first. Run the update again."
            )
        return head

    @abstractmethod
    def _head(self) -> Head | None: ...

    @abstractmethod
    def _read(self, head: Head) -> Generation: ...

    @abstractmethod
    def _publish(self, generation: Generation, replacing: Head | None) -> Head | None:
        """The new head, or `None` if another writer got in first."""

    @contextmanager
    def _translating(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OctopusError:
            raise
        except Exception as error:
            raise StorageError(
                f"The index {self.location} could not be {verb}: {type(error).__name__}: {error}"
            ) from error
