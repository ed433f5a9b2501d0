"""A generation as one Chroma collection."""

import hashlib
import math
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
from langchain_octopus.index.hints.packing import pack_hints, unpack_hints

_PAGE = 1000
_MANIFEST_ROW = "manifest"

# Hints are one text, cut into rows. A request stays far below the 40 MB that a server takes.
_HINT_ROW_CHARACTERS = 2**18
_HINT_ROWS_PER_PAGE = 16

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
    metadata: dict[str, Any] = {
        "version": FORMAT_VERSION,
        "tools": len(generation.capabilities),
        "checksum": _checksum(generation.vectors),
    }
    hints = pack_hints(generation)
    if hints:
        metadata["hint_rows"] = math.ceil(len(hints) / _HINT_ROW_CHARACTERS)
        metadata["hint_checksum"] = _text_checksum(hints)
    collection = client.create_collection(
        name,
        embedding_function=None,
        configuration={"hnsw": _GRAPH if save_graph else _GRAPH | _NEVER_SAVED},
        metadata=metadata,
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
    _write_hints(collection, hints, generation.manifest.model.probe)
    return collection


def _write_hints(collection: Any, text: str, filler: list[float]) -> None:
    """Store `text` in rows. Chroma wants a vector in every row, and these get `filler`."""
    starts = range(0, len(text), _HINT_ROW_CHARACTERS)
    for ids, first in track(_hint_pages(len(starts)), "Writing the hints"):
        page = starts[first : first + len(ids)]
        collection.add(
            ids=ids,
            embeddings=[filler] * len(ids),
            metadatas=[{"json": text[start : start + _HINT_ROW_CHARACTERS]} for start in page],
        )


def _read_hints(collection: Any, count: int, checksum: str) -> str:
    parts = []
    for ids, _ in _hint_pages(count):
        parts += [text for text, _ in _rows(collection, ids)]
    text = "".join(parts)
    if _text_checksum(text) != checksum:
        raise DamagedIndexError("The index has damaged hints. Build it again with create().")
    return text


def _hint_pages(count: int) -> list[tuple[list[str], int]]:
    """The ids of the rows in each request, and the number of its first row."""
    ids = [f"hints-{row}" for row in range(count)]
    firsts = range(0, count, _HINT_ROWS_PER_PAGE)
    return [(ids[first : first + _HINT_ROWS_PER_PAGE], first) for first in firsts]


def read_collection(collection: Any) -> Generation:
    """The generation in `collection`."""
    metadata = collection.metadata or {}
    FormatVersionError.check("The index", metadata.get("version"), FORMAT_VERSION)
    try:
        generation = _generation(collection, metadata["tools"])
        if "hint_rows" in metadata:
            hints = _read_hints(collection, metadata["hint_rows"], metadata["hint_checksum"])
            generation = unpack_hints(generation, hints)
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


def _text_checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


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
