"""What the node and the middleware share: an index, a host's options, and selecting with them."""

import logging
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function

from langchain_octopus.capability import FIND_TOOLS, Capability, digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.experience.experience import Experience, checked_experience
from langchain_octopus.graph.find_tools import list_sources, make_find_tools
from langchain_octopus.graph.history import History
from langchain_octopus.graph.loading.choice import Loading, checked_loading
from langchain_octopus.graph.loading.dispatch import DISPATCHER
from langchain_octopus.graph.loading.ledger import Ledger, Limits
from langchain_octopus.graph.loading.rebind import cached_tokens
from langchain_octopus.graph.scoping import ScopeOption, scope_resolver
from langchain_octopus.graph.state import KEY, STATE_VERSION, field, read_state
from langchain_octopus.graph.tasks import Query, checked_query, query_tasks, todo_tasks
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.index.trust.identities import LEFT
from langchain_octopus.schema import count_tokens
from langchain_octopus.selection.engine import Engine
from langchain_octopus.selection.policy import SelectionPolicy, checked_policy
from langchain_octopus.selection.ranker import awaits_system_prompt, unread
from langchain_octopus.selection.scope import Scope, warn_of_source_names
from langchain_octopus.selection.selection import Selection
from langchain_octopus.selection.working_set import WorkingSet
from langchain_octopus.sources.python import as_tool

logger = logging.getLogger(__name__)

AnyTool = BaseTool | dict[str, Any]

_FOUND_AT_ONCE = 5


class Toolbox:
    """An index, with one host's options for it."""

    def __init__(
        self,
        index: OctopusIndex,
        *,
        policy: SelectionPolicy | None,
        always_include: Sequence[Any],
        scope: ScopeOption,
        experience: Experience | None,
        find_tools: bool,
        query: Query | None,
        loading: Loading,
    ) -> None:
        if not isinstance(index, OctopusIndex):
            raise ConfigurationError(
                f"Expected an OctopusIndex, not {type(index).__name__}. "
                "Make one with OctopusIndex.from_tools(tools)."
            )
        if isinstance(always_include, str | BaseTool | Mapping):
            raise ConfigurationError("always_include takes a list, even for one tool.")
        self.index = index
        self.policy = checked_policy(policy)
        self.experience = checked_experience(experience)
        self.scope = scope_resolver(scope)
        self.can_search = find_tools
        self.find_tools = lru_cache(maxsize=128)(partial(make_find_tools, self._search))
        """The search tool whose description lists these sources."""
        self._query = checked_query(query)
        self.loading = checked_loading(loading)
        self.scope_is_fixed = not callable(scope)
        self._reported: set[str] = set()
        snapshot = index.snapshot()
        if isinstance(scope, Scope):
            warn_of_source_names(scope, snapshot.capabilities)
        self.always = [_id_of(name, snapshot) for name in always_include if isinstance(name, str)]
        catalog, self.own_tools = self.separate(t for t in always_include if not isinstance(t, str))
        self.always += [capability.capability_id for capability in catalog]
        fixed = [*self.own_tools, DISPATCHER] if loading == "dispatch" else self.own_tools
        self._own_tokens = _tokens(fixed) if self.policy.max_tokens else 0

    def select(
        self,
        state: Any,
        loading: Loading,
        *,
        in_graph: bool,
        system_prompt: str = "",
        sent: Sequence[BaseMessage] | None = None,
    ) -> tuple[dict[str, Any], Selection | None]:
        """The update to `state`, and the selection if there is one worth announcing.

        `loading` is "auto" where the model is not known yet, and the update then serves any.
        `system_prompt` is for an agent that keeps its own outside the messages.
        `sent` is what the model will get of them, if that is known.
        """
        ours = read_state(state, required=in_graph)
        messages = field(state, "messages")
        if isinstance(messages, str) or not isinstance(messages, Sequence):
            raise ConfigurationError('The selector needs a state with a "messages" list.')
        sent = messages if sent is None else sent
        history = History(messages, self.index.snapshot(refresh=False).by_name)
        before, scope = WorkingSet.from_json(ours), self.scope()
        marks = ours.get("seen"), ours.get("request")
        said, request = history.since(marks, turns=1 if ours else self.policy.ttl + 1)
        tasks = [*query_tasks(self._query, state), *todo_tasks(field(state, "todos"))]
        system_prompt = system_prompt or history.system_prompt
        said[-1] = replace(said[-1], tasks=[*tasks, *said[-1].tasks], system=system_prompt)

        # Only a new request pays for looking whether another process has updated the index.
        snapshot = self.index.snapshot(refresh=request is not None)
        view = snapshot.fingerprint + scope.fingerprint
        if request is None and ours and ours.get("view") != view:
            snapshot = self.index.snapshot()
            view = snapshot.fingerprint + scope.fingerprint
            said.insert(0, history.current_request())
        elif ours and history.last_mark == ours.get("seen"):
            evidence = before.evidence
            if not unread(evidence, tasks) and not awaits_system_prompt(evidence, system_prompt):
                return {KEY: ours}, None

        barred = [key for key in self.always if not is_allowed(snapshot, scope, key)]
        always = [key for key in self.always if key not in barred]
        sources = ours.get("sources") if ours.get("view") == view else None
        if sources is None:
            sources = sources_in(snapshot, scope)
        reserved = self.reserved_tokens(snapshot, always, sources)
        engine = Engine(snapshot, self.policy, scope, self.experience)
        whole = engine.small_scope(reserved, always)
        # Under a token limit an addition pushes an older one out, which discards the cache too.
        only_adds = loading in ("inline", "dispatch") and not self.policy.max_tokens
        at_stake = 0 if only_adds else cached_tokens(sent, system_prompt)
        selection, after = engine.decide(
            said, before, reserved_tokens=reserved, whole=whole, cached_tokens=at_stake
        )
        bound = {c.capability_id: c.capability_id in after.compact for c in selection.bound}
        ledger = Ledger.from_json(ours.get("ledger"))
        if loading != "rebind":
            allows = partial(is_allowed, snapshot, scope)
            limits = Limits(snapshot, allows, self.policy.max_active, engine.budget(reserved))
            ledger = ledger.extended(
                messages, sent, bound, selection.passed_over, limits, is_whole=bool(whole)
            )
        for key in snapshot.by_id.keys() & {*bound, *always, *(e.key for e in ledger.entries)}:
            self.index.descriptor(snapshot.by_id[key])  # here, since `bind` may run on the loop
        steps = ours.get("steps", []) if after.turn == before.turn else []
        stored = after.to_json()
        update = {
            "version": STATE_VERSION,
            "steps": list(dict.fromkeys([*steps, digest(view, stored)[:8]])),
            "seen": history.last_mark,
            "request": request or ours.get("request"),
            "view": view,
            "hidden": [key for key in after.held if key not in bound] + barred,
            "sources": sources,
            **stored,
        }
        if ledger.entries:
            update["ledger"] = ledger.to_json()
        is_news = request is not None or after.held != before.held or ours.get("view") != view
        return {KEY: update}, selection if is_news else None

    def reserved_tokens(self, snapshot: Snapshot, always: Iterable[str], sources: str) -> int:
        """The part of `max_tokens` that goes to what every call gets."""
        reserved = self._own_tokens + sum(snapshot.tokens(key, False) for key in always)
        if self.can_search and self.policy.max_tokens:
            reserved += _tokens([self.find_tools(sources)])
        return reserved

    def warn_of_shadowed(self, capabilities: Iterable[Capability]) -> None:
        """Log each of these once."""
        for capability in capabilities:
            if capability.capability_id not in self._reported:
                self._reported.add(capability.capability_id)
                logger.warning(
                    "The catalog's tool %r cannot be called, since another of the agent's tools "
                    "is named %r too. Rename one of them, or exclude this one from the scope.",
                    capability.capability_id,
                    capability.bound_name,
                )

    def separate(self, tools: Iterable[Any]) -> tuple[list[Capability], list[AnyTool]]:
        """The capabilities of those `tools` that are in the index, and the other tools."""
        catalog, others = [], []
        for tool in map(bindable, tools):
            if capability := self.capability_of(tool):
                catalog.append(capability)
            else:
                others.append(tool)
        return catalog, others

    def capability_of(self, tool: object) -> Capability | None:
        """The capability behind a tool that the host gave both to the index and to its agent."""
        if not isinstance(tool, BaseTool):
            return None
        capability = self.index.snapshot(refresh=False).identities.find(tool)
        if capability and LEFT in capability.reasons and tool.name not in self._reported:
            self._reported.add(tool.name)
            logger.warning(
                "The agent's tool %r was in the index and has left it, so it is refused. Index it "
                "again or, to make it the agent's own, give it another description.",
                tool.name,
            )
        return capability

    def _search(self, query: str) -> list[Capability]:
        engine = Engine(self.index.snapshot(), self.policy, self.scope(), self.experience)
        count = min(_FOUND_AT_ONCE, self.policy.max_active)  # all that is found gets bound
        return [match.capability for match in engine.search(query, count)]


