"""The one collection of an index, on a server or in memory, whose rows come and go.

A server leaves a directory behind for each collection that is deleted, so a change must not need
a new one. The journal has a row for each of the latest heads, and the parts of the segments as
text. Rows are added and deleted, never overwritten.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from langchain_octopus._core.progress import track
from langchain_octopus.errors import FormatVersionError
from langchain_octopus.index.generation import FORMAT_VERSION
from langchain_octopus.index.storage.chroma import CHEAP_GRAPH, from_texts, to_text
from langchain_octopus.index.storage.store import Head

_HEADS_KEPT = 4
_HEAD_ROW = re.compile(r"head-(\d+)")

# A request stays far below the 40 MB that a server takes.
_ROW_CHARACTERS = 2**19
_ROWS_PER_REQUEST = 8

# Chroma wants a vector in every row, and never reuses its space. This is the smallest.
_NO_VECTOR = [0.0]


class Journal:
    """Heads and segments in one collection."""

    def __init__(self, collection: Any) -> None:
        version = (collection.metadata or {}).get("version", FORMAT_VERSION)
        FormatVersionError.check("The index", version, FORMAT_VERSION)
        self._collection = collection

    @classmethod
    def create(cls, client: Any, name: str) -> "Journal":
        """Open or create the journal `name`, which another writer may be creating too."""
        collection = client.get_or_create_collection(
            name,
            embedding_function=None,
            # Chroma empties its log of what it has saved in the graph.
            configuration={"hnsw": CHEAP_GRAPH | {"sync_threshold": _ROWS_PER_REQUEST}},
            metadata={"version": FORMAT_VERSION},
        )
        return cls(collection)

    def heads(self) -> list[Head]:
        """Return the latest heads, oldest first."""
        page = self._collection.get(where={"kind": "head"}, include=["metadatas"])
        heads = []
        for row, metadata in zip(page["ids"], page["metadatas"], strict=True):
            FormatVersionError.check("The index", metadata.get("version"), FORMAT_VERSION)
            segments = tuple(str(metadata.get("segments", "")).split())
            heads.append(Head(int(row.removeprefix("head-")), segments))
        return sorted(heads)

    def claim(self, head: Head) -> bool:
        """Publish `head`, unless its number is taken.

        Chroma has no compare-and-swap, but it ignores an `add` of an id that it has.
        """
        metadata = {"kind": "head", "version": FORMAT_VERSION, "segments": " ".join(head.segments)}
        self._collection.add([f"head-{head.number}"], [_NO_VECTOR], [metadata])
        heads = self.heads()
        # A slow writer can add an id that was used and deleted meanwhile; a newer head shows it.
        return head in heads and heads[-1].number - head.number < _HEADS_KEPT

    def write(self, key: str, parts: Mapping[str, bytes]) -> None:
        """Store the parts of the segment `key`."""
        rows = []
        for name, data in parts.items():
            text = to_text(name, data)
            for number, start in enumerate(range(0, len(text), _ROW_CHARACTERS)):
                rows.append((f"{key} {number} {name}", text[start : start + _ROW_CHARACTERS]))
        for start in track(range(0, len(rows), _ROWS_PER_REQUEST), "Writing the index's copy"):
            page = rows[start : start + _ROWS_PER_REQUEST]
            self._collection.add(
                ids=[row for row, _ in page],
                embeddings=[_NO_VECTOR] * len(page),
                metadatas=[{"text": text} for _, text in page],
            )

    def read(self, key: str) -> dict[str, bytes]:
        """Read the parts of the segment `key`, leaving out any that is damaged."""
        ids = [row for row in self._ids() if row.startswith(f"{key} ")]
        pieces: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for start in range(0, len(ids), _ROWS_PER_REQUEST):
            page = self._collection.get(
                ids[start : start + _ROWS_PER_REQUEST], include=["metadatas"]
            )
            for row, metadata in zip(page["ids"], page["metadatas"], strict=True):
                _, number, name = row.split(" ", 2)
                pieces[name][int(number)] = str((metadata or {}).get("text"))
        return from_texts(
            {name: "".join(own[at] for at in sorted(own)) for name, own in pieces.items()}
        )

    def stored(self) -> set[str]:
        """Return the keys of the segments that have rows here."""
        return {row.partition(" ")[0] for row in self._ids() if not _HEAD_ROW.fullmatch(row)}

    def sweep(self, is_obsolete: Callable[[str], bool], *, latest: int) -> None:
        """Delete the segments whose key `is_obsolete`, and the heads long before `latest`."""
        obsolete = []
        for row in self._ids():
            if match := _HEAD_ROW.fullmatch(row):
                if int(match[1]) <= latest - _HEADS_KEPT:
                    obsolete.append(row)
            elif is_obsolete(row.partition(" ")[0]):
                obsolete.append(row)
        if obsolete:
            self._collection.delete(obsolete)

    def _ids(self) -> list[str]:
        return list(self._collection.get(include=[])["ids"])
