"""The source for the servers in an MCP config."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool

from langchain_octopus.capability import Capability, CapabilityDiscoveryResult, digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.sources.base import CapabilitySource
from langchain_octopus.sources.info import SourceInfo, Standing
from langchain_octopus.sources.mcp.client import McpClient
from langchain_octopus.sources.mcp.client.client import Headers
from langchain_octopus.sources.mcp.client.tool import McpTool
from langchain_octopus.sources.mcp.config import Config, read_config
from langchain_octopus.sources.mcp.described import described_tools
from langchain_octopus.sources.mcp.server import Server, ServerError


class LocalMcpCatalogSource:
    """Lists and runs the tools of the stdio and HTTP servers in an MCP config.

    Args:
        config: The path of a Claude, Cursor or VS Code config file, which each `discover` reads
            again; the same as a mapping; or the mapping that `MultiServerMCPClient` takes.
        timeout: Seconds for one server to start and list its tools, or to start for a call.
        call_timeout: Seconds for one tool call, or `None` for no limit.
        headers: Headers for every HTTP server, over those of its entry; or a sync or async
            function from a server's name to its headers. The function is asked before each
            call, in the caller's context, and calls share a connection only if their headers
            are equal.
        inputs: The values of `${input:id}` references, by id.
        catalog: A source, such as a `JsonFileSource`, that you trust to describe these servers'
            tools, so that they need not be started for a listing. Each record names its server in
            `mcp_name` and its tool in `tool_name`. Servers that it leaves out are asked as usual.
        origin: A name by which the index knows this config in every process, in place of its path.
            Give one to a mapping, or the index cannot tell that all its servers were replaced.

    Raises:
        ConfigurationError: `config` is neither a path nor a mapping, or `catalog` is no source.

    Example:
        ```python
        index = OctopusIndex.from_sources([LocalMcpCatalogSource("mcp.json")])
        await index.create()
        ```
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | Mapping[str, Any],
        *,
        timeout: float = 30.0,
        call_timeout: float | None = 300.0,
        headers: Headers = None,
        inputs: Mapping[str, str] | None = None,
        catalog: CapabilitySource | None = None,
        origin: str | None = None,
    ) -> None:
        self._source: Path | Mapping[str, Any]
        self.origin: str | None = None
        if isinstance(config, Mapping):
            self._source = config
        elif isinstance(config, str | os.PathLike) and not str(config).lstrip().startswith("{"):
            self._source = Path(config).expanduser().absolute()
            self.origin = digest("mcp", str(self._source.resolve()))
        else:
            raise ConfigurationError("config must be a file's path, or a mapping of MCP servers.")
        if origin:
            self.origin = digest("mcp config", origin)
        if not isinstance(catalog, CapabilitySource | None):
            raise ConfigurationError('catalog takes a source: JsonFileSource("tools.json").')
        self._catalog = catalog
        self._inputs = inputs or {}
        self._client = McpClient(timeout=timeout, call_timeout=call_timeout, headers=headers)
        self._config: Config | None = None
        self._modified: int | None = None

    @property
    def info(self) -> SourceInfo:
        """The servers' names and URLs, as of the last reading of the config."""
        config = self._config or Config({}, {})
        urls = (url for server in config.servers.values() for url in server.url_digests)
        return SourceInfo(
            "config",
            path=self._source if isinstance(self._source, Path) else None,
            source_ids=dict.fromkeys([*config.servers, *config.failed], Standing.GIVEN),
            urls=dict.fromkeys(urls, Standing.GIVEN),
            reserved=config.disabled,
        )

    async def discover(self) -> CapabilityDiscoveryResult:
        """List every enabled server's tools.

        Returns:
            The tools. A server that fails is in `failed_sources`, and does not raise.

        Raises:
            ConfigurationError: The config cannot be read.

        Example:
            ```python
            result = await LocalMcpCatalogSource("mcp.json").discover()
            print(len(result.tools), result.failed_sources)
            ```
        """
        config = await asyncio.to_thread(self._read)
        if self._catalog is None:
            return await self._client.discover(config.servers.values(), config.failed)
        catalog = await self._catalog.discover()
        if catalog.failed_sources:  # then nobody can say which servers it describes
            failed = {**config.failed, **catalog.failed_sources}
            return CapabilityDiscoveryResult(failed_sources=failed, authoritative=False)
        described = described_tools(catalog.tools, config)
        others = [server for name, server in config.servers.items() if name not in described]
        listed = await self._client.discover(others, config.failed)
        return CapabilityDiscoveryResult(
            tools=[*listed.tools, *chain.from_iterable(described.values())],
            successful_sources=[*listed.successful_sources, *described],
            failed_sources=listed.failed_sources,
            authoritative=catalog.authoritative,
        )

    def tool_for(self, capability: Capability) -> BaseTool | None:
        """Make the tool that runs a capability, without contacting its server.

        Args:
            capability: A tool that this source listed.

        Returns:
            The tool, or `None` if the capability names none of these servers.

        Raises:
            ConfigurationError: The config cannot be read.
        """
        name = capability.mcp_name
        if name is None:
            return None
        config = self._config or self._read()
        # Another process may have indexed a server that was added to the file since.
        if name not in config and self._modified != self._modification_time():
            with suppress(ConfigurationError):
                config = self._read()
        if name not in config:
            return None
        return McpTool.create(capability, self._client, partial(self._server, name))

    def close(self) -> None:
        """End the connections and their processes. A later call connects again."""
        self._client.close()

    def _read(self) -> Config:
        self._modified = self._modification_time()
        config = read_config(self._source, self._inputs)
        before, self._config = self._config, config
        if before is not None:
            changed = [n for n, old in before.servers.items() if old != config.servers.get(n)]
            self._client.disconnect(changed)
        return config

    def _modification_time(self) -> int | None:
        with suppress(OSError):
            if isinstance(self._source, Path):
                return self._source.stat().st_mtime_ns
        return None

    def _server(self, name: str) -> Server:
        config = self._config or self._read()
        if name not in config.servers:
            raise ServerError(config.failed.get(name, "it is no longer in the MCP config"))
        return config.servers[name]
