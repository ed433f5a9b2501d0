"""Which tools one generation shares with the one before, so that only the rest cost work."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from langchain_octopus.capability import Capability
from langchain_octopus.search.postings import Arrays, Postings, Rows


class Change:
    """From one list of tools to another. A tool that changed is gone, and a fresh one is there."""

    def __init__(
        self, old_tools: Sequence[Capability], tools: Sequence[Capability], old_rows: Rows
    ) -> None:
        self.old_tools = old_tools
        self.tools = tools
        self.old_rows = old_rows
        """For each of `tools`, its row in `old_tools`, or -1 if it is fresh."""
        self.kept = np.flatnonzero(old_rows >= 0)
        self.new_rows = np.full(len(old_tools), -1)
        """For each of `old_tools`, its row in `tools`, or -1 if it is gone."""
        self.new_rows[old_rows[self.kept]] = self.kept
        self.fresh: list[int] = np.flatnonzero(old_rows < 0).tolist()
        self.fresh_tools = [tools[row] for row in self.fresh]

    @classmethod
    def by_identity(cls, old_tools: Sequence[Capability], tools: Sequence[Capability]) -> Self:
        """Keep the tools that are the very same objects, which takes reading none of them."""
        addresses = np.fromiter(map(id, tools), np.uint64, len(tools))
        old_addresses = np.fromiter(map(id, old_tools), np.uint64, len(old_tools))
        return cls(old_tools, tools, _in_order(find(addresses, old_addresses)))

    @classmethod
    def between(cls, old_tools: Sequence[Capability], tools: Sequence[Capability]) -> Self:
        """Keep the tools that are equal."""
        change = cls.by_identity(old_tools, tools)
        return change.replacing(change.fresh, change.fresh_tools)

    @property
    def gone_tools(self) -> list[Capability]:
        """The old tools that are not kept."""
        return [self.old_tools[row] for row in np.flatnonzero(self.new_rows < 0).tolist()]

    def replacing(self, rows: Sequence[int], replacements: Sequence[Capability]) -> Self:
        """Put other tools in `rows`. For one that equals an old tool, the old object is kept."""
        tools, old_rows = list(self.tools), self.old_rows.copy()
        is_free = (self.new_rows < 0) | np.isin(self.new_rows, rows)
        free = {self.old_tools[row].capability_id: row for row in np.flatnonzero(is_free).tolist()}
        for row, tool in zip(rows, replacements, strict=True):
            old_row = free.get(tool.capability_id)
            if old_row is not None and self.old_tools[old_row] == tool:
                tools[row], old_rows[row] = self.old_tools[old_row], old_row
            else:
                tools[row], old_rows[row] = tool, -1
        return type(self)(self.old_tools, tuple(tools), _in_order(old_rows))

    def among(self, old_mask: NDArray[np.bool], mask: NDArray[np.bool]) -> Self:
        """Narrow the change to the tools that the masks pick. They must agree on kept tools."""
        renumbered = np.append(old_mask.cumsum() - 1, -1)  # the last, so that -1 stays -1
        old_tools = list(compress(self.old_tools, old_mask.tolist()))
        tools = list(compress(self.tools, mask.tolist()))
        return type(self)(old_tools, tools, renumbered[self.old_rows[mask]])

    def refreshing(self, rows: NDArray[np.integer[Any]]) -> Self:
        """Count the tools in `rows` as fresh too."""
        old_rows = self.old_rows.copy()
        old_rows[rows] = -1
        return type(self)(self.old_tools, self.tools, old_rows)

    def column(self, old: Arrays, name: str, fresh: NDArray[Any]) -> NDArray[Any]:
        """Make a value for each tool: from `old[name]` if it is kept, or the next of `fresh`."""
        values = np.empty((len(self.tools), *fresh.shape[1:]), fresh.dtype)
        values[self.fresh] = fresh
        if len(self.kept):
            values[self.kept] = old[name][self.old_rows[self.kept]]
        return values

    def postings(self, old: Arrays, name: str, fresh: Iterable[Mapping[str, int]]) -> Postings:
        """Join the postings `name` of `old`, for the kept tools, with `fresh` for the others."""
        added = dict(zip(self.fresh, fresh, strict=True))
        return Postings.read(old, name).updated(self.new_rows, added)


def find(keys: NDArray[Any], among: NDArray[Any]) -> Rows:
    """Find the last place in `among` of each of `keys`, or -1."""
    if not len(among):
        return np.full(len(keys), -1)
    order = among.argsort(kind="stable")
    places = order[among[order].searchsorted(keys, side="right") - 1]
    return np.where(among[places] == keys, places, -1)


def _in_order(old_rows: Rows) -> Rows:
    """Count the tools that were overtaken as fresh, since order breaks ties between links."""
    return np.where(old_rows < np.maximum.accumulate(old_rows), -1, old_rows)
