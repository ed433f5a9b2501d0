"""Plays the model's and the tools' parts of one logged run."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.messages.tool import tool_call

from langchain_octopus.evaluation.billing.contestants import Contestant
from langchain_octopus.evaluation.billing.payload import Payload, callable_names, described_names
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.search.terms import words


@dataclass(frozen=True)
class Offer:
    """What a request defined, at a step that calls the catalog and before any search."""

    tool_count: int
    missing_count: int


class Script:
    """The messages of a run that are still to come, and what was offered at those that came."""

    def __init__(
        self, messages: Iterable[BaseMessage], snapshot: Snapshot, contestant: Contestant
    ) -> None:
        self.offers: list[Offer] = []
        self._catalog = snapshot.by_name
        self._contestant = contestant
        self._has_searched = False
        self._coming: deque[BaseMessage] = deque()
        self._results: dict[str, ToolMessage] = {}
        for message in messages:
            if isinstance(message, ToolMessage):
                self._results[message.tool_call_id] = message
            else:
                self._coming.append(message)

    @property
    def is_over(self) -> bool:
        return not self._coming

    @property
    def model_is_next(self) -> bool:
        return not self.is_over and isinstance(self._coming[0], AIMessage)

    def take_prompts(self) -> list[BaseMessage]:
        """The user's and the system's messages before the next reply."""
        prompts = []
        while not self.is_over and not self.model_is_next:
            prompts.append(self._coming.popleft())
        return prompts

    def reply(self, payload: Payload) -> AIMessage:
        """The next logged reply, or first one search for each of its tools that `payload` lacks."""
        logged = self._coming[0]
        assert isinstance(logged, AIMessage)
        searches = [] if self._has_searched else self._searches(logged, self._defined(payload))
        self._has_searched = bool(searches)
        if searches:
            return AIMessage("", tool_calls=searches)
        self._coming.popleft()
        # Its calls name the real tools, as a thread does after a dispatcher has accepted them.
        # A log has no arguments, so the dispatcher itself would refuse most.
        return logged

    def result(self, call: ToolCall) -> ToolMessage:
        """The logged result of `call`, or an empty one if the log has none."""
        call_id = call["id"] or ""
        return self._results.get(call_id) or ToolMessage(
            "", name=call["name"], tool_call_id=call_id
        )

    def _defined(self, payload: Payload) -> set[str]:
        names = callable_names(payload)
        if self._contestant.dispatcher in names:
            names |= described_names(payload)
        return names

    def _searches(self, logged: AIMessage, defined: set[str]) -> list[ToolCall]:
        called = dict.fromkeys(call["name"] for call in logged.tool_calls)
        needed = [name for name in called if name in self._catalog]
        missing = [self._catalog[name].name for name in needed if name not in defined]
        if needed:
            self.offers.append(Offer(len(defined & self._catalog.keys()), len(missing)))
        search = self._contestant.search
        if search is None or search not in defined:
            return []
        return [
            tool_call(name=search, args={"query": words(name)}, id=f"search_{logged.id}_{number}")
            for number, name in enumerate(missing)
        ]
