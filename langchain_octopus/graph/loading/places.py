"""Where in a conversation a definition stands, so that it stands there in every later request."""

from collections import Counter
from collections.abc import Mapping, Sequence

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from langchain_octopus.capability import digest

Additions = Mapping[str, str]
"""For each tool that comes through the messages, by name and in order, its message's anchor."""


def anchors(messages: Sequence[BaseMessage]) -> list[str]:
    """A name for each message, which holds none of its text and survives a restart."""
    repeats = Counter[str]()
    names = []
    for message in messages:
        name = message.id
        if not name:
            content = digest(message.type, getattr(message, "tool_call_id", None) or message.text)
            repeats[content] += 1
            name = f"{content}-{repeats[content]}"
        names.append(name)
    return names


def place(additions: Additions, messages: Sequence[BaseMessage]) -> dict[int, list[str]]:
    """The names to define after the message at each position. Empty if there is no such place.

    Definitions must follow a user's message or a tool's result, and precede a reply or the end.
    Those whose message is gone, by trimming or a summary, take the first such place.
    """
    ends = _ends_of_user_turns(messages)
    if not ends:
        return {}
    by_anchor = dict(zip(anchors(messages), range(len(messages)), strict=True))
    placed: dict[int, list[str]] = {}
    for name, anchor in additions.items():
        placed.setdefault(ends[by_anchor.get(anchor, 0)], []).append(name)
    return placed


def _ends_of_user_turns(messages: Sequence[BaseMessage]) -> list[int]:
    """For each message, the end of the user's turn that it is in, or else of the one before."""
    ends: dict[int, int] = {}
    turn: list[int] = []
    for position, message in enumerate([*messages, AIMessage("The end")]):
        if not isinstance(message, AIMessage):
            turn.append(position)
        elif message.content or message.tool_calls:  # clients leave out an empty reply
            if not all(isinstance(messages[at], SystemMessage) for at in turn):
                ends |= dict.fromkeys(range(turn[0], position), turn[-1])
            turn = []
    if not ends:
        return []
    latest = min(ends.values())
    return [latest := ends.get(position, latest) for position in range(len(messages))]
