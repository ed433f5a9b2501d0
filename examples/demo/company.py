"""The MCP servers of an imaginary small company, as tool records or as a config to run them.

Each file in `servers/` describes one server:

- `parameters`: the JSON Schema of every argument that its tools take.
- `tools`: for each, a `description`; what it `takes` (a `?` marks an optional argument); what it
  `does`, as a verb and a table (see `Tables`); and any fields it `sets`.
- `data`: the rows that each table starts with.

From the repository's root:

    from examples.demo import company

    OctopusIndex.from_tools(company.records(), executor=company.executor())  # starts no server
    OctopusIndex.from_sources([LocalMcpCatalogSource(company.config())])
"""

import itertools
import json
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

Row = dict[str, Any]

HERE = Path(__file__).resolve().parent
SERVERS = tuple(sorted(path.stem for path in (HERE / "servers").glob("*.toml")))
HINTS = HERE / "hints.json"
"""Written by a chat model from the prompts of `index.enrich`, which show it the tools alone."""


def load(server: str) -> dict[str, Any]:
    """The parameters, tools and starting data of one server."""
    return tomllib.loads((HERE / "servers" / f"{server}.toml").read_text(encoding="utf-8"))


def records(*servers: str) -> list[dict[str, Any]]:
    """A capability record for each tool of `servers`, or of every server."""
    return [record for server in servers or SERVERS for record in _records(server)]


def config(*servers: str) -> dict[str, Any]:
    """An MCP config that runs `servers`, or every server, over stdio with this interpreter."""
    return {
        "mcpServers": {
            server: {"command": sys.executable, "args": [str(HERE / "server.py"), server]}
            for server in servers or SERVERS
        }
    }


def executor() -> Callable[[Any, Row], str]:
    """An `executor=` that runs `records()` in this process, on a fresh copy of the data."""
    specs = {server: load(server) for server in SERVERS}
    tables = {server: Tables(spec["data"]) for server, spec in specs.items()}

    def execute(capability: Any, arguments: Row) -> str:
        tool = specs[capability.source_id]["tools"][capability.name]
        return json.dumps(tables[capability.source_id].run(tool, arguments))

    return execute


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


def _records(server: str) -> list[dict[str, Any]]:
    spec = load(server)
    return [
        {
            "capability_id": f"{server}/{name}",
            "source_id": server,
            "name": name,
            "description": tool["description"],
            "input_schema": _schema(tool["takes"].split(), spec["parameters"]),
            "annotations": {"readOnlyHint": tool["does"].split()[0] in ("search", "get")},
        }
        for name, tool in spec["tools"].items()
    ]


def _schema(takes: list[str], parameters: dict[str, Any]) -> dict[str, Any]:
    names = [name.removesuffix("?") for name in takes]
    return {
        "type": "object",
        "properties": {name: dict(parameters[name]) for name in names},
        "required": [name for name in takes if not name.endswith("?")],
    }
