"""What a tool's name and arguments say about it, whatever is asked."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from langchain_octopus.capability import Capability
from langchain_octopus.search.coverage import CoverageIndex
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
    """Each array has a value for each tool."""

    def __init__(self, capabilities: Sequence[Capability]) -> None:
        names = [terms(capability.name) for capability in capabilities]
        # The first verb decides: get_post reads, and post_search_results writes.
        verbs = [
            next((t for t in name if t in READING_VERBS or t in WRITING_VERBS), "")
            for name in names
        ]
        read_only = np.array([capability.read_only for capability in capabilities], dtype=bool)
        first_verbs = np.array(verbs, dtype=str)
        self.finds = np.isin(first_verbs, list(FINDING_VERBS))
        self.reads = np.isin(first_verbs, list(READING_VERBS)) | read_only
        self.writes = np.isin(first_verbs, list(WRITING_VERBS)) & ~read_only
        admits = [(c.annotations or {}).get("readOnlyHint") is False for c in capabilities]
        self.changes = self.writes | (np.array(admits, dtype=bool) & ~self.reads)
        """Whether it writes by its name, or by its own annotation."""
        self.removes = np.isin(first_verbs, list(REMOVING_VERBS)) & ~read_only
        self.required = np.array([len(c.input_schema.get("required", ())) for c in capabilities])
        self.name_lengths = np.array([len(name) for name in names])
        self.names = CoverageIndex(names)
        self.subjects = CoverageIndex(
            [[t for t in name if t != verb] for name, verb in zip(names, verbs, strict=True)]
        )
        self._spelled_out = _initials(capability.name for capability in capabilities)

    def spell_out(self, text: str) -> list[str]:
        """The phrases in tools' names that `text` abbreviates, as "PRs" does "pull request"."""
        short = (word.upper() for word in _ABBREVIATION.findall(text) if word.isupper())
        return [self._spelled_out[word] for word in short if word in self._spelled_out]


def _initials(names: Iterable[str]) -> dict[str, str]:
    """For each run of initials, the phrase that most names have with them."""
    counts: defaultdict[str, int] = defaultdict(int)
    for name in names:
        subject = [word for word in words(name).split()[1:] if word not in STOP_WORDS]
        for length in (2, 3):
            for start in range(len(subject) - length + 1):
                counts[" ".join(subject[start : start + length])] += 1
    phrases = sorted(counts, key=counts.__getitem__)
    return {"".join(word[0] for word in phrase.split()).upper(): phrase for phrase in phrases}
