"""What ranking asks of experience."""

from typing import Protocol

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.selection.tuning import Tuning


class Recall(Protocol):
    """One tenant's past, for one snapshot."""

    uses: Vectors
    """How much each row has been used."""

    def lift(self, queries: Vectors, similarity: Vectors, tuning: Tuning) -> Vectors:
        """What past requests add to, or take from, the `similarity` of every tool."""
        ...

    def linked(self, capability_id: str) -> dict[str, float]:
        """The tools used with this one, each with a strength from 0 to 1."""
        ...
