"""Links from one tool to another."""

import re
from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np
from numpy.typing import NDArray

from langchain_octopus.search.postings import Rows

_NAME_LIKE = re.compile(r"[A-Za-z][\w.-]*\w")
_COMPOUND = re.compile(r"\w[_.-]\w|[a-z][A-Z]")


def mentioned_names(text: str) -> Iterator[str]:
    """Find the words that could only be a tool's name: `list_rooms`, or `search` in ticks."""
    for match in _NAME_LIKE.finditer(text):
        if _COMPOUND.search(match[0]) or text[match.start() - 1 : match.start()] == "`":
            yield match[0]


class Links:
    """Directed links among `size` rows, from each of `origins` to its match in `targets`."""

    def __init__(self, origins: Rows, targets: Rows, size: int) -> None:
        self.targets = _Grouped(origins, targets, size)
        """For each row that has any, the rows that it links to, in the order given."""
        by_origin = origins.argsort(kind="stable")
        self.origins = _Grouped(targets[by_origin], origins[by_origin], size)
        """For each row that has any, the rows that link to it, ascending."""
        counts = np.log1p(np.bincount(targets, minlength=size))
        self.demand = counts - counts.sum() / max(size, 1)
        """For each row, the log of how many link to it, less the mean of that."""

    @classmethod
    def from_table(cls, table: NDArray[np.int32]) -> Self:
        """Read links from a line of targets for each row, padded with -1."""
        origins, places = np.nonzero(table >= 0)
        return cls(origins, table[origins, places].astype(np.intp), len(table))


class _Grouped(Mapping[int, list[int]]):
    """For each row among `keys`, the `values` that stand beside it."""

    def __init__(self, keys: Rows, values: Rows, size: int) -> None:
        self._values = values[keys.argsort(kind="stable")]
        self._counts = np.bincount(keys, minlength=size)
        self._ends = self._counts.cumsum()
        self._keys = np.flatnonzero(self._counts)

    def __getitem__(self, row: int) -> list[int]:
        if not (0 <= row < len(self._counts) and self._counts[row]):
            raise KeyError(row)
        end = self._ends[row]
        return list(self._values[end - self._counts[row] : end].tolist())

    def __iter__(self) -> Iterator[int]:
        return iter(self._keys.tolist())

    def __len__(self) -> int:
        return len(self._keys)
