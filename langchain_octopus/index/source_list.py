"""The source objects of one `OctopusIndex`, matched to the origins of its tools."""

from collections.abc import Iterable, Iterator

from langchain_octopus.capability import Capability
from langchain_octopus.index.generation import Origin, Provenance
from langchain_octopus.index.options import checked_sources
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.index.trust.upgrade import origin_key
from langchain_octopus.sources.base import CapabilitySource
from langchain_octopus.sources.info import SourceInfo, info_of


class SourceList:
    """The sources, the most recently added first."""

    def __init__(self, sources: Iterable[CapabilitySource]) -> None:
        self.sources = checked_sources(sources)
        self._replaced: list[CapabilitySource] = []
        # By `id`, since a source need not be hashable. Holding it keeps the id its own.
        self._learned_keys: dict[int, tuple[object, str]] = {}

    def key_of(self, source: object) -> str | None:
        """The key of its origin. A source that states none has one once it has been discovered."""
        if origin := getattr(source, "origin", None):
            return str(origin)
        return self._learned_keys.get(id(source), (None, None))[1]

    def set_key(self, source: object, key: str) -> None:
        self._learned_keys[id(source)] = source, key

    def keys(self) -> set[str]:
        return {key for source in self.sources if (key := self.key_of(source))}

    def add(self, source: CapabilitySource) -> None:
        """Put `source` first, in place of any earlier version of it."""
        key = self.key_of(source)
        others = [other for other in self.sources if other is not source]
        replaced = [other for other in others if key is not None and self.key_of(other) == key]
        # Not closed yet: a call may be running through one.
        self._replaced += [other for other in replaced if hasattr(other, "close")]
        for other in replaced:
            self._learned_keys.pop(id(other), None)
        self.sources = [source, *(o for o in others if all(o is not gone for gone in replaced))]

    def close(self) -> None:
        for source in (*self.sources, *self._replaced):
            if close := getattr(source, "close", None):
                close()
        self._replaced = []

    def runners(self, capability: Capability, snapshot: Snapshot) -> list[object]:
        """The sources that may run `capability`: the one that listed it, whatever it claims."""
        key = origin_key(capability, snapshot.generation.manifest)
        if own := [source for source in self.sources if self.key_of(source) == key]:
            return list(own)
        provenance = snapshot.identities.provenance
        origin = provenance.origins.get(key)
        return list(self._stand_ins(capability, origin, provenance)) if origin else []

    def _stand_ins(
        self, capability: Capability, origin: Origin, provenance: Provenance
    ) -> Iterator[object]:
        """The sources that may be `origin` under another key, as a config on another machine is."""
        names = {known.name for known in provenance.origins.values()}
        for source in self.sources:
            if self.key_of(source) in provenance.origins:
                continue
            info = info_of(source)
            is_another = info.kind == "custom" and info.name != origin.name and info.name in names
            if not is_another and _could_have_listed(info, capability, origin):
                yield source


def _could_have_listed(info: SourceInfo, capability: Capability, origin: Origin) -> bool:
    if info.kind == "registry":  # its key is the same everywhere
        return False
    if info.kind == "custom" and origin.kind in ("python", "config"):  # it may wrap such a one
        return True
    if origin.kind is not None:
        return info.kind == origin.kind
    # Format version 1 did not record the kind. A server's own listing has this shape.
    if info.kind == "config":
        is_the_servers = capability.source_id == capability.mcp_name
        return is_the_servers and capability.name == capability.tool_name
    return info.kind == "custom" or capability.trusted
