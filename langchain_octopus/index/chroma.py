"""A generation as one Chroma collection."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from langchain_octopus._progress import track
from langchain_octopus.capability import Capability
from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.errors import FormatVersionError, StorageError
from langchain_octopus.index.generation import FORMAT_VERSION, Generation, Manifest

_PAGE = 1000
_MANIFEST_ROW = "manifest"

# Search is exact and in memory, so Chroma's graph is never walked: build the cheapest one.
_GRAPH = {"ef_construction": 4, "max_neighbors": 4}
_NEVER_SAVED = {"sync_threshold": 10**7}


class DamagedIndexError(StorageError):
    """A generation is there but cannot be read whole."""


class EmbeddedChroma:
    """A Chroma of our own, in a folder or in memory, with the client methods that we use.

    Chroma's own clients share one system per process and path, and raise if their settings
    differ. Turning telemetry off through them would break the host's `chromadb.Client()`.
    """

    def __init__(self, folder: Path | None = None) -> None:
        from chromadb.api import ServerAPI
        from chromadb.config import Settings, System

        self._system = System(
            Settings(
                chroma_api_impl="chromadb.api.rust.RustBindingsAPI",
                anonymized_telemetry=False,
                is_persistent=folder is not None,
                persist_directory=str(folder or ""),
            )
        )
        self._api = self._system.instance(ServerAPI)  # type: ignore[type-abstract]
        self._system.start()
        self.delete_collection: Callable[[str], None] = self._api.delete_collection

    def create_collection(self, name: str, embedding_function: None, **options: Any) -> Any:
        return self._wrap(self._api.create_collection(name, **options))

    def list_collections(self) -> list[Any]:
        return [self._wrap(model) for model in self._api.list_collections()]

    def close(self) -> None:
        self._system.stop()

    def _wrap(self, model: Any) -> Any:
        from chromadb.api.models.Collection import Collection

        return Collection(self._api, model, embedding_function=None)


def write_collection(client: Any, name: str, generation: Generation, *, save_graph: bool) -> Any:
    """Store `generation` in a new collection.

    A server never deletes a collection's graph files. Without `save_graph` they stay at their
    initial size, and the vectors stay in Chroma's log, whose space it does reuse.
    """
    collection = client.create_collection(
        name,
        embedding_function=None,
        configuration={"hnsw": _GRAPH if save_graph else _GRAPH | _NEVER_SAVED},
        metadata={
            "version": FORMAT_VERSION,
            "tools": len(generation.capabilities),
            "checksum": _checksum(generation.vectors),
        },
    )
    collection.add(
        ids=[_MANIFEST_ROW],
        embeddings=[generation.manifest.model.probe],
        metadatas=[{"json": generation.manifest.model_dump_json()}],
    )
    for start in track(range(0, len(generation.capabilities), _PAGE), "Writing the index"):
        page = generation.capabilities[start : start + _PAGE]
        collection.add(
            ids=[str(start + offset) for offset in range(len(page))],
            embeddings=generation.vectors[start : start + _PAGE],
            # Metadata, not documents: Chroma would build a full-text index over those.
            metadatas=[{"json": c.model_dump_json(exclude_defaults=True)} for c in page],
        )
    return collection


def read_collection(collection: Any) -> Generation:
    """The generation in `collection`."""
    metadata = collection.metadata or {}
    FormatVersionError.check("The index", metadata.get("version"), FORMAT_VERSION)
    try:
        generation = _generation(collection, metadata["tools"])
    except (ValidationError, KeyError) as error:
        raise DamagedIndexError("The index has bad rows. Build it again with create().") from error
    # Chroma reads a damaged vector file without complaint.
    found = _checksum(generation.vectors)
    if not abs(found - metadata.get("checksum", found)) < 0.5:
        raise DamagedIndexError("The index has lost vectors. Build it again with create().")
    return generation


def _checksum(vectors: Vectors) -> float:
    """A lost unit vector moves it by 1 or more, and rounding in transit by far less."""
    return float(np.abs(vectors).sum(dtype=np.float64))


def _generation(collection: Any, count: int) -> Generation:
    manifest = Manifest.model_validate_json(_rows(collection, [_MANIFEST_ROW])[0][0])
    capabilities = []
    vectors = np.empty((count, len(manifest.model.probe)), dtype=np.float32)
    for start in range(0, count, _PAGE):
        ids = [str(row) for row in range(start, min(start + _PAGE, count))]
        for row, (text, vector) in enumerate(_rows(collection, ids), start):
            capabilities.append(Capability.model_validate_json(text))
            vectors[row] = vector
    return Generation(tuple(capabilities), vectors, manifest)


def _rows(collection: Any, ids: list[str]) -> list[tuple[str, Any]]:
    page = collection.get(ids=ids, include=["metadatas", "embeddings"])
    if not len(page["ids"]) == len(page["embeddings"]) == len(ids):
        raise DamagedIndexError("The index has lost rows. Build it again with create().")
    position = {row: at for at, row in enumerate(page["ids"])}
    return [(page["metadatas"][position[i]]["json"], page["embeddings"][position[i]]) for i in ids]
