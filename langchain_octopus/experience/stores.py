"""Where experience is kept when the host names no store."""

import sqlite3
from pathlib import Path

from filelock import FileLock
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from langchain_octopus.errors import StorageError


def default_store(folder: Path | None) -> tuple[BaseStore, sqlite3.Connection | None]:
    """SQLite beside an index on disk, with its connection; otherwise memory."""
    if folder is None:
        return InMemoryStore(), None
    from langgraph.store.sqlite import SqliteStore

    path = folder / "experience.sqlite"
    try:
        connection = sqlite3.connect(
            path, timeout=30, check_same_thread=False, isolation_level=None
        )
        connection.execute("PRAGMA secure_delete = ON")  # so that `forget` leaves no trace
        store = SqliteStore(connection)
        with FileLock(folder / "experience.lock"):  # workers that start together race to migrate
            store.setup()
    except (OSError, sqlite3.Error) as error:
        raise StorageError(
            f"Cannot keep experience in {path}: {error}. Make the folder writable, or pass store=."
        ) from error
    return store, connection
