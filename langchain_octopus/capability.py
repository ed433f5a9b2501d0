"""The values that pass between sources, the index and the host."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field

from langchain_octopus._core.redaction import public_url as public_url
from langchain_octopus._core.redaction import redact_urls as redact_urls

DEFAULT_SOURCE = "python"
"""The source of a tool that names none. It says nothing about the tool, so ranking ignores it."""

FIND_TOOLS = "find_tools"
"""The name of our own search tool, which no catalog tool may take."""


class Repair(BaseModel):
    """One change that made a definition safe to bind."""

    model_config = ConfigDict(frozen=True)

    code: str
    """A stable identifier of the kind of repair."""
    path: str
    """A JSON Pointer into the definition as it was received."""
    detail: str = ""


class Capability(BaseModel):
    """A tool as the index knows it. Keys of the source's record that are not listed are kept.

    Example:
        ```python
        for capability in index.capabilities:
            print(capability.capability_id, capability.bound_name, capability.read_only)
        ```
    """

    model_config = ConfigDict(frozen=True, extra="allow")

    capability_id: str
    """Unique in the index. Unless the record gives one, it is `source_id/name`, or the name."""
    source_id: str = DEFAULT_SOURCE
    """The source that it belongs to, such as an MCP server's name."""
    name: str
    """The name its source gave it."""
    description: str = ""
    """What the model is told that it does."""
    input_schema: dict[str, Any] = Field(default_factory=dict)
    """The JSON Schema of its arguments, after any repairs."""

    mcp_url: str | None = None
    """The server's URL without credentials; see `public_url`."""
    mcp_url_digest: str | None = None
    """Set when `mcp_url` leaves something out, so that a scope can still name the whole URL."""
    mcp_name: str | None = None
    """The name of its MCP server."""
    tool_name: str | None = None
    """The name by which that server knows it."""
    annotations: dict[str, Any] | None = None
    """Its MCP annotations, such as `readOnlyHint`."""
    output_schema: dict[str, Any] | None = None
    """The JSON Schema of its result, if it declares one."""

    bound_name: str = ""
    """The portable, unique name that the model sees. The index sets this and what follows."""
    argument_names: dict[str, str] = Field(default_factory=dict)
    """The tool's own name for each argument that `input_schema` had to rename."""
    status: Literal["valid", "repaired", "rejected"] = "valid"
    """Whether its definition could be used as it came."""
    repairs: tuple[Repair, ...] = ()
    """What was changed so that every provider accepts it."""
    original: dict[str, Any] | None = None
    """The description and input schema as received, if they were repaired."""
    trusted: bool = False
    """Whether its source is trusted by default, as the host's own Python tools are."""
    reasons: tuple[str, ...] = ()
    """Why it is rejected or quarantined. Empty for a tool that can be selected."""
    listed_by: str = ""
    """The index's key for the source that listed it, which alone can run, change or remove it."""
    borrowed: tuple[Literal["source_id", "mcp_url", "public_url"], ...] = ()
    """The fields whose values belong to another source. They give it no trust and no scope.

    `"public_url"` says that `mcp_url` is another server's whole URL, so that a scope must name
    this one's in full.
    """

    @property
    def quarantined(self) -> bool:
        """Whether it waits for the host's approval."""
        return bool(self.reasons) and self.status != "rejected"

    @property
    def read_only(self) -> bool:
        """Whether the tool declares that it changes nothing."""
        hints = self.annotations or {}
        return hints.get("readOnlyHint", hints.get("read_only_hint")) is True

    def to_dict(self) -> dict[str, Any]:
        """Return a plain JSON copy that the caller is free to change."""
        return self.model_dump(mode="json")


@dataclass(frozen=True)
class CapabilityDiscoveryResult:
    """What one source found, as its `discover` returns it.

    Example:
        ```python
        forecast = {"name": "get_forecast", "description": "Get a city's forecast."}
        result = CapabilityDiscoveryResult([forecast], ["weather"], {"tides": "HTTP 503"})
        ```
    """

    tools: Sequence[Mapping[str, Any] | Capability] = ()
    """Capability records, or tool definitions in OpenAI's, Anthropic's or MCP's form."""
    successful_sources: Collection[str] = ()
    """The source ids that were listed in full, including those that have no tools."""
    failed_sources: Mapping[str, str] = field(default_factory=dict)
    """Source id to cause. A failed source keeps the tools it had."""
    authoritative: bool = True
    """Whether a tool that is missing from `tools` is gone, and should leave the index."""


class Quarantine(BaseModel):
    """Why a tool waits for approval."""

    model_config = ConfigDict(frozen=True)

    reasons: tuple[str, ...]
    difference: str
    """A unified diff from its last usable definition, with hidden characters spelled out."""


class CapabilityUpdateReport(BaseModel):
    """What an update did, by capability id.

    `tool_count`, `repairs`, `rejected` and `quarantined` describe the whole index afterwards.

    Example:
        ```python
        report = await index.update()
        print(report.added, report.removed, report.failed_sources)
        ```
    """

    model_config = ConfigDict(frozen=True)

    tool_count: int
    added: list[str] = []
    changed: list[str] = []
    removed: list[str] = []
    failed_sources: dict[str, str] = {}
    embedded_count: int = 0
    # There can be thousands, and asyncio.run() builds the repr of what it returns.
    repairs: dict[str, tuple[Repair, ...]] = Field(default={}, repr=False)
    rejected: dict[str, str] = {}
    """Capability id to the reason why its definition cannot be used."""
    quarantined: dict[str, Quarantine] = {}


def digest(*values: Any) -> str:
    """Return a short, stable fingerprint of JSON values."""
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def url_digest(url: str) -> str:
    """Identify a URL, query included, without regard to its user or a trailing slash."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower()
    return digest(parts.scheme, host, parts.path.rstrip("/"), parts.query)
