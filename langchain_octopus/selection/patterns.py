"""The shell-style patterns of a scope. In doubt, a tool is not included, and is excluded."""

import fnmatch
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from langchain_octopus.capability import Capability

_WILDCARD = re.compile(r"[*?[]")


class Included:
    """The patterns of `Scope(tools=)`."""

    def __init__(self, patterns: Collection[str]) -> None:
        self._exact = frozenset(patterns)
        self._with_source = _Patterns(pattern for pattern in patterns if "/" in pattern)
        self._bare = _Patterns(pattern for pattern in patterns if "/" not in pattern)

    def matches(self, capability: Capability) -> bool:
        key = capability.capability_id
        if key in self._exact:
            return True
        if self._with_source.match_any([key]) and not _poses_as_a_source(capability):
            return True
        return self._bare.match_any({key, capability.name, capability.bound_name})


class Excluded:
    """The patterns of `Scope(exclude=)`."""

    def __init__(self, patterns: Collection[str]) -> None:
        self._folded = _Patterns(map(_fold, patterns))
        # Folding alone would let "Delete" past "[!a-z]*", and "straße" past "stra?e".
        self._as_given = _Patterns(patterns)

    def matches(self, capability: Capability) -> bool:
        names = _names(capability)
        return self._folded.match_any(map(_fold, names)) or self._as_given.match_any(names)


class _Patterns:
    """Any number of patterns, tried at once."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._exact = frozenset(patterns)
        wild = {pattern for pattern in self._exact if has_wildcard(pattern)}
        # An id may hold brackets, so they stand for themselves as well as for a set.
        wild |= {pattern.replace("[", "[[]") for pattern in wild}
        # `translate` makes each `*` an atomic group, so no pattern backtracks without bound.
        expression = "|".join(map(fnmatch.translate, sorted(wild)))
        self._regex = re.compile(expression) if wild else None

    def match_any(self, texts: Iterable[str]) -> bool:
        if self._regex is None:
            return not self._exact.isdisjoint(texts)
        return any(text in self._exact or self._regex.match(text) for text in texts)


def has_wildcard(pattern: str) -> bool:
    return bool(_WILDCARD.search(pattern))


def unmatched(
    included: Collection[str], excluded: Collection[str], capabilities: Sequence[Capability]
) -> list[str]:
    """The patterns that match no tool. To exclude with a wildcard is a precaution, and no typo."""
    exact = [pattern for pattern in excluded if not has_wildcard(pattern)]
    if not included and not exact:
        return []
    names = {name for capability in capabilities for name in _names(capability)}
    folded = set(map(_fold, names))
    missing = {pattern for pattern in exact if _fold(pattern) not in folded}
    for pattern in set(included) - names:
        if not (has_wildcard(pattern) and _Patterns([pattern]).match_any(names)):
            missing.add(pattern)
    return sorted(missing)


def _names(capability: Capability) -> set[str]:
    return {
        capability.capability_id,
        capability.name,
        capability.bound_name,
        f"{capability.source_id}/{capability.name}",  # a record may choose another id
    }


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _poses_as_a_source(capability: Capability) -> bool:
    """Whether the id begins with another's source id, or is just a name such as `git/x`."""
    if "source_id" in capability.borrowed:
        return True
    key = capability.capability_id
    if key.startswith(f"{capability.source_id}/"):
        return False
    return "/" in capability.name and key.startswith(capability.name)
