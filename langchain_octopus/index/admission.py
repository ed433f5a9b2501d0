"""Naming and screening the tools that are new or changed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from langchain_octopus.capability import Capability, Repair
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.change import Change
from langchain_octopus.index.generation import Generation, Provenance, Trust
from langchain_octopus.index.trust.claims import CODE_RANK, rank, trust_names
from langchain_octopus.index.trust.identities import label, remember_departures
from langchain_octopus.index.trust.quarantine import RULES_VERSION, screen
from langchain_octopus.schema.names import assign_names, could_be_named, is_portable


@dataclass(frozen=True)
class Admitted:
    """A catalog as it will be stored."""

    change: Change
    """From the stored tools to the new ones. Those that are kept are the same objects."""
    names: dict[str, str]
    trust: Trust
    provenance: Provenance


def admit(catalog: Catalog, before: Catalog, old: Generation | None) -> Admitted:
    """Name and screen the tools of `catalog` that need it. `before` is the catalog of `old`."""
    old_tools = old.capabilities if old else ()
    change = Change.by_identity(old_tools, tuple(catalog.capabilities.values()))
    rows = _rows_to_screen(change, catalog, before, old)
    pending = [change.tools[row] for row in rows]

    names = dict(old.manifest.names) if old else {}
    accepted = dict(catalog.trust.accepted)
    usable = [capability for capability in pending if capability.status != "rejected"]
    for key in set(_reclaimed(usable, catalog, before, names)):
        retired = names.pop(key)
        names[f"{key}#{retired}"] = retired  # a name never changes hands
        accepted.pop(key, None)
    # Approval middleware goes by name, so a catalog's namesake must not cost a tool its own.
    names = assign_names([c for c in usable if _rank(c, catalog) > 0], names)
    names = assign_names(usable, names)

    trust = catalog.trust.model_copy(update={"accepted": accepted})
    named = (_named(capability, names, strict=trust.strict) for capability in pending)
    screened, trust = screen(named, trust, before.capabilities, trust_names(catalog.provenance))
    departed = _departed(change.gone_tools, before, catalog)
    provenance = remember_departures(catalog.provenance, departed, before)
    return Admitted(change.replacing(rows, screened), names, trust, provenance)


def _rows_to_screen(
    change: Change, catalog: Catalog, before: Catalog, old: Generation | None
) -> list[int]:
    """List the tools that are new, that are held back, or whose trust may have changed."""
    has_same_rules = old is not None and old.manifest.rules == RULES_VERSION
    if not has_same_rules or _settings(catalog.trust) != _settings(before.trust):
        return list(range(len(change.tools)))
    differences = trust_names(catalog.provenance).items() ^ trust_names(before.provenance).items()
    renamed = {key for key, name in differences if name in catalog.trust.sources}
    tools = enumerate(change.tools)
    in_doubt = [row for row, tool in tools if tool.reasons or tool.listed_by in renamed]
    return sorted({*change.fresh, *in_doubt})


def _settings(trust: Trust) -> tuple[object, ...]:
    return trust.sources, trust.pin, trust.strict


def _rank(capability: Capability, catalog: Catalog) -> int:
    return rank(capability, catalog.provenance.origins[capability.listed_by])


def _reclaimed(
    capabilities: Iterable[Capability], catalog: Catalog, before: Catalog, names: Mapping[str, str]
) -> Iterator[str]:
    """Return the ids that the host's own tools take from a record, without its name and pin."""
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


def _departed(
    replaced: Iterable[Capability], before: Catalog, catalog: Catalog
) -> Iterator[Capability]:
    """Return the tools that are gone, or whose id is now another definition's or a lesser one's."""
    for key in (tool.capability_id for tool in replaced):
        capability, successor = before.capabilities[key], catalog.capabilities.get(key)
        if (
            successor is None
            or label(successor) != label(capability)
            or _rank(successor, catalog) < _rank(capability, before)
        ):
            yield capability


def _named(capability: Capability, names: dict[str, str], *, strict: bool) -> Capability:
    """Set the bound name of `capability` and, now that every repair is known, its status."""
    # What strict mode rejected was named first, and is judged afresh in case the mode is off now.
    if capability.status == "rejected" and not capability.bound_name:
        return capability
    name = names[capability.capability_id]
    repairs = tuple(repair for repair in capability.repairs if repair.path != "/name")
    if name != capability.name:
        code = "name.taken" if is_portable(capability.name) else "name.unportable"
        repairs += (Repair(code=code, path="/name", detail=f"bound as {name}"),)
    update = {"bound_name": name, "repairs": repairs, "status": "valid", "reasons": ()}
    if repairs and strict:
        needed = ", ".join(f"{repair.code} at {repair.path}" for repair in repairs[:5])
        update |= {"status": "rejected", "reasons": (f"strict mode refuses to repair {needed}",)}
    elif repairs:
        update["status"] = "repaired"
    return capability.model_copy(update=update)
