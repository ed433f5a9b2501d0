"""Discover and call MCP servers from any thread or event loop, whoever listed them."""

import asyncio
import threading
import weakref
from collections.abc import Awaitable, Callable, Collection, Coroutine, Mapping
from concurrent.futures import Future
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from langchain_octopus._core.forking import watch_forks
from langchain_octopus._core.headers import HeaderProvider, HeaderValues, merge_headers
from langchain_octopus.capability import CapabilityDiscoveryResult
from langchain_octopus.errors import ConfigurationError, MissingExtraError
from langchain_octopus.sources.mcp.client.results import ToolResult
from langchain_octopus.sources.mcp.server import Server, ServerError

if TYPE_CHECKING:
    from langchain_octopus.sources.mcp.client.pool import Pool
    from langchain_octopus.sources.mcp.client.worker import Worker

T = TypeVar("T")
Job = Callable[["Pool"], Coroutine[Any, Any, T]]
Headers = HeaderValues | Callable[[str], HeaderValues | Awaitable[HeaderValues]]
"""HTTP headers, or a sync or async function from a server's name to its headers."""

MAX_CONCURRENT_LISTINGS = 8
_FEATURE = "Using MCP servers"


class McpClient:
    """Lists and calls servers' tools, for the config source and the registry source alike."""

    def __init__(self, *, timeout: float, call_timeout: float | None, headers: Headers) -> None:
        # Checked now, because an error from `discover` would pass for a server being down.
        if find_spec("langchain_mcp_adapters") is None:
            raise MissingExtraError.for_extra("mcp", _FEATURE)
        if not timeout > 0 or not (call_timeout is None or call_timeout > 0):
            raise ConfigurationError("timeout and call_timeout must be positive seconds.")
        self._timeout = timeout
        self._call_timeout = call_timeout
        self._headers = HeaderProvider(headers, ServerError)
        self._worker: Worker | None = None
        self._lock = threading.Lock()
        watch_forks(self)

    async def discover(
        self, servers: Collection[Server], failed: Mapping[str, str]
    ) -> CapabilityDiscoveryResult:
        """List `servers`, each failing alone. `failed` holds those that could not be tried."""
        slots = asyncio.Semaphore(MAX_CONCURRENT_LISTINGS)

        async def listing(server: Server) -> list[dict[str, Any]] | str:
            try:
                async with slots:
                    return await self._arun(server, lambda pool, ready: pool.list_records(ready))
            except ServerError as error:
                return str(error)

        outcomes = await asyncio.gather(*map(listing, servers))
        tools, listed, causes = [], [], dict(failed)
        for server, outcome in zip(servers, outcomes, strict=True):
            if isinstance(outcome, str):
                causes[server.name] = outcome
            else:
                tools += outcome
                listed.append(server.name)
        return CapabilityDiscoveryResult(tools, listed, causes)

    def call(self, server: Server, tool: str, arguments: dict[str, Any]) -> ToolResult:
        """Call a tool, or raise `ServerError`."""
        if server.remote:
            headers = self._headers.get(self._timeout, self._run_on_worker, server.name)
            server = replace(server, headers=merge_headers(server.headers, headers))
        return self._submit(lambda pool: pool.call(server, tool, arguments)).result()

    async def acall(self, server: Server, tool: str, arguments: dict[str, Any]) -> ToolResult:
        return await self._arun(server, lambda pool, ready: pool.call(ready, tool, arguments))

    def disconnect(self, names: Collection[str]) -> None:
        """End the kept connections to these servers, once their calls have finished."""
        if names and self._worker is not None:
            self._submit(lambda pool: pool.retire(names))

    def close(self) -> None:
        """End every connection and process. A later call connects again."""
        with self._lock:
            worker, self._worker = self._worker, None
        if worker is not None:
            worker.close()

    def after_fork(self) -> None:
        self._worker = None
        self._lock = threading.Lock()

    async def _arun(
        self, server: Server, job: Callable[["Pool", Server], Coroutine[Any, Any, T]]
    ) -> T:
        if server.remote:
            headers = await self._headers.aget(self._timeout, server.name)
            server = replace(server, headers=merge_headers(server.headers, headers))
        if self._worker is None:
            await asyncio.to_thread(_import_worker)  # The MCP libraries take a second to load.
        return await asyncio.wrap_future(self._submit(lambda pool: job(pool, server)))

    def _run_on_worker(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return self._submit(lambda _: coroutine).result()

    def _submit(self, job: Job[T]) -> Future[T]:
        worker_type, pool_type = _import_worker()
        with self._lock:
            if self._worker is None or not self._worker.alive:
                pool = pool_type(timeout=self._timeout, call_timeout=self._call_timeout)
                self._worker = worker_type(pool)
                weakref.finalize(self, self._worker.stop)
            return self._worker.submit(job(self._worker.pool))


def _import_worker() -> tuple[type["Worker"], type["Pool"]]:
    try:
        from langchain_octopus.sources.mcp.client.pool import Pool
        from langchain_octopus.sources.mcp.client.worker import Worker
    except ImportError as error:
        raise MissingExtraError.for_extra("mcp", _FEATURE) from error
    return Worker, Pool
