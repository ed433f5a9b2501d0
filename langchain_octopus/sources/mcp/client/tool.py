"""The LangChain tool that runs one stored MCP capability."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.messages.content import create_text_block
from langchain_core.tools import BaseTool, ToolException
from pydantic import PrivateAttr

from langchain_octopus.capability import Capability
from langchain_octopus.sources.mcp.client.client import McpClient
from langchain_octopus.sources.mcp.client.results import ToolResult
from langchain_octopus.sources.mcp.server import Server, ServerError


class _FailedCallError(ToolException):
    def __init__(self, content: list[Any]) -> None:
        super().__init__("\n".join(block.get("text", "") for block in content))
        self.content = content


def _error_content(error: ToolException) -> Any:
    return error.content if isinstance(error, _FailedCallError) else str(error)


class McpTool(BaseTool):
    """Connects on its first call. A failure becomes a ToolMessage with `status="error"`."""

    _client: McpClient = PrivateAttr()
    _capability: Capability = PrivateAttr()
    _find_server: Callable[[], Server] = PrivateAttr()

    @classmethod
    def create(
        cls, capability: Capability, client: McpClient, find_server: Callable[[], Server]
    ) -> "McpTool":
        """`find_server` is asked on each call, so that the tool follows an edited config."""
        tool = cls(
            name=capability.bound_name or capability.name,
            description=capability.description,
            args_schema={"type": "object", "properties": {}, **capability.input_schema},
            metadata={**(capability.annotations or {}), "capability_id": capability.capability_id},
            response_format="content_and_artifact",
            handle_tool_error=_error_content,
        )
        tool._client, tool._capability, tool._find_server = client, capability, find_server
        return tool

    # With no named parameters, arguments called `self`, `config` or `run_manager` get through.
    def _run(self, /, **arguments: Any) -> tuple[Any, Any]:
        with self._reporting_failure():
            return _unpack(self._client.call(self._find_server(), self._tool_name, arguments))

    async def _arun(self, /, **arguments: Any) -> tuple[Any, Any]:
        with self._reporting_failure():
            server = await asyncio.to_thread(self._find_server)  # It may have to ask a registry.
            return _unpack(await self._client.acall(server, self._tool_name, arguments))

    @property
    def _tool_name(self) -> str:
        return self._capability.tool_name or self._capability.name

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except ServerError as error:
            text = f'The call to MCP server "{self._capability.mcp_name}" failed: {error}'
            raise _FailedCallError([create_text_block(text)]) from None


def _unpack(result: ToolResult) -> tuple[Any, Any]:
    if result.is_error:
        raise _FailedCallError(result.content)
    return result.content, result.artifact
