"""Which tools a chat model is asked about together, and which others it is shown."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from langchain_octopus.capability import Capability
from langchain_octopus.index.generation import Generation

_TOOLS_PER_BATCH = 25
_NEIGHBOURS_IN_SOURCE = 60
_NEIGHBOURS_ELSEWHERE = 30
_SMALL_CATALOG = 300


@dataclass(frozen=True)
class Neighbours:
    """The other tools that a prompt shows, from which the model picks companions."""

    described: list[Capability]
    """The rest of the batch's sources, and similar tools of other sources."""
    named: list[Capability]
    """All the remaining tools, if the catalog is small."""


def split_into_batches(tools: Iterable[Capability]) -> list[list[Capability]]:
    """Split tools into few batches, keeping a source's together where they fit in one."""
    by_source = defaultdict(list)
    for tool in tools:
        by_source[tool.source_id].append(tool)
    groups = []
    for members in by_source.values():
        count = math.ceil(len(members) / _TOOLS_PER_BATCH)
        size = math.ceil(len(members) / count)
        groups += [members[start : start + size] for start in range(0, len(members), size)]
    batches: list[list[Capability]] = []
    for group in sorted(groups, key=len, reverse=True):
        for batch in batches:
            if len(batch) + len(group) <= _TOOLS_PER_BATCH:
                batch.extend(group)
                break
        else:
            batches.append(group)
    return batches


class NeighbourFinder:
    """Finds a batch's neighbours among `tools`, which are the part of `generation` to show."""

    def __init__(self, generation: Generation, tools: Sequence[Capability]) -> None:
        self._tools = tools
        self._vectors = generation.vectors
        self._row_of = {c.capability_id: row for row, c in enumerate(generation.capabilities)}

    def find(self, batch: Sequence[Capability]) -> Neighbours:
        ids = {tool.capability_id for tool in batch}
        sources = {tool.source_id for tool in batch}
        rows = [self._row_of[tool.capability_id] for tool in batch]
        similarity = np.max(self._vectors @ self._vectors[rows].T, axis=1).tolist()

        others = [tool for tool in self._tools if tool.capability_id not in ids]
        nearest = sorted(others, key=lambda tool: -similarity[self._row_of[tool.capability_id]])
        in_source = [tool for tool in nearest if tool.source_id in sources]
        elsewhere = [tool for tool in nearest if tool.source_id not in sources]
        chosen = in_source[:_NEIGHBOURS_IN_SOURCE] + elsewhere[:_NEIGHBOURS_ELSEWHERE]
        chosen_ids = {tool.capability_id for tool in chosen}

        described = [tool for tool in others if tool.capability_id in chosen_ids]
        named = []
        if len(self._tools) <= _SMALL_CATALOG:
            named = [tool for tool in others if tool.capability_id not in chosen_ids]
        return Neighbours(described, named)
