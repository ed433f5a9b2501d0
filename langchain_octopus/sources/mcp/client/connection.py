"""One live connection to one server."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

import anyio
import httpx
from mcp import ClientSession, McpError, types

from langchain_octopus.sources.mcp.client.logs import redact_logs_of_this_task
from langchain_octopus.sources.mcp.client.transport import HttpTransport, StdioTransport
from langchain_octopus.sources.mcp.server import Server, ServerError

T = TypeVar("T")

_MAX_CAUSE_LENGTH = 600
_STREAM_CLOSED = (anyio.ClosedResourceError, anyio.BrokenResourceError)
_CLOSED = "the server closed the connection"
_SESSION_TERMINATED = (32600, "Session terminated")
"""How the SDK reports the 404 by which an HTTP server says that it does not know a session."""


class NotDeliveredError(ServerError):
    """The server did not take the request, so it is safe to send again."""


class Connection:
    """Starts connecting when made, and lasts until `close` or a failure. Use it on one loop."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.secrets = server.secrets()
        self._transport: HttpTransport | StdioTransport
        if server.remote:
            self._transport = HttpTransport(server, self._fail)
        else:
            self._transport = StdioTransport(server)
        loop = asyncio.get_running_loop()
        self._session: asyncio.Future[ClientSession] = loop.create_future()
        self._cause: asyncio.Future[str] = loop.create_future()
        self._grace_seconds = 0  # until the transport is open, there is nothing to shut down
        self._scope = anyio.CancelScope()
        # The SDK's contexts must be entered and left in one task, which outlives any one call.
        self.task = loop.create_task(self._hold())

    @property
    def closed(self) -> bool:
        return self._cause.done()

    async def ready(self) -> ClientSession:
        """Wait until the server has answered the handshake."""
        return await self._unless_closed(asyncio.shield(self._session))

    async def request(self, request: types.ClientRequestType) -> dict[str, Any]:
        """Return the result as plain JSON: the SDK's models refuse it whole for one bad part."""
        session = await self.ready()
        if self.closed:
            raise NotDeliveredError(self._cause.result())
        result = await self._unless_closed(self._send(session, request))
        return result.model_extra or {}

    def close(self, cause: str = "the connection was closed") -> None:
        """Fail the requests in flight with `cause`, and start to shut down. `task` ends after."""
        if not self.closed:
            self._cause.set_result(cause)
            self._scope.deadline = anyio.current_time() + self._grace_seconds

    def explain(self, cause: str) -> str:
        """Add to `cause` the end of the server's stderr, which usually holds the real one."""
        # Cut after masking, or half of a secret could remain.
        words = " ".join(self.secrets.redact(self._transport.stderr_tail()).split())
        if not words:
            return cause
        return f"{cause}; its stderr ends: {words[-_MAX_CAUSE_LENGTH:]}"

    async def _hold(self) -> None:
        redact_logs_of_this_task(self.secrets)
        try:
            with self._scope:
                async with self._transport.session() as session:
                    self._grace_seconds = self._transport.grace_seconds
                    try:
                        await self._unless_closed(session.initialize())
                    except Exception as error:
                        # Raised through the SDK's contexts, it would cut their shutdown short.
                        self._fail(error)
                    else:
                        self._session.set_result(session)
                    await asyncio.shield(self._cause)
        except Exception as error:
            self._fail(error)
        finally:
            self.close()

    async def _send(self, session: ClientSession, request: types.ClientRequestType) -> types.Result:
        try:
            return await session.send_request(types.ClientRequest(request), types.Result)
        except _STREAM_CLOSED as error:
            self._fail(error)
            raise NotDeliveredError(self._cause.result()) from None
        except McpError as error:
            if (error.error.code, error.error.message) == _SESSION_TERMINATED:
                raise NotDeliveredError("the server no longer knows the session") from None
            if _is_disconnection(error):
                self._fail(error)
                raise ServerError(self._cause.result()) from None
            raise ServerError(self._describe(error)) from None
        except Exception as error:
            raise ServerError(self._describe(error)) from None

    async def _unless_closed(self, awaitable: Awaitable[T]) -> T:
        """Wait, but fail on closing: the SDK waits for ever when its transport crashes."""
        work = asyncio.ensure_future(awaitable)
        either: list[asyncio.Future[Any]] = [work, self._cause]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if work.done():
                return work.result()
            raise ServerError(self._cause.result())
        finally:
            if not work.cancel() and not work.cancelled():
                work.exception()  # Or asyncio logs it, if the caller was cancelled just now.

    def _fail(self, error: Exception) -> None:
        if not self.closed:
            self.close(self.explain(self._describe(error)))

    def _describe(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ServerError):
            return str(error)
        if _is_disconnection(error):
            return _CLOSED
        if isinstance(error, httpx.HTTPStatusError):
            status = error.response.status_code
            cause = (
                f"HTTP {status} {httpx.codes.get_reason_phrase(status)} from {self.server.shown}"
            )
            if error.response.is_redirect:
                cause += "; if you trust where it redirects to, give that URL"
            return cause
        detail = self.secrets.redact(str(error))[:_MAX_CAUSE_LENGTH]
        if isinstance(error, McpError):
            return f"the server answered with error {error.error.code}: {detail}"
        if isinstance(error, httpx.ConnectError):
            return f"could not connect to {self.server.shown}: {detail}"
        return f"{type(error).__name__}: {detail}".removesuffix(": ")


def _is_disconnection(error: BaseException) -> bool:
    if isinstance(error, McpError):
        # Servers use this code for errors of their own too.
        return (error.error.code, str(error)) == (types.CONNECTION_CLOSED, "Connection closed")
    return isinstance(error, (*_STREAM_CLOSED, httpx.ReadError, httpx.RemoteProtocolError))
