"""Recognising a source that the index knows under another key, as after its file has moved."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from langchain_octopus.capability import DEFAULT_SOURCE, Capability
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.generation import Origin
from langchain_octopus.index.listing import Listing
from langchain_octopus.index.trust.claims import (
    claims_of,
    is_source_claim,
    source_claim,
    trusted_claims,
)
from langchain_octopus.index.trust.quarantine import definition
from langchain_octopus.sources.info import CATALOG_KINDS, Standing

logger = logging.getLogger(__name__)

_ANONYMOUS = "source:"


def repeated_ids(listing: Listing, old: Catalog) -> Counter[str]:
    """Count, for each origin, how many of its stored tools' ids `listing` has."""
    stored = old.capabilities
    return Counter(stored[key].listed_by for key in listing.ids if key in stored)


def anonymous_key(listing: Listing, old: Catalog, present: Collection[str]) -> str:
    """Choose the key of a source without an `origin`, by the source ids and tools that it lists.

    `present` holds the keys of the index's other sources.
    """
    origin = listing.origin
    named = _named(origin)
    reported = named or set(filter(is_source_claim, origin.claims))
    disabled = set(map(source_claim, origin.reserved))
    repeats = repeated_ids(listing, old)
    in_use: dict[str, set[str]] = {}
    for capability in old.capabilities.values():
        in_use.setdefault(capability.listed_by, set()).add(source_claim(capability.source_id))

    matches = []
    for key, known in old.provenance.origins.items():
        if not key.startswith(_ANONYMOUS) or known.kind not in (origin.kind, None):
            continue
        used = in_use.get(key, set())
        if known.kind is not None:  # a record cannot pass for what the host named, or the reverse
            is_named, its_names = bool(named or disabled), _named(known)
            used = {claim for claim in used if (claim in its_names) == is_named}
        if named & used:
            matches.append(key)
        elif key not in present and (reported | disabled) & used:
            is_same_class = known.kind is None or known.name == origin.name
            if is_same_class or repeats[key]:
                matches.append(key)
    if matches:
        return max(matches, key=repeats.__getitem__)

    key = f"{min(reported, default=_ANONYMOUS)} ({origin.kind})"
    while key in present or key in in_use:
        key += "+"
    return key


def take_over(old: Catalog, key: str, listing: Listing, present: Collection[str]) -> Catalog:
    """Give the source `key` what it inherits from the origins that are not `present`."""
    origin = listing.origin
    for other, known in old.provenance.origins.items():
        if other in present:
            continue
        if _is_declared_successor(origin, known):
            inherited = set(known.claims)
        elif known.claims.keys().isdisjoint(origin.claims):
            continue
        else:
            inherited = _inherited(old, other, listing, is_new=key not in old.provenance.origins)
            _warn_of_servers_taken(inherited, known, origin)
        if inherited:
            keeps_its_name = known.name != origin.name
            old = _handed_over(old, inherited, other, key, keeps_its_name=keeps_its_name)
    return old


def warn_of_leftovers(
    catalog: Catalog, newcomers: Collection[str], present: Collection[str]
) -> None:
    """Warn of tools whose source one of `newcomers` may have replaced. Only the host knows."""
    origins = catalog.provenance.origins
    new_kinds = {origins[key].kind for key in newcomers}
    for key, origin in origins.items():
        is_mapping = origin.kind == "config" and key.startswith(_ANONYMOUS)
        if key in present or origin.kind not in new_kinds or not (is_mapping or _is_gone(origin)):
            continue
        source_ids = {c.source_id for c in catalog.capabilities.values() if c.listed_by == key}
        if source_ids and origin.name:
            logger.warning(
                "The file %s is gone, and its tools are kept. If a new file replaces it, pass "
                "that with source_id=%r. To remove them, call remove_source(%r).",
                origin.path,
                origin.name,
                origin.name,
            )
        elif source_ids:
            logger.warning(
                "The tools of an MCP config that is not among the sources are kept. If the new "
                "config replaces it, call %s.",
                ", ".join(f"remove_source({name!r})" for name in sorted(source_ids)),
            )


def warn_of_shared_servers(origins: Iterable[Origin]) -> None:
    """Warn if two configs use one server name, since the tools of both then share their ids."""
    names = Counter(claim for each in origins if each.kind == "config" for claim in _named(each))
    shared = [claim for claim, count in names.items() if count > 1]
    if shared:
        logger.warning(
            "Several MCP configs have a server called %s. Of two tools with one name, only the "
            "first config's is kept. If they are different servers, rename one.",
            _source_names(shared),
        )


