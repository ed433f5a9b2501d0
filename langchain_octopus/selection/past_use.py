"""What ranking asks of experience."""

from typing import Protocol

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.snapshot import Snapshot


class PastUse(Protocol):
    """One tenant's past, for one snapshot."""

    uses: Vectors
    """How much each row has been used."""

    def lift(self, queries: Vectors, similarity: Vectors) -> Vectors:
        """What past requests add to, or take from, the `similarity` of every tool."""
        ...

    def linked(self, capability_id: str) -> dict[str, float]:
        """The tools used with this one, each with a strength from 0 to 1."""
        ...


class PastUseSource(Protocol):
    """`Experience`, as the engine sees it."""

    def usage(self, snapshot: Snapshot, tenant: str | None, *, refresh: bool) -> PastUse | None:
        """The tenant's past. With `refresh`, wait briefly for the newest records."""
        ...
