"""A generation's hints and their vectors as one JSON text, for storage.

A Chroma row for each example would make a large index six times as slow to write.
"""

import base64

import numpy as np
from pydantic import BaseModel

from langchain_octopus.embeddings.base import unit
from langchain_octopus.index.generation import Generation, StoredHints
from langchain_octopus.index.hints.combining import with_hints

_FLOAT16 = np.dtype("<f2")


class _Packed(BaseModel):
    hints: StoredHints
    vectors: list[str]
    """For each of `hints.example_lists()`, its rows as base64 of little-endian float16."""


def pack_hints(generation: Generation) -> str:
    """The text to store, which is empty if there are no hints."""
    hints = generation.stored_hints
    if not (hints.host or hints.model):
        return ""
    vectors = []
    for examples in hints.example_lists():
        data = generation.stored_vectors[examples].astype(_FLOAT16).tobytes()
        vectors.append(base64.b64encode(data).decode())
    return _Packed(hints=hints, vectors=vectors).model_dump_json(exclude_defaults=True)


def unpack_hints(generation: Generation, text: str) -> Generation:
    """`generation` with the hints that `pack_hints` wrote as `text`."""
    packed = _Packed.model_validate_json(text)
    vectors = {}
    for examples, encoded in zip(packed.hints.example_lists(), packed.vectors, strict=True):
        values = np.frombuffer(base64.b64decode(encoded), dtype=_FLOAT16)
        vectors[examples] = unit(values.astype(np.float32).reshape(len(examples), -1))
    return with_hints(generation, packed.hints, vectors)
