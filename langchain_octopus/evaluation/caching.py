"""An index that embeds each text once, for playing the same conversations many times."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from langchain_octopus.embeddings.base import ArrayEmbeddings, Vectors
from langchain_octopus.embeddings.encoder import Encoder
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.snapshot import Snapshot


class CachingIndex(OctopusIndex):
    """An index's current tools with a cache of embeddings.

    It is a copy, because the index itself may be serving other threads.
    """

    def __init__(self, index: OctopusIndex) -> None:
        vars(self).update(vars(index))
        self._cached = copy(index.snapshot())
        self._cached.encoder = Encoder(_CachedEmbeddings(self._cached.encoder))

    def snapshot(self, *, refresh: bool = True) -> Snapshot:
        return self._cached


class _CachedEmbeddings(ArrayEmbeddings):
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._vectors: dict[bool, dict[str, Vectors]] = {True: {}, False: {}}

    def encode(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        known = self._vectors[queries]
        new = [text for text in dict.fromkeys(texts) if text not in known]
        if new:
            known.update(zip(new, self._encoder.encode(new, queries=queries), strict=True))
        return np.stack([known[text] for text in texts])
