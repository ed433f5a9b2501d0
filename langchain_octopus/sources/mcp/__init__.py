"""Tools from MCP servers. The MCP libraries are imported only when a server is contacted."""

from langchain_octopus.sources.mcp.catalog import LocalMcpCatalogSource

__all__ = ["LocalMcpCatalogSource"]
