"""Reading format version 1, in which a generation is one collection. It is never written."""

import base64
import hashlib
import json
from contextlib import suppress
from typing import Any

import numpy as np

from langchain_octopus.capability import Capability
from langchain_octopus.index.generation import ExampleVectors, Generation, Manifest, StoredHints
from langchain_octopus.index.hints.combining import with_hints
from langchain_octopus.index.hints.packing import as_stored
from langchain_octopus.index.storage.chroma import (
    check_vectors,
    check_version,
    read_numbered_rows,
    read_rows,
)
from langchain_octopus.index.storage.damage import DamagedIndexError

_HINT_ROWS_PER_PAGE = 16


def read_version_1(collection: Any) -> Generation:
    """Return the generation in `collection`."""
    metadata = collection.metadata
    check_version(metadata)
    try:
        manifest = Manifest.model_validate_json(_manifest(collection))
        dimensions = len(manifest.model.probe)
        texts, vectors = read_numbered_rows(collection, metadata["tools"], dimensions)
        capabilities = tuple(Capability.model_validate_json(text) for text in texts)
    except (ValueError, KeyError) as error:
        raise DamagedIndexError("it has bad rows") from error
    if "checksum" in metadata:
        check_vectors(vectors, metadata["checksum"])
    return with_hints(Generation(capabilities, vectors, manifest), *_hints(collection))


def version_1_records(collection: Any) -> dict[str, bytes]:
    """Return the manifest and the hints as a segment has them, if they are whole."""
    records = {}
    with suppress(DamagedIndexError):
        records["manifest"] = _manifest(collection).encode()
    with suppress(DamagedIndexError):
        records["hints"] = _hints(collection)[0].model_dump_json().encode()
    return records


def _manifest(collection: Any) -> str:
    page = collection.get(ids=["manifest"], include=["metadatas"])
    if not page["ids"]:
        raise DamagedIndexError("it has lost its manifest")
    return str((page["metadatas"][0] or {}).get("json"))


def _hints(collection: Any) -> tuple[StoredHints, ExampleVectors]:
    """Read the hints: one JSON text, cut into rows, with their vectors as base64 of float16."""
    metadata = collection.metadata or {}
    if "hint_rows" not in metadata:
        return StoredHints(), {}
    ids = [f"hints-{row}" for row in range(metadata["hint_rows"])]
    pieces = []
    for start in range(0, len(ids), _HINT_ROWS_PER_PAGE):
        rows = read_rows(collection, ids[start : start + _HINT_ROWS_PER_PAGE])
        pieces += [text for text, _ in rows]
    text = "".join(pieces)
    if hashlib.sha256(text.encode()).hexdigest() != metadata.get("hint_checksum"):
        raise DamagedIndexError("it has bad hints")
    packed = json.loads(text)
    hints = StoredHints.model_validate(packed["hints"])
    vectors = {}
    for examples, encoded in zip(hints.example_lists(), packed["vectors"], strict=True):
        values = np.frombuffer(base64.b64decode(encoded), dtype="<f2")
        vectors[examples] = as_stored(values.astype(np.float32).reshape(len(examples), -1))
    return hints, vectors
