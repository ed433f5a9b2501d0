"""Decide which connection serves a call, and when it ends."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from mcp import types

from langchain_octopus.sources.mcp.client.connection import Connection, NotDeliveredError
from langchain_octopus.sources.mcp.client.listing import list_records
from langchain_octopus.sources.mcp.client.results import ToolResult, convert_result
from langchain_octopus.sources.mcp.server import Server, ServerError

MAX_IDLE_PER_SERVER = 32
"""Every user and every refreshed token has a connection; those unused for longest are closed."""


class Pool:
    """One kept connection for each server and set of credentials. Use it on one loop."""

    def __init__(self, *, timeout: float, call_timeout: float | None) -> None:
        self._timeout = timeout
        self._call_timeout = call_timeout
        self._kept: dict[str, list[Connection]] = {}
        self._calls: Counter[Connection] = Counter()
        self._retired: set[Connection] = set()
        self._running: set[Connection] = set()
        self._closed = False

    async def list_records(self, server: Server) -> list[dict[str, Any]]:
        """List on a connection of its own, so that an update leaves no idle processes."""
        connection = self._open(server)
        deadline = asyncio.get_running_loop().time() + self._timeout
        try:
            async with asyncio.timeout_at(deadline):
                records = await list_records(connection)
        except TimeoutError:
            raise self._timed_out(connection) from None
        finally:
            connection.close()
        await asyncio.wait([connection.task], timeout=deadline - asyncio.get_running_loop().time())
        return records

    async def call(self, server: Server, tool: str, arguments: dict[str, Any]) -> ToolResult:
        """Call a tool. It is sent again only if the server is known not to have taken it."""
        params = types.CallToolRequestParams(name=tool, arguments=arguments)
        request = types.CallToolRequest(params=params)
        with suppress(NotDeliveredError):
            return await self._call_once(server, request)
        return await self._call_once(server, request)

    async def retire(self, names: Iterable[str]) -> None:
        """Close the connections to these servers as soon as their calls end."""
        for name in names:
            for connection in list(self._kept.get(name, ())):
                self._retire(connection)

    async def close(self) -> None:
        self._closed = True
        for connection in self._running:
            connection.close()
        await asyncio.gather(*(connection.task for connection in self._running))

    async def _call_once(self, server: Server, request: types.CallToolRequest) -> ToolResult:
        connection = self._connection_to(server)
        self._calls[connection] += 1
        try:
            await self._wait_until_ready(connection)
            return convert_result(await self._send(connection, request), connection.secrets)
        except NotDeliveredError:
            self._retire(connection)
            raise
        finally:
            self._calls -= Counter([connection])
            if connection in self._retired:
                self._retire(connection)

    async def _wait_until_ready(self, connection: Connection) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                await connection.ready()
        except TimeoutError:
            error = self._timed_out(connection)
            connection.close(str(error))
            raise error from None

    async def _send(self, connection: Connection, request: types.CallToolRequest) -> dict[str, Any]:
        try:
            async with asyncio.timeout(self._call_timeout):
                return await connection.request(request)
        except TimeoutError:
            cause = f"timed out after {self._call_timeout:g} s"
        except ServerError as error:
            if isinstance(error, NotDeliveredError) or not connection.closed:
                raise
            cause = str(error)
        raise ServerError(f"{cause}. The call may have run: check before repeating it")

    def _connection_to(self, server: Server) -> Connection:
        kept = [each for each in self._kept.get(server.name, ()) if not each.closed]
        connection = next((each for each in kept if each.server == server), None)
        connection = connection or self._open(server)
        others = [each for each in kept if each is not connection]
        self._kept[server.name] = [*others, connection]
        idle = [each for each in others if not self._calls[each]]
        for oldest in idle[:-MAX_IDLE_PER_SERVER]:
            self._retire(oldest)
        return connection

    def _retire(self, connection: Connection) -> None:
        with suppress(ValueError):
            self._kept[connection.server.name].remove(connection)
        if self._calls[connection]:
            self._retired.add(connection)
        else:
            self._retired.discard(connection)
            connection.close()

    def _open(self, server: Server) -> Connection:
        if self._closed:
            raise ServerError("the source was closed")
        connection = Connection(server)
        self._running.add(connection)
        connection.task.add_done_callback(lambda _: self._running.discard(connection))
        return connection

    def _timed_out(self, connection: Connection) -> ServerError:
        return ServerError(connection.explain(f"timed out: no answer within {self._timeout:g} s"))
