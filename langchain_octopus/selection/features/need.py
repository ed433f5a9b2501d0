"""Features of a conversation and one tool: the reasons to need it, and what weighs on them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.snapshot import Rows, Snapshot
from langchain_octopus.selection.evidence import FADING, Chances, Evidence, scaled, strongest
from langchain_octopus.selection.past_use import PastUse

REASONS = {
    "request": "request",
    "task": "stated",
    "plan": "stated",
    "result": "stated",
    "offer": "history",
    "earlier_request": "history",
    "called": "history",
    "called_earlier": "history",
    "unsaid_step": "related",
    "same_source": "related",
    "source_in_use": "related",
    "source_used_earlier": "related",
    "similar": "related",
    "similar_to_called": "related",
    "prerequisite": "related",
    "follows_call": "related",
    "companion": "related",
    "second_companion": "related",
    "needs_a_match": "related",
    "used_together": "related",
    "often_used": "related",
    "any_tool": "any",
}
"""Each reason, and its kind. Reasons of one kind share the weights of the conditions."""

_SMALL_SCOPE = 160
"""In a scope of up to this many tools, every one is a candidate."""
_LINKED_FROM = 16
_LINK_FLOOR = 0.004
_SOURCES_SEARCHED = 6
_LARGEST_SOURCE = 64
_SIMILAR_TO = 4


@dataclass(frozen=True)
class NeedFeatures:
    """Each array has a value for each of `rows`."""

    rows: Rows
    reasons: dict[str, Vectors]
    """The strength of each of `REASONS`, from 0 up."""
    conditions: dict[str, Vectors]
    """What makes every reason count for more or less."""
    needed_by: dict[str, dict[int, int]]
    """For the reasons that are links, the row that leads to each row most strongly."""


def need_features(
    snapshot: Snapshot,
    allowed: Rows,
    evidence: Evidence,
    turn: int,
    result: Chances,
    past_use: PastUse | None,
) -> NeedFeatures:
    """The features of the `allowed` rows for which `evidence`, or a `result`, gives any reason."""
    in_scope, sizes = _scope_of(snapshot, allowed)

    def by_row(chances: Chances) -> dict[int, float]:
        row_of = snapshot.row_of
        rows = {row_of[key]: chance for key, chance in chances.items() if key in row_of}
        if len(allowed) == len(in_scope):
            return rows
        return {row: chance for row, chance in rows.items() if in_scope[row]}

    asked = strongest(evidence.request, evidence.task, scaled(evidence.plan, 0.5))
    called = {key: 1.0 for key, at in evidence.calls.items() if at == turn}
    called_earlier = {
        key: FADING ** (turn - at - 1) for key, at in evidence.calls.items() if at < turn
    }
    earlier = {key: evidence.earlier_chance(key, turn) for key in evidence.earlier}
    past = strongest(earlier, scaled(called_earlier, 0.5), scaled(evidence.offer, 0.5))
    used = by_row(strongest(called, scaled(called_earlier, 0.5)))
    focus = by_row(strongest(asked, scaled(past, 0.5), scaled(called, 0.5)))

    sparse = {
        "request": by_row(evidence.request),
        "task": by_row(evidence.task),
        "plan": by_row(evidence.plan),
        "result": by_row(result),
        "offer": by_row(evidence.offer),
        "earlier_request": by_row(earlier),
        "called": by_row(called),
        "called_earlier": by_row(called_earlier),
        "unsaid_step": by_row(evidence.unsaid),
    }
    links = {
        "prerequisite": _follow(focus, snapshot.prerequisites.targets),
        "follows_call": _follow(used, snapshot.prerequisites.origins),
        "companion": _follow(focus, snapshot.companions.targets),
        "needs_a_match": _follow(focus, snapshot.companions.origins),
        "used_together": _used_together(focus, snapshot, past_use),
    }
    companions = {row: chance for row, chance in links["companion"].gains.items() if in_scope[row]}
    links["second_companion"] = _follow(companions, snapshot.companions.targets)
    sparse |= {name: link.gains for name, link in links.items()}

    rows = allowed
    if len(allowed) > _SMALL_SCOPE:
        rows = _candidates(snapshot, sparse.values(), focus, sizes)
        rows = rows[in_scope[rows]]
    table = _Table(snapshot, rows, sizes)
    reasons = {name: table.column(chances) for name, chances in sparse.items()}
    wanted, earlier_use = table.column(by_row(asked)), table.column(by_row(past))
    similar, similar_to_called = table.from_similar(np.stack([wanted, table.column(used)]))
    reasons |= {
        "same_source": table.from_source(wanted + 0.5 * reasons["unsaid_step"]),
        "source_in_use": table.from_source(reasons["called"], most=2),
        "source_used_earlier": table.from_source(earlier_use),
        "similar": similar,
        "similar_to_called": similar_to_called,
        "often_used": np.zeros(len(rows), dtype=np.float32),
        "any_tool": np.full(len(rows), 1 / len(allowed), dtype=np.float32),
    }
    if past_use is not None:
        reasons["often_used"] = past_use.uses[rows] / (past_use.uses.sum() + 30)

    traits, wording, ones = snapshot.traits, evidence.wording, np.ones(len(rows))
    # "Get me a cab" sounds like a lookup, so the best match has the benefit of the doubt.
    best_match = wanted.max(initial=0)
    is_behind = wanted < best_match
    best_ever = max(best_match, earlier_use.max(initial=0))
    conditions = {
        "match": np.log(wanted + 0.001) + 5,
        "already_called": reasons["called"],
        "called_before": reasons["called_earlier"],
        "finds": traits.finds[rows],
        "reads": traits.reads[rows],
        "writes": traits.writes[rows],
        "writes_in_a_lookup": traits.changes[rows] & wording.only_looks & is_behind,
        "unasked_removal": traits.removes[rows] & (not wording.removes),
        "needs_no_arguments": traits.required[rows] == 0,
        "companion_of_many": snapshot.companions.demand[rows],
        "source_size": np.log(table.source_sizes),
        "source_had_use": np.minimum(reasons["source_used_earlier"] * table.source_sizes, 1),
        "past_uses": np.log1p(past_use.uses[rows]) if past_use else 0 * ones,
        "catalog_size": np.log(len(allowed) / 100) * ones,
        "best_match": best_match * ones,
        "no_match": np.log1p(0.1 / (best_ever + 0.01)) * ones,
        "work_left": np.sqrt(wanted @ (1 - reasons["called"])) * ones,
        "steps_taken": np.log1p(evidence.steps) * ones,
        "later_turn": bool(earlier or called_earlier) * ones,
        "is_answer": wording.is_answer * ones,
        "only_a_lookup": wording.only_looks * ones,
        "asks_for_a_change": wording.changes * ones,
        "gives_values": wording.has_values * ones,
        "request_length": np.log((wording.terms + 1) / 8) * ones,
    }
    return NeedFeatures(
        rows,
        {name: reasons[name] for name in REASONS},
        conditions,
        {name: link.origins for name, link in links.items()},
    )


def _scope_of(snapshot: Snapshot, allowed: Rows) -> tuple[NDArray[np.bool_], Rows]:
    """Whether each row is among the `allowed`, and how many of them each source has."""
    if len(allowed) == len(snapshot.capabilities):
        return np.ones(len(allowed), dtype=bool), snapshot.group_sizes
    in_scope = np.zeros(len(snapshot.capabilities), dtype=bool)
    in_scope[allowed] = True
    return in_scope, np.bincount(snapshot.groups.take(allowed), minlength=len(snapshot.group_sizes))


class _Linked:
    """What rows gain from the rows that link to them."""

    def __init__(self) -> None:
        self.gains: dict[int, float] = {}
        self.origins: dict[int, int] = {}

    def add(self, origin: int, target: int, gain: float) -> None:
        self.gains[target] = self.gains.get(target, 0.0) + gain
        self.origins.setdefault(target, origin)  # the strongest comes first


def _leading(chances: Mapping[int, float]) -> list[int]:
    rows = [row for row, chance in chances.items() if chance > _LINK_FLOOR]
    return sorted(rows, key=chances.__getitem__, reverse=True)[:_LINKED_FROM]


def _follow(chances: Mapping[int, float], links: Mapping[int, Sequence[int]]) -> _Linked:
    linked = _Linked()
    if not links:
        return linked
    for origin in _leading(chances):
        targets = links.get(origin, ())[:_LARGEST_SOURCE]
        for target in targets:
            linked.add(origin, target, chances[origin] / len(targets) ** 0.6)
    return linked


def _used_together(
    chances: Mapping[int, float], snapshot: Snapshot, past_use: PastUse | None
) -> _Linked:
    linked = _Linked()
    if past_use is not None:
        for origin in _leading(chances):
            together = past_use.linked(snapshot.capabilities[origin].capability_id)
            for key, strength in together.items():
                linked.add(origin, snapshot.row_of[key], chances[origin] * strength)
    return linked


def _candidates(
    snapshot: Snapshot,
    reasons: Iterable[Mapping[int, float]],
    focus: Mapping[int, float],
    sizes: Rows,
) -> Rows:
    """The rows that have a reason of their own, and the rest of the leading sources."""
    leading = dict.fromkeys(snapshot.groups[_leading(focus)].tolist())
    is_leading = np.zeros(len(sizes), dtype=bool)
    is_leading[list(leading)[:_SOURCES_SEARCHED]] = True
    is_candidate = (is_leading & (sizes <= _LARGEST_SOURCE)).take(snapshot.groups)
    is_candidate[[row for chances in reasons for row in chances]] = True
    return np.flatnonzero(is_candidate)


class _Table:
    """Lays values out over the candidate rows, and passes them between related tools."""

    def __init__(self, snapshot: Snapshot, rows: Rows, sizes: Rows) -> None:
        self._snapshot, self._rows = snapshot, rows
        self._position = {row: at for at, row in enumerate(rows.tolist())}
        self._groups = snapshot.groups[rows]
        self.source_sizes = sizes[self._groups]

    def column(self, chances: Mapping[int, float]) -> Vectors:
        values = np.zeros(len(self._rows), dtype=np.float32)
        for row, chance in chances.items():
            if row in self._position:
                values[self._position[row]] = chance
        return values

    def from_source(self, values: Vectors, most: float = np.inf) -> Vectors:
        """What the other tools of each tool's source have, divided among the source."""
        others = np.bincount(self._groups, values)[self._groups] - values
        divided: Vectors = np.clip(others, 0, most) / self.source_sizes
        return divided

    def from_similar(self, values: Vectors) -> Vectors:
        """Each line's highest `values`, each divided among the tools most like its own."""
        best = np.argsort(-values, axis=1, kind="stable")[:, :_SIMILAR_TO]
        lines, places = np.nonzero(np.take_along_axis(values, best, axis=1) > 0.02)
        columns = best[lines, places]
        divided = np.zeros_like(values)
        if len(columns):
            vectors = self._snapshot.dense.vectors[self._rows]
            similarity = self._snapshot.dense.scores(vectors[columns], against=vectors)
            odds = np.exp((np.minimum(similarity, 2) - 0.3) / 0.1)
            odds[np.arange(len(columns)), columns] = 0
            shares = odds / (odds.sum(axis=1, keepdims=True) + 1)
            np.add.at(divided, lines, values[lines, columns][:, None] * shares)
        return divided