def _warn_of_servers_taken(claims: Collection[str], known: Origin, origin: Origin) -> None:
    """Warn if a config takes over from one that still exists, which may be a name's chance."""
    taken = _named(known).intersection(claims)
    if not taken or known.kind != "config" or known.path is None or _is_gone(known):
        return
    advice = "If it is a different server, rename it and index both configs again."
    kept = _named(known) - taken
    if kept:
        advice += f" The tools of {_source_names(kept)} stay until remove_source() removes them."
    logger.warning(
        "%s replaces the tools that %s listed for %s. %s",
        origin.path or "A new source",
        known.path,
        _source_names(taken),
        advice,
    )


def _source_names(claims: Iterable[str]) -> str:
    return ", ".join(repr(claim.removeprefix(source_claim(""))) for claim in sorted(claims))


def _is_declared_successor(origin: Origin, known: Origin) -> bool:
    """Tell whether the host has passed a file at another's path, or named as one that is gone."""
    if origin.given_path and (origin.kind, origin.given_path) == (known.kind, known.given_path):
        return not _are_named_apart(known, origin)
    has_its_name = origin.name_is_given and (origin.kind, origin.name) == (known.kind, known.name)
    return has_its_name and origin.path is not None and _is_gone(known)


def _inherited(old: Catalog, other: str, listing: Listing, *, is_new: bool) -> set[str]:
    """Return the claims of the origin `other` that pass to the source of `listing`."""
    known, origin = old.provenance.origins[other], listing.origin
    if origin.kind in CATALOG_KINDS and known.kind not in (*CATALOG_KINDS, None):
        return set()
    shared = known.claims.keys() & origin.claims.keys()
    named = shared & _named(origin)
    has_its_tools = _repeats_a_tool(listing, other, old.capabilities)
    is_gone = _is_gone(known)

    # The host has given one of the names to this source now. Files' stems can agree by chance.
    inherited = {claim for claim in named if origin.claims[claim] >= known.claims[claim]}
    if known.path and not is_gone and not has_its_tools:
        inherited = {claim for claim in inherited if origin.claims[claim] == Standing.GIVEN}
    if origin.kind == "custom" and has_its_tools:  # the host's own class around its old source
        inherited = named
    if known.kind not in (origin.kind, None):
        if not has_its_tools:
            inherited.discard(source_claim(DEFAULT_SOURCE))
        return inherited
    if not is_new or _are_named_apart(known, origin):
        return inherited

    # Any one of these signs could be chance, or a stranger's doing.
    has_its_name = origin.name is not None and origin.name == known.name
    if is_gone and origin.path:
        if has_its_name or (origin.kind == "config" and (inherited or has_its_tools)):
            return set(known.claims)
        if inherited or has_its_tools:
            # Anyone can copy a tool, so that earns no id that the host chose or trusts.
            return inherited | (known.claims.keys() - _named(known) - trusted_claims(old.trust))
    # Version 1 kept neither a path nor a name.
    if has_its_tools and (has_its_name or inherited or known.kind is None):
        return shared
    return inherited


def _is_gone(origin: Origin) -> bool:
    # Path.exists would raise where access is denied.
    return origin.path is not None and not os.path.exists(origin.path)  # noqa: PTH110


def _are_named_apart(known: Origin, origin: Origin) -> bool:
    """Tell whether the host's own `source_id=` says that these are two sources."""
    if known.kind is None or not (known.name_is_given or origin.name_is_given):
        return False
    return (known.name, known.name_is_given) != (origin.name, origin.name_is_given)


def _repeats_a_tool(listing: Listing, other: str, stored: Mapping[str, Capability]) -> bool:
    for capability in listing.tools:
        twin = stored.get(capability.capability_id)
        if twin and twin.listed_by == other and definition(twin) == definition(capability):
            return True
    return False


def _handed_over(
    old: Catalog, claims: set[str], giver: str, heir: str, *, keeps_its_name: bool
) -> Catalog:
    """Move `claims`, and the tools that `giver` listed under them, to `heir`."""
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
    reserved = given.reserved if keeps_its_name else ()
    origins[giver] = given.model_copy(update={"claims": kept, "reserved": reserved})
    gained = dict.fromkeys(sorted(passed & given.claims.keys()), Standing.STATED)
    origins[heir] = taker.model_copy(update={"claims": gained | taker.claims})
    owners = dict(old.provenance.owners)
    owners.update((claim, heir) for claim in passed if owners.get(claim) == giver)
    provenance = old.provenance.model_copy(update={"origins": origins, "owners": owners})
    return replace(old, capabilities=capabilities, provenance=provenance)


def _named(origin: Origin) -> set[str]:
    """Return its claims to source ids that are more than a record's word."""
    source_claims = filter(is_source_claim, origin.claims)
    return {claim for claim in source_claims if origin.claims[claim] > Standing.STATED}
