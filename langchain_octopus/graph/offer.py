"""The tools that one model call gets, and how they are bound."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.tools import BaseTool

from langchain_octopus.capability import Capability
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.graph.loading.choice import Way
from langchain_octopus.graph.loading.dispatch import DISPATCHER, bind_dispatch
from langchain_octopus.graph.loading.dispatched_calls import USE_TOOL
from langchain_octopus.graph.loading.inline import bind_inline
from langchain_octopus.graph.loading.ledger import IN_THE_ARRAY, Entry, Ledger
from langchain_octopus.graph.loading.places import Addition, Additions
from langchain_octopus.graph.loading.provider_search import (
    has_provider_search,
    is_deferred,
    warn_of_late_search,
    with_deferral,
)
from langchain_octopus.graph.loading.wrappers import BoundModel
from langchain_octopus.graph.names import tool_name
from langchain_octopus.graph.scoping import graph_runtime
from langchain_octopus.graph.state import read_state
from langchain_octopus.graph.toolbox import AnyTool, Toolbox, bindable, is_allowed, sources_in
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.scope import Scope


@dataclass(frozen=True)
class Offer:
    """What the model can see."""

    way: Way
    tools: list[AnyTool]
    """The host's own, then the catalog's, then ours."""
    additions: Additions
    shadowed: list[str]
    """The ids of catalog tools in scope whose names the host's own tools have taken."""
    catalog: Mapping[str, Capability]

    def bind(self, model: Any, tools: Sequence[Any], **options: Any) -> BoundModel:
        """`model.bind_tools`, in this way. Other middleware may have changed `tools` since."""
        if has_provider_search(tools) and not has_provider_search(self.tools):
            warn_of_late_search()
        if self.way == "dispatch":
            return bind_dispatch(self.additions, self.catalog, model, tools, **options)
        return bind_inline(self.additions, model, tools, **options)


def make_offer(
    toolbox: Toolbox, state: Any, way: Way, given: Iterable[Any] = (), tool_choice: Any = None
) -> Offer:
    """The offer for `state`, with the tools that the host has `given` to this call."""
    ours = read_state(state, required=True)
    sight = _Sight.of(toolbox, ours)
    snapshot = sight.snapshot
    given = [bindable(tool) for tool in given]
    own = [*toolbox.separate(given)[1], *toolbox.own_tools]
    if way == "dispatch" and USE_TOOL in map(tool_name, own):
        raise ConfigurationError(f'loading="dispatch" needs the name {USE_TOOL!r}. Rename yours.')

    fixed = sight.visible(toolbox.always)
    forced = snapshot.by_name.get(tool_name(tool_choice) or "") if sight.is_sure else None
    last = sight.visible([forced.capability_id]) if forced else []
    entries = _entries(toolbox, sight, way, fixed)
    compact = {key for key, entry in entries.items() if entry.is_compact}
    added = {
        key: Addition(entry.anchor, is_idle=key not in ours.get("held", ()))
        for key, entry in entries.items()
        if entry.anchor != IN_THE_ARRAY and key not in fixed and key not in last
    }

    def descriptor(key: str, *, deferred: bool = False) -> BaseTool:
        tool = toolbox.index.descriptor(snapshot.by_id[key], compact=key in compact)
        return with_deferral(tool, deferred=deferred)

    selected = dict.fromkeys([*fixed, *entries, *last])
    searchable = sight.visible(_searchable(toolbox, given))
    catalog = [
        # Each keeps its place for the provider's search, and a message can load it from there.
        *(descriptor(key, deferred=key in added or key not in selected) for key in searchable),
        *map(descriptor, selected),
    ]
    helpers: list[BaseTool] = [DISPATCHER] if way == "dispatch" else []
    if toolbox.can_search:
        helpers.append(toolbox.find_tools(sight.sources))

    taken = {tool_name(tool) for tool in (*own, *helpers)}
    by_name: dict[str, AnyTool] = {}
    for tool in (*own, *(tool for tool in catalog if tool.name not in taken), *helpers):
        by_name.setdefault(tool_name(tool) or repr(tool), tool)
    additions = {snapshot.by_id[key].bound_name: addition for key, addition in added.items()}
    additions = {name: addition for name, addition in additions.items() if name not in taken}
    namesakes = (snapshot.by_name[n].capability_id for n in taken if n in snapshot.by_name)
    shadowed = sight.visible(sorted(namesakes))
    toolbox.warn_of_shadowed(snapshot.by_id[key] for key in shadowed)
    return Offer(way, list(by_name.values()), additions, shadowed, snapshot.by_name)


@dataclass(frozen=True)
class _Sight:
    """What may be shown now, which can be less than when the tools were selected."""

    snapshot: Snapshot
    scope: Scope
    is_sure: bool
    """Outside a run a scope function cannot be asked, and the state says what it last hid."""
    ours: Mapping[str, Any]

    @classmethod
    def of(cls, toolbox: Toolbox, ours: Mapping[str, Any]) -> "_Sight":
        snapshot = toolbox.index.snapshot(refresh=False)
        if ours and not ours.get("view", "").startswith(snapshot.fingerprint):
            # The worker that selected may have had a newer one. Looking for it reads the store.
            snapshot = toolbox.index.snapshot(refresh=not _on_event_loop())
        is_sure = toolbox.scope_is_fixed or graph_runtime() is not None
        scope = toolbox.scope() if is_sure else Scope(sources=None if ours else [])
        return cls(snapshot, scope, is_sure, ours)

    def visible(self, keys: Iterable[str]) -> list[str]:
        hidden = () if self.is_sure else self.ours.get("hidden", ())
        return [k for k in keys if k not in hidden and is_allowed(self.snapshot, self.scope, k)]

    @property
    def sources(self) -> str:
        """The state's list of sources serves only while the scope is the one that made it."""
        if not self.is_sure or self.ours.get("view", "").endswith(self.scope.fingerprint):
            return str(self.ours.get("sources", ""))
        return sources_in(self.snapshot, self.scope)


def _entries(toolbox: Toolbox, sight: _Sight, way: Way, fixed: list[str]) -> dict[str, Entry]:
    """The selected tools, and those that earlier messages define, by id."""
    ours, policy = sight.ours, toolbox.policy
    held = sight.visible(ours.get("held", ()))
    # Parallel branches may have selected more between them than the limits allow.
    needs = {key: (turn, weight) for key, weight, turn in ours.get("needs", ())}
    strongest = sorted(held, key=needs.__getitem__, reverse=True)[: policy.max_active]

    ledger = Ledger() if way == "rebind" else Ledger.from_json(ours.get("ledger"))
    entries = {entry.key: entry for entry in ledger.entries if sight.visible([entry.key])}
    for key in held:
        if key in strongest:
            entries.setdefault(key, Entry(key, IN_THE_ARRAY, key in ours.get("compact", ())))
    if policy.max_tokens:
        left = policy.max_tokens - toolbox.reserved_tokens(sight.snapshot, fixed, sight.sources)
        for key in dict.fromkeys([*strongest, *entries]):
            cost = 0 if key in fixed else sight.snapshot.tokens(key, entries[key].is_compact)
            if cost > left:
                del entries[key]
            else:
                left -= cost
    return entries


def _searchable(toolbox: Toolbox, given: Sequence[Any]) -> list[str]:
    """The ids of the catalog's tools that the host has left for a provider's search to find."""
    if not has_provider_search([*given, *toolbox.own_tools]):
        return []
    deferred, _ = toolbox.separate(tool for tool in given if is_deferred(tool))
    return [capability.capability_id for capability in deferred]


def _on_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
