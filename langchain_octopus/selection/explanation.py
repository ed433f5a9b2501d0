"""Names the reasons and the features that decided each tool's score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.snapshot import Rows, Snapshot
from langchain_octopus.selection.features.need import REASONS, NeedFeatures
from langchain_octopus.selection.matching import TextMatch, best_intents
from langchain_octopus.selection.scorer import Scorer
from langchain_octopus.selection.selection import Match

_OF_A_TEXT = frozenset({"request", "task", "plan", "unsaid_step"})
_LEADS_TO = ("prerequisite", "companion", "second_companion", "used_together")
_OF_EXPERIENCE = ("used_together", "often_used")
_SMALLEST_REASON = 0.1
_SMALLEST_FEATURE = 0.1
_FEATURES_NAMED = 4


def explain(
    snapshot: Snapshot,
    scorer: Scorer,
    features: NeedFeatures,
    odds: Vectors,
    columns: Rows,
    texts: Sequence[TextMatch],
) -> list[Match]:
    """A match for each of `columns` of `odds`, credited to the best of this step's `texts`."""
    totals = odds[:, columns].sum(axis=0)
    parts = (odds[:, columns] / np.maximum(totals, 1e-30)).T.tolist()
    conditions = np.array(list(features.conditions.values()))
    deviations = (conditions[:, columns] - conditions.mean(axis=1, keepdims=True)).T.tolist()
    by_text = [_Credit(text, features.rows[columns], scorer) for text in texts]

    matches = []
    for at, (row, total) in enumerate(zip(features.rows[columns].tolist(), totals, strict=True)):
        capability = snapshot.capabilities[row]
        reasons = _largest(dict(zip(REASONS, parts[at], strict=True)), _SMALLEST_REASON)
        main = next(iter(reasons), "any_tool")
        weights = scorer.conditions[REASONS[main]]
        named = zip(features.conditions, deviations[at], strict=True)
        terms = {name: weights.get(name, 0) * deviation for name, deviation in named}
        origins = (features.needed_by[name][row] for name in reasons if name in _LEADS_TO)
        match = Match(
            capability,
            score=float(total / (1 + total)),
            experience=sum(reasons.get(name, 0.0) for name in _OF_EXPERIENCE),
            needed_by=next((snapshot.capabilities[origin].bound_name for origin in origins), None),
            reasons=reasons,
        )
        if by_text:
            credit = max(by_text, key=lambda c: c.text.chances.get(capability.capability_id, 0))
            match = credit.apply(match, at)
            if main in _OF_A_TEXT:
                del terms["match"]  # spelled out by the features that made it
                for name, term in credit.terms(capability.capability_id).items():
                    terms[name] = terms.get(name, 0) + term
        matches.append(replace(match, features=_largest(terms, _SMALLEST_FEATURE)))
    return matches


class _Credit:
    """What one text has to say about some rows."""

    def __init__(self, text: TextMatch, rows: Rows, scorer: Scorer) -> None:
        self.text = text
        self._names = list(scorer.match)
        self._columns = np.searchsorted(text.comparison.rows, rows)
        self._lines = best_intents(text.comparison, self._columns)
        self._position = {key: at for at, key in enumerate(text.chances)}
        self._deviations = text.terms - text.terms.mean(axis=1, keepdims=True)

    def apply(self, match: Match, at: int) -> Match:
        comparison, cell = self.text.comparison, (self._lines[at], self._columns[at])
        return replace(
            match,
            intent=comparison.intents[cell[0]],
            similarity=float(comparison.similarity[cell]),
            keyword=float(comparison.keyword[cell]),
            experience=match.experience + float(comparison.lift[cell]),
        )

    def terms(self, key: str) -> dict[str, float]:
        if key not in self._position:
            return {}
        deviations = self._deviations[:, self._position[key]].tolist()
        return dict(zip(self._names, deviations, strict=True))


def _largest(values: dict[str, float], smallest: float) -> dict[str, float]:
    names = [name for name, value in values.items() if abs(value) >= smallest]
    names.sort(key=lambda name: -abs(values[name]))
    return {name: round(values[name], 2) for name in names[:_FEATURES_NAMED]}
