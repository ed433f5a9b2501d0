"""Open a session over stdio or HTTP, and notice the failures that the MCP SDK keeps to itself."""

import os
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO, Any, TextIO, cast

import anyio
import httpx
from langchain_mcp_adapters.sessions import Connection, create_session
from mcp import ClientSession, StdioServerParameters, stdio_client

from langchain_octopus.sources.mcp.server import Server, ServerError

_STDERR_TAIL_BYTES = 8192
_STDERR_MAX_BYTES = 2**20
_STDERR_TRIM_SECONDS = 10


class StdioTransport:
    """A child process whose stderr is kept off the terminal, to explain its death."""

    grace_seconds = 6
    """How long it may take to close. The SDK closes stdin, then signals after 2 and 4 seconds."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._stderr: IO[bytes] | None = None
        self._stderr_tail = ""

    @asynccontextmanager
    async def session(self) -> AsyncIterator[ClientSession]:
        # Not the adapters' `create_session`: it cannot redirect stderr, and it expands
        # `${...}` in env values a second time and logs them.
        server, options = self._server, dict(self._server.options)
        session_kwargs = options.pop("session_kwargs", {})
        parameters = StdioServerParameters(
            command=server.target,
            args=list(server.args),
            env=dict(server.env),
            cwd=server.cwd,
            **options,
        )
        with tempfile.TemporaryFile(buffering=0) as self._stderr:
            try:
                async with (
                    stdio_client(parameters, errlog=cast(TextIO, self._stderr)) as streams,
                    ClientSession(*streams, **session_kwargs) as session,
                    anyio.create_task_group() as tasks,
                ):
                    tasks.start_soon(_keep_small, self._stderr)
                    yield session
                    tasks.cancel_scope.cancel()
            except OSError as error:
                raise self._cannot_start(error) from None
            finally:
                self._stderr_tail = self.stderr_tail()

    def stderr_tail(self) -> str:
        """Return the end of what the process wrote to stderr."""
        if self._stderr is None or self._stderr.closed:
            return self._stderr_tail
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - _STDERR_TAIL_BYTES))
        return self._stderr.read().decode(errors="replace")

    def _cannot_start(self, error: OSError) -> ServerError:
        if self._server.cwd and not Path(self._server.cwd).is_dir():
            return ServerError('its working directory, "cwd", does not exist')
        if isinstance(error, FileNotFoundError):
            # A whole command line in "command" is a common slip, and may hold a key.
            program, _, rest = self._server.shown.partition(" -")
            program = self._server.secrets().redact(program)
            hint = ' (arguments belong in "args")' if rest else ""
            return ServerError(f'the executable "{program}" was not found{hint}')
        return ServerError(f"its command could not be started: {error.strerror}")


async def _keep_small(file: IO[bytes]) -> None:
    while True:
        await anyio.sleep(_STDERR_TRIM_SECONDS)
        if file.tell() > _STDERR_MAX_BYTES:
            file.seek(0)  # The child shares this offset.
            file.truncate()


class HttpTransport:
    """Streamable HTTP or SSE.

    The SDK only logs a refused SSE post, a page that is not MCP, or a reply that breaks off, and
    leaves the request to time out. `on_failure` is told of them at once.
    """

    grace_seconds = 2

    def __init__(self, server: Server, on_failure: Callable[[Exception], None]) -> None:
        self._server = server
        self._on_failure = on_failure

    @asynccontextmanager
    async def session(self) -> AsyncIterator[ClientSession]:
        connection = {
            **self._server.options,
            "transport": self._server.transport,
            "url": self._server.target,
            "headers": dict(self._server.headers),
            "httpx_client_factory": self._client,
        }
        async with create_session(cast(Connection, connection)) as session:
            yield session

    def stderr_tail(self) -> str:
        return ""

    def _client(self, **settings: Any) -> httpx.AsyncClient:
        # Each operation has a deadline of ours; a read timeout would end a quiet connection.
        settings["timeout"] = httpx.Timeout(None)
        factory = self._server.options.get("httpx_client_factory", httpx.AsyncClient)
        client: httpx.AsyncClient = factory(**settings)
        client.event_hooks["response"].append(self._watch)
        return client

    async def _watch(self, response: httpx.Response) -> None:
        request, status = response.request, response.status_code
        if request.method != "POST":
            return
        # The SDK reports an expired session itself, and an `auth` may answer a challenge.
        expired = status == httpx.codes.NOT_FOUND and "mcp-session-id" in request.headers
        if response.is_error and not expired and "auth" not in self._server.options:
            self._on_failure(httpx.HTTPStatusError("", request=request, response=response))
        elif status == httpx.codes.OK and self._server.transport == "streamable_http":
            if response.headers.get("content-type", "").startswith("text/html"):
                self._on_failure(ServerError("the URL serves a web page, not MCP"))
            stream = cast(httpx.AsyncByteStream, response.stream)
            response.stream = _WatchedStream(stream, self._on_failure)


class _WatchedStream(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream, on_failure: Callable[[Exception], None]):
        self._stream = stream
        self._on_failure = on_failure

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._stream:
                yield chunk
        except httpx.TransportError as error:
            self._on_failure(error)
            raise

    async def aclose(self) -> None:
        await self._stream.aclose()
