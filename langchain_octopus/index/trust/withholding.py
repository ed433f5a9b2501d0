"""Keeping ids and URLs from records while a source that may own them has never answered."""

import logging
from collections.abc import Iterable, Sequence

from langchain_octopus.capability import Capability
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.discovery import Discovery
from langchain_octopus.index.generation import Origin
from langchain_octopus.index.listing import Listing
from langchain_octopus.index.source_list import SourceList
from langchain_octopus.index.trust.claims import is_source_claim, standings
from langchain_octopus.sources.info import CATALOG_KINDS, Standing, info_of

logger = logging.getLogger(__name__)


def silent_sources(
    discoveries: Sequence[Discovery], old: Catalog, sources: SourceList
) -> tuple[str, ...]:
    """Name those of the sources that have failed without the index knowing what they list."""
    before = set(old.provenance.silent_sources)
    asked = {id(discovery.source) for discovery in discoveries}
    silent = before & {_name(source) for source in sources.sources if id(source) not in asked}
    for discovery in filter(_named_nothing, discoveries):
        name = _name(discovery.source)
        if name in before or not _is_known(discovery.source, old, sources):
            silent.add(name)
    return tuple(sorted(silent))


def withhold_claims(
    key: str, origin: Origin, listings: Sequence[Listing], old: Catalog, sources: SourceList
) -> Origin:
    """Take from `origin` the new, merely stated claims that a silent source could win from it."""
    names = old.provenance.silent_sources
    if not names:
        return origin
    ahead = [
        other for other in sources.ahead_of(listings[0].discovery.source) if _name(other) in names
    ]
    # The host's own code outranks a record's word on a source id, wherever it is in the list.
    silent = [other for other in sources.sources if _name(other) in names]
    outranking = [other for other in silent if info_of(other).kind not in CATALOG_KINDS]
    if not ahead and not outranking:
        return origin

    withheld_before = set(old.provenance.origins.get(key, Origin()).withheld)
    stored = (tool for tool in old.capabilities.values() if tool.listed_by == key)
    granted = (_stated(stored, origin) - withheld_before) | old.provenance.owners.keys()
    listed = (tool for listing in listings for tool in listing.tools)
    withheld = (_stated(listed, origin) | withheld_before) - granted
    if not ahead:
        withheld = set(filter(is_source_claim, withheld))
    if withheld:
        logger.warning(
            "The source %r has never answered, and may own ids or URLs that the records of %r "
            "state. Those give no trust and no scope until update() succeeds with it, or runs "
            "without it.",
            _name([*ahead, *outranking][0]),
            origin.name or origin.kind,
        )
    claims = {claim: standing for claim, standing in origin.claims.items() if claim not in withheld}
    return origin.model_copy(update={"claims": claims, "withheld": tuple(sorted(withheld))})


def _name(source: object) -> str:
    info = info_of(source)
    return info.name or info.kind


def _named_nothing(discovery: Discovery) -> bool:
    """Tell whether a source failed without naming its source ids, as a catalog always does."""
    is_catalog = info_of(discovery.source).kind in CATALOG_KINDS
    has_failed = bool(discovery.result.failed_sources) and not discovery.result.tools
    return discovery.crashed or (is_catalog and has_failed)


def _is_known(source: object, old: Catalog, sources: SourceList) -> bool:
    key = sources.key_of(source)
    if key is not None:
        return key in old.listers()
    info = info_of(source)
    absent = [old.provenance.origins[other] for other in old.listers() - sources.keys()]
    return any((origin.kind, origin.name) == (info.kind, info.name) for origin in absent)


def _stated(tools: Iterable[Capability], origin: Origin) -> set[str]:
    stated: set[str] = set()
    for tool in tools:
        stated.update(claim for claim, level in standings(tool, origin) if level == Standing.STATED)
    return stated
