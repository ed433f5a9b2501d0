"""Ranks the tools for one request: read, score, share out, add what the best ones need, cut."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.companions import sibling_gain, with_prerequisites
from langchain_octopus.selection.cut import adaptive_shares, counted_shares
from langchain_octopus.selection.message import clip
from langchain_octopus.selection.policy import Reranker, SelectionPolicy
from langchain_octopus.selection.reading import Reading, read
from langchain_octopus.selection.recall import Recall
from langchain_octopus.selection.scope import Scope
from langchain_octopus.selection.scoring import Scores, score
from langchain_octopus.selection.selection import Match
from langchain_octopus.selection.stability import is_unserved

_RERANKED = 20
_MIN_FOUND_SCORE = 0.002


@dataclass(frozen=True)
class Ranking:
    """The best tools for a request, best first; the first `cut` of them are worth binding."""

    intents: tuple[str, ...] = ()
    matches: tuple[Match, ...] = ()
    cut: int = 0
    keywords_only: bool = False
    unserved: bool = False
    """Whether the request is worth a change to the tools that are held."""
    ahead: tuple[str, ...] = ()
    """Tools that later turns may need, worth binding only if the list changes anyway."""


def rank(
    snapshot: Snapshot,
    policy: SelectionPolicy,
    scope: Scope,
    request: str,
    *,
    assistant: str = "",
    held: Mapping[str, float] | None = None,
    depth: int = 0,
    is_query: bool = False,
    recall: Recall | None = None,
) -> Ranking:
    """Rank the tools in `scope`, down to the cut and `depth` further.

    `held` has the weight of each tool that the conversation holds. A search query (`is_query`)
    is ranked even where, as a message, it would be small talk.
    """
    tuning = replace(policy.tuning, min_share=policy.min_probability)
    reading = read(request, assistant, policy)
    if is_query and not reading.asked and (text := clip(request)):
        reading = Reading((text,))
    intents = reading.asked + reading.implied
    allowed = snapshot.rows_allowed(scope)
    if not reading.asked or not len(allowed):
        return Ranking(intents)

    held_rows = {snapshot.row_of[key]: weight for key, weight in (held or {}).items()}
    in_use = np.zeros(len(snapshot.group_sizes), dtype=np.float32)
    np.maximum.at(in_use, snapshot.groups[list(held_rows)], list(held_rows.values()))
    scores = score(snapshot, tuning, reading, allowed, in_use, depth, recall)

    alone = scores.alone[scores.intents]
    leaders = alone.argmax(axis=1)[alone.max(axis=1) > tuning.leading_score]
    ahead: list[int] = []
    if policy.cut:
        each = counted_shares(scores, policy.cut, policy.max_per_intent)
        shares, unserved = each.max(axis=0), True
    else:
        each = adaptive_shares(scores, tuning)
        # Between a sum and a maximum: intents that agree add up, but cannot drown a lone one.
        shares = np.sqrt(np.square(each).sum(axis=0))
        unserved = is_unserved(scores, shares, list(held_rows), reading, len(allowed), tuning)
        gain, later = sibling_gain(shares, scores.rows, len(allowed), in_use, snapshot, tuning)
        shares = (shares + gain) * scores.familiarity
        shares[leaders] = np.maximum(shares[leaders], 4 * tuning.min_share)
        outlook = shares + later
        spare = np.flatnonzero((shares <= tuning.min_share) & (outlook > tuning.min_share))
        ahead = scores.rows[spare[np.argsort(-outlook[spare], kind="stable")]].tolist()

    count = int((shares > tuning.min_share).sum()) + max(depth, _RERANKED if policy.reranker else 0)
    matches = _matches(
        snapshot, scores, each, shares, set(leaders.tolist()), count, tuning.temperature
    )
    if policy.reranker:
        matches = _reranked(matches[:_RERANKED], policy.reranker) + matches[_RERANKED:]
    if not policy.cut:
        matches = with_prerequisites(matches, snapshot, scope, tuning, recall)
    worthy, rest = _cut(matches, policy)
    room = max(policy.max_per_intent * len(intents) - len(worthy), 0)
    spares = tuple(snapshot.capabilities[row].capability_id for row in ahead[:room])
    return Ranking(intents, (*worthy, *rest), len(worthy), scores.keywords_only, unserved, spares)


def search(
    snapshot: Snapshot,
    policy: SelectionPolicy,
    scope: Scope,
    query: str,
    limit: int,
    recall: Recall | None = None,
) -> list[Match]:
    """Up to `limit` answers to a model's search, without those that hardly match."""
    ranking = rank(snapshot, policy, scope, query, depth=limit, is_query=True, recall=recall)
    return [match for match in ranking.matches[:limit] if match.score > _MIN_FOUND_SCORE]


def _matches(
    snapshot: Snapshot,
    scores: Scores,
    each: Vectors,
    shares: Vectors,
    leaders: set[int],
    count: int,
    temperature: float,
) -> list[Match]:
    """The `count` best columns, each credited to the text that wants it most."""
    columns = np.lexsort((-scores.score.max(axis=0), -shares))[:count]
    lines = slice(scores.intents.start, scores.intents.stop + scores.implied)
    credited = lines.start + (each[lines] + 1e-9 * scores.score[lines])[:, columns].argmax(axis=0)
    return [
        Match(
            snapshot.capabilities[scores.rows[column]],
            score=min(float(shares[column]), 1.0),
            intent=scores.texts[line],
            similarity=float(scores.similarity[line, column]),
            keyword=float(scores.keyword[line, column]),
            experience=float(
                scores.lift[line, column] + temperature * np.log(scores.familiarity[column])
            ),
            leads=column in leaders,
        )
        for line, column in zip(credited.tolist(), columns.tolist(), strict=True)
    ]


def _reranked(matches: list[Match], reranker: Reranker) -> list[Match]:
    """Each intent's shares, dealt out again in the reranker's order, whatever its scale."""
    by_intent = defaultdict(list)
    for match in matches:
        by_intent[match.intent].append(match)
    dealt = []
    for intent, group in by_intent.items():
        texts = [f"{m.capability.name}: {m.capability.description}" for m in group]
        verdicts = sorted(zip(reranker(intent, texts), group, strict=True), key=lambda v: -v[0])
        dealt += [
            replace(match, score=place.score, leads=place.leads)
            for (_, match), place in zip(verdicts, group, strict=True)
        ]
    return sorted(dealt, key=lambda match: -match.score)


def _cut(matches: Iterable[Match], policy: SelectionPolicy) -> tuple[list[Match], list[Match]]:
    """Those worth binding, within each intent's limit, and the others."""
    worthy: list[Match] = []
    rest: list[Match] = []
    taken: Counter[str] = Counter()
    for match in matches:
        taken[match.intent] += 1
        has_room = taken[match.intent] <= policy.max_per_intent
        (worthy if has_room and match.score > policy.min_probability else rest).append(match)
    return worthy, rest
