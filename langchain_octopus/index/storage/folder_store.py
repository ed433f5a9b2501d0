"""Generations in a folder: a directory for each segment, and a pointer file that lists them."""

import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from langchain_octopus._core.cancelling import stop_if_cancelled
from langchain_octopus.errors import ConfigurationError, FormatVersionError
from langchain_octopus.index.generation import FORMAT_VERSION, Generation
from langchain_octopus.index.storage.chroma import read_collection
from langchain_octopus.index.storage.directory import (
    flush,
    has_its_files,
    read_copy,
    read_database,
    salvage_records,
    write_directory,
)
from langchain_octopus.index.storage.embedded import require_embedded_chroma
from langchain_octopus.index.storage.segment import Segment
from langchain_octopus.index.storage.store import GenerationStore, Head
from langchain_octopus.index.storage.version_1 import read_version_1

_DIRECTORY = re.compile(r"octopus-(\d+)-[0-9a-f]{12}")
_POINTER = "octopus.json"
_LOCK_SECONDS = 120


class FolderStore(GenerationStore):
    """An index on disk. It touches no other file in its folder."""

    head_name = _POINTER

    def __init__(self, folder: Path) -> None:
        if os.path.isfile(folder):  # noqa: PTH113  (Path.is_file raises if access is denied)
            raise ConfigurationError(f"{folder} is a file. index_path must name a folder.")
        super().__init__(f"at {folder}")
        self.folder = folder
        self._pointer = folder / _POINTER

    def require_writable(self) -> None:
        require_embedded_chroma()

    def has_lost_its_head(self) -> bool:
        # In this order, since a first writer may publish between the two.
        return bool(self._once_published()) and self.head() is None

    def _head(self) -> Head | None:
        try:
            pointer = json.loads(self._pointer.read_bytes())
            FormatVersionError.check("The index", pointer["version"], FORMAT_VERSION)
            segments = (*pointer.get("rests_on", ()), pointer["generation"])
            numbers = [_number(key) for key in segments]
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError):
            return Head(max(map(_number, self._once_published()), default=0), ())
        return Head(numbers[-1], segments, pointer["version"])

    def _read_copy(self, key: str) -> Segment:
        return read_copy(self.folder / key)

    def _read_rows(self, key: str) -> Segment:
        return read_database(self.folder / key, read_collection)

    def _read_version_1(self, key: str) -> Generation:
        return read_database(self.folder / key, read_version_1)

    def _remains(self) -> list[Mapping[str, bytes]]:
        return [salvage_records(self.folder / key) for key in self._needed()]

    def _looks_whole(self, head: Head) -> bool:
        return all(has_its_files(self.folder / key) for key in head.segments)

    def _publish(self, head: Head, segment: Segment, replacing: Head | None) -> bool:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.folder / "octopus.lock", timeout=_LOCK_SECONDS):
                if self._head() != replacing:
                    return False
                self._sweep()  # first too, so that writers that keep dying cannot fill the disk
                try:
                    self._write(head, segment)
                finally:
                    self._sweep()
        except Timeout:
            return False
        return True

    def _write(self, head: Head, segment: Segment) -> None:
        *rests_on, key = head.segments
        directory = self.folder / key
        directory.mkdir()
        # It is written first, so that a directory without it is one that was published.
        pointer = directory / _POINTER
        contents = {"version": FORMAT_VERSION, "generation": key, "rests_on": rests_on}
        pointer.write_text(json.dumps(contents))
        write_directory(directory, segment)
        for path in (*directory.rglob("*"), directory, self.folder):
            flush(path)
        stop_if_cancelled()
        pointer.replace(self._pointer)
        flush(self.folder)  # or a power cut could keep the old pointer and lose its directory

    def _sweep(self) -> None:
        needed = self._needed()
        for key in self._directories():
            if key not in needed:
                shutil.rmtree(self.folder / key, ignore_errors=True)

    def _needed(self) -> Sequence[str]:
        head = self._head()
        if head and head.segments:
            return head.segments
        # Without a pointer, what was published is all that create() has to salvage from.
        return self._once_published()

    def _directories(self) -> list[str]:
        names = [path.name for path in self.folder.glob("octopus-*")]
        return sorted(filter(_DIRECTORY.fullmatch, names), key=_number)

    def _once_published(self) -> list[str]:
        published = []
        for key in self._directories():
            names = {path.name for path in (self.folder / key).glob("*")}
            if names and _POINTER not in names:
                published.append(key)
        return published


def _number(key: str) -> int:
    match = _DIRECTORY.fullmatch(key)
    if match is None:
        raise ValueError(f"{key!r} is not the name of a segment")
    return int(match[1])
