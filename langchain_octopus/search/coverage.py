"""How much of a short text, such as a name, a query's terms cover."""

from collections.abc import Iterable

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.search.postings import Postings


class CoverageIndex:
    """Scores each of `size` documents from 0 to 1. Its rare terms count for more."""

    def __init__(self, postings: Postings, size: int) -> None:
        frequencies = postings.frequencies
        rarity = np.log1p(size / frequencies).repeat(frequencies)
        totals = np.bincount(postings.rows, rarity)
        self.postings = postings
        self.weights = (rarity / totals[postings.rows]).astype(np.float32)
        """What part of its document each entry of `postings` is."""
        self._size = size

    def scores(self, query: Iterable[str]) -> Vectors:
        """One score for each document. A repeated term counts once."""
        return self.postings.total(query, self.weights, self._size)
