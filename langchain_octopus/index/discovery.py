"""Asking sources for their tools."""

import asyncio
import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from langchain_octopus.capability import CapabilityDiscoveryResult, redact_urls
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.schema.records import read_record
from langchain_octopus.sources.base import CapabilitySource


@dataclass(frozen=True)
class Discovery:
    """A source's result, and the source."""

    source: object
    result: CapabilityDiscoveryResult
    crashed: bool = False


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
