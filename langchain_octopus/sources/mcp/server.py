"""How to reach one MCP server, wherever that was written down."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_octopus.errors import OctopusError
from langchain_octopus.sources.mcp.redaction import Secrets, url_secrets


class ServerError(OctopusError):
    """A server failed. The message is the cause, and is safe to show."""


@dataclass(frozen=True, kw_only=True)
class Server:
    """One server, with its variables expanded. Only the first three fields are safe to show."""

    name: str
    transport: Literal["stdio", "streamable_http", "sse"]
    shown: str
    """The command as it was written, or the URL without its secrets."""
    target: str = field(repr=False)
    """The real command or URL."""
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Python objects that langchain-mcp-adapters takes in an entry, such as `auth`."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The values that were substituted into the other fields, by name."""

    @property
    def remote(self) -> bool:
        return self.transport != "stdio"

    def secrets(self) -> Secrets:
        settings = [*self.env.items(), *self.headers.items(), *self.variables.items()]
        if self.remote:
            settings += url_secrets(self.target, self.shown)
        return Secrets(settings)
