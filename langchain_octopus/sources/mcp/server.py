"""How to reach one MCP server, wherever that was written down."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_octopus.capability import url_digest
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

    @property
    def url_digests(self) -> set[str]:
        """What a scope's `mcp_urls` may know it by."""
        return {url_digest(self.shown), url_digest(self.target)} if self.remote else set()

    def identity_of(self, tool: str) -> dict[str, str]:
        """The fields that tie a record to this server's `tool`."""
        # Escaped, or server "a/b" with tool "c" would collide with server "a" with tool "b/c".
        prefix = self.name.replace("%", "%25").replace("/", "%2F")
        fields = {
            "capability_id": f"{prefix}/{tool}",
            "source_id": self.name,
            "mcp_name": self.name,
            "name": tool,
            "tool_name": tool,
        }
        if self.remote:
            fields["mcp_url"] = self.shown
            if self.shown != self.target:
                fields["mcp_url_digest"] = url_digest(self.target)
        return fields

    def secrets(self) -> Secrets:
        settings = [*self.env.items(), *self.headers.items(), *self.variables.items()]
        if self.remote:
            settings += url_secrets(self.target, self.shown)
        return Secrets(settings)
