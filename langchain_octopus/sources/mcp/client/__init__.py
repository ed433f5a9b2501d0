"""Connect to MCP servers, list their tools and call them."""

from langchain_octopus.sources.mcp.client.client import McpClient

__all__ = ["McpClient"]
