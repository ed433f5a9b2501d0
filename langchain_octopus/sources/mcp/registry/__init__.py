"""List the servers of an MCP registry."""

from langchain_octopus.sources.mcp.registry.source import McpRegistrySource

__all__ = ["McpRegistrySource"]
