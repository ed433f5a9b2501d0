"""Deciding between tools that want one id, and rejecting those that speak for another source."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from langchain_octopus.capability import Capability, digest, url_digest
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.generation import Provenance
from langchain_octopus.index.listing import Listing
from langchain_octopus.index.trust.claims import CODE_RANK, Judge, rank
from langchain_octopus.schema.records import flatten
from langchain_octopus.sources.info import CATALOG_KINDS


def resolve_conflicts(
    old: Catalog,
    listings: Mapping[str, Sequence[Listing]],
    dropped: Collection[str],
    provenance: Provenance,
    gone: Collection[str],
) -> Catalog:
    """Join the listed tools and the stored ones into a catalog with one tool for each id.

    Args:
        old: The stored catalog.
        listings: The sources' answers, by origin.
        dropped: The ids of the stored tools that do not stay.
        provenance: The new provenance, by which every tool is judged.
        gone: The origins that are being removed.
    """
    contest = _Contest(old, provenance)
    protected = _ProtectedIds(old, provenance, gone)
    for capability, record_digest in _listed(listings):
        if protected.is_taken_by(capability):
            reason = "its id is or was that of one of the host's own tools; give it another"
            contest.enter(_rejected(capability, reason), None)
        else:
            contest.enter(capability, record_digest)
    for key, capability in old.capabilities.items():
        if key not in dropped:
            contest.enter(capability, old.record_digests.get(key))
    return contest.result()


def _listed(listings: Mapping[str, Sequence[Listing]]) -> Iterator[tuple[Capability, str | None]]:
    for key, own in listings.items():
        for listing in own:
            for capability, record_digest in zip(listing.tools, listing.digests, strict=True):
                if capability.listed_by == key:
                    yield capability, record_digest
                else:
                    yield capability.model_copy(update={"listed_by": key}), record_digest


class _Contest:
    """Takes tools one at a time, and keeps the best for each id. The first of equals wins."""

    def __init__(self, old: Catalog, provenance: Provenance) -> None:
        self._old = old
        self._provenance = provenance
        self._judge = Judge(provenance)
        self._holders: dict[str, Capability] = {}
        self._digests: dict[str, str] = {}
        self._losers: list[Capability] = []
        self._refused: list[Capability] = []

    def enter(self, capability: Capability, record_digest: str | None) -> None:
        if _is_contender(capability):
            borrowed, refusal = self._judge.verdict(capability)
            if refusal:
                self._refused.append(_rejected(capability, refusal))
                return
            if borrowed != capability.borrowed:
                capability = capability.model_copy(update={"borrowed": borrowed})
        key = capability.capability_id
        holder = self._holders.get(key)
        if holder is not None:
            if self._merit(capability) <= self._merit(holder):
                self._losers.append(capability)
                return
            self._losers.append(holder)
            self._digests.pop(key, None)
        self._holders[key] = capability
        if record_digest:
            self._digests[key] = record_digest

    def result(self) -> Catalog:
        rejected = list(self._refused)
        for loser in self._losers:
            holder = self._holders[loser.capability_id]
            if flatten(loser) != flatten(holder):  # or it is one tool, listed twice
                reason = f"its id belongs to a tool of the source {holder.source_id!r}"
                rejected.append(_rejected(loser, f"{reason}; give it another"))
        tools = {capability.capability_id: capability for capability in rejected} | self._holders
        tools |= _with_anothers_public_url(self._holders.values())
        return replace(
            self._old,
            capabilities={key: tools[key] for key in sorted(tools)},
            record_digests=self._digests,
            provenance=self._provenance,
        )

    def _merit(self, capability: Capability) -> tuple[bool, bool, int, bool]:
        previous = self._old.capabilities.get(capability.capability_id)
        return (
            _is_contender(capability),
            "source_id" not in capability.borrowed,
            rank(capability, self._provenance.origins[capability.listed_by]),
            previous is not None and previous.source_id == capability.source_id,
        )


class _ProtectedIds:
    """The ids that the host's code has or had.

    With such an id, a catalog's record would get a bound name and a place in `always_include`.
    """

    def __init__(self, old: Catalog, provenance: Provenance, gone: Collection[str]) -> None:
        self._old = old
        self._origins = provenance.origins
        self._gone = gone
        self._former = {
            tool.capability_id
            for tool in provenance.former_tools.values()
            if tool.rank >= CODE_RANK and tool.listed_by not in gone
        }

    def is_taken_by(self, capability: Capability) -> bool:
        """Tell whether `capability` is a catalog's record that states one of these ids."""
        if self._origins[capability.listed_by].kind not in CATALOG_KINDS:
            return False
        key = capability.capability_id
        # An id that begins with a source id is judged by that claim.
        if key.startswith(f"{capability.source_id}/") or not _is_contender(capability):
            return False
        holder = self._old.capabilities.get(key)
        if holder is None:
            return key in self._former
        if holder.listed_by == capability.listed_by:
            return False
        is_code = rank(holder, self._old.provenance.origins[holder.listed_by]) >= CODE_RANK
        return key in self._former or (is_code and holder.listed_by not in self._gone)


def _with_anothers_public_url(tools: Collection[Capability]) -> dict[str, Capability]:
    """Mark the tools of `/mcp?project=prod`, if a scope that says `/mcp` means another server."""
    owners = [tool for tool in tools if tool.mcp_url and "mcp_url" not in tool.borrowed]
    shortened = [tool for tool in owners if tool.mcp_url_digest]
    if not shortened:
        return {}
    digests = {url: url_digest(url) for url in {str(tool.mcp_url) for tool in owners}}
    whole = {digests[str(tool.mcp_url)] for tool in owners if not tool.mcp_url_digest}
    return {
        tool.capability_id: tool.model_copy(update={"borrowed": (*tool.borrowed, "public_url")})
        for tool in shortened
        if digests[str(tool.mcp_url)] in whole and "public_url" not in tool.borrowed
    }


def _is_contender(capability: Capability) -> bool:
    # What strict mode rejected has a name, and is usable again once the mode is off.
    return capability.status != "rejected" or bool(capability.bound_name)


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
