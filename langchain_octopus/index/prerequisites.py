"""Which tools of its source a tool is likely to need first, judged from their definitions.

Each tool offers to answer some questions, such as "what looks up a user?", and finds its own
prerequisites by asking some. After a change, only the tools whose answers changed ask again.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from langchain_octopus.capability import DEFAULT_SOURCE, Capability
from langchain_octopus.index.change import Change
from langchain_octopus.index.links import mentioned_names
from langchain_octopus.index.texts import parameters, within_source
from langchain_octopus.search.postings import Arrays, Postings, Rows
from langchain_octopus.search.terms import terms

_IDENTIFIERS = frozenset(terms("id ids uuid key number slug token code symbol ref handle sha"))
_LOOKUPS = tuple(terms("search find lookup list query get fetch create"))
_MAKES = _LOOKUPS[-1]
_GATES = frozenset(terms("login signin authenticate connect initialize"))
_PRODUCERS_PER_ARGUMENT = 2
_MAX_LINKS = 5
_DESCRIPTION_CHARACTERS = 60

_ANSWERS = {
    "named": slice(-1, None),  # the tool that has this name
    "about": slice(20),  # the lookups that have this term in their names
    "for": slice(1),  # the lookup whose subject begins with this term
    "gate": slice(1),  # the tool that signs in
}
"""Each kind of question, and which of the ranked offers answer it."""


def derive_prerequisites(old: Arrays, change: Change) -> Arrays:
    """Make a line of rows for each tool, padded with -1, and the postings that maintain it."""
    offers = change.postings(old, "offers", map(_offers, change.fresh_tools))
    asking = change.refreshing(_outdated(old, offers, change))
    linker = _Linker(change.tools, offers)
    lines = np.array([linker.line(row) for row in asking.fresh], np.int32).reshape(-1, _MAX_LINKS)
    table = asking.column(old, "prerequisites", lines)
    table[asking.kept] = np.append(change.new_rows, -1)[table[asking.kept]]  # -1 stays -1
    asked = asking.postings(old, "asked", (linker.asked[row] for row in asking.fresh))
    return {"prerequisites": table, **offers.to_arrays("offers"), **asked.to_arrays("asked")}


def _question(kind: str, tool: Capability, word: str = "") -> str:
    return f"{kind} {within_source(tool, word)}"


def _offers(tool: Capability) -> dict[str, int]:
    """Return the questions that `tool` can answer, each with its rank. The lowest is the best."""
    name = terms(tool.name)
    length = len(set(name))
    offers = {_question("named", tool, tool.name): 0}
    verbs = set(name).intersection(_LOOKUPS)
    if verbs:
        rank = 1000 * min(map(_LOOKUPS.index, verbs)) + length
        subject = [term for term in name if term not in _LOOKUPS]
        offers |= {_question("about", tool, term): rank for term in subject}
        offers |= {_question("for", tool, term): rank for term in subject[:1]}
    if tool.source_id != DEFAULT_SOURCE and _GATES.intersection(name):
        offers[_question("gate", tool)] = length
    return offers


def _answer(offers: Postings, question: str) -> list[int]:
    span = offers.span(question)
    if span.start == span.stop:
        return []
    ranked = offers.rows[span][offers.values[span].argsort(kind="stable")]
    kind = question.partition(" ")[0]
    return list(ranked[_ANSWERS[kind]].tolist())


def _outdated(old: Arrays, offers: Postings, change: Change) -> Rows:
    """Return the kept tools that asked a question to which `offers` have another answer."""
    if not len(change.kept):
        return change.kept
    old_offers, asked = Postings.read(old, "offers"), Postings.read(old, "asked")
    questions: set[str] = set()
    for tool in change.gone_tools + change.fresh_tools:
        questions.update(_offers(tool))
    is_outdated = np.zeros(len(change.old_tools), dtype=bool)
    for question in questions:
        before = change.new_rows[_answer(old_offers, question)].tolist()
        if before != _answer(offers, question):
            is_outdated[asked.rows_with(question)] = True
    return change.new_rows[is_outdated & (change.new_rows >= 0)]


class _Linker:
    """Finds prerequisites, and notes the questions that each tool asked on the way."""

    def __init__(self, tools: Sequence[Capability], offers: Postings) -> None:
        self.asked: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._tools = tools
        self._answer = cache(lambda question: _answer(offers, question))
        self._name_terms = cache(lambda row: set(terms(tools[row].name)))
        self._required = cache(lambda row: _required(tools[row].input_schema))

    def line(self, row: int) -> list[int]:
        """Return the tool's line of the table."""
        found = dict.fromkeys(other for other in self._prerequisites(row) if other != row)
        return [*found, *[-1] * _MAX_LINKS][:_MAX_LINKS]

    def _ask(self, row: int, kind: str, word: str = "") -> list[int]:
        question = _question(kind, self._tools[row], word)
        self.asked[row][question] += 1
        return self._answer(question)

    def _prerequisites(self, row: int) -> Iterator[int]:
        """Find the tools that its description names, that yield its arguments, or that sign in."""
        for name in mentioned_names(self._tools[row].description):
            yield from self._ask(row, "named", name)
        for argument, description in self._required(row).items():
            words = terms(argument)
            if not _IDENTIFIERS.intersection(words):
                # No identifier, but perhaps what a lookup is for: a "zipcode" from get_zipcode.
                things = words + terms(description[:_DESCRIPTION_CHARACTERS])
                yield from islice(self._providers(row, argument, "for", things), 1)
                continue
            # A bare "id" identifies whatever the tool's own name is about.
            things = sorted(set(words) - _IDENTIFIERS) or [*words, *sorted(self._name_terms(row))]
            producers = list(self._providers(row, argument, "about", things))
            # What can be looked up need not be made.
            finders = [other for other in producers if _MAKES not in self._name_terms(other)]
            yield from (finders or producers)[:_PRODUCERS_PER_ARGUMENT]
        yield from self._ask(row, "gate")

    def _providers(self, row: int, argument: str, kind: str, things: list[str]) -> Iterator[int]:
        """Return the lookups of `things` that do not need `argument` themselves."""
        for thing in things:
            for other in self._ask(row, kind, thing):
                if argument not in self._required(other):
                    yield other


def _required(schema: dict[str, Any], depth: int = 2) -> dict[str, str]:
    """Return each required argument's description, also inside wrappers like `path` or `body`."""
    required, found = schema.get("required"), {}
    for name, child in parameters(schema, depth=1):
        if isinstance(required, list) and name in required:
            found[name] = str(child.get("description", ""))
            if depth:
                found |= _required(child, depth - 1)
    return found
