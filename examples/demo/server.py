"""Serve one of the example servers over stdio: `python server.py mail`.

Every tool is one of five verbs on a table in memory, so nothing leaves this process.
"""

import argparse
import itertools
import json
from typing import Any

import anyio
import company
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.types import TextContent, Tool

Row = dict[str, Any]


class Tables:
    """Rows by table. A row of the table `invoice` is identified by its `invoice_id`."""

    def __init__(self, data: dict[str, list[Row]]) -> None:
        self._data = data
        self._serial = itertools.count(501)

    def run(self, tool: dict[str, Any], arguments: Row) -> Row | list[Row]:
        # An invented id fails, as on a real server, so a model has to look it up first.
        for table in self._data:
            if f"{table}_id" in arguments:
                self.get(table, arguments)
        verb, table = tool["does"].split()
        return getattr(self, verb)(table, arguments | tool.get("sets", {}))

    def search(self, table: str, fields: Row) -> list[Row]:
        words = fields.get("query", "").lower().split()
        found = [
            row
            for row in self._data[table]
            if all(word in json.dumps(row).lower() for word in words)
            and all(row.get(key, value) == value for key, value in fields.items())
        ]
        return found[: fields.get("limit")]

    def get(self, table: str, fields: Row) -> Row:
        key = f"{table}_id"
        for row in self._data[table]:
            if row[key] == fields[key]:
                return row
        raise LookupError(f"No {table} has the id {fields[key]!r}. Search or list them first.")

    def create(self, table: str, fields: Row) -> Row:
        row = {f"{table}_id": f"{table}-{next(self._serial)}", **fields}
        self._data.setdefault(table, []).append(row)
        return row

    def update(self, table: str, fields: Row) -> Row:
        row = self.get(table, fields)
        row.update(fields)
        return row

    def delete(self, table: str, fields: Row) -> Row:
        row = self.get(table, fields)
        self._data[table].remove(row)
        return {"deleted": row}


async def serve(name: str) -> None:
    spec = company.load(name)
    tables = Tables(spec["data"])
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
    async def call_tool(tool: str, arguments: Row) -> list[TextContent]:
        result = tables.run(spec["tools"][tool], arguments)
        return [TextContent(type="text", text=json.dumps(result))]

    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=company.SERVERS)
    anyio.run(serve, parser.parse_args().name)
