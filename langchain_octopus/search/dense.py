"""Search over vectors, with every model's cosines put on one scale.

One model's unrelated texts lie near 0.1 and another's near 0.8. So a query's cosines are
standardised against how it scores unrelated texts: a sample of the collection, and the fixed
texts below, without which a collection of three would have no scale at all.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.search.rough import RoughIndex

_DEVIATION = 0.085
_SAMPLE = 256
_FEWEST_ESTIMATED = 128
"""Vectors of fewer dimensions are quick to score, and an estimate would miss too much."""

BACKGROUND = (
    "archive thread: Move a discussion out of sight.",
    "calculate tax: Work out the tax that is due on an amount.",
    "cancel membership: End a member's plan.",
    "check pollen: Report today's pollen count for a region.",
    "compress images: Make picture files smaller.",
    "create backup: Copy a database to cold storage.",
    "define word: Look up a word in the dictionary.",
    "delete branch: Remove a branch of a code repository.",
    "estimate shipping: Quote the cost of freight between two ports.",
    "find recipe: Suggest dishes for the given ingredients.",
    "get league table: Show the standings of a sports season.",
    "get tide times: High and low water at a harbour.",
    "grade essay: Score a student's writing against a rubric.",
    "invite guest: Add a person to an event.",
    "list prescriptions: The medicines that a patient takes.",
    "lock vehicle: Secure the doors of a car remotely.",
    "plan route: Directions between two addresses.",
    "play podcast: Start an episode on a speaker.",
    "publish post: Put an article on a blog.",
    "query metrics: Read a time series from monitoring.",
    "renew licence: Extend a permit before it expires.",
    "reset password: Give a user new credentials.",
    "restart server: Reboot a virtual machine.",
    "review contract: Flag risky clauses in a legal agreement.",
    "search listings: Find flats and houses on the market.",
    "set thermostat: Change the temperature of a room.",
    "simulate orbit: Compute the path of a satellite.",
    "sort rows: Order a spreadsheet by a column.",
    "track harvest: Record the yield of a field.",
    "transcribe audio: Turn recorded speech into text.",
    "transfer funds: Move money between bank accounts.",
    "update lead: Change the stage of a sales prospect.",
)


class DenseIndex:
    """Scores every one of `vectors`. `background` is the same model's view of `BACKGROUND`."""

    def __init__(self, vectors: Vectors, background: Vectors) -> None:
        self.vectors = vectors
        sample = np.vstack([background, vectors[:: len(vectors) // _SAMPLE + 1]])
        self._centre = sample.mean(axis=0)
        self._spread = sample - self._centre

    def scores(
        self, queries: Vectors, *, standardise: bool = True, against: Vectors | None = None
    ) -> Vectors:
        """A line for each of `queries`. Standardised, unrelated texts score about 0."""
        vectors = self.vectors if against is None else against
        if not standardise:
            return _products(queries, vectors)
        scaled = queries * self._scales(queries)
        scores: Vectors = _products(scaled, vectors) - (scaled @ self._centre)[:, None]
        return scores

    def scores_at(self, queries: Vectors, rows: NDArray[np.intp]) -> Vectors:
        """The columns of `scores` for `rows` alone."""
        return self.scores(queries, against=self.vectors.take(rows, axis=0))

    def rough_scores(self, queries: Vectors) -> Vectors:
        """An estimate of `scores`, at a small part of its cost."""
        if self.vectors.shape[1] < _FEWEST_ESTIMATED:
            return self.scores(queries)
        scores = self._rough.products(queries)
        scores -= (queries @ self._centre)[:, None]
        scores *= self._scales(queries)
        return scores

    @cached_property
    def _rough(self) -> RoughIndex:
        return RoughIndex(self.vectors)

    def _scales(self, queries: Vectors) -> Vectors:
        deviation = _products(queries, self._spread).std(axis=1, keepdims=True)
        scales: Vectors = _DEVIATION / np.maximum(deviation, 1e-6)
        return scales


def _products(queries: Vectors, vectors: Vectors) -> Vectors:
    # Not `@`: its BLAS threads go on spinning afterwards, on the cores that embedding needs.
    return np.ascontiguousarray(np.vecdot(vectors[:, None], queries).T)
