"""The ways to give an agent its tools whose bills are compared."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from langchain.agents.middleware import AgentMiddleware
from langchain.agents.middleware.tool_search import (
    DISPATCH_TOOL_NAME,
    SEARCH_TOOL_NAME,
    ToolSearchMiddleware,
)
from langchain_core._api import LangChainBetaWarning
from langchain_core.tools import BaseTool, StructuredTool

from langchain_octopus.capability import FIND_TOOLS
from langchain_octopus.graph.loading.choice import Loading
from langchain_octopus.graph.loading.dispatched_calls import USE_TOOL
from langchain_octopus.graph.middleware import OctopusMiddleware
from langchain_octopus.index import OctopusIndex
from langchain_octopus.selection.policy import SelectionPolicy

OURS = ("inline", "rebind", "dispatch")
NAMES = ("everything", *OURS, "tool_search", "tool_search_dispatch")


@dataclass(frozen=True)
class Contestant:
    """Arguments for `create_agent`, and the tools by which its model reaches the catalog."""

    tools: Sequence[BaseTool] = ()
    middleware: Sequence[AgentMiddleware[Any, Any]] = ()
    search: str | None = None
    """The name of the tool that takes a `query` and finds more tools."""
    dispatcher: str | None = None
    """The name of the tool that, if a request has it, runs those that are defined as text."""


def make_contestant(
    name: str, index: OctopusIndex, policy: SelectionPolicy | None = None
) -> Contestant:
    """One of `NAMES`. "inline" and "rebind" are both our default, and differ in their model."""
    if name == "everything":
        return Contestant(tools=_definitions(index))
    if name not in OURS:
        return _tool_search(index, "bind" if name == "tool_search" else "dispatch")
    loading: Loading = "dispatch" if name == "dispatch" else "auto"
    middleware = OctopusMiddleware(index, policy=policy, loading=loading)
    return Contestant((), [middleware], FIND_TOOLS, USE_TOOL)


def _tool_search(index: OctopusIndex, loading: Literal["bind", "dispatch"]) -> Contestant:
    """LangChain's `ToolSearchMiddleware`, with its default retriever."""
    reserved = SEARCH_TOOL_NAME, DISPATCH_TOOL_NAME  # it refuses a catalog that has these
    tools = [tool for tool in _definitions(index) if tool.name not in reserved]
    with warnings.catch_warnings(action="ignore", category=LangChainBetaWarning):
        middleware: AgentMiddleware[Any, Any] = ToolSearchMiddleware(
            searchable_tools=lambda state, runtime: tools, loading=loading
        )
    return Contestant((), [middleware], SEARCH_TOOL_NAME, DISPATCH_TOOL_NAME)


def _definitions(index: OctopusIndex) -> list[BaseTool]:
    """The catalog as tools that cannot run, and so cannot end a turn by `return_direct`."""
    return [
        StructuredTool(
            name=tool.bound_name, description=tool.description, args_schema=tool.input_schema
        )
        for tool in index.snapshot().capabilities
    ]
