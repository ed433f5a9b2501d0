"""What a tool's name and arguments say about it, whatever is asked."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from langchain_octopus.capability import Capability
from langchain_octopus.index.change import Change
from langchain_octopus.search.coverage import CoverageIndex
from langchain_octopus.search.postings import Arrays, Postings
from langchain_octopus.search.terms import STOP_WORDS, terms, words

FINDING_VERBS = frozenset(terms("search find list lookup query browse filter"))
READING_VERBS = FINDING_VERBS | frozenset(terms("get read fetch view show check retrieve describe"))
REMOVING_VERBS = frozenset(terms("delete remove cancel drop clear void revoke kill close erase"))
WRITING_VERBS = REMOVING_VERBS | frozenset(
    terms(
        """create add insert append write save update edit modify change set move rename send post
        reply forward share publish submit upload book reserve buy pay refund transfer assign
        invite approve merge push commit register record apply archive restore reset mark"""
    )
)

_ABBREVIATION = re.compile(r"\b([A-Za-z]{2,3}?)s?\b")


class Traits:
    """Each array has a value for each of `capabilities`."""

    def __init__(self, derived: Arrays, capabilities: Sequence[Capability]) -> None:
        self.finds = derived["finds"]
        self.reads = derived["reads"]
        self.writes = derived["writes"]
        self.changes = derived["changes"]
        """Whether it writes by its name, or by its own annotation."""
        self.removes = derived["removes"]
        self.required = derived["required"]
        self.name_lengths = derived["name_lengths"]
        self.names = CoverageIndex(Postings.read(derived, "names"), len(capabilities))
        self.subjects = CoverageIndex(Postings.read(derived, "subjects"), len(capabilities))
        self._capabilities = capabilities
        self._initials = Postings.read(derived, "initials")
        self._phrases: dict[str, str] = {}

    def spell_out(self, text: str) -> list[str]:
        """Find the phrases in names that `text` abbreviates, as "PRs" does "pull request"."""
        short = (word for word in _ABBREVIATION.findall(text) if word.isupper())
        return list(filter(None, map(self._phrase, short)))

    def _phrase(self, initials: str) -> str:
        """Find the phrase that most names have with these initials, or the last of several."""
        if initials not in self._phrases:
            names = (self._capabilities[row].name for row in self._initials.rows_with(initials))
            found = (phrase for name in names for phrase in _phrases(name))
            counts = Counter(phrase for phrase in found if _initials(phrase) == initials)
            self._phrases[initials] = max(reversed(counts), key=counts.__getitem__, default="")
        return self._phrases[initials]


def derive_traits(old: Arrays, change: Change) -> Arrays:
    """Return the arrays that `Traits` reads."""
    tools = change.fresh_tools
    names = [terms(tool.name) for tool in tools]
    verbs = [_first_verb(name) for name in names]
    subjects = [set(name) - {verb} for name, verb in zip(names, verbs, strict=True)]
    initials = [map(_initials, _phrases(tool.name)) for tool in tools]
    columns = _effects(tools, verbs) | {
        "required": np.array([len(t.input_schema.get("required", ())) for t in tools], np.int32),
        "name_lengths": np.array([len(name) for name in names], np.int32),
    }
    return {
        **{name: change.column(old, name, values) for name, values in columns.items()},
        **change.postings(old, "names", map(Counter, names)).to_arrays("names"),
        **change.postings(old, "subjects", map(Counter, subjects)).to_arrays("subjects"),
        **change.postings(old, "initials", map(Counter, initials)).to_arrays("initials"),
    }


def _first_verb(name: list[str]) -> str:
    """Find the verb that decides: get_post reads, and post_search_results writes."""
    return next((term for term in name if term in READING_VERBS or term in WRITING_VERBS), "")


def _effects(tools: Sequence[Capability], verbs: list[str]) -> dict[str, NDArray[Any]]:
    def among(kind: frozenset[str]) -> NDArray[np.bool]:
        return np.array([verb in kind for verb in verbs], dtype=bool)

    read_only = np.array([tool.read_only for tool in tools], dtype=bool)
    admits = [(tool.annotations or {}).get("readOnlyHint") is False for tool in tools]
    reads = among(READING_VERBS) | read_only
    writes = among(WRITING_VERBS) & ~read_only
    return {
        "finds": among(FINDING_VERBS),
        "reads": reads,
        "writes": writes,
        "changes": writes | (np.array(admits, dtype=bool) & ~reads),
        "removes": among(REMOVING_VERBS) & ~read_only,
    }


def _phrases(name: str) -> Iterator[str]:
    """Return the runs of two and three words that follow a name's first."""
    subject = [word for word in words(name).split()[1:] if word not in STOP_WORDS]
    for length in (2, 3):
        for start in range(len(subject) - length + 1):
            yield " ".join(subject[start : start + length])


def _initials(phrase: str) -> str:
    return "".join(word[0] for word in phrase.split()).upper()
