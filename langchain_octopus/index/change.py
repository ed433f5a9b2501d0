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
        row_of = {tool.capability_id: row for row, tool in enumerate(old.capabilities)}
        for key in _with_other_examples(old, new):
            row_of.pop(key, None)
        old_rows = np.full(len(new.capabilities), -1)
        last = -1
        for row, tool in enumerate(new.capabilities):
            old_row = row_of.get(tool.capability_id, -1)
            # Order breaks ties between links, so a tool that overtook another counts as fresh.
            if old_row > last:
                old_tool = old.capabilities[old_row]
                if old_tool is tool or old_tool == tool:
                    old_rows[row] = last = old_row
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


def _with_other_examples(old: Generation, new: Generation) -> list[str]:
    before = {key: hint.examples for key, hint in old.hints.items()}
    changed = [key for key, hint in new.hints.items() if before.pop(key, ()) != hint.examples]
    return changed + [key for key, examples in before.items() if examples]
