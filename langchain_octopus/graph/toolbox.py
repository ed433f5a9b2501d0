"""What the node and the middleware share: selecting, and the list of tools to bind."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function

from langchain_octopus.capability import FIND_TOOLS, Capability, digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.experience.experience import Experience, checked_experience
from langchain_octopus.graph.find_tools import make_find_tools
from langchain_octopus.graph.history import History
from langchain_octopus.graph.scoping import ScopeOption, graph_runtime, scope_resolver
from langchain_octopus.graph.state import KEY, STATE_VERSION, field, read_state
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.schema import count_tokens
from langchain_octopus.selection.policy import SelectionPolicy, checked_policy
from langchain_octopus.selection.ranking import search
from langchain_octopus.selection.recall import Recall
from langchain_octopus.selection.scope import Scope
from langchain_octopus.selection.selection import Selection
from langchain_octopus.selection.turn import decide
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
        self.find_tools = make_find_tools(self._search) if find_tools else None
        self._scope_is_fixed = not callable(scope)
        snapshot = index.snapshot()
        self._always = [_id_of(name, snapshot) for name in always_include if isinstance(name, str)]
        catalog, self.own_tools = self.separate(t for t in always_include if not isinstance(t, str))
        self._always += [capability.capability_id for capability in catalog]
        counted = [*self.own_tools, self.find_tools] if self.policy.max_tokens else []
        functions = (convert_to_openai_function(t) for t in counted if isinstance(t, BaseTool))
        self._own_tokens = sum(
            count_tokens(f["name"], f["description"], f["parameters"]) for f in functions
        )

    def select(self, state: Any, *, in_graph: bool) -> tuple[dict[str, Any], Selection | None]:
        """The update to `state`, and the selection if there is one worth announcing."""
        ours = read_state(state, required=in_graph)
        messages = field(state, "messages")
        if isinstance(messages, str) or not isinstance(messages, Sequence):
            raise ConfigurationError('The selector needs a state with a "messages" list.')
        history, scope = History(messages), self.scope()
        marks = ours.get("seen"), ours.get("request")
        said, request = history.since(marks, turns=1 if ours else self.policy.ttl + 1)
        # Only a new request pays for looking whether another process has updated the index.
        snapshot = self.index.snapshot(refresh=request is not None)
        view = snapshot.fingerprint + scope.fingerprint
        if request is None and ours and ours.get("view") != view:
            snapshot = self.index.snapshot()
            view = snapshot.fingerprint + scope.fingerprint
            said.insert(0, history.current_request())
        elif ours and history.last_mark == ours.get("seen"):
            return {KEY: ours}, None

        before = WorkingSet.from_json(ours)
        barred = [key for key in self._always if not _allowed(snapshot, scope, key)]
        reserved = self._own_tokens + sum(
            snapshot.tokens(key, False) for key in self._always if key not in barred
        )
        asks = any(stretch.request for stretch in said)
        recall = self._recall(snapshot, scope) if asks else None
        selection, after = decide(
            snapshot, self.policy, scope, said, before, reserved_tokens=reserved, recall=recall
        )
        bound = {capability.capability_id for capability in selection.bound}
        for key in {*bound, *self._always}.difference(barred):
            self.index.descriptor(snapshot.by_id[key])  # here, since `bind` may run on the loop
        steps = ours.get("steps", []) if after.turn == before.turn else []
        update = {
            "version": STATE_VERSION,
            "steps": list(dict.fromkeys([*steps, digest(view, after.to_json())[:8]])),
            "seen": history.last_mark,
            "request": request or ours.get("request"),
            "view": view,
            "hidden": [key for key in after.held if key not in bound] + barred,
            **after.to_json(),
        }
        is_news = request is not None or after.held != before.held or ours.get("view") != view
        return {KEY: update}, selection if is_news else None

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
            *([self.find_tools] if self.find_tools else []),
        ]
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

    def _recall(self, snapshot: Snapshot, scope: Scope) -> Recall | None:
        return self.experience.recall(snapshot, scope.tenant) if self.experience else None

    def _search(self, query: str) -> list[Capability]:
        snapshot, scope = self.index.snapshot(), self.scope()
        count = min(_FOUND_AT_ONCE, self.policy.max_active)  # all that is found gets bound
        found = search(snapshot, self.policy, scope, query, count, self._recall(snapshot, scope))
        return [match.capability for match in found]


def bindable(item: Any) -> Any:
    """A function as a `BaseTool`. Tools, providers' dicts and schema classes stay as they are."""
    return item if isinstance(item, BaseTool | dict | type) else as_tool(item)


def tool_name(tool: Any) -> str | None:
    """The name in a tool or a `tool_choice`, in any provider's form."""
    if isinstance(tool, Mapping):
        return tool_name(tool.get("name") or tool.get("function") or tool.get("tool"))
    return tool if isinstance(tool, str) else getattr(tool, "name", None)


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
