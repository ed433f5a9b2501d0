"""BM25 over documents that are lists of terms."""

import logging
import math
from collections.abc import Iterable, Sequence

import bm25s
import numpy as np
from numpy.typing import NDArray

from langchain_octopus.embeddings.base import Vectors

# bm25s sets its own logger to DEBUG, which would print in every host that configures logging.
logging.getLogger("bm25s").setLevel(logging.NOTSET)

# Documents weigh a field by repeating its terms, and ordinary text counts twice.
_K1 = 2 * 1.2


class KeywordIndex:
    """Scores every document against a query's terms."""

    def __init__(self, documents: Iterable[Sequence[str]]) -> None:
        self._ids = {"": 0}
        corpus = [
            [self._ids.setdefault(term, len(self._ids)) for term in document] or [0]
            for document in documents
        ]
        self._size = len(corpus)
        self._bm25 = bm25s.BM25(k1=_K1)
        if corpus:
            self._bm25.index([*corpus, [0]], create_empty_token=False, show_progress=False)

    def scores(self, query: Iterable[str]) -> Vectors:
        """One score for each document. A repeated term counts once."""
        ids = sorted({self._ids[term] for term in query if term in self._ids})
        if not ids:
            return np.zeros(self._size, dtype=np.float32)
        scores: Vectors = self._bm25.get_scores_from_ids(ids)[: self._size]
        return scores

    def coverage(self, query: Iterable[str]) -> Vectors:
        """What part of `query` each document has. Rare and unknown terms count most."""
        covered, total = np.zeros(self._size + 1, dtype=np.float32), 0.0
        for term in dict.fromkeys(query):
            rows = self.rows_with(term)
            weight = math.log1p((self._size + 1) / (len(rows) + 1))
            covered[rows] += weight
            total += weight
        return covered[: self._size] / np.float32(total or 1)

    def rows_with(self, term: str) -> NDArray[np.intp]:
        """The documents that have `term`."""
        if term not in self._ids:
            return np.empty(0, dtype=np.intp)
        matrix, column = self._bm25.scores, self._ids[term]  # sparse, with a column for each term
        rows: NDArray[np.intp] = matrix["indices"][
            matrix["indptr"][column] : matrix["indptr"][column + 1]
        ]
        return rows
