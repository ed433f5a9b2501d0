"""The options of `OctopusIndex`, checked before anything is read or written."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from langchain_core.embeddings import Embeddings

from langchain_octopus.capability import digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.index.hints.reading import HintsOption
from langchain_octopus.index.storage.client_store import ClientStore
from langchain_octopus.index.storage.folder_store import FolderStore
from langchain_octopus.index.storage.process_store import ProcessStore
from langchain_octopus.index.storage.store import GenerationStore
from langchain_octopus.sources.base import CapabilitySource
from langchain_octopus.sources.descriptors import Executor

StrPath = str | os.PathLike[str]


class IndexOptions(TypedDict, total=False):
    """The options that every constructor of `OctopusIndex` takes."""

    embedding_provider: Embeddings | None
    client: Any
    executor: Executor | None
    trust: Mapping[str, bool] | None
    pin: bool | None
    strict: bool | None
    hints: HintsOption | None


def split_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split `options` into the index's and the source's."""
    ours = {key: value for key, value in options.items() if key in IndexOptions.__annotations__}
    return ours, {key: value for key, value in options.items() if key not in ours}


def open_store(folder: Path | None, client: Any, name: StrPath | None) -> GenerationStore:
    """Make the store for an index in `folder`, or called `name` on a server, or in this process."""
    if folder is not None:
        return FolderStore(folder)
    if client is None:
        return ProcessStore()
    prefix = "octopus" if name is None else f"octopus_{digest(os.fspath(name))}"
    return ClientStore(client, prefix, "on the Chroma server")


def check_options(index_path: object, client: object, executor: object) -> None:
    if not isinstance(index_path, str | os.PathLike | None):
        raise ConfigurationError(f"index_path must be a path, not {type(index_path).__name__}.")
    if client is not None and not hasattr(client, "list_collections"):
        raise ConfigurationError("client must be a Chroma client, such as chromadb.HttpClient().")
    if executor is not None and not callable(executor):
        raise ConfigurationError("executor must be a function: executor(capability, arguments).")


def checked_sources(sources: Iterable[CapabilitySource]) -> list[CapabilitySource]:
    listed = list(sources) if isinstance(sources, Iterable) else [sources]
    if not all(isinstance(source, CapabilitySource) for source in listed):
        raise ConfigurationError(
            "sources must be a list of objects with an async discover(), such as "
            '[LocalMcpCatalogSource("mcp.json")]. For tools, use OctopusIndex.from_tools().'
        )
    return listed


def trust_settings(trust: object, pin: bool | None, strict: bool | None) -> dict[str, Any]:
    """Return the fields of the stored `Trust` that the host has set."""
    settings: dict[str, Any] = {
        key: bool(value) for key, value in (("pin", pin), ("strict", strict)) if value is not None
    }
    if trust is None:
        return settings
    if not isinstance(trust, Mapping) or not all(isinstance(v, bool) for v in trust.values()):
        raise ConfigurationError('trust maps source ids to True or False: trust={"crm": True}.')
    return settings | {"sources": dict(trust)}
