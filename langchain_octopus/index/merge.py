"""Which capabilities the next generation holds. A source changes only what it listed itself."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from langchain_octopus.capability import Capability, digest
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.discovery import Discovery
from langchain_octopus.index.generation import Origin, Provenance
from langchain_octopus.index.listing import Entry, Listing, read_listing, stored_by_digest
from langchain_octopus.index.source_list import SourceList
from langchain_octopus.index.trust.claims import Verdict, claimant, elect_owners, judge, rank
from langchain_octopus.index.trust.succession import anonymous_key, succeed
from langchain_octopus.schema.records import flatten
from langchain_octopus.sources.info import Standing


def merge(
    old: Catalog, discoveries: Sequence[Discovery], sources: SourceList, *, alone: bool
) -> Catalog:
    """`old` after `discoveries`. With `alone`, sources that they do not include go too.

    `sources` learns the key of each discovered source.
    """
    stored = stored_by_digest(old)
    listings = _by_key([read_listing(d, stored) for d in discoveries], old, sources)
    present = sources.keys() | listings.keys()
    for key, own in listings.items():
        for listing in own:
            old = succeed(old, key, listing, present)

    # If a source without a key crashed, any stored tool may be its, so none is presumed gone.
    is_complete = alone and all(sources.key_of(d.source) for d in discoveries)
    origins = {} if is_complete else dict(old.provenance.origins)
    for key, own in listings.items():
        origins[key] = _updated(old.provenance.origins.get(key), own, forget=alone)
    owners = elect_owners(origins, old.provenance.owners)
    provenance = old.provenance.model_copy(update={"origins": origins, "owners": owners})

    found = [
        _listed_by(key, entry)
        for key, own in listings.items()
        for listing in own
        for entry in listing.entries
    ]
    relisted = {(entry.capability.listed_by, entry.capability.capability_id) for entry in found}
    kept = [
        Entry(capability, old.record_digests.get(key))
        for key, capability in old.capabilities.items()
        if capability.listed_by in origins
        and (capability.listed_by, key) not in relisted
        and _stays(capability, listings.get(capability.listed_by, ()), alone=alone)
    ]
    merged = _by_id([*found, *kept], provenance, old.capabilities)
    in_use = {entry.capability.listed_by for entry in merged.values()} | set(owners.values())
    origins = {key: origin for key, origin in origins.items() if key in in_use}
    return replace(
        old,
        capabilities={key: merged[key].capability for key in sorted(merged)},
        record_digests={k: e.record_digest for k, e in merged.items() if e.record_digest},
        provenance=provenance.model_copy(update={"origins": origins}),
    )


def _by_key(listings: list[Listing], old: Catalog, sources: SourceList) -> dict[str, list[Listing]]:
    """Several objects can be one source, as two lists of Python tools are."""
    keyed: dict[str, list[Listing]] = {}
    for listing in listings:
        source = listing.discovery.source
        key = sources.key_of(source)
        if key is None and not listing.discovery.crashed:
            key = anonymous_key(listing.origin, old, sources.keys() | keyed.keys())
            sources.set_key(source, key)
        if key is not None:
            keyed.setdefault(key, []).append(listing)
    return keyed


def _updated(known: Origin | None, listings: list[Listing], *, forget: bool) -> Origin:
    """An origin after its `listings`. A claim that it has dropped is kept from other records."""
    before = known.claims if known else {}
    if all(_is_whole(listing) for listing in listings):
        claims = {} if forget else dict.fromkeys(before, Standing.STATED)
    else:
        claims = dict(before)
    for listing in listings:
        for claim, standing in listing.origin.claims.items():
            claims[claim] = max(standing, claims.get(claim, standing))
    return listings[0].origin.model_copy(update={"claims": claims})


def _is_whole(listing: Listing) -> bool:
    result = listing.discovery.result
    return result.authoritative and not result.failed_sources


def _stays(capability: Capability, listings: Collection[Listing], *, alone: bool) -> bool:
    """Whether a stored tool stays although its source, if it was asked, did not list it."""
    for listing in listings:
        result = listing.discovery.result
        if capability.source_id in (result.failed_sources or ()):
            return True
        if not result.authoritative and (result.failed_sources or not alone):
            return True
    return not listings


def _listed_by(key: str, entry: Entry) -> Entry:
    if entry.capability.listed_by == key:
        return entry
    return Entry(entry.capability.model_copy(update={"listed_by": key}), entry.record_digest)


def _by_id(
    entries: Iterable[Entry], provenance: Provenance, old: Mapping[str, Capability]
) -> dict[str, Entry]:
    """`entries` by id. Those that speak for another source, or lose their id, are rejected."""

    def merit(entry: Entry) -> tuple[bool, bool, int, bool]:
        capability = entry.capability
        previous = old.get(capability.capability_id)
        return (
            _is_contender(capability),
            "source_id" not in capability.borrowed,
            rank(capability, provenance.origins[capability.listed_by]),
            previous is not None and previous.source_id == capability.source_id,
        )

    contenders: dict[str, list[Entry]] = {}
    verdicts: dict[object, Verdict] = {}
    rejected = []
    for entry in entries:
        capability = entry.capability
        if _is_contender(capability):
            claims = claimant(capability)
            if claims not in verdicts:
                verdicts[claims] = judge(capability, provenance)
            borrowed, refusal = verdicts[claims]
            if refusal:
                rejected.append(_rejected(capability, refusal))
                continue
            if borrowed != capability.borrowed:
                capability = capability.model_copy(update={"borrowed": borrowed})
                entry = Entry(capability, entry.record_digest)
        contenders.setdefault(capability.capability_id, []).append(entry)

    merged = {}
    for key, rivals in contenders.items():
        merged[key] = holder = max(rivals, key=merit) if len(rivals) > 1 else rivals[0]
        for rival in rivals:
            if rival is not holder and not _are_twins(rival.capability, holder.capability):
                source_id = holder.capability.source_id
                reason = f"its id belongs to a tool of the source {source_id!r}; give it another"
                rejected.append(_rejected(rival.capability, reason))
    return {c.capability_id: Entry(c, None) for c in rejected} | merged


def _is_contender(capability: Capability) -> bool:
    """What strict mode rejected has a name, and is usable again once the mode is off."""
    return capability.status != "rejected" or bool(capability.bound_name)


def _are_twins(first: Capability, second: Capability) -> bool:
    """Whether they are one tool, listed twice."""
    return flatten(first) == flatten(second)


def _rejected(capability: Capability, reason: str) -> Capability:
    suffix = digest(capability.source_id, capability.name, capability.description)[:8]
    return capability.model_copy(
        update={
            "capability_id": f"{capability.capability_id}#{suffix}",
            "status": "rejected",
            "reasons": (reason,),
            "bound_name": "",
        }
    )
