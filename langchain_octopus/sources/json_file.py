"""The source for a file of tool definitions."""

import asyncio
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from langchain_octopus.capability import CapabilityDiscoveryResult, digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.sources._fields import find_list, first_at
from langchain_octopus.sources._files import MAX_JSON_LINES_BYTES, parse_json, read_text
from langchain_octopus.sources._records import listing
from langchain_octopus.sources.info import catalog_info
from langchain_octopus.sources.mcp import LocalMcpCatalogSource
from langchain_octopus.sources.mcp.config import is_config

_LINE_SUFFIXES = (".jsonl", ".ndjson")
_COMMENT_LINE = re.compile(r"\s*(//.*|#.*|/\*((?!\*/).)*\*/\s*)?")
_TWO_OBJECT_LINES = re.compile(r"\{.*\}\s*\{")
_NAMES = ("name", "tool_name", "function.name")


class JsonFileSource:
    """Lists the records in a JSON or JSON Lines file. They run through the index's `executor`.

    Args:
        path: A file of capability records, or of OpenAI's, Anthropic's or MCP's definitions: a
            list, `{"tools": [...]}`, a JSON-RPC result, or one on each line.
        source_id: The source of records that name none. By default, the file's stem.
    """

    def __init__(self, path: str | os.PathLike[str], source_id: str | None = None) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ConfigurationError("path must be a file's path. For records, use from_tools().")
        self.path = Path(path).expanduser().absolute()
        self.source_id = source_id or self.path.stem
        self.origin = digest("file", str(self.path.resolve()))
        self.info = catalog_info(
            "records", self.source_id, is_given=bool(source_id), path=self.path.resolve()
        )

    async def discover(self) -> CapabilityDiscoveryResult:
        """Read the file again. A broken one raises `ConfigurationError`, with its line."""
        return await asyncio.to_thread(self._read)

    def _read(self) -> CapabilityDiscoveryResult:
        records = []
        for place, document in _documents(self.path):
            if is_config(document):
                raise ConfigurationError(f"{place} lists MCP servers. Use LocalMcpCatalogSource.")
            if (found := _records(document)) is None:
                raise ConfigurationError(
                    f'{place} holds no tools. Expected a list, {{"tools": [...]}}, or an object '
                    'with a "name"; an MCP config has "mcpServers" or "servers" at its root.'
                )
            records += found
        return listing(records, self.source_id)


def source_for_file(path: str | os.PathLike[str]) -> JsonFileSource | LocalMcpCatalogSource:
    """The source that reads `path`, be it an MCP config or a file of records."""
    source = JsonFileSource(path)
    return LocalMcpCatalogSource(path) if is_config(_documents(source.path)[0][1]) else source


def _records(document: Any) -> list[Any] | None:
    # One record may have a list of its own, such as "capabilities".
    if isinstance(document, Mapping) and "tools" not in document and first_at(document, _NAMES):
        return [document]
    return find_list(document)


def _documents(path: Path) -> list[tuple[str, Any]]:
    """The file's value, or each line's, with the place that an error should name."""
    text = read_text(path, max_bytes=MAX_JSON_LINES_BYTES)
    # Not `splitlines`, which also breaks at characters that a JSON string may hold.
    numbered = enumerate(re.split(r"\r\n?|\n", text), 1)
    lines = [(n, line.strip()) for n, line in numbered if not _COMMENT_LINE.fullmatch(line)]
    if not lines:
        raise ConfigurationError(f"{path} is empty. To list no tools, write [].")
    if (path.suffix.lower() in _LINE_SUFFIXES and lines[0][1][0] != "[") or (
        len(lines) > 1 and lines[1][1][0] == "{" and _TWO_OBJECT_LINES.fullmatch(lines[0][1] + "{")
    ):
        return [
            (f"{path}, line {n}", parse_json(line.removesuffix(",") or line, path, first_line=n))
            for n, line in lines
        ]
    return [(str(path), parse_json(text, path))]
