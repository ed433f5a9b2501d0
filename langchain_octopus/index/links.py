"""Which tools a tool is likely to need first, judged from their definitions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from langchain_octopus.capability import DEFAULT_SOURCE, Capability
from langchain_octopus.index.texts import parameters
from langchain_octopus.search.terms import terms

_IDENTIFIERS = frozenset(terms("id ids uuid key number slug token code symbol ref handle sha"))
_LOOKUPS = tuple(terms("search find lookup list query get fetch create"))
_MAKES = _LOOKUPS[-1]
_GATES = frozenset(terms("login signin authenticate connect initialize"))
_NAME_LIKE = re.compile(r"[A-Za-z][\w.-]*\w")
_COMPOUND = re.compile(r"\w[_.-]\w|[a-z][A-Z]")
_PRODUCERS_PER_ARGUMENT = 2
_MAX_LINKS = 5
_DESCRIPTION_CHARACTERS = 60


def mentioned_names(text: str) -> Iterator[str]:
    """The words of `text` that could only be a tool's name: `list_rooms` or `search` in ticks."""
    for match in _NAME_LIKE.finditer(text):
        if _COMPOUND.search(match[0]) or text[match.start() - 1 : match.start()] == "`":
            yield match[0]


class Links:
    """Directed links between rows."""

    def __init__(self, targets: dict[int, tuple[int, ...]], size: int) -> None:
        self.targets = targets
        self.origins: dict[int, list[int]] = {}
        for row, others in targets.items():
            for other in others:
                self.origins.setdefault(other, []).append(row)
        counts = np.log1p([len(self.origins.get(row, ())) for row in range(size)])
        self.demand = counts - counts.sum() / max(size, 1)
        """For each row, the log of how many link to it, less the mean of that."""


def link(capabilities: Sequence[Capability]) -> dict[int, tuple[int, ...]]:
    """For each row that has any, the rows of its likely prerequisites in the same source."""
    sources = defaultdict(list)
    for row, capability in enumerate(capabilities):
        sources[capability.source_id].append(row)
    links = {}
    for source_id, rows in sources.items():
        source = _Source({row: capabilities[row] for row in rows}, source_id != DEFAULT_SOURCE)
        for row in rows if len(rows) > 1 else ():
            if found := tuple(dict.fromkeys(o for o in source.prerequisites(row) if o != row)):
                links[row] = found[:_MAX_LINKS]
    return links


class _Source:
    def __init__(self, tools: dict[int, Capability], is_one_service: bool) -> None:
        self._tools = tools
        self._by_name = {tool.name: row for row, tool in tools.items()}
        self._name_terms = {row: set(terms(tool.name)) for row, tool in tools.items()}
        self._required = {row: _required(tool.input_schema) for row, tool in tools.items()}
        lookups = [
            (min(map(_LOOKUPS.index, verbs)), len(name), row)
            for row, name in self._name_terms.items()
            if (verbs := name.intersection(_LOOKUPS))
        ]
        self._lookups_of = defaultdict(list)
        self._lookup_for: dict[str, int] = {}
        for *_, row in sorted(lookups):
            if subject := [term for term in terms(tools[row].name) if term not in _LOOKUPS]:
                self._lookup_for.setdefault(subject[0], row)
            for term in self._name_terms[row]:
                self._lookups_of[term].append(row)
        gates = sorted((len(name), row) for row, name in self._name_terms.items() if name & _GATES)
        self._gate = [row for _, row in gates[:1] if is_one_service]

    def prerequisites(self, row: int) -> Iterator[int]:
        """The tools that its description names, that yield its arguments, and that sign in."""
        for name in mentioned_names(self._tools[row].description):
            if name in self._by_name:
                yield self._by_name[name]
        for argument, description in self._required[row].items():
            words = terms(argument)
            if not _IDENTIFIERS.intersection(words):
                # No identifier, but perhaps what a lookup is for: a "zipcode" from get_zipcode.
                things = words + terms(description[:_DESCRIPTION_CHARACTERS])
                lookups = (self._lookup_for[t] for t in things if t in self._lookup_for)
                yield from [o for o in lookups if argument not in self._required[o]][:1]
                continue
            # A bare "id" identifies whatever the tool's own name is about.
            things = sorted(set(words) - _IDENTIFIERS) or [*words, *sorted(self._name_terms[row])]
            producers = [
                other
                for thing in things
                if thing not in _LOOKUPS
                for other in self._lookups_of.get(thing, ())[:20]
                if argument not in self._required[other]
            ]
            # What can be looked up need not be made.
            finders = [other for other in producers if _MAKES not in self._name_terms[other]]
            yield from (finders or producers)[:_PRODUCERS_PER_ARGUMENT]
        yield from self._gate


def _required(schema: dict[str, Any], depth: int = 2) -> dict[str, str]:
    """Each required argument's description, looking inside wrappers such as `path` or `body`."""
    required, found = schema.get("required"), {}
    for name, child in parameters(schema, depth=1):
        if isinstance(required, list) and name in required:
            found[name] = str(child.get("description", ""))
            found |= _required(child, depth - 1) if depth else {}
    return found
