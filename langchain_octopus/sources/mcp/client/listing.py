"""List one server's tools as capability records."""

import logging
from typing import Any

from mcp import types

from langchain_octopus.sources.mcp.client.connection import Connection
from langchain_octopus.sources.mcp.server import ServerError

logger = logging.getLogger(__name__)

MAX_PAGES = 1000
MAX_TOOLS = 100_000


async def list_records(connection: Connection) -> list[dict[str, Any]]:
    """List every tool. A part of the list would look like removals, so that raises."""
    records: dict[str, dict[str, Any]] = {}
    definitions = await _definitions(connection)
    for definition in definitions:
        name = definition.get("name") if isinstance(definition, dict) else None
        if name and isinstance(name, str) and name not in records:
            records[name] = _record(connection, name, definition)
    skipped = len(definitions) - len(records)
    if skipped:
        logger.warning(
            "MCP server %r: skipped %d tool(s) with a missing or repeated name",
            connection.server.name,
            skipped,
        )
    return list(records.values())


async def _definitions(connection: Connection) -> list[Any]:
    offered = (await connection.ready()).get_server_capabilities()
    if offered and offered.tools is None and (offered.prompts or offered.resources):
        return []
    definitions: list[Any] = []
    cursors: list[str] = []
    while len(cursors) < MAX_PAGES and len(definitions) <= MAX_TOOLS:
        params = types.PaginatedRequestParams(cursor=cursors[-1]) if cursors else None
        page = await connection.request(types.ListToolsRequest(params=params))
        if not isinstance(page.get("tools"), list):
            raise ServerError('its answer to tools/list has no "tools" list')
        definitions += page["tools"]
        cursor = page.get("nextCursor")
        if cursor in (None, ""):
            return definitions
        if str(cursor) in cursors:
            raise ServerError("its tool list never ends: a page cursor repeats")
        cursors.append(str(cursor))
    raise ServerError(f"its tool list is over {MAX_PAGES:,} pages or {MAX_TOOLS:,} tools long")


def _record(connection: Connection, name: str, definition: dict[str, Any]) -> dict[str, Any]:
    definition = connection.secrets.redact_definition(definition)
    record: dict[str, Any] = {
        **connection.server.identity_of(name),
        # The index repairs or rejects these two, and reports it.
        "description": definition.get("description") or "",
        "input_schema": definition.get("inputSchema") or {},
    }
    for ours, theirs in (("annotations", "annotations"), ("output_schema", "outputSchema")):
        if isinstance(definition.get(theirs), dict):
            record[ours] = definition[theirs]
    return record
