"""The MCP servers of an imaginary small company, as tool records or as a config to run them.

Each file in `servers/` describes one server:

- `parameters`: the JSON Schema of every argument that its tools take.
- `tools`: for each, a `description`; what it `takes` (a `?` marks an optional argument); what it
  `does`, as a verb and a table (see `server.py`); and any fields it `sets`.
- `data`: the rows that each table starts with.

From the repository's root:

    from examples.demo import company

    OctopusIndex.from_tools(company.records())  # starts no server
    OctopusIndex.from_sources([LocalMcpCatalogSource(company.config())])
"""

import sys
import tomllib
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SERVERS = tuple(sorted(path.stem for path in (HERE / "servers").glob("*.toml")))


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
