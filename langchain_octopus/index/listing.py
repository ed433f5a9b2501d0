"""One source's answer, read into capabilities and claims."""

import hashlib
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from langchain_octopus.capability import DEFAULT_SOURCE, Capability
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.discovery import Discovery
from langchain_octopus.index.generation import Origin
from langchain_octopus.index.trust.claims import claimant, claims_of, source_claim, url_claim
from langchain_octopus.schema.records import READER_VERSION, holds_credentials, read_record
from langchain_octopus.sources.base import ToolProvider
from langchain_octopus.sources.info import Standing, info_of


class Entry(NamedTuple):
    """A listed tool."""

    capability: Capability
    record_digest: str | None


@dataclass(frozen=True)
class Listing:
    """What a source listed, and what it may claim by that."""

    discovery: Discovery
    entries: list[Entry]
    origin: Origin


def stored_by_digest(catalog: Catalog) -> dict[str, Capability]:
    """The stored capability that each known record was read into."""
    return {
        digest: catalog.capabilities[key]
        for key, digest in catalog.record_digests.items()
        if key in catalog.capabilities
    }


def read_listing(discovery: Discovery, stored: Mapping[str, Capability]) -> Listing:
    """Read the records that are not `stored`, which is most of the cost of an update."""
    result, source = discovery.result, discovery.source
    listed = list(dict.fromkeys(result.successful_sources or ()))
    default_source = listed[0] if len(listed) == 1 else DEFAULT_SOURCE
    trusted = getattr(source, "trusted", False)
    entries = []
    for record in result.tools:
        entry = _read(record, default_source, stored)
        is_trusted = bool(trusted(entry.capability) if callable(trusted) else trusted)
        if is_trusted != entry.capability.trusted:
            capability = entry.capability.model_copy(update={"trusted": is_trusted})
            entry = Entry(capability, entry.record_digest)
        entries.append(entry)
    reported = [] if discovery.crashed else [*listed, *(result.failed_sources or ())]
    return Listing(discovery, entries, _origin(source, reported, entries))


def _read(record: object, default_source: str, stored: Mapping[str, Capability]) -> Entry:
    digest = _digest(record, default_source)
    if digest and digest in stored:
        return Entry(stored[digest], digest)
    capability = read_record(record, default_source)
    # A digest would let whoever reads the index test guesses at a password that was left out.
    if capability.reasons or holds_credentials(record):  # type: ignore[arg-type]
        return Entry(capability, None)
    return Entry(capability, digest)


def _digest(record: object, default_source: str) -> str | None:
    """Equal only for equal records. Equal ones may differ in it, and are then just read again."""
    try:
        # Not JSON: no limit has been checked yet, and pickle writes a shared value only once.
        data = pickle.dumps((READER_VERSION, default_source, record), protocol=5)
    except Exception:
        return None
    return hashlib.sha256(data).hexdigest()[:24]


def _origin(source: object, reported: list[str], entries: list[Entry]) -> Origin:
    info = info_of(source)
    known = {source_claim(name): standing for name, standing in info.source_ids.items()}
    if info.kind == "custom":  # the host's code chose what to report, though not the records
        known = dict.fromkeys(map(source_claim, reported), Standing.IMPLIED)
    listed = dict.fromkeys(map(source_claim, reported))
    for capability in {claimant(e.capability): e.capability for e in entries}.values():
        listed |= dict.fromkeys(claims_of(capability))
    claims = {claim: known.get(claim, Standing.STATED) for claim in listed}
    claims |= {url_claim(digest): standing for digest, standing in info.urls.items()}
    path = str(info.path) if info.path else None
    return Origin(
        kind=info.kind,
        name=info.name,
        name_is_given=info.source_ids.get(info.name or "") == Standing.GIVEN,
        path=path,
        claims=claims,
        reserved=info.reserved,
        provides_tools=info.kind != "custom" or isinstance(source, ToolProvider),
    )
