"""Where in a conversation a definition stands, so that it stands there in every later request."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from langchain_octopus.capability import digest


class Addition(NamedTuple):
    """A tool that comes through the messages."""

    anchor: str
    is_idle: bool
    """Whether it stays only for the sake of the cache."""


Additions = Mapping[str, Addition]
"""By name, in order."""


def anchor_of(messages: Sequence[BaseMessage]) -> str:
    """A name for the last of `messages`, which holds none of its text and survives a restart.

    It has the id, for middleware may edit the text, and the text's digest, for ids may be absent.
    """
    last = messages[-1]
    kind, content = last.type, _content(last)
    count = [_content(message) for message in messages if message.type == kind].count(content)
    return f"{digest(kind, content)[:8]}{count} {last.id or ''}".strip()


def _content(message: BaseMessage) -> str:
    if isinstance(message, ToolMessage):
        return message.tool_call_id or message.text
    return message.text


def _digests(messages: Sequence[BaseMessage]) -> list[str]:
    repeats = Counter[str]()
    digests = []
    for message in messages:
        content = digest(message.type, _content(message))[:8]
        repeats[content] += 1
        digests.append(f"{content}{repeats[content]}")
    return digests


def place(additions: Additions, messages: Sequence[BaseMessage]) -> dict[int, list[str]] | None:
    """The names to define after the message at each position, or `None` if none may be.

    Definitions must follow a user's message or a tool's result, and precede a reply or the end.
    One whose message is gone, by trimming or a summary, takes the first such place, unless it is
    idle: the cache that it stayed for is gone too.
    """
    ends = _ends_of_user_turns(messages)
    if not ends:
        return None
    by_id = {message.id: position for position, message in enumerate(messages) if message.id}
    by_digest = {name: position for position, name in enumerate(_digests(messages))}
    placed: dict[int, list[str]] = {}
    for name, (anchor, is_idle) in additions.items():
        content, _, message_id = anchor.partition(" ")
        position = by_id.get(message_id, by_digest.get(content))
        if position is not None or not is_idle:
            placed.setdefault(ends[position or 0], []).append(name)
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
    filled = []
    for position in range(len(messages)):
        latest = ends.get(position, latest)
        filled.append(latest)
    return filled
