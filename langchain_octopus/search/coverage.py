"""How much of a short text, such as a name, a query's terms cover."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from langchain_octopus.embeddings.base import Vectors


class CoverageIndex:
    """Scores each document from 0 to 1. Its rare terms count for more than its common ones."""

    def __init__(self, documents: Sequence[Iterable[str]]) -> None:
        self._size = len(documents)
        rows_of = defaultdict(list)
        for row, document in enumerate(documents):
            for term in dict.fromkeys(document):
                rows_of[term].append(row)
        self._postings = {
            term: (np.array(rows), math.log1p(self._size / len(rows)))
            for term, rows in rows_of.items()
        }
        self._totals = np.maximum(self._matched(self._postings), np.float32(1e-6))

    def scores(self, query: Iterable[str]) -> Vectors:
        """One score for each document. A repeated term counts once."""
        covered: Vectors = np.divide(self._matched(dict.fromkeys(query)), self._totals)
        return covered

    def _matched(self, terms: Iterable[str]) -> Vectors:
        weights = np.zeros(self._size, dtype=np.float32)
        for term in terms:
            if term in self._postings:
                rows, weight = self._postings[term]
                weights[rows] += weight
        return weights
