"""The tools that a request needs without naming them."""

from dataclasses import replace

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.snapshot import Rows, Snapshot
from langchain_octopus.selection.recall import Recall
from langchain_octopus.selection.scope import Scope
from langchain_octopus.selection.selection import Match
from langchain_octopus.selection.tuning import Tuning

_LINKED_FROM = 8


def sibling_gain(
    shares: Vectors, rows: Rows, allowed: int, in_use: Vectors, snapshot: Snapshot, tuning: Tuning
) -> tuple[Vectors, Vectors]:
    """What each of `rows` gains from the other tools of its source, where tasks tend to stay.

    The first gain is for this request's sake, the second for the sake of turns to come.
    """
    groups = snapshot.groups[rows]
    sizes = snapshot.group_sizes[groups]
    best = np.zeros_like(in_use)
    np.maximum.at(best, groups, shares)
    mass = np.bincount(groups, shares)[groups]
    # One clear request says less about its neighbours than several that share a source.
    gain = tuning.sibling_share * np.maximum(mass - shares - tuning.lone_discount * best[groups], 0)
    # Once a conversation is under way, binding ahead saves a change of the list later.
    ahead = tuning.ahead_share * in_use.any() * (mass + 1.5 * in_use[groups]) * (sizes > 1)
    # A source that is most of the catalog singles out nothing.
    scale = np.maximum(1 - sizes / allowed, 0) ** 2 / np.sqrt(sizes)
    return gain * scale, ahead * scale


def with_prerequisites(
    matches: list[Match], snapshot: Snapshot, scope: Scope, tuning: Tuning, recall: Recall | None
) -> list[Match]:
    """Pass a part of the best tools' shares to the tools that they are likely to need first."""
    by_id = {match.capability.capability_id: match for match in matches}
    for match in matches[:_LINKED_FROM]:
        guessed = [
            (c, tuning.prerequisite_share, False) for c in snapshot.prerequisites(match.capability)
        ]
        seen = recall.linked(match.capability.capability_id) if recall else {}
        learnt = [
            (snapshot.by_id[key], tuning.link_share * part**2, True) for key, part in seen.items()
        ]
        for needed, part, is_learnt in guessed + learnt:
            if not scope.allows(needed):
                continue
            gain = part * match.score
            own = by_id.get(needed.capability_id) or Match(needed, 0.0, match.intent)
            by_id[needed.capability_id] = replace(
                own,
                score=max(own.score, min(own.score + gain, 0.9 * match.score)),
                experience=own.experience + gain * is_learnt,
                needed_by=match.capability.bound_name if gain > own.score else own.needed_by,
            )
    return sorted(by_id.values(), key=lambda match: -match.score)
