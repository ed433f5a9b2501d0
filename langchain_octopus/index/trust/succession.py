"""Recognising a source that the index knows under another key, as after its file has moved."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace

from langchain_octopus.capability import DEFAULT_SOURCE, Capability
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.generation import Origin
from langchain_octopus.index.listing import Listing
from langchain_octopus.index.trust.claims import claims_of, source_claim
from langchain_octopus.index.trust.quarantine import definition
from langchain_octopus.sources.info import CATALOG_KINDS, Standing

_ANONYMOUS = "source:"


def anonymous_key(origin: Origin, old: Catalog, present: Collection[str]) -> str:
    """The key of a source without an `origin`, which is known by the source ids that it reports.

    `present` holds the keys of the index's other sources.
    """
    reported, named = set(filter(_is_source, origin.claims)), _named(origin)
    in_use = {(c.listed_by, source_claim(c.source_id)) for c in old.capabilities.values()}
    for key, known in old.provenance.origins.items():
        if not key.startswith(_ANONYMOUS) or known.kind not in (origin.kind, None):
            continue
        shared = [claim for claim in named or reported if (key, claim) in in_use]
        if known.kind is not None:  # a record cannot pass for what the host named, or the reverse
            shared = [claim for claim in shared if (claim in _named(known)) == bool(named)]
        if shared and (named or key not in present):
            return key
    key = f"{min(named or reported, default=_ANONYMOUS)} ({origin.kind})"
    taken = {*present, *(lister for lister, _ in in_use)}
    while key in taken:
        key += "+"
    return key


def succeed(old: Catalog, key: str, listing: Listing, present: Collection[str]) -> Catalog:
    """`old` with what the source `key` inherits from those that are not `present` made its own."""
    for other, known in old.provenance.origins.items():
        if other not in present and not known.claims.keys().isdisjoint(listing.origin.claims):
            inherited = _inherited(old, other, listing, is_new=key not in old.provenance.origins)
            old = _handed_over(old, inherited, other, key) if inherited else old
    return old


def _inherited(old: Catalog, other: str, listing: Listing, *, is_new: bool) -> set[str]:
    """The claims of the origin `other` that pass to the source of `listing`."""
    known, origin = old.provenance.origins[other], listing.origin
    if origin.kind in CATALOG_KINDS and known.kind not in (*CATALOG_KINDS, None):
        return set()
    shared = known.claims.keys() & origin.claims.keys()
    named = shared & _named(origin)
    has_its_tools = _repeats_a_tool(listing, other, old.capabilities)
    is_gone = known.path is not None and not os.path.exists(known.path)  # noqa: PTH110  (no error if denied)

    # The host has given one of the names to this source now. Files' stems can agree by chance.
    inherited = {claim for claim in named if origin.claims[claim] >= known.claims[claim]}
    if known.path and not is_gone and not has_its_tools:
        inherited = {claim for claim in inherited if origin.claims[claim] == Standing.GIVEN}
    if origin.kind == "custom" and has_its_tools:  # the host's own class around its old source
        inherited = named
    if known.kind not in (origin.kind, None):
        return inherited if has_its_tools else inherited - {source_claim(DEFAULT_SOURCE)}
    if not is_new or _are_named_apart(known, origin):
        return inherited

    # Any one of these signs could be chance, or a stranger's doing.
    has_its_name = bool(inherited) or (origin.name is not None and origin.name == known.name)
    if is_gone and origin.path and (has_its_name or has_its_tools):
        return set(known.claims)
    # Version 1 kept neither a path nor a name.
    if has_its_tools and (has_its_name or known.kind is None):
        return shared
    return inherited


def _are_named_apart(known: Origin, origin: Origin) -> bool:
    """Whether the host's own `source_id=` says that these are two sources."""
    if known.kind is None or not (known.name_is_given or origin.name_is_given):
        return False
    return (known.name, known.name_is_given) != (origin.name, origin.name_is_given)


def _repeats_a_tool(listing: Listing, other: str, stored: Mapping[str, Capability]) -> bool:
    for entry in listing.entries:
        twin = stored.get(entry.capability.capability_id)
        if twin and twin.listed_by == other and definition(twin) == definition(entry.capability):
            return True
    return False


def _handed_over(old: Catalog, claims: set[str], giver: str, heir: str) -> Catalog:
    capabilities = dict(old.capabilities)
    passed, left = set(claims), set[str]()
    for key, capability in old.capabilities.items():
        if capability.listed_by != giver:
            continue
        if source_claim(capability.source_id) in claims:
            capabilities[key] = capability.model_copy(update={"listed_by": heir})
            passed.update(claims_of(capability))
        else:
            left.update(claims_of(capability))
    passed -= left - claims  # a URL goes with the last of its tools

    origins = dict(old.provenance.origins)
    given, taker = origins[giver], origins.get(heir, Origin())
    kept = {claim: standing for claim, standing in given.claims.items() if claim not in passed}
    origins[giver] = given.model_copy(update={"claims": kept})
    gained = dict.fromkeys(sorted(passed & given.claims.keys()), Standing.STATED)
    origins[heir] = taker.model_copy(update={"claims": gained | taker.claims})
    owners = {
        claim: heir if owner == giver and claim in passed else owner
        for claim, owner in old.provenance.owners.items()
    }
    provenance = old.provenance.model_copy(update={"origins": origins, "owners": owners})
    return replace(old, capabilities=capabilities, provenance=provenance)


def _named(origin: Origin) -> set[str]:
    """Its claims to source ids that are more than a record's word."""
    claims = origin.claims.items()
    return {claim for claim, standing in claims if _is_source(claim) and standing > Standing.STATED}


def _is_source(claim: str) -> bool:
    return claim.startswith(source_claim(""))
