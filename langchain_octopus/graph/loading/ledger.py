"""The record of which tools a conversation's messages define, and where."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from langchain_core.messages import (
    MessageLikeRepresentation,
    SystemMessage,
)

from langchain_octopus.capability import digest
from langchain_octopus.graph.loading.places import anchor_of
from langchain_octopus.graph.messages import as_message, as_messages
from langchain_octopus.index.snapshot import Snapshot

IN_THE_ARRAY = ""
"""The anchor of a tool that was bound with its whole scope, before the first message."""

_CAPACITY = 4
"""In multiples of `max_active`. An idle definition costs a tenth, and removing it the cache."""


class Entry(NamedTuple):
    """A definition that the model has been shown."""

    key: str
    anchor: str
    is_compact: bool


@dataclass(frozen=True)
class Limits:
    """What a ledger may hold. `budget` is in tokens."""

    snapshot: Snapshot
    allows: Callable[[str], bool]
    max_active: int
    budget: int | None

    def fit(self, entries: Sequence[Entry]) -> bool:
        costs = (self.snapshot.tokens(entry.key, entry.is_compact) for entry in entries)
        within_budget = self.budget is None or sum(costs) <= self.budget
        return within_budget and len(entries) <= _CAPACITY * self.max_active


@dataclass(frozen=True)
class Ledger:
    """The definitions that a conversation has shown, in order.

    It only grows while it can, since any other change alters what a provider has cached.
    """

    start: str = ""
    """A digest of the conversation's first message. Another means that it was rewritten."""
    entries: tuple[Entry, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {"start": self.start, "entries": [list(entry) for entry in self.entries]}

    @classmethod
    def from_json(cls, data: Mapping[str, Any] | None) -> "Ledger":
        if not data:
            return cls()
        return cls(data["start"], tuple(Entry(*entry) for entry in data["entries"]))

    def extended(
        self,
        messages: Sequence[MessageLikeRepresentation],
        sent: Sequence[MessageLikeRepresentation],
        needed: Mapping[str, bool],
        spare: Iterable[str],
        limits: Limits,
        *,
        is_whole: bool,
    ) -> "Ledger":
        """With the tools of this step, placed after the last of `messages`.

        Args:
            messages: The conversation.
            sent: What the model gets of it, once middleware has trimmed or summarized it.
            needed: The working set's tools, each with whether it is compact.
            spare: More tools to add if there is room.
            limits: What may stay.
            is_whole: Whether `needed` is all of the scope.
        """
        start = digest(_opening(sent))[:8]
        entries = [entry for entry in self.entries if limits.allows(entry.key)]
        if start != self.start:  # only the array is still cached, so the messages begin afresh
            entries = [e for e in entries if e.anchor == IN_THE_ARRAY and e.key in needed]
        known = {entry.key for entry in entries}
        spare = list(spare)
        has_news = not known.issuperset([*needed, *spare]) or not limits.fit(entries)
        is_first_whole = is_whole and not entries
        anchor = IN_THE_ARRAY
        if has_news and not is_first_whole:  # naming the place reads every message
            anchor = _last_place(messages)
        entries += [Entry(key, anchor, needed[key]) for key in needed if key not in known]
        if not limits.fit(entries):  # all that is idle goes at once, so that this is seldom
            entries = [e._replace(is_compact=needed[e.key]) for e in entries if e.key in needed]
        for key in spare:
            grown = [*entries, Entry(key, anchor, is_compact=False)]
            if all(entry.key != key for entry in entries) and limits.fit(grown):
                entries = grown
        return Ledger(start, tuple(entries))

    def joined(self, other: "Ledger") -> "Ledger":
        """What two parallel branches of one conversation have defined between them."""
        known = {entry.key for entry in self.entries}
        added = (entry for entry in other.entries if entry.key not in known)
        return Ledger(self.start or other.start, (*self.entries, *added))


def _opening(messages: Iterable[MessageLikeRepresentation]) -> str:
    """The text of the first message that is not the system's."""
    for message in map(as_message, messages):
        if not isinstance(message, SystemMessage):
            return message.text
    return ""


def _last_place(messages: Sequence[MessageLikeRepresentation]) -> str:
    """The anchor of the last message that is not the system's."""
    converted = list(as_messages(messages))
    while converted and isinstance(converted[-1], SystemMessage):
        converted.pop()
    return anchor_of(converted) if converted else IN_THE_ARRAY
