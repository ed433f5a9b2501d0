"""Names the reasons and the features that decided each tool's score."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.snapshot import Rows, Snapshot
from langchain_octopus.selection.features.need import REASONS, NeedFeatures
from langchain_octopus.selection.matching import TextMatch, best_intents
from langchain_octopus.selection.scorer import Scorer
from langchain_octopus.selection.selection import Match

_OF_A_TEXT = np.isin(list(REASONS), ["request", "task", "plan", "unsaid_step"])
_LEADS_TO = ("prerequisite", "companion", "second_companion", "used_together")
_OF_EXPERIENCE = ("used_together", "often_used")
_SMALLEST_NAMED = 0.1
_MOST_NAMED = 4


def explain(
    snapshot: Snapshot,
    scorer: Scorer,
    features: NeedFeatures,
    odds: Vectors,
    columns: Rows,
    texts: Sequence[TextMatch],
) -> list[Match]:
    """A match for each of `columns` of `odds`, credited to the best of this step's `texts`."""
    rows, odds = features.rows[columns], odds[:, columns]
    tools = [snapshot.capabilities[row] for row in rows.tolist()]
    totals, main = odds.sum(axis=0), odds.argmax(axis=0)
    reasons = _largest(list(REASONS), (odds / np.maximum(totals, 1e-30)).T)

    # A line for each tool, and a column for each name. A few conditions are match features too.
    conditions, weights = scorer.condition_weights
    names = list(dict.fromkeys([*conditions, *scorer.match]))
    of_match = [names.index(name) for name in scorer.match]
    values = np.array([features.conditions[name] for name in conditions])
    terms = np.zeros((len(rows), len(names)))
    terms[:, : len(conditions)] = weights[main] * _deviations(values)[columns]

    by_text = [_TextScores(text, rows) for text in texts]
    fields: list[dict[str, Any]] = [{"experience": 0.0} for _ in tools]
    for at, tool in enumerate(tools):
        key = tool.capability_id
        if by_text:
            best = max(by_text, key=lambda scores: scores.text.chances.get(key, 0))
            fields[at] = best.fields(at)
            if _OF_A_TEXT[main[at]] and key in best.terms:
                terms[at, names.index("match")] = 0  # spelled out by the features that made it
                terms[at, of_match] += best.terms[key]
        fields[at]["experience"] += sum(reasons[at].get(name, 0) for name in _OF_EXPERIENCE)
        links = [name for name in reasons[at] if name in _LEADS_TO]
        if links:
            origin = features.needed_by[links[0]][rows[at]]
            fields[at]["needed_by"] = snapshot.capabilities[origin].bound_name

    chances, named = (totals / (1 + totals)).tolist(), _largest(names, terms)
    return [
        Match(tool, chances[at], reasons=reasons[at], features=named[at], **fields[at])
        for at, tool in enumerate(tools)
    ]


class _TextScores:
    """The scores of some rows for one text."""

    def __init__(self, text: TextMatch, rows: Rows) -> None:
        self.text = text
        self.terms = dict(zip(text.chances, _deviations(text.terms), strict=True))
        self._comparison = text.comparison.covering(rows)
        self._columns = np.searchsorted(self._comparison.rows, rows)
        self._lines = best_intents(self._comparison, self._columns)

    def fields(self, at: int) -> dict[str, Any]:
        comparison, cell = self._comparison, (self._lines[at], self._columns[at])
        return {
            "intent": comparison.intents[cell[0]],
            "similarity": float(comparison.similarity[cell]),
            "keyword": float(comparison.keyword[cell]),
            "experience": float(comparison.lift[cell]),
        }


def _deviations(values: Vectors) -> Vectors:
    """How each tool's column of `values` differs from the candidates' mean, where it is not 0.

    To name what a tool lacks would mislead: "writes +1.7" of one that does not write.
    """
    deviations: Vectors = (values.T - values.mean(axis=1)) * (values.T != 0)
    return deviations


def _largest(names: Sequence[str], values: Any) -> list[dict[str, float]]:
    """For each line of `values`, the few that are largest either way, by name."""
    places = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :_MOST_NAMED]
    largest = np.take_along_axis(values, places, axis=1).astype(float).round(2)
    return [
        {names[at]: value for at, value in zip(*line, strict=True) if abs(value) >= _SMALLEST_NAMED}
        for line in zip(places.tolist(), largest.tolist(), strict=True)
    ]
