"""BM25, in Lucene's variant, over postings whose values are counts."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.search.postings import Postings

# Documents weigh a field by repeating its terms, and ordinary text counts twice.
_K1 = 2 * 1.2
_B = 0.75


class KeywordIndex:
    """Scores each of `size` documents against a query's terms."""

    def __init__(self, postings: Postings, size: int) -> None:
        self.postings = postings
        self.weights = _weights(postings, size)
        """What each entry of `postings` adds to its document's score."""
        self._size = size

    def scores(self, query: Iterable[str]) -> Vectors:
        """One score for each document. A repeated term counts once."""
        return self.postings.total(query, self.weights, self._size)

    def coverage(self, query: Iterable[str]) -> Vectors:
        """What part of `query` each document has. Rare and unknown terms count most."""
        matches = [self.rows_with(term) for term in dict.fromkeys(query)]
        weights = [math.log1p((self._size + 1) / (len(rows) + 1)) for rows in matches]
        total = sum(weights)
        covered = np.zeros(self._size, dtype=np.float32)
        for rows, weight in zip(matches, weights, strict=True):
            np.add.at(covered, rows, np.float32(weight / total))
        return covered

    def rows_with(self, term: str) -> NDArray[np.int32]:
        """The documents that have `term`, ascending."""
        return self.postings.rows_with(term)


def _weights(postings: Postings, size: int) -> Vectors:
    counts = postings.values.astype(np.float32)
    lengths = np.maximum(np.bincount(postings.rows, counts, minlength=size), 1)
    # One more document, of one term, is counted in, so that even a lone document's terms weigh.
    mean_length = (lengths.sum() + 1) / (size + 1)
    frequencies = postings.frequencies
    rarity = np.log1p((size + 1 - frequencies + 0.5) / (frequencies + 0.5)).astype(np.float32)
    damping = (_K1 * (1 - _B + _B * lengths / mean_length)).astype(np.float32)
    weights: Vectors = rarity.repeat(frequencies) * counts / (counts + damping.take(postings.rows))
    return weights
