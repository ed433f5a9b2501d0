"""A segment as one Chroma collection, with a row for each tool."""

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from langchain_octopus._core.progress import track
from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.errors import FormatVersionError
from langchain_octopus.index.generation import FORMAT_VERSION
from langchain_octopus.index.storage.damage import DamagedIndexError
from langchain_octopus.index.storage.segment import (
    RECORDS,
    Header,
    Segment,
    tools_checksum,
    vectors_checksum,
)

_PAGE = 1000

# Search is exact and in memory, so Chroma's graph is never walked: build the cheapest one.
CHEAP_GRAPH = {"ef_construction": 4, "max_neighbors": 4}
GRAPH_SAVED_EVERY = 1000
_NEVER = 10**7

_INCOMPRESSIBLE = ("vectors", "examples")


def write_tools(client: Any, name: str, segment: Segment, *, save_graph: bool) -> Any:
    """Store the segment's tools and their vectors in a new collection.

    A server never deletes a collection's graph files. Without `save_graph` they stay at their
    initial size, and the vectors stay in Chroma's log, whose space it does reuse.
    """
    rows_per_save = GRAPH_SAVED_EVERY if save_graph else _NEVER
    collection = client.create_collection(
        name,
        embedding_function=None,
        configuration={"hnsw": CHEAP_GRAPH | {"sync_threshold": rows_per_save}},
        metadata={"version": FORMAT_VERSION},
    )
    for start in track(range(0, len(segment.tools), _PAGE), "Writing the index"):
        page = segment.tools[start : start + _PAGE]
        collection.add(
            ids=[str(start + offset) for offset in range(len(page))],
            embeddings=segment.vectors[start : start + _PAGE],
            # Metadata, not documents: Chroma would build a full-text index over those.
            metadatas=[{"json": tool.decode()} for tool in page],
        )
    return collection


def write_collection(client: Any, segment: Segment) -> None:
    """Store all of `segment` in a Chroma that holds nothing else."""
    collection = write_tools(client, "octopus", segment, save_graph=True)
    # Chroma keeps a collection's metadata once, and a row's in a table, an index and a log.
    records = {name: to_text(name, data) for name, data in segment.records.items()}
    collection.modify(metadata={"version": FORMAT_VERSION, **records})


def only_collection(client: Any) -> Any:
    """Return the collection of a Chroma that holds one segment."""
    collections = client.list_collections()
    if len(collections) != 1:
        raise DamagedIndexError("its database has lost the collection")
    return collections[0]


def read_collection(collection: Any) -> Segment:
    """Return the segment that `write_collection` stored."""
    check_version(collection.metadata)
    return read_tools(collection, read_records(collection))


def read_records(collection: Any) -> dict[str, bytes]:
    """Read the records in the collection's metadata, leaving out any that is damaged."""
    metadata = collection.metadata or {}
    return from_texts({name: metadata.get(name) for name in RECORDS})


def read_tools(collection: Any, records: Mapping[str, bytes]) -> Segment:
    """Return the segment that has these `records`, and its tools in `collection`."""
    lost = [name for name in RECORDS if name not in records]
    if lost:
        raise DamagedIndexError(f"it has lost its {' and '.join(lost)}")
    header = Header.model_validate_json(records["header"])
    texts, vectors = read_numbered_rows(collection, header.tools, header.dimensions)
    tools = [text.encode() for text in texts]
    if tools_checksum(tools) != header.tools_checksum:
        raise DamagedIndexError("it has bad rows")
    check_vectors(vectors, header.vectors_checksum)
    return Segment(tools, vectors, {name: records[name] for name in RECORDS})


def read_numbered_rows(collection: Any, count: int, dimensions: int) -> tuple[list[str], Vectors]:
    """Return the texts and the vectors of the rows `0` to `count - 1`."""
    texts = []
    vectors = np.empty((count, dimensions), dtype=np.float32)
    for start in range(0, count, _PAGE):
        ids = [str(row) for row in range(start, min(start + _PAGE, count))]
        for row, (text, vector) in enumerate(read_rows(collection, ids), start):
            texts.append(text)
            vectors[row] = vector
    return texts, vectors


def read_rows(collection: Any, ids: list[str]) -> list[tuple[str, Any]]:
    """Return the text and the vector of each row."""
    page = collection.get(ids=ids, include=["metadatas", "embeddings"])
    if not len(page["ids"]) == len(page["embeddings"]) == len(ids):
        raise DamagedIndexError("it has lost rows")
    rows = {
        row: (str((metadata or {}).get("json")), vector)
        for row, metadata, vector in zip(
            page["ids"], page["metadatas"], page["embeddings"], strict=True
        )
    }
    return [rows[row] for row in ids]


def check_version(metadata: Mapping[str, Any] | None) -> None:
    """Raise unless this release reads what has this `metadata`."""
    if not metadata or "version" not in metadata:
        raise DamagedIndexError("it has lost its format version")
    FormatVersionError.check("The index", metadata["version"], FORMAT_VERSION)


def check_vectors(vectors: Vectors, checksum: float) -> None:
    """Raise if vectors are lost. Chroma reads a damaged vector file without complaint."""
    if not abs(vectors_checksum(vectors) - checksum) < 0.5:
        raise DamagedIndexError("it has lost vectors")


def to_text(name: str, data: bytes) -> str:
    """Encode a part of a segment as text, which is what Chroma stores. zlib adds a checksum."""
    level = 0 if name in _INCOMPRESSIBLE else 1
    return base64.b64encode(zlib.compress(data, level)).decode()


def from_texts(texts: Mapping[str, Any]) -> dict[str, bytes]:
    """Reverse `to_text`, leaving out any part that is damaged."""
    parts = {}
    for name, text in texts.items():
        try:
            parts[name] = zlib.decompress(base64.b64decode(text))
        except (TypeError, ValueError, zlib.error):
            continue
    return parts
