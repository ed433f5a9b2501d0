"""Catalogs of any size, made from a real one without storing or embedding them again."""

import copy
import random
import re
from itertools import cycle, groupby, islice
from zlib import crc32

import numpy as np

from langchain_octopus import OctopusIndex
from langchain_octopus.embeddings.base import ArrayEmbeddings, unit
from langchain_octopus.embeddings.encoder import Encoder
from langchain_octopus.index.generation import Generation
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.search.dense import BACKGROUND, DenseIndex

DIMENSIONS = 384
_BUCKETS = 4096
_COPY_DISTANCE = 0.7
"""Leaves a copy at a cosine of 0.82 from its original, like another server's tool for one job."""


class HashEmbeddings(ArrayEmbeddings):
    """The sum of a fixed random vector for each word. It takes next to no time."""

    model_name = "hash"

    def __init__(self):
        shape = _BUCKETS, DIMENSIONS
        self._table = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)

    def encode(self, texts, *, queries):
        return unit(np.stack([self._sum(text) for text in texts]))

    def _sum(self, text):
        words = set(re.findall(r"[^\W_]+", text.lower()))
        return self._table[[crc32(word.encode()) % _BUCKETS for word in words]].sum(axis=0)


class FixedIndex(OctopusIndex):
    """An index that serves one snapshot, as an index in memory does between updates."""

    def __init__(self, snapshot):
        super().__init__(embedding_provider=snapshot.encoder.provider)
        self._fixed = snapshot

    def snapshot(self, *, refresh=True):
        return self._fixed


def resized(snapshot, size, folder):
    """`size` tools: whole sources in a random order, and copies of them once they run out.

    What is derived from their texts is kept in `folder` for the next run.
    """
    tools = snapshot.capabilities
    by_source = groupby(range(len(tools)), key=lambda row: tools[row].source_id)
    sources = [list(rows) for _, rows in by_source]
    random.Random(0).shuffle(sources)
    rows = list(islice(cycle(row for source in sources for row in source), size))
    capabilities = tuple(_copy(tools[row], at // len(tools)) for at, row in enumerate(rows))

    vectors = snapshot.dense.vectors[rows]
    copies = vectors[len(tools) :]
    # A step toward an unrelated tool, since a real vector has no part that is pure noise.
    strangers = np.random.default_rng(0).integers(len(tools), size=(2, len(copies)))
    step = unit(snapshot.dense.vectors[strangers[0]] - snapshot.dense.vectors[strangers[1]])
    copies[:] = unit(copies + _COPY_DISTANCE * step)

    path = folder / f"derived-{size}-{crc32(vectors):08x}.npz"
    derived = _read_arrays(path)
    generation = Generation(capabilities, vectors, snapshot.generation.manifest, derived=derived)
    made = Snapshot(generation, snapshot.encoder)
    if made.generation.derived is not derived:
        np.savez(path, **made.generation.derived)
    return made


def with_model(snapshot, embeddings):
    """`snapshot`, with its requests embedded by `embeddings`."""
    other = copy.copy(snapshot)
    other.encoder = Encoder(embeddings)
    return other


def with_hash_vectors(snapshot):
    """`snapshot` as it would be if `HashEmbeddings` had made it."""
    hashed = with_model(snapshot, HashEmbeddings())
    texts = [f"{tool.name} {tool.description[:200]}" for tool in snapshot.capabilities]
    hashed.dense = DenseIndex(hashed.encoder.encode(texts), hashed.encoder.encode(BACKGROUND))
    return hashed


def _read_arrays(path):
    if not path.exists():
        return {}
    with np.load(path) as arrays:
        return dict(arrays)


def _copy(tool, number):
    if not number:
        return tool
    names = {
        "capability_id": f"{number}_{tool.capability_id}",
        "source_id": f"{number}_{tool.source_id}",
        "bound_name": f"c{number}_{tool.bound_name}",
    }
    return tool.model_copy(update=names)
