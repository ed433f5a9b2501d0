"""The vectors of example requests as bytes, one for each dimension.

There are several for each tool, so as floats they would be most of the index. A vector's scale
need not be stored, since its length is 1.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.generation import ExampleVectors

ExampleLists = Sequence[tuple[str, ...]]

_LISTS_PER_STEP = 512  # keeps the temporary arrays small


def as_stored(vectors: Vectors) -> Vectors:
    """Round `vectors` as storing them would."""
    return _restored(_quantized(vectors))


def pack_examples(example_lists: ExampleLists, vectors: ExampleVectors) -> bytes:
    """Pack the rows of each of `example_lists`, in order."""
    packed = []
    for start in range(0, len(example_lists), _LISTS_PER_STEP):
        rows = [vectors[examples] for examples in example_lists[start : start + _LISTS_PER_STEP]]
        packed.append(_quantized(np.concatenate(rows)).tobytes())
    return b"".join(packed)


def unpack_examples(example_lists: ExampleLists, data: bytes, dimensions: int) -> ExampleVectors:
    """Return the vectors that `pack_examples` wrote as `data`."""
    rows = _restored(np.frombuffer(data, dtype=np.int8).reshape(-1, dimensions))
    vectors = {}
    start = 0
    for examples in example_lists:
        vectors[examples] = rows[start : start + len(examples)]
        start += len(examples)
    return vectors


def _quantized(vectors: Vectors) -> NDArray[np.int8]:
    largest = np.abs(vectors).max(axis=1, keepdims=True)
    scaled: Vectors = vectors * (127 / np.maximum(largest, 1e-12))
    return np.rint(scaled).astype(np.int8)


def _restored(quantized: NDArray[np.int8]) -> Vectors:
    rows = quantized.astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    rows /= np.maximum(lengths, 1)[:, np.newaxis]
    return rows
