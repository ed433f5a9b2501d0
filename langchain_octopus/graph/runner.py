"""Runs the catalog's tools inside a `ToolNode`, which has none of them registered."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from langchain_octopus.capability import FIND_TOOLS
from langchain_octopus.graph.find_tools import UNAVAILABLE
from langchain_octopus.graph.learning import learning
from langchain_octopus.graph.return_direct import mark_final
from langchain_octopus.graph.toolbox import Toolbox

Outcome = ToolMessage | Command[Any]


class ToolRunner:
    """The `wrap_tool_call` hooks that enforce scope at execution."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    def run(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Outcome]
    ) -> Outcome:
        if (resolved := self._resolve(request)) is None:
            return self._refusal(request)
        with learning(self._toolbox, *resolved) as note:
            note(outcome := handler(resolved[0]))
        return self._finish(resolved[0], outcome)

    async def arun(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Outcome]]
    ) -> Outcome:
        if (resolved := await asyncio.to_thread(self._resolve, request)) is None:
            return self._refusal(request)
        with learning(self._toolbox, *resolved) as note:
            note(outcome := await handler(resolved[0]))
        return self._finish(resolved[0], outcome)

    def _resolve(self, request: ToolCallRequest) -> tuple[ToolCallRequest, str | None] | None:
        """`request` with the tool that serves it, and its tenant; or `None` if it may not run."""
        toolbox, name = self._toolbox, request.tool_call["name"]
        snapshot = toolbox.index.snapshot()
        if request.tool is not None:
            if (registered := toolbox.capability_of(request.tool)) is None:
                return request, None
            capability = snapshot.by_name.get(name, registered)
            if capability.capability_id != registered.capability_id:
                # Of registered namesakes a ToolNode keeps the last, which the name may not mean.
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

    def _finish(self, request: ToolCallRequest, outcome: Outcome) -> Outcome:
        if request.tool is not None and request.tool.return_direct:
            mark_final(outcome)
        # The stock answer to an unknown name lists every registered tool, in scope or not.
        is_unknown = isinstance(outcome, ToolMessage) and "is not a valid tool" in outcome.text
        return self._refusal(request) if request.tool is None and is_unknown else outcome

    def _refusal(self, request: ToolCallRequest) -> ToolMessage:
        """One answer for forbidden, removed and invented tools, so that it reveals nothing."""
        advice = f", or search with {FIND_TOOLS}" if self._toolbox.can_search else ""
        return ToolMessage(
            f"{UNAVAILABLE} Use one of the tools you were given{advice}.",
            name=request.tool_call["name"],
            tool_call_id=request.tool_call["id"],
            status="error",
        )
