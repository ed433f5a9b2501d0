"""Reads from the messages what has been said since the last selection."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolMessage,
    convert_to_messages,
)

from langchain_octopus.capability import FIND_TOOLS, digest
from langchain_octopus.graph.find_tools import names_found
from langchain_octopus.selection.message import clip
from langchain_octopus.selection.turn import Said

# When a history arrives with no state, only its last requests are embedded; calls count further.
_REQUESTS_REPLAYED = 3
_MAX_REQUESTS_JOINED = 4


class History:
    """A conversation's messages, read from the end so that its length costs nothing."""

    def __init__(self, messages: Sequence[Any]) -> None:
        self._messages = messages

    def __getitem__(self, position: int) -> BaseMessage:
        message = self._messages[position]
        return message if isinstance(message, BaseMessage) else convert_to_messages([message])[0]

    @property
    def last_mark(self) -> str | None:
        return self._mark(len(self._messages) - 1) if self._messages else None

    def since(self, marks: Sequence[str | None], turns: int) -> tuple[list[Said], str | None]:
        """What follows the last message with one of `marks`, and its last request's mark.

        At most `turns` requests are read, for the marks may be gone: summarised, or edited.
        """
        start = len(self._messages)
        requests: list[int] = []
        while start > 0 and self._mark(start - 1) not in marks:
            if _is_request(self[start - 1]):
                if len(requests) == turns + _MAX_REQUESTS_JOINED:
                    break
                requests.append(start - 1)
            start -= 1
        said = self._stretches(start)
        asked = [at for at, stretch in enumerate(said) if stretch.request is not None]
        for at in asked[:-_REQUESTS_REPLAYED]:
            said[at] = replace(said[at], request="")
        if len(asked) > turns:
            said = said[asked[-turns] :]
        return said, self._mark(requests[0]) if requests else None

    def current_request(self) -> Said:
        """The request being served, to be ranked again."""
        for position in reversed(range(len(self._messages))):
            if _is_request(message := self[position]):
                return Said(
                    assistant=self._reply_before(position), request=message.text, again=True
                )
        return Said()

    def current_turn(self) -> tuple[Said, Said] | None:
        """The request being served, and what the agent has done for it so far."""
        start = len(self._messages)
        while start > 0 and not _is_request(self[start - 1]):
            start -= 1
        if start == 0:
            return None
        asked, done = self._stretches(start - 1)
        return asked, done

    def _stretches(self, start: int) -> list[Said]:
        said: list[Said] = []
        calls: dict[str | None, str] = {}
        found: list[str] = []
        results: list[str] = []
        for position in range(start, len(self._messages)):
            message = self[position]
            if isinstance(message, AIMessage):
                calls |= {call["id"]: call["name"] for call in message.tool_calls}
            elif isinstance(message, ToolMessage):
                if calls.get(message.tool_call_id, message.name) == FIND_TOOLS:
                    found += names_found(message.text)
                else:
                    results.append(message.text)
            elif _is_request(message):
                if position > start and _is_request(self[position - 1]):
                    # Several messages sent before the agent answered are one request.
                    said[-1] = replace(said[-1], request=f"{said[-1].request}\n{message.text}")
                    continue
                reply = self._reply_before(position)
                said.append(Said(list(calls.values()), found, results, reply, message.text))
                calls, found, results = {}, [], []
        return [*said, Said(list(calls.values()), found, results)]

    def _reply_before(self, position: int) -> str:
        previous = self[position - 1] if position else None
        return previous.text if isinstance(previous, AIMessage) else ""

    def _mark(self, position: int) -> str:
        """Identifies a message without holding its text. An edited request is a new one."""
        message = self[position]
        if message.id and not isinstance(message, HumanMessage):
            return message.id
        return digest(message.id or position, clip(message.text))


def _is_request(message: BaseMessage) -> bool:
    """Whether the user wrote it. Middleware marks the HumanMessages that it inserts."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs
