"""A segment: what one write stores. It is a whole generation, or a delta on the ones before it."""

import io
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.generation import Generation
from langchain_octopus.index.hints.packing import pack_examples
from langchain_octopus.index.storage.changes import Changes, tool_json
from langchain_octopus.index.storage.patches import write_patch

RECORDS = ("header", "manifest", "hints", "examples")
"""The parts of a segment that are not a row for each tool."""

_FLOAT32 = np.dtype("<f4")
_DERIVED = "derived/"


class Header(BaseModel, frozen=True):
    """How to read the rest of a segment."""

    tools: int
    dimensions: int
    tools_checksum: int
    vectors_checksum: float
    derived: list[str] = []
    # The rest is for deltas.
    rows: list[int] = []
    """Where each of its tools stands in the generation."""
    removed: list[str] = []
    example_lists: list[tuple[str, ...]] = []
    ancestors: list[str] = []
    """The keys of the latest generations that led to this one."""


@dataclass(frozen=True)
class Segment:
    """Tools as JSON with a row of `vectors` for each, and the `RECORDS`."""

    tools: Sequence[bytes]
    vectors: Vectors
    records: Mapping[str, bytes]
    derived: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    @cached_property
    def header(self) -> Header:
        return Header.model_validate_json(self.records["header"])

    def to_parts(self) -> dict[str, bytes]:
        """Write the segment as named byte strings, none of them a pickle."""
        parts = dict(self.records)
        parts["tools"] = b"\n".join(self.tools)
        parts["vectors"] = self.vectors.astype(_FLOAT32, copy=False).tobytes()
        for name, array in self.derived.items():
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            parts[_DERIVED + name] = buffer.getvalue()
        return parts

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes]) -> "Segment":
        """Reverse `to_parts`, or raise `KeyError` if a part is missing."""
        header = Header.model_validate_json(parts["header"])
        vectors = np.frombuffer(parts["vectors"], dtype=_FLOAT32)
        derived = {
            name: np.load(io.BytesIO(parts[_DERIVED + name]), allow_pickle=False)
            for name in header.derived
        }
        return cls(
            parts["tools"].split(b"\n") if header.tools else [],
            vectors.reshape(header.tools, header.dimensions),
            {name: parts[name] for name in RECORDS},
            derived,
        )


def whole_segment(generation: Generation) -> Segment:
    """Make a segment that holds all of `generation`."""
    hints = generation.stored_hints
    tools = [tool_json(capability) for capability in generation.capabilities]
    records = {
        "header": _header(tools, generation.vectors, derived=list(generation.derived)),
        "manifest": generation.manifest.model_dump_json().encode(),
        "hints": hints.model_dump_json(exclude_defaults=True).encode(),
        "examples": pack_examples(hints.example_lists(), generation.stored_vectors),
    }
    return Segment(tools, generation.vectors, records, generation.derived)


def delta_segment(generation: Generation, changes: Changes, ancestors: Sequence[str]) -> Segment:
    """Make a segment of what `generation` holds under the keys in `changes`."""
    capabilities = generation.capabilities
    rows = [row for row, c in enumerate(capabilities) if c.capability_id in changes.tools]
    removed = changes.tools - {capabilities[row].capability_id for row in rows}
    tools = [tool_json(capabilities[row]) for row in rows]
    vectors = generation.vectors[rows]
    lists = sorted(key for key in changes.example_lists if key in generation.stored_vectors)
    header = _header(
        tools, vectors, rows=rows, removed=sorted(removed), example_lists=lists, ancestors=ancestors
    )
    records = {
        "header": header,
        "manifest": write_patch(generation.manifest, changes.manifest),
        "hints": write_patch(generation.stored_hints, changes.hints),
        "examples": pack_examples(lists, generation.stored_vectors),
    }
    return Segment(tools, vectors, records)


def tools_checksum(tools: Sequence[bytes]) -> int:
    return zlib.crc32(b"\n".join(tools))


def vectors_checksum(vectors: Vectors) -> float:
    """Sum the vectors. A lost one moves the sum by 1 or more, and rounding by far less."""
    return float(np.abs(vectors).sum(dtype=np.float64))


def _header(tools: Sequence[bytes], vectors: Vectors, **fields: Any) -> bytes:
    header = Header(
        tools=len(tools),
        dimensions=vectors.shape[1],
        tools_checksum=tools_checksum(tools),
        vectors_checksum=vectors_checksum(vectors),
        **fields,
    )
    return header.model_dump_json().encode()
