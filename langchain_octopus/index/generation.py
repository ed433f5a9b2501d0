"""One immutable version of the index."""

from dataclasses import dataclass

from pydantic import BaseModel

from langchain_octopus.capability import Capability
from langchain_octopus.embeddings.base import Vectors

FORMAT_VERSION = 1


class EmbeddingModel(BaseModel, frozen=True):
    """The model that made a generation's vectors."""

    name: str | None
    probe: list[float]
    """Its vector for a fixed sentence, which tells models apart when their names do not."""
    background: list[list[float]]
    """Its vectors for texts at large, which give its cosines a scale."""


class Manifest(BaseModel, frozen=True):
    """What a generation holds beside its capabilities."""

    model: EmbeddingModel
    recipe: int
    """Which way of writing a tool as text made the vectors."""
    names: dict[str, str]
    """Capability id to bound name, kept after removal so that a name never changes hands."""
    origins: dict[str, str]
    """Source id to the origin that last reported it."""


@dataclass(frozen=True)
class Generation:
    """The capabilities, usable or not, with one row of `vectors` for each."""

    capabilities: tuple[Capability, ...]
    vectors: Vectors
    manifest: Manifest
