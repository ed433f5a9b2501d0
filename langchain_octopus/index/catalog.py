"""What a change starts from and ends with: an index's contents, without vectors."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from langchain_octopus.capability import Capability
from langchain_octopus.index.generation import Generation, Provenance, StoredHints, Trust
from langchain_octopus.index.trust.claims import catalog_names, retire_sources
from langchain_octopus.index.trust.upgrade import origin_key, provenance_of


@dataclass(frozen=True)
class Catalog:
    """Capabilities by id, with who listed them and the host's trust settings and hints."""

    capabilities: Mapping[str, Capability] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    record_digests: Mapping[str, str] = field(default_factory=dict)
    trust: Trust = field(default_factory=Trust)
    hints: StoredHints = field(default_factory=StoredHints)

    @classmethod
    def of(cls, generation: Generation | None) -> "Catalog":
        if generation is None:
            return cls()
        manifest = generation.manifest
        capabilities = generation.capabilities
        if manifest.provenance is None:
            capabilities = tuple(
                c.model_copy(update={"listed_by": origin_key(c, manifest)}) for c in capabilities
            )
        return cls(
            {capability.capability_id: capability for capability in capabilities},
            provenance_of(generation),
            manifest.record_digests,
            manifest.trust,
            generation.stored_hints,
        )

    def listers(self) -> set[str]:
        """Return the keys of the origins that have tools."""
        return {capability.listed_by for capability in self.capabilities.values()}

    def source_names(self) -> set[str]:
        """Return the source ids of the tools, and the names of the catalogs that listed them."""
        names = {capability.source_id for capability in self.capabilities.values()}
        listers = self.listers()
        catalogs = catalog_names(self.provenance)
        return names | {name for key, name in catalogs.items() if key in listers}

    def without(self, names: Collection[str]) -> "Catalog":
        """Remove the tools that have these source ids, or that a catalog of such a name listed."""
        names = names and self.source_names().intersection(names)
        if not names:
            return self
        catalogs = {key for key, name in catalog_names(self.provenance).items() if name in names}
        kept = {
            key: capability
            for key, capability in self.capabilities.items()
            if capability.source_id not in names and capability.listed_by not in catalogs
        }
        provenance = retire_sources(self.provenance, names, catalogs, self.trust)
        return replace(self, capabilities=kept, provenance=provenance)
