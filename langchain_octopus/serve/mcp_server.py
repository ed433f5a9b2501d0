"""A `Gateway` as an MCP server with two tools, over streamable HTTP or stdio."""

import asyncio
import sys
from contextlib import redirect_stdout, suppress
from importlib.metadata import version
from typing import Any

from mcp.server.fastmcp.server import StreamableHTTPASGIApp
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types import CallToolResult, Tool, ToolAnnotations
from pydantic import BaseModel, ConfigDict, Field
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import ASGIApp

from langchain_octopus.capability import FIND_TOOLS, Capability
from langchain_octopus.serve.gateway import Gateway
from langchain_octopus.serve.guard import Guard
from langchain_octopus.serve.mcp_results import to_result

CALL_TOOL = "call_tool"
MAX_BODY = 4 * 2**20


class _Find(BaseModel):
    model_config = ConfigDict(extra="forbid", title=FIND_TOOLS)

    query: str = Field(description="The task, e.g. 'cancel a hotel booking'.")
    limit: int = Field(5, ge=1, le=30, description="The most tools to return.")


class _Call(BaseModel):
    model_config = ConfigDict(extra="forbid", title=CALL_TOOL)

    name: str = Field(description=f"The name that {FIND_TOOLS} gave.")
    arguments: dict[str, Any] = Field({}, description="As the tool's inputSchema describes them.")


def http_app(gateway: Gateway, token: str | None) -> ASGIApp:
    manager = StreamableHTTPSessionManager(_server(gateway), json_response=True, stateless=True)
    # Nothing is ever pushed, and the stream that a GET opens would hold up shutdown.
    route = Route("/mcp", StreamableHTTPASGIApp(manager), methods=["POST"])
    app = Starlette(routes=[route], lifespan=lambda _: manager.run())
    return Guard(app, token=token, max_body=MAX_BODY)


def run_stdio(gateway: Gateway) -> None:
    server = _server(gateway)

    async def run() -> None:
        async with stdio_server() as (read, write):
            with redirect_stdout(sys.stderr):  # a tool's print() would corrupt the protocol
                await server.run(read, write, server.create_initialization_options())

    with suppress(KeyboardInterrupt):
        asyncio.run(run())


def _server(gateway: Gateway) -> Server[Any, Any]:
    async def list_tools() -> list[Tool]:
        return [
            Tool(
                name=FIND_TOOLS,
                description=f"Search a large catalog of tools. Run one with {CALL_TOOL}.",
                inputSchema=_Find.model_json_schema(),
                annotations=ToolAnnotations(readOnlyHint=True),
            ),
            Tool(
                name=CALL_TOOL,
                description=f"Run a tool that {FIND_TOOLS} found.",
                inputSchema=_Call.model_json_schema(),
                annotations=ToolAnnotations(readOnlyHint=gateway.scope.read_only),
            ),
        ]

    async def call_tool(name: str, arguments: dict[str, Any]) -> CallToolResult | dict[str, Any]:
        if name == FIND_TOOLS:
            find = _Find(**arguments)
            return {"tools": [_definition(c) for c in await gateway.find(find.query, find.limit)]}
        if name == CALL_TOOL:
            call = _Call(**arguments)
            return to_result(await gateway.call(call.name, call.arguments))
        # The SDK turns an exception into an error result.
        raise LookupError(f"This server has only {FIND_TOOLS} and {CALL_TOOL}.")

    server: Server[Any, Any] = Server(
        "langchain-octopus",
        version("langchain-octopus"),
        instructions=f"Search with {FIND_TOOLS} before you decide that a task cannot be done.",
    )
    server.list_tools()(list_tools)  # type: ignore[no-untyped-call]
    server.call_tool()(call_tool)
    return server


def _definition(capability: Capability) -> dict[str, Any]:
    fields = {
        "name": capability.bound_name,
        "description": capability.description,
        "inputSchema": capability.input_schema,
        "outputSchema": capability.output_schema,
        "annotations": capability.annotations,
    }
    return {key: value for key, value in fields.items() if value is not None}
