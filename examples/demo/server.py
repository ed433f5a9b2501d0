"""Serve one of the example servers over stdio: `python server.py mail`.

Every tool is one of five verbs on a table in memory, so nothing leaves this process.
"""

import argparse
import json

import anyio
import company
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.types import TextContent, Tool


async def serve(name: str) -> None:
    spec = company.load(name)
    tables = company.Tables(spec["data"])
    server = Server(name)

    @server.list_tools()
    async def list_tools() -> list[Tool]:
        return [
            Tool(
                name=record["name"],
                description=record["description"],
                inputSchema=record["input_schema"],
                annotations=record["annotations"],
            )
            for record in company.records(name)
        ]

    @server.call_tool()
    async def call_tool(tool: str, arguments: company.Row) -> list[TextContent]:
        result = tables.run(spec["tools"][tool], arguments)
        return [TextContent(type="text", text=json.dumps(result))]

    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=company.SERVERS)
    anyio.run(serve, parser.parse_args().name)
