"""Which source may use a source id or a URL, and so the trust and scope that go with it.

Each origin claims the ids and URLs that it lists. The best standing holds a claim, and among
equals whoever had it first. All to whom the host gave a name share it.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Literal

from langchain_octopus.capability import Capability, url_digest
from langchain_octopus.index.generation import Origin, Provenance, Trust
from langchain_octopus.sources.info import CATALOG_KINDS, Standing

Field = Literal["source_id", "mcp_url"]
Verdict = tuple[tuple[Field, ...], str | None]

_SOURCE = "source:"
_URL = "url:"
_LONGEST_SOURCE_ID = 1000  # an id of a million slashes must not cost a million prefixes
_CLAIMANT = attrgetter("listed_by", "source_id", "mcp_url", "mcp_url_digest", "trusted")

_RANKS = {"python": 3, "config": 2, "custom": 1, None: 1, "registry": 0, "records": 0}
CODE_RANK = _RANKS["config"]
"""From this rank up, the host's own code or config decides a tool's id."""


def source_claim(source_id: str) -> str:
    return _SOURCE + source_id


def is_source_claim(claim: str) -> bool:
    return claim.startswith(_SOURCE)


def url_claim(digest: str) -> str:
    return _URL + digest


def claims_of(capability: Capability) -> Iterator[str]:
    """Return the source id and URLs by which a scope would know `capability`."""
    yield source_claim(capability.source_id)
    if capability.mcp_url:
        yield url_claim(_url_digest(capability.mcp_url))
    if capability.mcp_url_digest:
        yield url_claim(capability.mcp_url_digest)


def claims_of_all(capabilities: Iterable[Capability]) -> Iterator[str]:
    """Return the claims of all these tools, reading only one of those that claim the same."""
    for capability in {_CLAIMANT(each): each for each in capabilities}.values():
        yield from claims_of(capability)


# Many tools share each URL.
_url_digest = lru_cache(maxsize=4096)(url_digest)


def rank(capability: Capability, origin: Origin) -> int:
    """Rate how close to the host a tool is. Of two that want one identity, the higher gets it."""
    is_own_code = origin.kind == "python" and capability.trusted
    return _RANKS[origin.kind] + is_own_code


def elect_owners(origins: Mapping[str, Origin], before: Mapping[str, str]) -> dict[str, str]:
    """Choose the origin that holds each claim. Of two newcomers, the earlier in `origins` wins."""
    best: dict[str, tuple[tuple[Standing, bool], str]] = {}
    for key, origin in origins.items():
        for claim, standing in origin.claims.items():
            merit = standing, before.get(claim) == key
            if claim not in best or merit > best[claim][0]:
                best[claim] = merit, key
    return {claim: key for claim, (_, key) in best.items()}


def trusted_claims(trust: Trust) -> set[str]:
    """Return the claims that never lapse, since whoever held one next would be trusted."""
    return {source_claim(name) for name, verdict in trust.sources.items() if verdict}


def catalog_names(provenance: Provenance) -> dict[str, str]:
    """Return the host's name for each file, API and registry, by origin."""
    return {
        key: origin.name
        for key, origin in provenance.origins.items()
        if origin.name and origin.kind in CATALOG_KINDS
    }


def trust_names(provenance: Provenance) -> dict[str, str]:
    """Return the `catalog_names` that `trust=` goes by: not a stem that another source owns."""
    names: dict[str, str] = {}
    for key, name in catalog_names(provenance).items():
        owner = provenance.owners.get(source_claim(name))
        is_first = owner is None and name not in names.values()
        if is_first or owner == key or provenance.origins[key].name_is_given:
            names[key] = name
    return names


