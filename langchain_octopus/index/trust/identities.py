"""Recognising a tool that the host gave both to the index and to its agent.

They are matched by name and description, which a stranger can copy. So the host's own Python
tool is matched only with a definition that the host vouches for: one that is trusted, or that
comes from a source of its own that provides tool objects.
"""

import logging
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from langchain_core.tools import BaseTool

from langchain_octopus.capability import Capability, digest
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.generation import FormerTool, Generation, Origin, Provenance
from langchain_octopus.index.trust.claims import rank, trust_names
from langchain_octopus.index.trust.quarantine import is_trusted
from langchain_octopus.index.trust.upgrade import origin_key, provenance_of
from langchain_octopus.sources.python import host_metadata, is_local

logger = logging.getLogger(__name__)

_VERSIONS_REMEMBERED = 8

LEFT = "it has left the index"


class _Candidate(NamedTuple):
    capability: Capability
    rank: int
    is_vouched_for: bool


class Identities:
    """Finds the capability, usable or not, that a host's tool object stands for."""

    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self._warned_of: set[str] = set()
        self.provenance = provenance_of(generation)

    def __contains__(self, capability_id: str) -> bool:
        return capability_id in self._by_id

    def find(self, tool: BaseTool) -> Capability | None:
        """Return the capability that `tool` is, or `None` if the tool is the agent's own.

        One that has left the index comes back rejected.
        """
        candidates = self._candidates(tool)
        if not candidates or not is_local(tool):
            return _best(candidates, tool)
        vouched_for = [candidate for candidate in candidates if candidate.is_vouched_for]
        if not vouched_for:
            self._warn_of_copy(tool, candidates[0].capability)
        return _best(vouched_for, tool)

    def find_description(self, tool: BaseTool) -> Capability | None:
        """Return a capability that describes `tool` well enough to rank it, whoever listed it."""
        return _best(self._candidates(tool), tool)

    @cached_property
    def _by_id(self) -> dict[str, Capability]:
        return {c.capability_id: c for c in self._generation.capabilities}

    @cached_property
    def _by_label(self) -> dict[tuple[str, str], list[Capability]]:
        by_label: dict[tuple[str, str], list[Capability]] = {}
        for capability in self._generation.capabilities:
            by_label.setdefault(label(capability), []).append(capability)
        return by_label

    @cached_property
    def _trust_names(self) -> dict[str, str]:
        return trust_names(self.provenance)

    def _candidates(self, tool: BaseTool) -> list[_Candidate]:
        namesakes = self._by_label.get((tool.name, tool.description), ())
        candidates = [self._candidate(capability) for capability in namesakes]
        former = self.provenance.former_tools.get(digest(tool.name, tool.description))
        if former is not None:
            candidates.append(self._successor(former, tool))
        stated_id = host_metadata(tool).get("capability_id")
        if not stated_id:
            return candidates
        return self._holders(str(stated_id), candidates, tool) or candidates

    def _candidate(self, capability: Capability) -> _Candidate:
        manifest = self._generation.manifest
        key = origin_key(capability, manifest)
        origin = self.provenance.origins[key]
        trusted = is_trusted(capability, manifest.trust, self._trust_names.get(key))
        return _judged(capability, origin, trusted=trusted)

    def _holders(self, key: str, candidates: list[_Candidate], tool: BaseTool) -> list[_Candidate]:
        """List whoever has or had the id that the host gave `tool`, and so vouches for."""
        holders = [each for each in candidates if each.capability.capability_id == key]
        if key in self._by_id:
            holders.append(self._candidate(self._by_id[key]))
        elif key in self._generation.manifest.names:
            holders.append(_Candidate(_departed(key, tool), 0, is_vouched_for=True))
        return [holder._replace(is_vouched_for=True) for holder in holders]

    def _successor(self, former: FormerTool, tool: BaseTool) -> _Candidate:
        if former.capability_id in self._by_id:
            holder = self._candidate(self._by_id[former.capability_id])
            if (holder.is_vouched_for, holder.rank) >= (former.is_vouched_for, former.rank):
                return holder._replace(is_vouched_for=former.is_vouched_for)
        departed = _departed(former.capability_id, tool)
        return _Candidate(departed, former.rank, former.is_vouched_for)

    def _warn_of_copy(self, tool: BaseTool, copy: Capability) -> None:
        if tool.name in self._warned_of or LEFT in copy.reasons:
            return
        self._warned_of.add(tool.name)
        logger.warning(
            "The tool %r is the agent's own, so it is always bound and no scope limits it, though "
            "the untrusted record %r has its name and description. If they are one tool, trust "
            "that record's source, or put its id in the tool's metadata as capability_id.",
            tool.name,
            copy.capability_id,
        )


def label(capability: Capability) -> tuple[str, str]:
    """Return the name and description of the object that `capability` was made from."""
    description = (capability.original or {}).get("description", capability.description)
    return capability.name, str(description)


def remember_departures(
    provenance: Provenance, departed: Iterable[Capability], before: Catalog
) -> Provenance:
    """Add to `provenance` the tools of `before` that were changed or removed."""
    former_tools = dict(provenance.former_tools)
    names = trust_names(before.provenance)
    for capability in departed:
        trusted = is_trusted(capability, before.trust, names.get(capability.listed_by))
        tool = _judged(capability, before.provenance.origins[capability.listed_by], trusted=trusted)
        # A catalog's record was never an object, and could have an agent's tool refused for good.
        if tool.rank == 0 and not tool.is_vouched_for:
            continue
        key = digest(*label(capability))
        former = FormerTool(
            capability_id=capability.capability_id,
            listed_by=capability.listed_by,
            rank=tool.rank,
            is_vouched_for=tool.is_vouched_for,
        )
        earlier = former_tools.pop(key, former)
        former_tools[key] = max(former, earlier, key=lambda each: (each.is_vouched_for, each.rank))
    if former_tools == provenance.former_tools:
        return provenance
    newer_versions: Counter[str] = Counter()
    for key, former in reversed(list(former_tools.items())):
        newer_versions[former.capability_id] += 1
        if newer_versions[former.capability_id] > _VERSIONS_REMEMBERED:
            del former_tools[key]
    return provenance.model_copy(update={"former_tools": former_tools})


def _judged(capability: Capability, origin: Origin, *, trusted: bool) -> _Candidate:
    # Format version 1 did not record the kind, and refusing a tool is safer than freeing it.
    may_be_an_object = origin.kind in ("custom", None) and origin.provides_tools
    is_vouched_for = trusted or capability.trusted or may_be_an_object
    return _Candidate(capability, rank(capability, origin), is_vouched_for)


def _best(candidates: list[_Candidate], tool: BaseTool) -> Capability | None:
    """Pick the one closest to the host, so that a copy cannot lend the tool its own scope."""
    if not candidates:
        return None
    source_id = host_metadata(tool).get("source_id")
    best = max(candidates, key=lambda each: (each.rank, each.capability.source_id == source_id))
    return best.capability


def _departed(key: str, tool: BaseTool) -> Capability:
    return Capability(capability_id=key, name=tool.name, status="rejected", reasons=(LEFT,))
