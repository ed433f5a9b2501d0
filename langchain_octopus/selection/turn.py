"""The one function that decides a turn. Everything that selects tools is a shell over it."""

import logging
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from langchain_octopus.index.links import mentioned_names
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.budget import fit
from langchain_octopus.selection.message import clip
from langchain_octopus.selection.policy import SelectionPolicy
from langchain_octopus.selection.ranking import Ranking, rank
from langchain_octopus.selection.recall import Recall
from langchain_octopus.selection.scope import Scope
from langchain_octopus.selection.selection import Selection
from langchain_octopus.selection.working_set import WorkingSet

logger = logging.getLogger(__name__)

_NEAR_MISSES = 5
_MAX_NAMED_BY_RESULTS = 3
_DECAY_TURNS = 8


@dataclass(frozen=True)
class Said:
    """A stretch of conversation: what the agent did, then what the user said next, if anything."""

    called: Sequence[str] = ()
    """The bound names of the tools that the model called."""
    found: Sequence[str] = ()
    """The bound names that `find_tools` gave."""
    results: Sequence[str] = ()
    assistant: str = ""
    request: str | None = None
    again: bool = False
    """Whether `request` is the current turn's, to be ranked for another scope or catalog."""


def decide(
    snapshot: Snapshot,
    policy: SelectionPolicy,
    scope: Scope,
    said: Iterable[Said],
    before: WorkingSet,
    *,
    reserved_tokens: int = 0,
    recall: Recall | None = None,
) -> tuple[Selection, WorkingSet]:
    """The selection, and the working set, that follow from `before` and what was `said` since.

    `reserved_tokens` is the part of the policy's budget that other tools have taken.
    """
    started = time.perf_counter()
    budget = None if policy.max_tokens is None else max(policy.max_tokens - reserved_tokens, 0)
    turn = _Turn(snapshot, policy, scope, budget, recall)
    working_set, ranking = before, Ranking()
    for stretch in said:
        working_set = turn.use(working_set, stretch)
        if stretch.request is not None:
            working_set, ranking = turn.hear(working_set, stretch.request, stretch)
    if not turn.fits(working_set):  # the scope, the policy or a definition has changed
        working_set = turn.settle(working_set, first=())

    bound = turn.visible(working_set.held)
    worthy = ranking.matches[: ranking.cut]
    chosen = {m.capability.capability_id: m for m in worthy if m.capability.capability_id in bound}
    missed = [m for m in ranking.matches if m.capability.capability_id not in bound]
    selection = Selection(
        turn=working_set.turn,
        intents=ranking.intents,
        chosen=tuple(chosen.values()),
        near_misses=tuple(missed[:_NEAR_MISSES]),
        bound=tuple(snapshot.by_id[key] for key in bound),
        added=tuple(key for key in bound if key not in before.held),
        retained=tuple(key for key in bound if key in before.held and key not in chosen),
        evicted=tuple(key for key in turn.visible(before.held) if key not in bound),
        keywords_only=ranking.keywords_only,
        elapsed_ms=1000 * (time.perf_counter() - started),
    )
    return selection, working_set


@dataclass(frozen=True)
class _Turn:
    snapshot: Snapshot
    policy: SelectionPolicy
    scope: Scope
    budget: int | None
    recall: Recall | None

    def fits(self, working_set: WorkingSet) -> bool:
        """Whether what is bound keeps within the policy's limits."""
        bound = self.visible(working_set.held)
        costs = (self.snapshot.tokens(key, key in working_set.compact) for key in bound)
        within_budget = self.budget is None or sum(costs) <= self.budget
        return within_budget and len(bound) <= self.policy.max_active

    def visible(self, keys: Iterable[str]) -> list[str]:
        known = self.snapshot.by_id
        return [key for key in keys if key in known and self.scope.allows(known[key])]

    def use(self, working_set: WorkingSet, said: Said) -> WorkingSet:
        """Refresh the tools that were called, found or named, and bind those that were not."""
        called = self._ids(said.called)
        offered = dict.fromkeys([*self._ids(said.found), *self._named(said.results, called)])
        weights = {key: self.policy.tuning.found_weight * 0.9**at for at, key in enumerate(offered)}
        weights |= dict.fromkeys(called, 1.0)
        if not weights:
            return working_set
        working_set = working_set.needing(weights)
        if weights.keys() <= set(working_set.held):
            return working_set
        return self.settle(working_set, first=weights)

    def hear(self, working_set: WorkingSet, request: str, said: Said) -> tuple[WorkingSet, Ranking]:
        """Rank a request, and change the list only if that is worth losing the prompt cache."""
        tuning = self.policy.tuning
        if not said.again:
            # A longer ttl slows the fading, or it would never be reached.
            decay = tuning.decay ** (_DECAY_TURNS / max(self.policy.ttl, _DECAY_TURNS))
            working_set = working_set.aged(decay, self.policy.ttl)
        held = self.visible(working_set.held)
        expired = {key for key in held if self._expired(working_set, key)}
        ranking = rank(
            self.snapshot,
            self.policy,
            self.scope,
            request,
            assistant=said.assistant,
            held={key: working_set.needs[key].weight for key in held if key not in expired},
            depth=_NEAR_MISSES,
            recall=self.recall,
        )
        worthy = {m.capability.capability_id: m for m in ranking.matches[: ranking.cut]}
        working_set = working_set.needing({key: match.score for key, match in worthy.items()})
        newcomers = [match for key, match in worthy.items() if key not in held]
        if ranking.intents and ((newcomers and (not held or ranking.unserved)) or expired):
            leaders = [key for key, match in worthy.items() if match.leads]
            # Binding ahead renews nothing, or a source's tools would keep each other for ever.
            unknown = [key for key in ranking.ahead if key not in working_set.needs]
            working_set = working_set.needing(dict.fromkeys(unknown, tuning.min_share))
            working_set = self.settle(working_set, first=leaders, spared=ranking.ahead)
        return working_set, ranking

    def settle(
        self, working_set: WorkingSet, first: Collection[str], spared: Collection[str] = ()
    ) -> WorkingSet:
        """Hold what is still needed: `first`, then the strongest, up to the cap."""
        needs = working_set.needs
        alive = [key for key in needs if not self._expired(working_set, key)]
        visible = self.visible(alive)
        wanted = [
            key
            for key in visible
            if needs[key].weight > self.policy.tuning.min_weight
            or needs[key].turn == working_set.turn
            or key in spared
        ]
        wanted.sort(key=lambda key: (key not in first, -needs[key].weight, key))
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

    def _expired(self, working_set: WorkingSet, key: str) -> bool:
        return working_set.turn - working_set.needs[key].turn > self.policy.ttl

    def _named(self, results: Iterable[str], called: list[str]) -> list[str]:
        """The tools that results point to, as in "call list_rooms first"."""
        sources = {self.snapshot.by_id[key].source_id for key in called}
        named = []
        for name in dict.fromkeys(n for text in results for n in mentioned_names(clip(text))):
            namesakes = self.snapshot.namesakes.get(name, ())
            # A server knows its tools by their own names, which other servers may share.
            own = [c for c in namesakes if c.source_id in sources or c.bound_name == name]
            named += self.visible(c.capability_id for c in own)
        return named[:_MAX_NAMED_BY_RESULTS]

    def _ids(self, names: Iterable[str]) -> list[str]:
        known = self.snapshot.by_name
        return self.visible(known[name].capability_id for name in names if name in known)
