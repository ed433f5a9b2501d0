"""The provenance of a version 1 index, which knew only who last reported each source id."""

from langchain_octopus.capability import Capability
from langchain_octopus.index.generation import Generation, Manifest, Origin, Provenance
from langchain_octopus.index.trust.claims import claims_of
from langchain_octopus.sources.info import Kind, Standing


def origin_key(capability: Capability, manifest: Manifest) -> str:
    """Return the key of the source that listed `capability`, as well as the index knows."""
    if manifest.provenance is not None:
        return capability.listed_by
    return manifest.origins.get(capability.source_id, f"source:{capability.source_id}")


def provenance_of(generation: Generation) -> Provenance:
    """Return the stored provenance, or else as much of it as can be inferred."""
    manifest = generation.manifest
    if manifest.provenance is not None:
        return manifest.provenance
    claims: dict[str, dict[str, Standing]] = {}
    for capability in generation.capabilities:
        key = origin_key(capability, manifest)
        held = claims.setdefault(key, {})
        is_own_code = capability.trusted and _kind(key) == "python"
        for claim in claims_of(capability):
            standing = Standing.GIVEN if is_own_code else Standing.STATED
            held[claim] = max(held.get(claim, standing), standing)
    return Provenance(
        origins={key: Origin(kind=_kind(key), claims=held) for key, held in claims.items()},
        owners={claim: key for key, held in claims.items() for claim in held},
    )


def is_as_a_server_lists_it(capability: Capability) -> bool:
    """Tell whether it could be from an MCP server's own listing, and not only name the server."""
    return (capability.source_id, capability.name) == (capability.mcp_name, capability.tool_name)


def _kind(key: str) -> Kind | None:
    return "python" if key.startswith("python:") else None
