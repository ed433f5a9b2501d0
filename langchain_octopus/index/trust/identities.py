"""Recognising a tool that the host gave both to the index and to its agent."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from langchain_core.tools import BaseTool

from langchain_octopus.capability import Capability, digest
from langchain_octopus.index.generation import FormerTool, Generation, Provenance
from langchain_octopus.index.trust.claims import rank
from langchain_octopus.index.trust.upgrade import origin_key, provenance_of
from langchain_octopus.sources.python import host_metadata

_VERSIONS_REMEMBERED = 8

LEFT = "it has left the index"


class _Candidate(NamedTuple):
    rank: int
    capability: Capability


class Identities:
    """Finds the capability, usable or not, that a host's tool object stands for."""

    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self.provenance = provenance_of(generation)

    @cached_property
    def _by_id(self) -> dict[str, _Candidate]:
        manifest, origins = self._generation.manifest, self.provenance.origins
        return {
            c.capability_id: _Candidate(rank(c, origins[origin_key(c, manifest)]), c)
            for c in self._generation.capabilities
        }

    @cached_property
    def _by_label(self) -> dict[tuple[str, str], list[_Candidate]]:
        by_label: dict[tuple[str, str], list[_Candidate]] = {}
        for candidate in self._by_id.values():
            by_label.setdefault(label(candidate.capability), []).append(candidate)
        return by_label

    def __contains__(self, capability_id: str) -> bool:
        return capability_id in self._by_id

    def find(self, tool: BaseTool) -> Capability | None:
        """`None` for a tool of the host's own. One that has left the index comes back rejected."""
        metadata = host_metadata(tool)
        claimed = str(metadata.get("capability_id") or "")
        candidates = list(self._by_label.get((tool.name, tool.description), ()))
        if former := self.provenance.former_tools.get(digest(tool.name, tool.description)):
            candidates.append(self._successor(former, tool))
        if claimed:
            candidates = self._holders(claimed, candidates, tool) or candidates

        def merit(candidate: _Candidate) -> tuple[int, bool]:
            return candidate.rank, candidate.capability.source_id == metadata.get("source_id")

        # A record that copies a tool's name and description must not lend it its own scope.
        return max(candidates, key=merit).capability if candidates else None

    def _holders(self, key: str, candidates: list[_Candidate], tool: BaseTool) -> list[_Candidate]:
        """Whoever has the id `key`, or had it."""
        holders = [each for each in candidates if each.capability.capability_id == key]
        if key in self._by_id:
            holders.append(self._by_id[key])
        elif key in self._generation.manifest.names:
            holders.append(_Candidate(0, _departed(key, tool)))
        return holders

    def _successor(self, former: FormerTool, tool: BaseTool) -> _Candidate:
        holder = self._by_id.get(former.capability_id)
        if holder is not None and holder.rank >= former.rank:
            return holder
        return _Candidate(former.rank, _departed(former.capability_id, tool))


def label(capability: Capability) -> tuple[str, str]:
    """The name and description of the object that `capability` was made from."""
    description = (capability.original or {}).get("description", capability.description)
    return capability.name, str(description)


def remember_departures(
    provenance: Provenance, departed: Iterable[tuple[Capability, int]]
) -> Provenance:
    """`provenance` with the old versions of changed and removed tools, each with its rank."""
    former = dict(provenance.former_tools)
    for capability, its_rank in departed:
        # A catalog's record was never an object, and could have a host's own tool refused for good.
        if its_rank == 0:
            continue
        key = digest(*label(capability))
        earlier = former.pop(key, None)
        entry = FormerTool(
            capability_id=capability.capability_id, listed_by=capability.listed_by, rank=its_rank
        )
        former[key] = earlier if earlier and earlier.rank > its_rank else entry
    if former == provenance.former_tools:
        return provenance
    newer: Counter[str] = Counter()
    for key, entry in reversed(list(former.items())):
        newer[entry.capability_id] += 1
        if newer[entry.capability_id] > _VERSIONS_REMEMBERED:
            del former[key]
    return provenance.model_copy(update={"former_tools": former})


def _departed(key: str, tool: BaseTool) -> Capability:
    return Capability(capability_id=key, name=tool.name, status="rejected", reasons=(LEFT,))
