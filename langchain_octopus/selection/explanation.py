"""Names the reasons and the features that decided each tool's score."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.snapshot import Rows, Snapshot
from langchain_octopus.selection.features.need import REASONS, NeedFeatures
from langchain_octopus.selection.matching import TextMatch, best_intents
from langchain_octopus.selection.scorer import Scorer
from langchain_octopus.selection.selection import Match

_IS_STATED = np.isin(list(REASONS), ["request", "task", "plan"])
_OF_A_TEXT = np.isin(list(REASONS), ["request", "task", "plan", "unsaid_step"])
_LEADS_TO = ("prerequisite", "companion", "second_companion", "used_together")
_SMALLEST_NAMED = 0.1
_MOST_NAMED = 4


class Explainer:
    """Makes a `Match` for each of `columns` of `odds`, credited to the best of a step's `texts`.

    Most steps of a tool loop are shown to nobody, so the names are worked out only on request.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        scorer: Scorer,
        features: NeedFeatures,
        odds: Vectors,
        columns: Rows,
        texts: Sequence[TextMatch],
    ) -> None:
        self._snapshot, self._scorer, self._features = snapshot, scorer, features
        self._columns, self._rows, self._odds = columns, features.rows[columns], odds[:, columns]
        self._tools = [snapshot.capabilities[row] for row in self._rows.tolist()]
        self._totals, self._main_reasons = self._odds.sum(axis=0), self._odds.argmax(axis=0)
        self._chances = (self._totals / (1 + self._totals)).tolist()
        scores = [_TextScores(text, self._rows) for text in texts]
        self._best_texts = [_best_text(scores, tool.capability_id) for tool in self._tools]

    def bare_matches(self) -> list[Match]:
        """The matches with their score and intent, which is all that binding needs."""
        matches = []
        for at, text in enumerate(self._best_texts):
            intent = text.intent(at) if text else ""
            matches.append(Match(self._tools[at], self._chances[at], intent))
        return matches

    def asked_for(self) -> set[str]:
        """The ids of the tools whose main reason is a request, a task or a plan."""
        tools = compress(self._tools, _IS_STATED[self._main_reasons])
        return {tool.capability_id for tool in tools}

    def full_matches(self) -> list[Match]:
        """The matches with their reasons and features."""
        shares = self._odds / np.maximum(self._totals, 1e-30)
        all_reasons, features = _largest(list(REASONS), shares.T), self._named_features()
        matches = []
        for at, (reasons, text) in enumerate(zip(all_reasons, self._best_texts, strict=True)):
            fields = text.fields(at) if text else {"experience": 0.0}
            fields["experience"] += share_of_habit(reasons)
            fields |= {"reasons": reasons, "features": features[at]}
            needed_by = self._needed_by(at, reasons)
            matches.append(Match(self._tools[at], self._chances[at], needed_by=needed_by, **fields))
        return matches

    def _needed_by(self, at: int, reasons: Iterable[str]) -> str | None:
        for name in reasons:
            if name in _LEADS_TO:
                origin = self._features.needed_by[name][self._rows[at]]
                return self._snapshot.capabilities[origin].bound_name
        return None

    def _named_features(self) -> list[dict[str, float]]:
        # A line for each tool, and a column for each name. A few conditions are match features too.
        conditions, weights = self._scorer.condition_weights
        names = list(dict.fromkeys([*conditions, *self._scorer.match]))
        of_match = [names.index(name) for name in self._scorer.match]
        values = np.array([self._features.conditions[name] for name in conditions])
        deviations = _deviations(values)[self._columns]
        terms = np.zeros((len(self._tools), len(names)))
        terms[:, : len(conditions)] = weights[self._main_reasons] * deviations
        for at, text in enumerate(self._best_texts):
            key = self._tools[at].capability_id
            if text and _OF_A_TEXT[self._main_reasons[at]] and key in text.terms:
                terms[at, names.index("match")] = 0  # spelled out by the features that made it
                terms[at, of_match] += text.terms[key]
        return _largest(names, terms)


class _TextScores:
    """The scores of some rows for one text."""

    def __init__(self, text: TextMatch, rows: Rows) -> None:
        self.text = text
        self._comparison = text.comparison.covering(rows)
        self._columns = np.searchsorted(self._comparison.rows, rows)
        self._lines: list[int] = best_intents(self._comparison, self._columns).tolist()

    @cached_property
    def terms(self) -> dict[str, Vectors]:
        """By capability id, what each match feature added beyond the candidates' mean."""
        return dict(zip(self.text.chances, _deviations(self.text.terms), strict=True))

    def intent(self, at: int) -> str:
        return self._comparison.intents[self._lines[at]]

    def fields(self, at: int) -> dict[str, Any]:
        comparison, cell = self._comparison, (self._lines[at], self._columns[at])
        return {
            "intent": self.intent(at),
            "similarity": float(comparison.similarity[cell]),
            "keyword": float(comparison.keyword[cell]),
            "experience": float(comparison.lift[cell]),
        }


def share_of_habit(reasons: Mapping[str, float]) -> float:
    """The part of a score that past use gives a tool whatever is asked of it."""
    return reasons.get("used_together", 0) + reasons.get("often_used", 0)


def _best_text(texts: Sequence[_TextScores], key: str) -> _TextScores | None:
    return max(texts, key=lambda scores: scores.text.chances.get(key, 0), default=None)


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
