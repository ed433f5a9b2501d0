"""The index and the checked options, which the node and the middleware share."""

import logging
import weakref
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function

from langchain_octopus.capability import FIND_TOOLS, Capability
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.experience.experience import Experience, checked_experience
from langchain_octopus.graph.find_tools import list_sources, make_find_tools
from langchain_octopus.graph.loading.choice import Loading, checked_loading
from langchain_octopus.graph.loading.dispatch import DISPATCHER
from langchain_octopus.graph.scoping import ScopeOption, scope_resolver
from langchain_octopus.graph.tasks import Query, checked_query
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.index.trust.identities import LEFT
from langchain_octopus.schema import count_tokens
from langchain_octopus.selection.engine import Engine
from langchain_octopus.selection.policy import SelectionPolicy, checked_policy
from langchain_octopus.selection.scope import Scope, warn_of_typos
from langchain_octopus.sources.python import as_tool

logger = logging.getLogger(__name__)

AnyTool = BaseTool | dict[str, Any]

_FOUND_AT_ONCE = 5


class SelectorSettings:
    """Checks the options of `OctopusToolSelector`, and tells the catalog's tools from others."""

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
        self.query = checked_query(query)
        self.loading = checked_loading(loading)
        self.scope_is_fixed = not callable(scope)
        self._reported: set[str] = set()
        snapshot = index.snapshot()
        if isinstance(scope, Scope):
            warn_of_typos(scope, snapshot.capabilities)
        self.always = [_id_of(name, snapshot) for name in always_include if isinstance(name, str)]
        catalog, self.own_tools = self.separate(t for t in always_include if not isinstance(t, str))
        self.always += [capability.capability_id for capability in catalog]
        self._own_tokens = 0
        if self.policy.max_tokens:
            self._own_tokens = _tokens(self.own_tools)
            if loading == "dispatch":
                self._own_tokens += _tokens([DISPATCHER])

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
            capability = self.capability_of(tool)
            if capability:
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
    if isinstance(item, BaseTool | dict | type):
        return item
    return as_tool(item)


def _tokens(tools: Iterable[AnyTool]) -> int:
    functions = (convert_to_openai_function(tool) for tool in tools if isinstance(tool, BaseTool))
    return sum(count_tokens(f["name"], f["description"], f["parameters"]) for f in functions)


def sources_in(snapshot: Snapshot, scope: Scope) -> str:
    """The sources in scope, as `find_tools` lists them."""
    return _sources_in(weakref.ref(snapshot), scope.without_tenant())


# Sorting thousands of sources costs more than selecting. The cache keeps no snapshot alive.
@lru_cache(maxsize=128)
def _sources_in(reference: "weakref.ref[Snapshot]", scope: Scope) -> str:
    snapshot = reference()
    return list_sources(snapshot.source_sizes(scope)) if snapshot else ""


def is_allowed(snapshot: Snapshot, scope: Scope, key: str) -> bool:
    """Whether the tool with the id `key` is in the catalog and in scope."""
    return key in snapshot.by_id and scope.allows(snapshot.by_id[key])


def _id_of(name: str, snapshot: Snapshot) -> str:
    """The id of the tool that `always_include` names."""
    capability = snapshot.by_id.get(name) or snapshot.by_name.get(name)
    if capability:
        return capability.capability_id
    namesakes = [c.capability_id for c in snapshot.capabilities if c.name == name]
    if len(namesakes) == 1:
        return namesakes[0]
    advice = "See index.capabilities."
    if namesakes:
        advice = f"Use one of the ids {namesakes}."
    for stored in snapshot.generation.capabilities:
        if stored.reasons and name in (stored.capability_id, stored.name):
            status = "quarantined" if stored.quarantined else "rejected"
            advice = f"It is {status}: see index.audit()."
    if name == FIND_TOOLS:
        advice = "It is bound by find_tools=True."
    raise ConfigurationError(f"always_include: {name!r} is not one usable tool. {advice}")
