"""Check one entry of an MCP config. Errors name the key, never its value."""

import os
import re
from collections.abc import Mapping
from typing import Any, Literal
from urllib.parse import urlsplit

from langchain_octopus._core.http import is_http_url
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.sources.mcp.config.variables import Variables
from langchain_octopus.sources.mcp.server import Server

URL_KEYS = ("url", "serverUrl", "httpUrl")

_STDIO_OPTIONS = ("encoding", "encoding_error_handler", "session_kwargs")
_HTTP_OPTIONS = ("auth", "httpx_client_factory", "session_kwargs")


def first_of(entry: Mapping[str, Any], *keys: str) -> Any:
    """Return the value under the first of `keys` that has one."""
    return next((entry[key] for key in keys if entry.get(key)), None)


def parse_entry(name: str, entry: Any, variables: Variables) -> Server:
    """Build the server that `entry` describes. Keys that other clients add are ignored."""
    if not isinstance(entry, Mapping):
        raise ConfigurationError('the entry must be an object with a "command" or a "url"')
    declared = first_of(entry, "type", "transport")
    kind = re.sub(r"[-_ ]", "", str(declared or "")).lower()
    if kind == "stdio" or (not kind and entry.get("command")):
        return _local(name, entry, variables)
    if kind in ("", "http", "streamablehttp", "sse"):
        return _remote(name, entry, variables, kind)
    raise ConfigurationError('the transport must be "stdio", "http", "streamable-http" or "sse"')


def _local(name: str, entry: Mapping[str, Any], variables: Variables) -> Server:
    command, args, cwd = entry.get("command"), entry.get("args") or (), entry.get("cwd")
    if not command:
        raise ConfigurationError('a stdio server needs a "command"')
    if not isinstance(args, list | tuple):
        raise ConfigurationError('"args" must be a list')
    command = _text(command, '"command"')
    return Server(
        name=name,
        transport="stdio",
        shown=command,
        target=variables.expand(command),
        args=tuple(variables.expand(_text(arg, 'each of "args"')) for arg in args),
        env=_table(entry, "env", variables),
        cwd=variables.expand(_text(cwd, '"cwd"')) if cwd else None,
        options={key: entry[key] for key in _STDIO_OPTIONS if entry.get(key)},
        variables=variables.used,
    )


def _remote(name: str, entry: Mapping[str, Any], variables: Variables, kind: str) -> Server:
    written = first_of(entry, *URL_KEYS)
    if not written:
        raise ConfigurationError('the entry needs a "url", or a "command" for stdio')
    template = _text(written, '"url"').strip()
    url = variables.expand(template).rstrip()
    if not is_http_url(url):
        raise ConfigurationError('"url" must be a valid http:// or https:// URL')
    return Server(
        name=name,
        transport=remote_transport(kind, url),
        shown=variables.public_url(template).rstrip(),
        target=url,
        headers=_table(entry, "headers", variables),
        # A file's "auth" holds some editor's OAuth settings, not an `httpx.Auth`.
        options={
            key: entry[key]
            for key in _HTTP_OPTIONS
            if entry.get(key) and not (key == "auth" and isinstance(entry[key], Mapping | str))
        },
        variables=variables.used,
    )


def remote_transport(kind: str, url: str) -> Literal["sse", "streamable_http"]:
    """Choose the transport that `kind` declares or, if it is empty, that `url` suggests."""
    if kind == "sse" or (not kind and urlsplit(url).path.rstrip("/").endswith("/sse")):
        return "sse"
    return "streamable_http"


def _table(entry: Mapping[str, Any], key: str, variables: Variables) -> dict[str, str]:
    table = entry.get(key) or {}
    if not isinstance(table, Mapping):
        raise ConfigurationError(f'"{key}" must be an object of names and values')
    return {
        str(name): variables.expand(_text(value, f'"{name}" in "{key}"'))
        for name, value in table.items()
        if value is not None
    }


def _text(value: Any, what: str) -> str:
    """Convert to text: ports and flags often have no quotes, and a path may be a `Path`."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float | os.PathLike):
        return str(value)
    raise ConfigurationError(f"{what} must be a string")
