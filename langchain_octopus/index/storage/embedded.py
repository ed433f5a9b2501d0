"""A Chroma that runs inside this process."""

import os
import sys
from pathlib import Path
from typing import Any

from langchain_octopus._core.forking import never_free, watch_forks
from langchain_octopus.errors import StorageError

_RUST_API = "chromadb.api.rust.RustBindingsAPI"


class _Runtime:
    """Chroma's threads. They belong to the process, and a child that waits for them hangs."""

    def __init__(self) -> None:
        self.started = False
        self.lost = False
        watch_forks(self)

    def after_fork(self) -> None:
        clients = sys.modules.get("chromadb.api.shared_system_client")
        systems = clients.SharedSystemClient._identifier_to_system.values() if clients else ()
        started_by_host = any(system.settings.chroma_api_impl == _RUST_API for system in systems)
        self.lost = self.lost or self.started or started_by_host


_runtime = _Runtime()


def require_embedded_chroma() -> None:
    """Raise if embedded Chroma would hang in this process."""
    if _runtime.lost:
        raise StorageError(
            f"This process ({os.getpid()}) was forked from one that had already run Chroma, which "
            "does not survive a fork. Nothing was changed. Do this in the parent or in a separate "
            "process, or let the parent only load() an index that is in a folder or on a server."
        )


class EmbeddedChroma:
    """A Chroma of our own, in a folder or in memory, with the client methods that we use.

    Chroma's own clients share one system per process and path, and raise if their settings
    differ. Turning telemetry off through them would break the host's `chromadb.Client()`.
    """

    def __init__(self, folder: Path | None = None) -> None:
        require_embedded_chroma()
        from chromadb.api import ServerAPI
        from chromadb.config import Settings, System

        _runtime.started = True
        self._system = System(
            Settings(
                chroma_api_impl=_RUST_API,
                anonymized_telemetry=False,
                is_persistent=folder is not None,
                persist_directory=str(folder or ""),
            )
        )
        self._api = self._system.instance(ServerAPI)  # type: ignore[type-abstract]
        watch_forks(self)
        self._system.start()

    def create_collection(self, name: str, embedding_function: None, **options: Any) -> Any:
        return self._wrap(self._api.create_collection(name, **options))

    def get_or_create_collection(self, name: str, embedding_function: None, **options: Any) -> Any:
        return self._wrap(self._api.get_or_create_collection(name, **options))

    def list_collections(self) -> list[Any]:
        return [self._wrap(model) for model in self._api.list_collections()]

    def close(self) -> None:
        self._system.stop()

    def after_fork(self) -> None:
        never_free(self._system)

    def _wrap(self, model: Any) -> Any:
        from chromadb.api.models.Collection import Collection

        return Collection(self._api, model, embedding_function=None)
