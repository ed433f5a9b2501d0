"""What our own embedding providers share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


def unit(vectors: Vectors) -> Vectors:
    """`vectors` with each row scaled to length one. A zero row stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Vectors = vectors / np.maximum(lengths, np.float32(1e-12))
    return scaled


class ArrayEmbeddings(Embeddings):
    """`Embeddings` that can take several queries at once and answer with an array."""

    @abstractmethod
    def encode(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        """Embed `texts`, and return one row for each.

        Args:
            texts: At least one text.
            queries: Whether they are requests, and not the texts of tools.
        """

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        if not texts:
            return []
        return list(self.encode(texts, queries=False).tolist())

    def embed_query(self, text: str) -> list[float]:
        return list(self.encode([text], queries=True)[0].tolist())
