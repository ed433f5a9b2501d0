"""Which tools one generation shares with the one before, so that only the rest cost work."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from langchain_octopus.capability import Capability
from langchain_octopus.index.generation import Generation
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
    def between(cls, old: Generation | None, new: Generation) -> Self:
        """Over all the tools. One is kept if its definition and its examples are the same."""
        if old is None:
            return cls((), new.capabilities, np.full(len(new.capabilities), -1))
        old_rows = _same_tools(old.capabilities, new.capabilities)
        if keys := _with_other_examples(old, new):
            old_rows[[tool.capability_id in keys for tool in new.capabilities]] = -1
        # Order breaks ties between links, so tools that were overtaken count as fresh.
        old_rows[old_rows < np.maximum.accumulate(old_rows)] = -1
        return cls(old.capabilities, new.capabilities, old_rows)

    def among(self, old_mask: NDArray[np.bool], mask: NDArray[np.bool]) -> Self:
        """The change between the tools that the masks pick, which agree about each kept tool."""
        renumbered = np.append(old_mask.cumsum() - 1, -1)  # the last, so that -1 stays -1
        old_tools = list(compress(self.old_tools, old_mask.tolist()))
        tools = list(compress(self.tools, mask.tolist()))
        return type(self)(old_tools, tools, renumbered[self.old_rows[mask]])

    def refreshing(self, rows: NDArray[np.integer[Any]]) -> Self:
        """The same change, but that the tools in `rows` count as fresh too."""
        old_rows = self.old_rows.copy()
        old_rows[rows] = -1
        return type(self)(self.old_tools, self.tools, old_rows)

    def column(self, old: Arrays, name: str, fresh: NDArray[Any]) -> NDArray[Any]:
        """A value for each tool: from `old[name]` if it is kept, or else the next of `fresh`."""
        values = np.empty((len(self.tools), *fresh.shape[1:]), fresh.dtype)
        values[self.fresh] = fresh
        if len(self.kept):
            values[self.kept] = old[name][self.old_rows[self.kept]]
        return values

    def postings(self, old: Arrays, name: str, fresh: Iterable[Mapping[str, int]]) -> Postings:
        """The postings `name` of `old` for the kept tools, and `fresh` for the others."""
        added = dict(zip(self.fresh, fresh, strict=True))
        return Postings.read(old, name).updated(self.new_rows, added)


def find(keys: NDArray[Any], among: NDArray[Any]) -> Rows:
    """For each of `keys`, the last place in `among` that holds it, or -1."""
    if not len(among):
        return np.full(len(keys), -1)
    order = among.argsort(kind="stable")
    places = order[among[order].searchsorted(keys, side="right") - 1]
    return np.where(among[places] == keys, places, -1)


def _same_tools(old_tools: Sequence[Capability], tools: Sequence[Capability]) -> Rows:
    """For each of `tools`, the row of its equal in `old_tools`, or -1."""
    # Most are the very same objects, and finding those reads none of them.
    old_rows = find(
        np.fromiter(map(id, tools), np.uint64), np.fromiter(map(id, old_tools), np.uint64)
    )
    is_left = np.ones(len(old_tools), dtype=bool)
    is_left[old_rows[old_rows >= 0]] = False
    left = {old_tools[row].capability_id: row for row in np.flatnonzero(is_left).tolist()}
    for row in np.flatnonzero(old_rows < 0).tolist():
        old_row = left.get(tools[row].capability_id)
        if old_row is not None and old_tools[old_row] == tools[row]:
            old_rows[row] = old_row
    return old_rows


def _with_other_examples(old: Generation, new: Generation) -> set[str]:
    """The ids of the tools whose examples in force differ."""
    if old.hints is new.hints:
        return set()
    before = {key: hint.examples for key, hint in old.hints.items()}
    changed = {key for key, hint in new.hints.items() if before.pop(key, ()) != hint.examples}
    return changed.union(key for key, examples in before.items() if examples)
