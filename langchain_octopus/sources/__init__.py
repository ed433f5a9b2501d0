"""Where tools come from."""

from langchain_octopus.sources.api import ApiCapabilitySource
from langchain_octopus.sources.base import CapabilitySource
from langchain_octopus.sources.json_file import JsonFileSource, source_for_file
from langchain_octopus.sources.mcp import LocalMcpCatalogSource, McpRegistrySource
from langchain_octopus.sources.paging import Paging
from langchain_octopus.sources.python import PythonToolSource

__all__ = [
    "ApiCapabilitySource",
    "CapabilitySource",
    "JsonFileSource",
    "LocalMcpCatalogSource",
    "McpRegistrySource",
    "Paging",
    "PythonToolSource",
    "source_for_file",
]