def retire_sources(
    provenance: Provenance, source_ids: Collection[str], catalogs: Collection[str], trust: Trust
) -> Provenance:
    """Update `provenance` after the host has removed these source ids and these catalogs.

    A name that the host chose or trusts stays with its owner, so that no record inherits it.
    """
    removed, trusted = set(map(source_claim, source_ids)), trusted_claims(trust)
    origins = {}
    for key, origin in provenance.origins.items():
        claims = dict(origin.claims)
        for claim in origin.claims:
            if key not in catalogs and claim not in removed:
                continue
            standing = claims.pop(claim)
            if provenance.owners.get(claim) != key:
                continue
            if claim in trusted:
                claims[claim] = standing
            elif standing > Standing.STATED:
                claims[claim] = Standing.STATED
        origins[key] = origin.model_copy(update={"claims": claims})
    owners = elect_owners(origins, provenance.owners)
    return provenance.model_copy(update={"origins": origins, "owners": owners})


class Judge:
    """Says what each tool may have of the source id and URLs that it uses."""

    def __init__(self, provenance: Provenance) -> None:
        self._provenance = provenance
        self._verdicts: dict[object, Verdict] = {}
        self._reserved_by: dict[str, set[str]] = {}
        for key, origin in provenance.origins.items():
            for name in origin.reserved:
                self._reserved_by.setdefault(source_claim(name), set()).add(key)

    def verdict(self, capability: Capability) -> Verdict:
        """Return the fields in which it borrows another source's name, and any reason to refuse it.

        What a record merely states is refused where the host has named that source. Otherwise the
        tool stays usable, since one catalog may come in several files, but gains nothing.
        """
        # Most tools of one source make the same claims.
        claims = _CLAIMANT(capability), capability.capability_id.rpartition("/")[0]
        verdict = self._verdicts.get(claims)
        if verdict is None:
            verdict = self._verdicts[claims] = self._judge(capability)
        return verdict

    def _judge(self, capability: Capability) -> Verdict:
        origins, key = self._provenance.origins, capability.listed_by
        borrowed: dict[Field, None] = {}
        for claim, standing in standings(capability, origins[key]):
            owner = self._provenance.owners.get(claim, key)
            if owner == key:
                is_own = standing > Standing.STATED or self._may_state(claim, key)
            elif standing == Standing.STATED < origins[owner].claims[claim]:
                return (), _refusal(claim, origins[owner])
            else:
                is_own = standing == Standing.GIVEN
            if not is_own:
                borrowed["source_id" if is_source_claim(claim) else "mcp_url"] = None
        return tuple(borrowed), None

    def _may_state(self, claim: str, key: str) -> bool:
        is_reserved = claim in self._reserved_by and self._reserved_by[claim] != {key}
        return not is_reserved and claim not in self._provenance.origins[key].withheld


def standings(capability: Capability, origin: Origin) -> Iterator[tuple[str, Standing]]:
    """Return each claim that `capability` makes, and how good its origin's right to it is."""
    for claim in claims_of(capability):
        yield claim, origin.claims.get(claim, Standing.STATED)
    if origin.kind == "config" or (origin.kind == "python" and capability.trusted):
        return
    # A pattern such as "git/*" goes by the id, so an id claims the source that it begins with.
    own = origin.claims.get(source_claim(capability.source_id), Standing.STATED)
    key = capability.capability_id[:_LONGEST_SOURCE_ID]
    end = key.find("/", 1)
    while end > 0:
        claim = source_claim(key[:end])
        if capability.source_id.startswith(key[: end + 1]):
            yield claim, own
        else:
            yield claim, origin.claims.get(claim, Standing.STATED)
        end = key.find("/", end + 1)


def _refusal(claim: str, owner: Origin) -> str:
    if claim.startswith(_URL):
        what = "the URL of another source's server"
    else:
        what = f"{claim.removeprefix(_SOURCE)!r}, which is another source"
    advice = "give it ids of its own"
    if owner.kind == "config":
        advice += " or, only if you trust its catalog, see LocalMcpCatalogSource(catalog=...)"
    return f"it claims to be from {what}; {advice}"
