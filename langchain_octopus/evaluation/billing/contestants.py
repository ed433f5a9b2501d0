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
from langchain_octopus.graph.middleware import OctopusMiddleware
from langchain_octopus.index import OctopusIndex


@dataclass(frozen=True)
class Contestant:
    """Arguments for `create_agent`, and the tools by which its model reaches the catalog."""

    tools: Sequence[BaseTool] = ()
    middleware: Sequence[AgentMiddleware[Any, Any]] = ()
    search: str | None = None
    """The name of the tool that takes a `query` and finds more tools."""
    dispatcher: str | None = None
    """The name of the tool that takes a `name` and `arguments`, if the request has it."""


def bind_everything(index: OctopusIndex) -> Contestant:
    """Every tool in every request."""
    return Contestant(tools=_definitions(index))


def tool_search(index: OctopusIndex, loading: Literal["bind", "dispatch"] = "bind") -> Contestant:
    """LangChain's `ToolSearchMiddleware`, with its default retriever."""
    tools = _definitions(index)
    with warnings.catch_warnings(action="ignore", category=LangChainBetaWarning):
        middleware: AgentMiddleware[Any, Any] = ToolSearchMiddleware(
            searchable_tools=lambda state, runtime: tools, loading=loading
        )
    return Contestant((), [middleware], SEARCH_TOOL_NAME, DISPATCH_TOOL_NAME)


def octopus(index: OctopusIndex, **options: Any) -> Contestant:
    """`OctopusMiddleware` with `options`."""
    return Contestant((), [OctopusMiddleware(index, **options)], FIND_TOOLS, "use_tool")


def _definitions(index: OctopusIndex) -> list[BaseTool]:
    """The catalog as tools that cannot run, and so cannot end a turn by `return_direct`."""
    return [
        StructuredTool(
            name=tool.bound_name, description=tool.description, args_schema=tool.input_schema
        )
        for tool in index.snapshot().capabilities
    ]
