"""For each term, the documents that have it, as arrays that are cheap to store and to change."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cache, lru_cache
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from langchain_octopus.embeddings.base import Vectors

Arrays = Mapping[str, NDArray[Any]]
Rows = NDArray[np.intp]


@lru_cache(maxsize=1024)  # a selection looks each of its terms up several times
def key_of(text: str) -> int:
    """A 64-bit number that stands for `text` in every process."""
    hashed = blake2b(text.encode(errors="surrogatepass"), digest_size=8)
    return int.from_bytes(hashed.digest(), signed=True)


@dataclass(frozen=True)
class Postings:
    """A sparse matrix in compressed columns: a column for each term, a row for each document."""

    keys: NDArray[np.int64]
    """The `key_of` each column's term, ascending. No column is empty."""
    starts: NDArray[np.int32]
    """Where each column begins in `rows` and `values`, and where the last one ends."""
    rows: NDArray[np.int32]
    """Ascending within each column."""
    values: NDArray[np.unsignedinteger[Any]]
    """What the document gave for the term, such as how often it has it."""

    @classmethod
    def read(cls, arrays: Arrays, name: str) -> Self:
        """What `to_arrays` put under `name`. Where there is nothing, there are no documents."""
        if f"{name}_keys" in arrays:
            return cls(*(np.asarray(arrays[f"{name}_{field.name}"]) for field in fields(cls)))
        no_rows = np.empty(0, np.int32)
        return cls(np.empty(0, np.int64), np.zeros(1, np.int32), no_rows, np.empty(0, np.uint8))

    def to_arrays(self, name: str) -> Arrays:
        return {f"{name}_{field.name}": getattr(self, field.name) for field in fields(self)}

    @property
    def frequencies(self) -> NDArray[np.int32]:
        """How many documents each column has."""
        return np.diff(self.starts)

    def span(self, term: str) -> slice:
        """Where `term` is in `rows` and `values`. It is empty if no document has the term."""
        key = key_of(term)
        column = self.keys.searchsorted(key)
        if column == len(self.keys) or self.keys[column] != key:
            return slice(0, 0)
        return slice(*self.starts[column : column + 2].tolist())

    def rows_with(self, term: str) -> NDArray[np.int32]:
        """The documents that have `term`, ascending."""
        return self.rows[self.span(term)]

    def total(self, terms: Iterable[str], weights: Vectors, size: int) -> Vectors:
        """For each of `size` documents, the sum of its entries' `weights` for distinct `terms`."""
        totals = np.zeros(size, dtype=np.float32)
        for span in map(self.span, dict.fromkeys(terms)):
            np.add.at(totals, self.rows[span], weights[span])
        return totals

    def updated(self, new_rows: Rows, added: Mapping[int, Mapping[str, int]]) -> Self:
        """With each document moved to its place in `new_rows`, or dropped where that is -1.

        `added` gives the terms and values of further documents, by row.
        """
        added_keys, added_rows, added_values = _entries(added)
        keys = np.sort(np.concatenate([self.keys, added_keys]), kind="stable")
        # A key that is there several times uses its first column, and leaves the others empty.
        old_columns = keys.searchsorted(self.keys).repeat(self.frequencies)
        columns = np.concatenate([old_columns, keys.searchsorted(added_keys)])
        rows = np.concatenate([new_rows.take(self.rows), added_rows])
        values = np.concatenate([self.values, added_values])

        kept = np.flatnonzero(rows >= 0)
        columns = columns[kept]
        # A stable sort takes linear time over what is in order already.
        order = kept[np.argsort(columns << 32 | rows[kept], kind="stable")]
        frequencies = np.bincount(columns, minlength=len(keys))
        used = frequencies > 0
        starts = np.concatenate([[0], frequencies[used].cumsum()]).astype(np.int32)
        return type(self)(keys[used], starts, rows[order].astype(np.int32), _narrow(values[order]))


def _entries(
    documents: Mapping[int, Mapping[str, int]],
) -> tuple[NDArray[np.int64], Rows, NDArray[Any]]:
    """The key, the row and the value of each term of each document."""
    key = cache(key_of)
    keys = [key(term) for document in documents.values() for term in document]
    rows = [row for row, document in documents.items() for _ in document]
    values = [value for document in documents.values() for value in document.values()]
    return np.array(keys, np.int64), np.array(rows, np.intp), _narrow(np.array(values, np.uint32))


def _narrow(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype(np.min_scalar_type(values.max(initial=0)), copy=False)
