"""One tenant's records, laid out for ranking."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from langchain_octopus.embeddings.base import Vectors, unit
from langchain_octopus.experience.record import REPORTED, Record
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.search.dense import DenseIndex

_MARGIN = 0.05
"""A tool's similarity rises to that of the past requests it served, less this."""
_FAILURE_FLOOR = 0.35
"""A past failure counts against a tool only for requests more similar than this."""
_MAX_LINKS = 6
_ALL_COMPARED_UP_TO = 1024
_SHORTLIST = 256
_ROUGH_DIMENSIONS = 96


class _RecordMatrix:
    """The successes, or the failures, as arrays in which each tool's records are adjacent."""

    def __init__(self, weighted: list[tuple[int, float, Vectors]], dimensions: int) -> None:
        weighted.sort(key=lambda entry: entry[0])
        self.row_of_each = np.array([row for row, _, _ in weighted], dtype=np.intp)
        """For each record, its tool's row in the index."""
        self.rows, self.starts = np.unique(self.row_of_each, return_index=True)
        self.weights = np.array([weight for _, weight, _ in weighted], dtype=np.float32)
        vectors = np.array([vector for _, _, vector in weighted], dtype=np.float32)
        self.vectors = vectors.reshape(-1, dimensions)
        self._rough = unit(self.vectors[:, :_ROUGH_DIMENSIONS])

    def similarities(self, queries: Vectors, dense: DenseIndex) -> Vectors:
        """Compare each query with each record. Of many records, all but a shortlist count as 0."""
        if len(self.vectors) <= _ALL_COMPARED_UP_TO:
            return dense.scores(queries, against=self.vectors)
        rough = np.vecdot(self._rough, queries[0, :_ROUGH_DIMENSIONS])
        near = np.argpartition(-rough, _SHORTLIST)[:_SHORTLIST]
        scores = np.zeros((len(queries), len(self.vectors)), dtype=np.float32)
        scores[:, near] = dense.scores(queries, against=self.vectors[near])
        return scores

    def best(self, values: Vectors) -> Vectors:
        """Reduce a column for each record to one for each tool, by taking the highest."""
        return np.maximum.reduceat(values, self.starts, axis=1)


class Usage:
    """What ranking needs of a tenant's records. Immutable, and only for one snapshot's tools."""

    def __init__(
        self, records: Iterable[Record], snapshot: Snapshot, now: float, half_life: float
    ) -> None:
        self.snapshot, self.built_at = snapshot, now
        served: list[tuple[int, float, Vectors]] = []
        failed: list[tuple[int, float, Vectors]] = []
        together: defaultdict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for record in records:
            key, weight = record.capability_id, record.weight_at(now, half_life)
            row = snapshot.row_of.get(key)
            if row is None:
                continue
            if weight < 0:
                failed.append((row, -weight, record.vector))
            elif weight > 0:
                served.append((row, weight, record.vector))
                for other, strength in record.companions.items():
                    together[key][other] += strength * weight / record.weight
        dimensions = snapshot.dense.vectors.shape[1]
        self._served = _RecordMatrix(served, dimensions)
        self._failed = _RecordMatrix(failed, dimensions)
        self._together = together
        # A tool that runs later in a turn knows the earlier ones, but they could not know it.
        for key, others in list(together.items()):
            for other, strength in others.items():
                together[other][key] = max(together[other][key], strength)

        successes = self._served
        self.uses = np.zeros(len(snapshot.capabilities), dtype=np.float32)
        np.add.at(self.uses, successes.row_of_each, successes.weights / REPORTED)
        if served:  # `lift` reads these two only then
            self._confidence = successes.best((1 - 0.35**successes.weights)[None])
            weighted = successes.vectors * successes.weights[:, None]
            self._centres = unit(np.add.reduceat(weighted, successes.starts))

    def lift(self, queries: Vectors, similarity: Vectors) -> Vectors:
        """Compute what past requests add to, or take from, the `similarity` of every tool."""
        dense, served, failed = self.snapshot.dense, self._served, self._failed
        lift = np.zeros_like(similarity)
        best_success = np.full_like(similarity, _FAILURE_FLOOR)
        if len(served.rows):
            past = served.similarities(queries, dense)
            nearest = served.best(past)
            best_success[:, served.rows] = nearest
            # The centre of a tool's requests is steadier than the nearest, unless that is close.
            typical = 0.7 * dense.scores(queries, against=self._centres) + 0.3 * nearest
            closer = np.maximum(typical, nearest - 0.15) - similarity[:, served.rows]
            lift[:, served.rows] = self._confidence * np.maximum(closer - _MARGIN, 0)
        if len(failed.rows):
            # Only where a failure is more like this request than any success is.
            bar = np.maximum(best_success[:, failed.row_of_each], _FAILURE_FLOOR)
            excess = np.maximum(failed.similarities(queries, dense) - bar, 0)
            penalty = failed.best(excess * np.minimum(failed.weights / REPORTED, 1))
            lift[:, failed.rows] = lift[:, failed.rows] * np.exp(-10 * penalty) - penalty
        return lift

    def linked(self, capability_id: str) -> dict[str, float]:
        """Return the tools used with this one, and in what share of its uses, highest first."""
        rows = self.snapshot.row_of
        if capability_id not in rows or capability_id not in self._together:
            return {}
        # Counting one use more keeps a single coincidence from looking like a rule.
        uses = REPORTED * (float(self.uses[rows[capability_id]]) + 1)
        known = [link for link in self._together[capability_id].items() if link[0] in rows]
        known.sort(key=lambda link: -link[1])
        return {key: min(weight / uses, 1.0) for key, weight in known[:_MAX_LINKS]}
