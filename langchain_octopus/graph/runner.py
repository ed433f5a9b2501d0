"""Runs the catalog's tools inside a `ToolNode`, which has none of them registered."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from langchain_octopus.capability import FIND_TOOLS, Capability
from langchain_octopus.graph.find_tools import UNAVAILABLE
from langchain_octopus.graph.learning import learning
from langchain_octopus.graph.loading.dispatched_calls import (
    MALFORMED,
    USE_TOOL,
    explain_faults,
    meant_call,
)
from langchain_octopus.graph.loading.ledger import Ledger
from langchain_octopus.graph.return_direct import mark_final
from langchain_octopus.graph.state import read_state
from langchain_octopus.graph.toolbox import Toolbox
from langchain_octopus.index.trust.identities import LEFT, label

Outcome = ToolMessage | Command[Any]


class ToolRunner:
    """The `wrap_tool_call` hooks that enforce scope at execution."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    def run(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Outcome]
    ) -> Outcome:
        if isinstance(resolved := self._check(request), ToolMessage):
            return resolved
        with learning(self._toolbox, *resolved) as note:
            note(outcome := handler(resolved[0]))
        return self._finish(resolved[0], outcome)

    async def arun(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Outcome]]
    ) -> Outcome:
        if isinstance(resolved := await asyncio.to_thread(self._check, request), ToolMessage):
            return resolved
        with learning(self._toolbox, *resolved) as note:
            note(outcome := await handler(resolved[0]))
        return self._finish(resolved[0], outcome)

    def _check(self, request: ToolCallRequest) -> tuple[ToolCallRequest, str | None] | ToolMessage:
        """What `_resolve` gives, or the error that the model gets."""
        is_dispatch = self._toolbox.loading == "dispatch"
        if is_dispatch and request.tool_call["name"] == USE_TOOL:
            return self._explain_dispatch(request)
        if (resolved := self._resolve(request)) is None:
            return self._refusal(request)
        # Under dispatch no provider has held the model to the schema.
        if is_dispatch and (faults := self._faults(resolved[0])):
            return _error(request, faults)
        return resolved

    def _explain_dispatch(self, request: ToolCallRequest) -> ToolMessage:
        """A call of `use_tool` that gets here was not unwrapped, so nobody has approved it."""
        if (meant := meant_call(request.tool_call)) is None:
            return _error(request, MALFORMED)
        resolved = self._resolve(request.override(tool_call=meant))
        if resolved is None or resolved[0].tool is None:
            return self._refusal(request)
        advice = f"Error: {meant['name']} did not run. Call it again, directly if you can."
        return _error(request, self._faults(resolved[0]) or advice)

    def _faults(self, request: ToolCallRequest) -> str | None:
        capability = self._toolbox.capability_of(request.tool)
        return explain_faults(capability, request.tool_call["args"]) if capability else None

    def _resolve(self, request: ToolCallRequest) -> tuple[ToolCallRequest, str | None] | None:
        """`request` with the tool that serves it, and its tenant; or `None` if it may not run."""
        toolbox, name = self._toolbox, request.tool_call["name"]
        snapshot = toolbox.index.snapshot()
        tool = request.tool
        if tool is not None and self._showed_namesake(request):
            capability = snapshot.by_name[name]
            request = self._in_place_of_registered(request, capability)
        elif tool is not None:
            if (registered := toolbox.capability_of(tool)) is None:
                return request, None
            capability = snapshot.by_name.get(name, registered)
            if LEFT in registered.reasons and not capability.reasons:  # its name is another's now
                request = self._in_place_of_registered(request, capability)
            # Of registered namesakes a ToolNode keeps the last, which the name may not mean.
            elif capability != registered or _is_outdated(tool, capability):
                request = request.override(tool=toolbox.index.descriptor(capability))
        elif name == FIND_TOOLS and toolbox.can_search:
            return request.override(tool=toolbox.find_tools("")), None
        elif name in snapshot.by_name:
            capability = snapshot.by_name[name]
        else:
            return request, None  # another middleware may know it
        scope = toolbox.scope()
        if capability.reasons or not scope.allows(capability):
            return None
        if request.tool is None:
            request = request.override(tool=toolbox.index.descriptor(capability))
        return request, scope.tenant

    def _in_place_of_registered(
        self, request: ToolCallRequest, capability: Capability
    ) -> ToolCallRequest:
        # A ToolNode injects by name, and would hand it the registered tool's state or runtime.
        fixed = {"fixed_arguments": dict(request.tool_call["args"])}
        tool = self._toolbox.index.descriptor(capability).model_copy(update=fixed)
        return request.override(tool=tool)

    def _showed_namesake(self, request: ToolCallRequest) -> bool:
        """Whether middleware hid this registered tool, and the model saw the catalog's instead."""
        toolbox = self._toolbox
        namesake = toolbox.index.snapshot(refresh=False).by_name.get(request.tool_call["name"])
        if namesake is None or toolbox.capability_of(request.tool):
            return False
        ours, key = read_state(request.state, required=False), namesake.capability_id
        defined = (entry.key for entry in Ledger.from_json(ours.get("ledger")).entries)
        was_offered = key in (*toolbox.always, *ours.get("held", ()), *defined)
        is_hidden = key in ours.get("hidden", ()) or key in ours.get("shadowed", [key])
        return was_offered and not is_hidden

    def _finish(self, request: ToolCallRequest, outcome: Outcome) -> Outcome:
        if request.tool is not None and request.tool.return_direct:
            mark_final(outcome)
        # The stock answer to an unknown name lists every registered tool, in scope or not.
        is_unknown = isinstance(outcome, ToolMessage) and "is not a valid tool" in outcome.text
        return self._refusal(request) if request.tool is None and is_unknown else outcome

    def _refusal(self, request: ToolCallRequest) -> ToolMessage:
        """One answer for forbidden, removed and invented tools, so that it reveals nothing."""
        advice = f", or search with {FIND_TOOLS}" if self._toolbox.can_search else ""
        return _error(request, f"{UNAVAILABLE} Use one of the tools you were given{advice}.")


def _is_outdated(tool: BaseTool, capability: Capability) -> bool:
    """Whether the index holds a newer version of the host's Python tool."""
    descriptions = capability.description, label(capability)[1]
    return capability.trusted and not capability.reasons and tool.description not in descriptions


def _error(request: ToolCallRequest, text: str) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")
