"""What the node and the middleware share: selecting, and the list of tools to bind."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function

from langchain_octopus.capability import FIND_TOOLS, Capability, digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.experience.experience import Experience, checked_experience
from langchain_octopus.graph.find_tools import list_sources, make_find_tools
from langchain_octopus.graph.history import History
from langchain_octopus.graph.scoping import ScopeOption, graph_runtime, scope_resolver
from langchain_octopus.graph.state import KEY, STATE_VERSION, field, read_state
from langchain_octopus.graph.tasks import Query, checked_query, query_tasks, todo_tasks
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.schema import count_tokens
from langchain_octopus.selection.engine import Engine
from langchain_octopus.selection.policy import SelectionPolicy, checked_policy
from langchain_octopus.selection.ranker import awaits_system_prompt, unread
from langchain_octopus.selection.scope import Scope, warn_of_source_names
from langchain_octopus.selection.selection import Selection
from langchain_octopus.selection.working_set import WorkingSet
from langchain_octopus.sources.python import as_tool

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
        self._scope_is_fixed = not callable(scope)
        snapshot = index.snapshot()
        if isinstance(scope, Scope):
            warn_of_source_names(scope, snapshot.capabilities)
        self._always = [_id_of(name, snapshot) for name in always_include if isinstance(name, str)]
        catalog, self.own_tools = self.separate(t for t in always_include if not isinstance(t, str))
        self._always += [capability.capability_id for capability in catalog]
        self._own_tokens = _tokens(self.own_tools) if self.policy.max_tokens else 0

    def select(
        self, state: Any, *, in_graph: bool, system_prompt: str = ""
    ) -> tuple[dict[str, Any], Selection | None]:
        """The update to `state`, and the selection if there is one worth announcing.

        `system_prompt` is for an agent that keeps its own outside the messages.
        """
        ours = read_state(state, required=in_graph)
        messages = field(state, "messages")
        if isinstance(messages, str) or not isinstance(messages, Sequence):
            raise ConfigurationError('The selector needs a state with a "messages" list.')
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

        barred = [key for key in self._always if not _allowed(snapshot, scope, key)]
        always = [key for key in self._always if key not in barred]
        sources = ours.get("sources") if ours.get("view") == view else None
        if sources is None:
            sources = _sources(snapshot, scope)
        reserved = self._own_tokens + sum(snapshot.tokens(key, False) for key in always)
        if self.can_search and self.policy.max_tokens:
            reserved += _tokens([self.find_tools(sources)])
        engine = Engine(snapshot, self.policy, scope, self.experience)
        whole = engine.small_scope(reserved, always)
        selection, after = engine.decide(said, before, reserved_tokens=reserved, whole=whole)
        bound = {capability.capability_id for capability in selection.bound}
        for key in {*bound, *always}:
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
        is_news = request is not None or after.held != before.held or ours.get("view") != view
        return {KEY: update}, selection if is_news else None

    def awaits(self, state: Any, system_prompt: str) -> bool:
        """Whether `select` would read `system_prompt`."""
        if not system_prompt:
            return False
        evidence = WorkingSet.from_json(read_state(state, required=False)).evidence
        return awaits_system_prompt(evidence, system_prompt)

    def tools(self, state: Any, own: Iterable[Any] = (), tool_choice: Any = None) -> list[AnyTool]:
        """The tools to bind: the host's `own`, then the catalog's, then `find_tools`."""
        ours = read_state(state, required=True)
        snapshot = self.index.snapshot(refresh=False)
        if ours and not ours.get("view", "").startswith(snapshot.fingerprint):
            # The worker that selected may have had a newer one. Looking for it reads the store.
            snapshot = self.index.snapshot(refresh=not _on_event_loop())
        # Outside a run a scope function cannot be asked, and the state says what it last hid.
        asked = self._scope_is_fixed or graph_runtime() is not None
        scope = self.scope() if asked else Scope(sources=None if ours else [])
        hidden = () if asked else ours.get("hidden", ())

        def visible(keys: Iterable[str]) -> list[str]:
            return [key for key in keys if key not in hidden and _allowed(snapshot, scope, key)]

        keys = visible(self._always) + visible(ours.get("held", ()))[: self.policy.max_active]
        if asked and (forced := snapshot.by_name.get(tool_name(tool_choice) or "")):
            keys += visible([forced.capability_id])

        compact = ours.get("compact", ())
        candidates = [
            *self.separate(own)[1],
            *self.own_tools,
            *(self.index.descriptor(snapshot.by_id[key], compact=key in compact) for key in keys),
        ]
        if self.can_search:
            # The state's list of sources serves only while the scope is the one that made it.
            is_current = not asked or ours.get("view", "").endswith(scope.fingerprint)
            sources = ours.get("sources", "") if is_current else _sources(snapshot, scope)
            candidates.append(self.find_tools(sources))
        by_name: dict[str, AnyTool] = {}
        for tool in candidates:  # the host's own tool wins a name
            by_name.setdefault(tool_name(tool) or repr(tool), tool)
        return list(by_name.values())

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
        snapshot = self.index.snapshot(refresh=False)
        return snapshot.identify(
            (tool.metadata or {}).get("capability_id"), tool.name, tool.description
        )

    def _search(self, query: str) -> list[Capability]:
        engine = Engine(self.index.snapshot(), self.policy, self.scope(), self.experience)
        count = min(_FOUND_AT_ONCE, self.policy.max_active)  # all that is found gets bound
        return [match.capability for match in engine.search(query, count)]


def bindable(item: Any) -> Any:
    """A function as a `BaseTool`. Tools, providers' dicts and schema classes stay as they are."""
    return item if isinstance(item, BaseTool | dict | type) else as_tool(item)


def tool_name(tool: Any) -> str | None:
    """The name in a tool or a `tool_choice`, in any provider's form."""
    if isinstance(tool, Mapping):
        return tool_name(tool.get("name") or tool.get("function") or tool.get("tool"))
    return tool if isinstance(tool, str) else getattr(tool, "name", None)


def _tokens(tools: Iterable[AnyTool]) -> int:
    functions = (convert_to_openai_function(tool) for tool in tools if isinstance(tool, BaseTool))
    return sum(count_tokens(f["name"], f["description"], f["parameters"]) for f in functions)


def _sources(snapshot: Snapshot, scope: Scope) -> str:
    return list_sources(snapshot.source_sizes(scope))


def _on_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _allowed(snapshot: Snapshot, scope: Scope, key: str) -> bool:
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
