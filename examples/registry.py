"""Index the servers that an MCP registry lists, and call one. Needs the `mcp` extra."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from mcp.server.fastmcp import FastMCP
from starlette.responses import JSONResponse

from langchain_octopus import OctopusIndex


async def main() -> None:
    async with local_registry() as url:
        # `include` matters when others can publish: the registry decides what is contacted.
        with OctopusIndex.from_mcp_registry(url, include=["com.example/*"]) as index:
            report = await index.create()
            print("Indexed:", ", ".join(report.added))

            [best] = await index.as_retriever(k=1).ainvoke("Where is my parcel?")
            print("Selected:", best.id)
            call = {"type": "tool_call", "id": "1", "args": {"number": "P-17"}}
            print("Result:", (await index.get_tool(best.id).ainvoke(call)).text)


@asynccontextmanager
async def local_registry() -> AsyncIterator[str]:
    """A stand-in registry, and the real MCP server that it lists, on one loopback port."""
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    shipping = FastMCP("shipping", log_level="ERROR", stateless_http=True)

    @shipping.tool()
    def track_parcel(number: str) -> str:
        """Find out where a parcel is."""
        return f"{number} is out for delivery."

    @shipping.tool()
    def quote_postage(grams: int) -> str:
        """Work out the price of postage for a weight."""
        return f"{4 + grams // 500} euros"

    @shipping.custom_route("/v0.1/servers", methods=["GET"])
    async def list_servers(request: object) -> JSONResponse:
        remotes = [{"type": "streamable-http", "url": f"{url}/mcp"}]
        names = ["com.example/shipping", "org.example/unvetted"]
        return JSONResponse(
            {"servers": [{"server": {"name": n, "remotes": remotes}} for n in names]}
        )

    server = uvicorn.Server(uvicorn.Config(shipping.streamable_http_app(), log_level="error"))
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield url
    finally:
        server.should_exit = True
        await serving


asyncio.run(main())