def bindable(item: Any) -> Any:
    """A function as a `BaseTool`. Tools, providers' dicts and schema classes stay as they are."""
    return item if isinstance(item, BaseTool | dict | type) else as_tool(item)


def _tokens(tools: Iterable[AnyTool]) -> int:
    functions = (convert_to_openai_function(tool) for tool in tools if isinstance(tool, BaseTool))
    return sum(count_tokens(f["name"], f["description"], f["parameters"]) for f in functions)


def sources_in(snapshot: Snapshot, scope: Scope) -> str:
    return _sources_in(weakref.ref(snapshot), scope.without_tenant())


# Sorting thousands of sources costs more than selecting. The cache keeps no snapshot alive.
@lru_cache(maxsize=128)
def _sources_in(reference: "weakref.ref[Snapshot]", scope: Scope) -> str:
    snapshot = reference()
    return list_sources(snapshot.source_sizes(scope)) if snapshot else ""


def is_allowed(snapshot: Snapshot, scope: Scope, key: str) -> bool:
    return key in snapshot.by_id and scope.allows(snapshot.by_id[key])


def _id_of(name: str, snapshot: Snapshot) -> str:
    if capability := snapshot.by_id.get(name) or snapshot.by_name.get(name):
        return capability.capability_id
    namesakes = [c.capability_id for c in snapshot.capabilities if c.name == name]
    if len(namesakes) == 1:
        return namesakes[0]
    advice = f"Use one of the ids {namesakes}." if namesakes else "See index.capabilities."
    for stored in snapshot.generation.capabilities:
        if stored.reasons and name in (stored.capability_id, stored.name):
            advice = (
                f"It is {'quarantined' if stored.quarantined else 'rejected'}: see index.audit()."
            )
    if name == FIND_TOOLS:
        advice = "It is bound by find_tools=True."
    raise ConfigurationError(f"always_include: {name!r} is not one usable tool. {advice}")
