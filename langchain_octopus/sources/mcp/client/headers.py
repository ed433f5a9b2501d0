"""Add the host's headers to a server, asking its callback in the caller's own context."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

from langchain_octopus._core.http import HeaderValues, clean_headers
from langchain_octopus.sources.mcp.server import Server, ServerError

Headers = HeaderValues | Callable[[str], HeaderValues | Awaitable[HeaderValues]]
"""HTTP headers, or a sync or async function from a server's name to its headers."""


def with_headers(
    server: Server, headers: Headers, wait: Callable[[Awaitable[HeaderValues]], HeaderValues]
) -> Server:
    """`server` with the headers for this call. `wait` runs an async callback's result."""
    if not (server.remote and callable(headers)):
        return _merge(server, headers)
    try:
        values = headers(server.name)
        values = wait(values) if inspect.isawaitable(values) else values
    except Exception as error:
        raise _callback_failed(error) from None
    return _merge(server, values)


async def awith_headers(server: Server, headers: Headers, limit: float) -> Server:
    """`with_headers` for an event loop, within `limit` seconds."""
    if not (server.remote and callable(headers)):
        return _merge(server, headers)
    try:
        async with asyncio.timeout(limit):
            values = await asyncio.to_thread(headers, server.name)
            values = await values if inspect.isawaitable(values) else values
    except Exception as error:
        raise _callback_failed(error) from None
    return _merge(server, values)


def _merge(server: Server, values: object) -> Server:
    if not server.remote:
        return server
    if values is not None and not isinstance(values, Mapping):
        raise ServerError("the headers callback must return a mapping")
    return replace(server, headers=clean_headers(server.headers, values or {}))


def _callback_failed(error: Exception) -> ServerError:
    # Its message may hold a token that we have never seen, and so cannot mask.
    return ServerError(f"the headers callback raised {type(error).__name__}")
