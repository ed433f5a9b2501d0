"""A server made with the MCP SDK: over stdio, or over HTTP on the socket given by number."""

import os
import socket
import sys

import uvicorn
from mcp.server.fastmcp import Context, FastMCP
from mcp.types import ToolAnnotations
from starlette.responses import HTMLResponse, PlainTextResponse

shop = FastMCP("shop", log_level="CRITICAL")
baskets: dict[object, list[str]] = {}


@shop.tool()
def open_basket(context: Context) -> str:
    """Start an empty basket."""
    baskets[context.session] = []
    return "opened"


@shop.tool()
def add_pear(context: Context) -> int:
    """Put a pear in the basket, and count its contents."""
    if context.session not in baskets:
        raise ValueError("open a basket first")
    baskets[context.session].append("pear")
    return len(baskets[context.session])


@shop.tool(annotations=ToolAnnotations(readOnlyHint=True))
def whoami(context: Context) -> str:
    """Show the credentials of this request."""
    return context.request_context.request.headers.get("authorization", "nobody")


@shop.tool()
async def die(context: Context) -> str:
    """Stop the server in the middle of its reply."""
    await context.session.send_ping()
    os._exit(1)


def http_app():
    streamable, sse = shop.streamable_http_app(), shop.sse_app()

    async def app(scope, receive, send):
        path = scope.get("path", "/mcp")
        if (b"authorization", b"Bearer expired-token") in scope.get("headers", ()):
            await PlainTextResponse("no", 401)(scope, receive, send)
        elif path == "/home":
            await HTMLResponse("<h1>Shop</h1>")(scope, receive, send)
        elif path.endswith("/mcp"):
            await streamable({**scope, "path": "/mcp"}, receive, send)
        else:
            await sse(scope, receive, send)

    return app


if __name__ == "__main__":
    if sys.argv[1:]:
        server = uvicorn.Server(uvicorn.Config(http_app(), log_level="critical"))
        server.run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        shop.run()
