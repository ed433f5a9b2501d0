"""Turn an MCP config, as any common client writes it, into servers."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_octopus._core.files import read_json
from langchain_octopus._core.redaction import public_url
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.sources._records import source_id_of
from langchain_octopus.sources.mcp.config.entry import URL_KEYS, first_of, parse_entry
from langchain_octopus.sources.mcp.config.variables import Variables
from langchain_octopus.sources.mcp.server import Server

_SECTIONS = ("mcpServers", "servers", "items")
_TOOL_KEYS = ("input_schema", "inputSchema", "parameters", "capability_id", "tool_name")
_EDITOR_FOLDERS = (".vscode", ".cursor")


@dataclass(frozen=True)
class Config:
    """The enabled servers of a config."""

    servers: Mapping[str, Server]
    failed: Mapping[str, str]
    """The entries that cannot be used, with the reason."""
    disabled: tuple[str, ...] = ()

    def __contains__(self, name: object) -> bool:
        return name in self.servers or name in self.failed


def read_config(source: Path | Mapping[str, Any], inputs: Mapping[str, str]) -> Config:
    """Read a file or a mapping. A bad entry fails alone; a bad whole raises."""
    if isinstance(source, Path):
        document, label, workspace = read_json(source), str(source), source.parent
        if workspace.name in _EDITOR_FOLDERS:
            workspace = workspace.parent
    else:
        document, label, workspace = source, "The MCP config", Path.cwd()

    written = list(_entries(document, label))
    entries = [(name, entry) for name, entry in written if _enabled(entry)]
    counts = Counter(name for name, _ in entries)
    servers, failed = {}, {}
    for name, entry in entries:
        if counts[name] > 1:
            failed[name] = f"{counts[name]} entries have this name: give each its own"
            continue
        try:
            servers[name] = parse_entry(name, entry, Variables(workspace, inputs))
        except ConfigurationError as error:
            failed[name] = str(error)
    return Config(servers, failed, tuple(name for name, entry in written if not _enabled(entry)))


def is_config(document: Any) -> bool:
    """Tell whether `document` lists MCP servers, and not tools."""
    if not isinstance(document, Mapping) or "tools" in document:
        return False
    items = document.get("items")
    if isinstance(items, list):
        return any(_is_entry(item) and not first_of(item, *_TOOL_KEYS) for item in items)
    if isinstance(document.get("name"), str) and not document.keys() & _SECTIONS:
        return False
    sections = document.keys() & {"mcpServers", "servers", "mcp"}
    return bool(sections) or any(map(_is_entry, document.values()))


def _entries(document: Any, label: str) -> Iterator[tuple[str, Any]]:
    root = document if isinstance(document, Mapping) else {}
    if isinstance(root.get("mcp"), Mapping) and "servers" in root["mcp"]:
        root = root["mcp"]  # VS Code's settings.json
    sections = {key: root[key] for key in _SECTIONS if key in root and not _is_entry(root[key])}
    if not sections and any(map(_is_entry, root.values())):
        sections = {"": root}
    if not sections:
        raise ConfigurationError(
            f'{label} lists no MCP servers. Expected "mcpServers", "servers" or "items", as in '
            '{"mcpServers": {"name": {"command": "..."}}}.'
        )
    for key, section in sections.items():
        if isinstance(section, Mapping):
            yield from ((str(name), entry) for name, entry in section.items())
        elif isinstance(section, list | tuple):
            yield from ((_name(item) or f"{key}[{n}]", item) for n, item in enumerate(section))
        else:
            raise ConfigurationError(f'{label}: "{key}" must be an object or a list of servers.')


def _is_entry(value: Any) -> bool:
    return isinstance(value, Mapping) and isinstance(
        first_of(value, "command", *URL_KEYS), str | Path
    )


def _enabled(entry: Any) -> bool:
    if not isinstance(entry, Mapping):
        return True
    # Compared as text, because a quoted "true" must not start the server.
    disabled, enabled = (str(entry.get(key)).lower() for key in ("disabled", "enabled"))
    return disabled not in ("true", "1") and enabled not in ("false", "0")


def _name(item: Any) -> str | None:
    """Return a list item's name, else its URL as written, which no variable can change."""
    if not isinstance(item, Mapping):
        return None
    name = first_of(item, "name", "mcp_name", "id")
    if name:
        return str(name)
    url = first_of(item, *URL_KEYS)
    if isinstance(url, str):
        with suppress(ValueError):
            return source_id_of(public_url(url))
    return None
