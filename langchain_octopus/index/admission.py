"""Naming and screening the tools that are new or changed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from langchain_octopus.capability import Capability, Repair
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.generation import Generation, Provenance, Trust
from langchain_octopus.index.trust.claims import CODE_RANK, rank, trust_names
from langchain_octopus.index.trust.identities import label, remember_departures
from langchain_octopus.index.trust.quarantine import RULES_VERSION, screen
from langchain_octopus.schema.names import assign_names, could_be_named, is_portable


@dataclass(frozen=True)
class Admitted:
    """A catalog's capabilities as they will be stored. Unchanged ones are the same objects."""

    capabilities: tuple[Capability, ...]
    names: dict[str, str]
    trust: Trust
    provenance: Provenance


def admit(catalog: Catalog, old: Generation | None) -> Admitted:
    before = Catalog.of(old)
    stored, trust = before.capabilities, catalog.trust
    is_same_regime = (
        old is not None
        and old.manifest.rules == RULES_VERSION
        and _settings(trust) == _settings(before.trust)
    )
    catalog_names = trust_names(catalog.provenance)
    renamed = {key for key, _ in catalog_names.items() ^ trust_names(before.provenance).items()}
    pending = [
        capability
        for key, capability in catalog.capabilities.items()
        if not is_same_regime
        or capability is not stored.get(key)
        or capability.reasons
        or capability.listed_by in renamed
    ]

    names = dict(old.manifest.names) if old else {}
    usable = [capability for capability in pending if capability.status != "rejected"]
    reclaimed = set(_reclaimed(usable, catalog, before, names))
    for key in reclaimed:
        retired = names.pop(key)
        names[f"{key}#{retired}"] = retired  # a name never changes hands
    accepted = {key: pin for key, pin in trust.accepted.items() if key not in reclaimed}
    trust = trust.model_copy(update={"accepted": accepted})
    # Approval middleware goes by name, so a catalog's namesake must not cost a tool its own.
    names = assign_names([c for c in usable if _rank(c, catalog) > 0], names)
    names = assign_names(usable, names)

    named = (_named(capability, names, strict=trust.strict) for capability in pending)
    screened, trust = screen(named, trust, stored, catalog_names)
    capabilities = dict(catalog.capabilities)
    for capability in screened:
        key = capability.capability_id
        capabilities[key] = stored[key] if stored.get(key) == capability else capability
    provenance = remember_departures(catalog.provenance, _departed(before, catalog), before)
    return Admitted(tuple(capabilities.values()), names, trust, provenance)


def _settings(trust: Trust) -> tuple[object, ...]:
    return trust.sources, trust.pin, trust.strict


def _rank(capability: Capability, catalog: Catalog) -> int:
    return rank(capability, catalog.provenance.origins[capability.listed_by])


def _reclaimed(
    capabilities: Iterable[Capability], catalog: Catalog, before: Catalog, names: Mapping[str, str]
) -> Iterator[str]:
    """The ids that the host's own tools take from a record, leaving it its name and pin."""
    for capability in capabilities:
        key = capability.capability_id
        if key not in names or _rank(capability, catalog) < CODE_RANK:
            continue
        previous = before.capabilities.get(key)
        if previous is None:
            was_a_records = not could_be_named(capability, names[key])
        else:
            was_a_records = _rank(previous, before) == 0 and previous.name != capability.name
        if was_a_records:
            yield key


def _departed(before: Catalog, catalog: Catalog) -> Iterator[Capability]:
    """The stored tools that are gone, or whose id is now another definition's or a lesser one's."""
    for key, capability in before.capabilities.items():
        successor = catalog.capabilities.get(key)
        if successor is capability:
            continue
        if (
            successor is None
            or label(successor) != label(capability)
            or _rank(successor, catalog) < _rank(capability, before)
        ):
            yield capability


def _named(capability: Capability, names: dict[str, str], *, strict: bool) -> Capability:
    """`capability` with its bound name and, now that every repair is known, its status."""
    # What strict mode rejected was named first, and is judged afresh in case the mode is off now.
    if capability.status == "rejected" and not capability.bound_name:
        return capability
    name = names[capability.capability_id]
    repairs = tuple(repair for repair in capability.repairs if repair.path != "/name")
    if name != capability.name:
        code = "name.taken" if is_portable(capability.name) else "name.unportable"
        repairs += (Repair(code=code, path="/name", detail=f"bound as {name}"),)
    status = "repaired" if repairs else "valid"
    update = {"bound_name": name, "repairs": repairs, "status": status, "reasons": ()}
    if strict and repairs:
        needed = ", ".join(f"{repair.code} at {repair.path}" for repair in repairs[:5])
        update |= {"status": "rejected", "reasons": (f"strict mode refuses to repair {needed}",)}
    return capability.model_copy(update=update)
