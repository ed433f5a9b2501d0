"""Generations in a folder: a Chroma directory each, and a pointer file that names the current.

Embedded Chroma is not safe across processes, and writes even when it only reads. So a
generation's directory is opened by its writer alone, and readers open a copy.
"""

import json
import os
import re
import shutil
import tempfile
import uuid
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from langchain_octopus.errors import ConfigurationError, FormatVersionError
from langchain_octopus.index.generation import FORMAT_VERSION, Generation
from langchain_octopus.index.storage.chroma import (
    DamagedIndexError,
    EmbeddedChroma,
    read_collection,
    write_collection,
)
from langchain_octopus.index.storage.store import GenerationStore, Head

_DIRECTORY = re.compile(r"octopus-(\d+)-[0-9a-f]{12}")
_LOCK_SECONDS = 120


class FolderStore(GenerationStore):
    """An index on disk. It touches no other file in its folder."""

    def __init__(self, folder: Path) -> None:
        if os.path.isfile(folder):  # noqa: PTH113  (Path.is_file raises if access is denied)
            raise ConfigurationError(f"{folder} is a file. index_path must name a folder.")
        self.folder = folder
        self.location = f"at {folder}"
        self._pointer = folder / "octopus.json"

    def _head(self) -> Head | None:
        try:
            pointer = json.loads(self._pointer.read_bytes())
            FormatVersionError.check("The index", pointer["version"], FORMAT_VERSION)
            match = _DIRECTORY.fullmatch(pointer["generation"])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError):
            match = None
        if match is None:
            raise DamagedIndexError(f"{self._pointer} is damaged. Delete it, then run create().")
        return Head(int(match[1]), match[0])

    def _read(self, head: Head) -> Generation:
        with tempfile.TemporaryDirectory(prefix="octopus-", ignore_cleanup_errors=True) as scratch:
            copy = Path(scratch, head.key)
            try:
                _copy(self.folder / head.key, copy)
                # Removal begins only after the pointer has moved, so this proves the copy whole.
                if self._head() != head:
                    raise FileNotFoundError(head.key)
                return _open(copy)
            except (FormatVersionError, PermissionError):
                raise
            except Exception as error:
                raise DamagedIndexError(
                    f"The index {self.location} cannot be read ({error}). "
                    "Restore it, or build it again with create()."
                ) from error

    def _publish(self, generation: Generation, replacing: Head | None) -> Head | None:
        self.folder.mkdir(parents=True, exist_ok=True)
        number = replacing.number + 1 if replacing else 1
        head = Head(number, f"octopus-{number}-{uuid.uuid4().hex[:12]}")
        try:
            with FileLock(self.folder / "octopus.lock", timeout=_LOCK_SECONDS):
                if self._head() != replacing:
                    return None
                self._sweep()  # first too, so that writers that keep dying cannot fill the disk
                try:
                    self._write(head, generation)
                finally:
                    self._sweep()
        except Timeout:
            return None
        return head

    def _write(self, head: Head, generation: Generation) -> None:
        directory = self.folder / head.key
        with closing(EmbeddedChroma(directory)) as chroma:
            write_collection(chroma, "octopus", generation, save_graph=True)
        # Chroma does not report every failed write, and the old generation is about to go.
        _open(directory)
        _blank_unused(directory)
        pointer = directory / self._pointer.name
        pointer.write_text(json.dumps({"version": FORMAT_VERSION, "generation": head.key}))
        for path in (*directory.rglob("*"), directory, self.folder):
            _flush(path)
        pointer.replace(self._pointer)
        _flush(self.folder)  # or a power cut could keep the old pointer and lose its directory

    def _sweep(self) -> None:
        current = self._head()
        for path in self.folder.iterdir():
            if _DIRECTORY.fullmatch(path.name) and (current is None or path.name != current.key):
                shutil.rmtree(path, ignore_errors=True)


def _open(directory: Path) -> Generation:
    with closing(EmbeddedChroma(directory)) as chroma:
        (collection,) = chroma.list_collections()
        return read_collection(collection)


def _blank_unused(directory: Path) -> None:
    """Chroma fills these files with uninitialised memory, which may hold the host's secrets."""
    for lengths in directory.glob("*/length.bin"):  # only the cosine distance uses them
        unused = [lengths]
        if not lengths.with_name("index_metadata.pickle").exists():  # the graph was never saved
            unused += lengths.parent.glob("data_level0.bin")
        for path in unused:
            path.write_bytes(bytes(path.stat().st_size))


def _flush(path: Path) -> None:
    if path.is_file():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
        return
    with suppress(OSError):  # Windows and some network file systems cannot flush a directory
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _copy(source: Path, target: Path) -> None:
    """Unlike `shutil.copytree`, this leaves the copy of a read-only index writable."""
    target.mkdir()
    for path in source.iterdir():
        (_copy if path.is_dir() else shutil.copyfile)(path, target / path.name)
