"""A segment as a directory: a Chroma database, and beside it a copy that needs no Chroma.

Embedded Chroma is not safe across processes, and writes even when it only reads. So the database
is opened in place by its writer alone. Whoever else needs it opens a temporary duplicate.
"""

import io
import json
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from langchain_octopus.errors import OctopusError, StorageError
from langchain_octopus.index.storage.chroma import (
    GRAPH_SAVED_EVERY,
    only_collection,
    read_collection,
    read_records,
    write_collection,
)
from langchain_octopus.index.storage.damage import DamagedIndexError
from langchain_octopus.index.storage.embedded import EmbeddedChroma
from langchain_octopus.index.storage.segment import RECORDS, Segment
from langchain_octopus.index.storage.version_1 import version_1_records

T = TypeVar("T")

_COPY = "copy.zip"
_SIZES = "sizes.json"
_DATABASE = "chroma.sqlite3"

# Chroma has one exception type for all its faults. These are SQLite's and the system's words.
_MACHINE_FAULT = re.compile(
    r"disk is full|disk I/O error|unable to open database|out of memory|"
    r"no space left|quota exceeded|file too large|too many open files|cannot allocate",
    re.IGNORECASE,
)


def write_directory(directory: Path, segment: Segment) -> None:
    """Store `segment`, and read it back: Chroma does not report every write that fails."""
    with closing(EmbeddedChroma(directory)) as chroma:
        write_collection(chroma, segment)
        # Only a new Chroma reads the graph's files. A small segment has nothing in them.
        reopen = len(segment.tools) >= GRAPH_SAVED_EVERY
        if not reopen:
            read_collection(only_collection(chroma))
    if reopen:
        with closing(EmbeddedChroma(directory)) as chroma:
            read_collection(only_collection(chroma))
    _blank_unused(directory)
    with zipfile.ZipFile(directory / _COPY, "w") as archive:  # it has a CRC-32 for each part
        for name, data in segment.to_parts().items():
            archive.writestr(name, data)
    files = [directory / _COPY, directory / _DATABASE, *directory.glob("*/*")]
    sizes = {path.relative_to(directory).as_posix(): path.stat().st_size for path in files}
    (directory / _SIZES).write_text(json.dumps(sizes))


def has_its_files(directory: Path) -> bool:
    """Tell whether every file is there, and as long as it was written."""
    try:
        sizes = json.loads((directory / _SIZES).read_bytes())
        return all((directory / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError, AttributeError):
        return False


def read_copy(directory: Path) -> Segment:
    """Read the segment without Chroma."""
    try:
        return Segment.from_parts(_copied_parts(directory))
    except KeyError as error:
        raise DamagedIndexError(f"{directory.name}/{_COPY} is missing or not whole") from error


def read_database(directory: Path, read: Callable[[Any], T]) -> T:
    """Call `read` on the directory's collection, in a temporary duplicate."""
    if _DATABASE not in _names(directory):
        raise DamagedIndexError(f"{directory.name}/{_DATABASE} is missing")
    try:
        with tempfile.TemporaryDirectory(prefix="octopus-", ignore_cleanup_errors=True) as scratch:
            _duplicate(directory, Path(scratch, "duplicate"))
            return _read_duplicate(Path(scratch), read)
    except PermissionError:
        raise
    except OSError as error:
        raise _no_room(directory, error) from error


def salvage_records(directory: Path) -> Mapping[str, bytes]:
    """Return the records that are whole in the copy or in the database."""
    records = _copied_parts(directory)
    if not records.keys() >= set(RECORDS):
        with suppress(DamagedIndexError):
            records = read_database(directory, _records) | records
    return records


def flush(path: Path) -> None:
    """Have a file, or a directory's list of files, reach the disk."""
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


def _copied_parts(directory: Path) -> dict[str, bytes]:
    """Return the parts of the copy that are whole."""
    try:
        data = (directory / _COPY).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    parts = {}
    # A flipped bit makes zipfile raise any of these. It reads memory, so none is the disk's.
    bad_bytes = (zipfile.BadZipFile, ValueError, EOFError, RuntimeError, OSError, OverflowError)
    with suppress(*bad_bytes), zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            with suppress(*bad_bytes):
                if member.compress_type == zipfile.ZIP_STORED:
                    parts[member.filename] = archive.read(member)
    return parts


def _records(collection: Any) -> dict[str, bytes]:
    if (collection.metadata or {}).get("version") == 1:
        return version_1_records(collection)
    return read_records(collection)


def _read_duplicate(scratch: Path, read: Callable[[Any], T]) -> T:
    try:
        with closing(EmbeddedChroma(scratch / "duplicate")) as chroma:
            return read(only_collection(chroma))
    except (OctopusError, ImportError, MemoryError, OSError):
        raise
    except BaseException as error:
        # A panic in Chroma's Rust code is not an Exception, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        if _MACHINE_FAULT.search(str(error)):
            raise OSError(str(error)) from error
        # The data is to blame only if Chroma works without it.
        with closing(EmbeddedChroma(scratch / "empty")) as chroma:
            chroma.create_collection("trial", None).add(ids=["0"], embeddings=[[1.0]])
        raise DamagedIndexError(f"Chroma cannot read it ({error})") from error


def _no_room(directory: Path, error: OSError) -> StorageError:
    advice = "Make room there, or set TMPDIR to another"
    if "too many open files" in str(error).lower():
        advice = "Raise the limit on open files (ulimit -n)"
    return StorageError(
        f"The index at {directory.parent} could not be opened in the temporary folder: {error}. "
        f"{advice}. Nothing was changed."
    )


def _names(directory: Path) -> list[str]:
    try:
        return [path.name for path in directory.iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _duplicate(source: Path, target: Path) -> None:
    """Copy a segment. Unlike `shutil.copytree`, leave the copy of a read-only one writable."""
    target.mkdir()
    for path in source.iterdir():
        if path.is_dir():
            _duplicate(path, target / path.name)
        elif path.name != _COPY:
            shutil.copyfile(path, target / path.name)


def _blank_unused(directory: Path) -> None:
    """Blank what Chroma fills with uninitialised memory, which may hold the host's secrets."""
    for lengths in directory.glob("*/length.bin"):  # only the cosine distance uses them
        unused = [lengths]
        if not lengths.with_name("index_metadata.pickle").exists():  # the graph was never saved
            unused += lengths.parent.glob("data_level0.bin")
        for path in unused:
            path.write_bytes(bytes(path.stat().st_size))
