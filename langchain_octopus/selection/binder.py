"""Decides when the bound list changes, and what it then holds."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.budget import fit
from langchain_octopus.selection.policy import SelectionPolicy
from langchain_octopus.selection.scope import Scope
from langchain_octopus.selection.selection import Ranking
from langchain_octopus.selection.working_set import Need, WorkingSet

logger = logging.getLogger(__name__)

_SPARE_TOOL_TOKENS = 240
"""What a typical spare tool costs: its definition is written once, and read on every call."""
_PATIENCE = 12
"""Within a turn a miss counts so many times less, since the next step will show more for free."""
_SURE_STEP = 0.08
"""An announced step whose best tools are this likely gets them, whatever a change costs."""
_DECAY = 0.6
_DECAY_TURNS = 8
_FADED = 0.15
"""When the list changes, a tool of an earlier turn whose weight is below this goes."""
_ASKED_FOR = 0.25
"""A tool that matches the request this well is one that the user asked for."""
_FOUND_WEIGHT = 0.5
_SUGGESTED_AT_ONCE = 3
_MAX_SUGGESTED = 6


def typical_cache() -> int:
    """The tokens that a change is taken to discard, where the conversation cannot be seen."""
    return 1000


@dataclass(frozen=True)
class Binder:
    """Changes a working set within the host's limits.

    `budget` is in tokens. `cached_tokens` counts the part of a prompt cache that a change discards,
    and is `None` where a change discards none.
    """

    snapshot: Snapshot
    policy: SelectionPolicy
    scope: Scope
    budget: int | None
    cached_tokens: Callable[[], int] | None

    def visible(self, keys: Iterable[str]) -> list[str]:
        """Those of `keys` that are in the catalog and in scope."""
        known = self.snapshot.by_id
        return [key for key in keys if key in known and self.scope.allows(known[key])]

    def fits(self, working_set: WorkingSet) -> bool:
        """Whether what is bound keeps within the policy's limits."""
        bound = self.visible(working_set.held)
        costs = (self.snapshot.tokens(key, key in working_set.compact) for key in bound)
        within_budget = self.budget is None or sum(costs) <= self.budget
        return within_budget and len(bound) <= self.policy.max_active

    def next_turn(self, working_set: WorkingSet) -> WorkingSet:
        """One turn later. The classic policy lets nothing fade: its tools stay for `ttl`."""
        if self.policy.is_classic:
            return working_set.aged(1)
        # A longer ttl slows the fading, or it would never be reached.
        return working_set.aged(_DECAY ** (_DECAY_TURNS / max(self.policy.ttl, _DECAY_TURNS)))

    def use(self, working_set: WorkingSet, called: list[str], found: list[str]) -> WorkingSet:
        """Renew the tools that were called or found, and bind those that were not bound."""
        weights = {key: _FOUND_WEIGHT * 0.9**at for at, key in enumerate(found)}
        weights |= dict.fromkeys(called, 1.0)
        working_set = working_set.needing(weights)
        if weights.keys() <= set(working_set.held):
            return working_set
        return self.rebind(working_set, first=weights)

    def awaited(self, working_set: WorkingSet) -> list[str]:
        """The bound tools that the user asked for in this turn, and that are yet to be called."""
        evidence, turn = working_set.evidence, working_set.turn
        uncalled = [key for key in working_set.held if evidence.calls.get(key) != turn]
        if self.policy.cut is not None:  # which keeps no matches, but weighs each intent's best 1
            return [key for key in uncalled if working_set.needs[key] == Need(1.0, turn)]
        return [key for key in uncalled if evidence.request.get(key, 0) > _ASKED_FOR]

    def follow(
        self, working_set: WorkingSet, ranking: Ranking, used: Collection[str], has_changed: bool
    ) -> WorkingSet:
        """Renew what `ranking` wants, and bind it if the expected gain is worth a change.

        `used` tools, such as those called or found at this step, keep their places. If the list
        `has_changed` since the last model call, one more change is free.
        """
        held = self.visible(working_set.held)
        chances = {match.key: match.score for match in ranking.wanted}
        renewed = {key: chances[key] for key in held if key in chances and key not in ranking.stale}
        working_set = working_set.needing(renewed)
        newcomers = {key: chance for key, chance in chances.items() if key not in held}
        has_expired = any(self._expired(working_set, key) for key in held)
        is_free = has_changed or not held
        is_worth = newcomers and (is_free or self._is_worth(working_set, ranking, newcomers))
        if has_expired or is_worth:
            first = [*used, *ranking.leaders]
            lifted = {key: _FADED + chances[key] for key in ranking.announced if key in chances}
            return self.rebind(working_set.needing(newcomers), first, chances | lifted)
        return working_set

    def suggest(self, working_set: WorkingSet, keys: Iterable[str]) -> WorkingSet:
        """Add a few tools that a result asks for. They take no place that another still needs."""
        new = [key for key in dict.fromkeys(keys) if key not in working_set.held]
        for key in new[:_SUGGESTED_AT_ONCE]:
            grown = working_set.needing({key: 0.0})
            grown = replace(grown, held=(*grown.held, key), suggested=(*grown.suggested, key))
            spare = [other for other in working_set.suggested if other not in new]
            spare += [other for other in self.visible(grown.held) if self._is_faded(grown, other)]
            while spare and not self._has_room(grown):
                leaving = spare.pop(0)
                grown = grown.holding([k for k in grown.held if k != leaving], grown.compact)
            if self._has_room(grown):
                working_set = grown
        return working_set

    def rebind(
        self,
        working_set: WorkingSet,
        first: Collection[str] = (),
        chances: dict[str, float] | None = None,
    ) -> WorkingSet:
        """Hold what is still needed: `first`, then the likeliest, up to the limits."""
        chances = chances or {}
        alive = [key for key in working_set.needs if not self._expired(working_set, key)]
        visible = self.visible(alive)
        wanted = [key for key in visible if key in chances or not self._is_faded(working_set, key)]
        order = {key: at for at, key in enumerate(dict.fromkeys(first))}
        wanted.sort(
            key=lambda key: (
                order.get(key, len(order)),
                -self._claim(working_set, key, chances.get(key, 0)),
                key,
            )
        )
        hidden = [key for key in working_set.held if key in alive and key not in visible]
        kept, compact = wanted[: self.policy.max_active], list[str]()
        if self.budget is not None:
            kept, compact = fit(self.snapshot, kept, self.budget)
            if wanted and not kept:
                logger.warning(
                    "No tool fits in the %d tokens that are left of max_tokens. Raise it.",
                    self.budget,
                )
        if set(kept + hidden) == set(working_set.held) and self.fits(working_set):
            compact = list(working_set.compact)  # the same tools stay the same bytes
        return working_set.holding(kept + hidden, compact)

    def bind_whole(
        self, working_set: WorkingSet, before: Sequence[str], keys: Sequence[str]
    ) -> WorkingSet:
        """Hold all of `keys` in full. Those held `before` keep their places, hidden ones too."""
        staying = [key for key in before if key in keys or key in working_set.held]
        working_set = replace(working_set.needing(dict.fromkeys(keys, 0.0)), held=tuple(staying))
        return working_set.holding([*staying, *keys])

    def _is_worth(
        self, working_set: WorkingSet, ranking: Ranking, newcomers: dict[str, float]
    ) -> bool:
        """Whether newcomers save more than a change costs. A spare tool costs the threshold."""
        if self.policy.cut is not None or self.cached_tokens is None:
            return True
        if sum(newcomers.get(key, 0) for key in set(ranking.announced)) > _SURE_STEP:
            return True
        gain = sum(chance - self.policy.min_probability for chance in newcomers.values())
        tools = sum(self.snapshot.tokens(key, False) for key in self.visible(working_set.held))
        cost = partial(self._cost, working_set, ranking, newcomers)
        # The definitions alone often decide, and then the messages need not be counted.
        return gain > cost(tools) and gain > cost(tools + self.cached_tokens())

    def _cost(
        self, working_set: WorkingSet, ranking: Ranking, newcomers: dict[str, float], tokens: int
    ) -> float:
        """What it costs to write `tokens` to the cache again, as a number of misses."""
        threshold = self.policy.min_probability
        # A miss is worth 1 / threshold spare tools, and after one the list changes all the same.
        misses = threshold * tokens / _SPARE_TOOL_TOKENS
        if working_set.evidence.steps:
            misses *= _PATIENCE
        cost = (1 - threshold) * misses / (1 + misses)
        if ranking.intents:  # a list that hardly serves what was just asked is not worth keeping
            current = sum(match.score for match in ranking.wanted if match.key not in ranking.stale)
            served = current - sum(newcomers.values())
            cost = min(cost, max(served, cost / 16))
        return cost

    def _claim(self, working_set: WorkingSet, key: str, chance: float) -> float:
        """How strong a tool's claim to a place is. What the user still waits for comes first."""
        evidence, need = working_set.evidence, working_set.needs[key]
        if evidence.calls.get(key) != working_set.turn:
            chance = max(chance, evidence.request.get(key, 0))
        return max(chance, need.weight * _FADED)

    def _has_room(self, working_set: WorkingSet) -> bool:
        return len(working_set.suggested) <= _MAX_SUGGESTED and self.fits(working_set)

    def _is_faded(self, working_set: WorkingSet, key: str) -> bool:
        need = working_set.needs[key]
        return need.turn < working_set.turn and need.weight <= _FADED

    def _expired(self, working_set: WorkingSet, key: str) -> bool:
        return working_set.turn - working_set.needs[key].turn > self.policy.ttl
