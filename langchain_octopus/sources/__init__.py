"""Where tools come from."""

from langchain_octopus.sources.base import CapabilitySource
from langchain_octopus.sources.mcp import LocalMcpCatalogSource
from langchain_octopus.sources.python import PythonToolSource

__all__ = ["CapabilitySource", "LocalMcpCatalogSource", "PythonToolSource"]
