"""Which capabilities the next generation holds. A source changes only what it listed itself."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from langchain_octopus.capability import Capability, digest
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.discovery import Discovery
from langchain_octopus.index.generation import Origin, Provenance
from langchain_octopus.index.listing import Entry, Listing, read_listing, stored_by_digest
from langchain_octopus.index.source_list import SourceList
from langchain_octopus.index.trust.claims import (
    CODE_RANK,
    Verdict,
    claimant,
    elect_owners,
    judge,
    rank,
    trusted_claims,
)
from langchain_octopus.index.trust.succession import anonymous_key, succeed
from langchain_octopus.schema.records import flatten
from langchain_octopus.sources.info import CATALOG_KINDS, Standing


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
    trusted = trusted_claims(old.trust)
    origins = dict(old.provenance.origins)
    gone = origins.keys() - listings.keys() if is_complete else set()
    for key in gone:
        claims = {c: standing for c, standing in origins[key].claims.items() if c in trusted}
        origins[key] = origins[key].model_copy(update={"claims": claims, "reserved": ()})
    for key, own in listings.items():
        origins[key] = _updated(old.provenance.origins.get(key), own, trusted, forget=alone)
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
        if capability.listed_by not in gone
        and (capability.listed_by, key) not in relisted
        and _stays(capability, listings.get(capability.listed_by, ()), alone=alone)
    ]
    found = _without_squatters(found, old, provenance, gone)
    merged = _by_id([*found, *kept], provenance, old.capabilities)
    in_use = {entry.capability.listed_by for entry in merged.values()} | set(owners.values())
    origins = {key: origin for key, origin in origins.items() if key in in_use or origin.reserved}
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


def _updated(
    known: Origin | None, listings: list[Listing], trusted: set[str], *, forget: bool
) -> Origin:
    """An origin after its `listings`. A claim that it has dropped is kept from other records."""
    before = known.claims if known else {}
    if all(_is_whole(listing) for listing in listings):
        claims = {} if forget else dict.fromkeys(before, Standing.STATED)
        claims |= {claim: before[claim] for claim in before if claim in trusted}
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


def _without_squatters(
    found: list[Entry], old: Catalog, provenance: Provenance, gone: Collection[str]
) -> list[Entry]:
    """`found`, with a catalog's record rejected if it states an id that the host's code has had.

    With the id it would get that tool's bound name, and its place in `always_include`.
    """
    former = provenance.former_tools.values()
    had = {t.capability_id for t in former if t.rank >= CODE_RANK and t.listed_by not in gone}
    checked = []
    for entry in found:
        capability, key = entry.capability, entry.capability.capability_id
        holder = old.capabilities.get(key)
        if holder is not None and holder.listed_by != capability.listed_by:
            is_code = rank(holder, old.provenance.origins[holder.listed_by]) >= CODE_RANK
            is_taken = key in had or (is_code and holder.listed_by not in gone)
        else:
            is_taken = holder is None and key in had
        if is_taken and _is_contender(capability) and _only_states_its_id(capability, provenance):
            reason = "its id is or was that of one of the host's own tools; give it another"
            entry = Entry(_rejected(capability, reason), None)
        checked.append(entry)
    return checked


def _only_states_its_id(capability: Capability, provenance: Provenance) -> bool:
    """An id that begins with a source id is judged by that claim."""
    is_catalog = provenance.origins[capability.listed_by].kind in CATALOG_KINDS
    return is_catalog and not capability.capability_id.startswith(f"{capability.source_id}/")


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
