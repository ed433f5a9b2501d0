"""Which capabilities the next generation holds, decided source by source."""

import asyncio
import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from langchain_octopus.capability import (
    DEFAULT_SOURCE,
    Capability,
    CapabilityDiscoveryResult,
    digest,
    redact_urls,
)
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.index.generation import StoredHints, Trust
from langchain_octopus.schema.records import read_record
from langchain_octopus.sources.base import CapabilitySource


@dataclass(frozen=True)
class Discovery:
    """A source's result, and the source."""

    source: object
    result: CapabilityDiscoveryResult
    crashed: bool = False


@dataclass(frozen=True)
class Catalog:
    """Capabilities by id, and the origin that reported each source id."""

    capabilities: Mapping[str, Capability]
    origins: Mapping[str, str]
    trust: Trust = field(default_factory=Trust)
    hints: StoredHints = field(default_factory=StoredHints)

    def without(self, source_ids: Iterable[str]) -> "Catalog":
        gone = set(source_ids)
        return replace(
            self,
            capabilities={k: c for k, c in self.capabilities.items() if c.source_id not in gone},
            origins={source: owner for source, owner in self.origins.items() if source not in gone},
        )


async def discover(sources: Sequence[CapabilitySource]) -> list[Discovery]:
    """Ask every source at once. One that raises has failed, and costs the others nothing."""

    async def ask(source: CapabilitySource) -> Discovery:
        try:
            if not inspect.isawaitable(pending := source.discover()):
                raise ConfigurationError(f"{type(source).__name__}.discover must be an async def.")
            result = await pending
        except ConfigurationError:
            raise
        except Exception as error:
            label = str(getattr(source, "source_id", type(source).__name__))
            cause = redact_urls(f"{type(error).__name__}: {error}")
            failure = CapabilityDiscoveryResult(failed_sources={label: cause}, authoritative=False)
            return Discovery(source, failure, crashed=True)
        if not isinstance(result, CapabilityDiscoveryResult):
            raise ConfigurationError(
                f"{type(source).__name__}.discover() returned {type(result).__name__}. "
                "Return CapabilityDiscoveryResult(tools=[...], successful_sources=[...])."
            )
        return Discovery(source, result)

    return await asyncio.gather(*map(ask, sources))


def failures(discoveries: Iterable[Discovery]) -> dict[str, str]:
    """Source id to cause, over all `discoveries`."""
    causes: dict[str, str] = {}
    for discovery in discoveries:
        failed = discovery.result.failed_sources or {}
        if not isinstance(failed, Mapping):
            failed = dict.fromkeys(failed, "failed")
        causes |= {source: redact_urls(str(cause)) for source, cause in failed.items()}
    return causes


def why_empty(discoveries: Sequence[Discovery]) -> str | None:
    """The causes, a line each, if `discoveries` hold no usable tool."""
    causes = failures(discoveries)
    for discovery in discoveries:
        for capability in map(read_record, discovery.result.tools):
            if not capability.reasons:
                return None
            causes[capability.capability_id] = "; ".join(capability.reasons)
    return "".join(f"\n  {key}: {cause}" for key, cause in causes.items())


def merge(old: Catalog, discoveries: Sequence[Discovery], *, alone: bool) -> Catalog:
    """`old` after `discoveries`. With `alone`, sources that they do not mention go too."""
    found: list[Capability] = []
    origins = dict(old.origins)
    listed_in_full: set[str] = set()
    keep = set(failures(discoveries))

    for discovery in discoveries:
        result = discovery.result
        listed = set(result.successful_sources or ())
        default_source = next(iter(listed)) if len(listed) == 1 else DEFAULT_SOURCE
        capabilities = [_read(record, default_source, discovery.source) for record in result.tools]
        found += capabilities
        listed |= {capability.source_id for capability in capabilities}
        mentioned = listed | set(result.failed_sources or ())
        if not (origin := _origin(discovery.source, mentioned, old)):
            continue
        owned = mentioned | {source for source, owner in old.origins.items() if owner == origin}
        origins |= dict.fromkeys(listed, origin)
        if result.authoritative:
            listed_in_full |= owned
        elif not alone or result.failed_sources:
            keep |= owned

    # After a crash nobody can say which stored tools were that source's, so none is presumed gone.
    if alone and not any(discovery.crashed for discovery in discoveries):
        listed_in_full |= {capability.source_id for capability in old.capabilities.values()}
    merged = _combine(old.without(listed_in_full - keep).capabilities, found, old.capabilities)
    in_use = {capability.source_id for capability in merged.values()}
    origins = {source: origin for source, origin in origins.items() if source in in_use}
    return replace(old, capabilities=dict(sorted(merged.items())), origins=origins)


def _read(record: object, default_source: str, source: object) -> Capability:
    capability = read_record(record, default_source)
    trusted = getattr(source, "trusted", False)
    if trusted(capability) if callable(trusted) else trusted:
        return capability.model_copy(update={"trusted": True})
    return capability


def _origin(source: object, mentioned: set[str], old: Catalog) -> str | None:
    """A source with no `origin` of its own is known by the source ids that it reports."""
    if origin := getattr(source, "origin", None):
        return str(origin)
    known = sorted(old.origins[source_id] for source_id in mentioned & old.origins.keys())
    return known[0] if known else min((f"source:{name}" for name in mentioned), default=None)


def _combine(
    kept: Mapping[str, Capability], found: list[Capability], old: Mapping[str, Capability]
) -> dict[str, Capability]:
    """`kept` and `found` by id. An id stays with the source that had it; a rival is rejected."""

    def is_newcomer(capability: Capability) -> bool:
        previous = old.get(capability.capability_id)
        return previous is None or previous.source_id != capability.source_id

    merged: dict[str, Capability] = {}
    for capability in sorted(found, key=is_newcomer):
        key = capability.capability_id
        holder = merged.get(key) or (kept.get(key) if is_newcomer(capability) else None)
        if holder is not None and holder != capability:
            reason = f"its id belongs to a tool of the source {holder.source_id!r}; give it another"
            key += f"#{digest(capability.source_id, capability.name, capability.description)[:8]}"
            capability = capability.model_copy(
                update={"capability_id": key, "status": "rejected", "reasons": (reason,)}
            )
        merged[key] = capability
    return {**kept, **merged}
