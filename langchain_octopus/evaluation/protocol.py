"""How a conversation is played and scored, whoever selects the tools."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import Any, Protocol

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from langchain_octopus.evaluation.cases import Case, Turn


@dataclass(frozen=True)
class Binding:
    """What a contestant would offer the model."""

    tools: Mapping[str, str]
    """Capability id to the name that the model calls it by, in the order bound."""
    event: Mapping[str, Any] = field(default_factory=dict)
    """The selection event, from a contestant that has one."""
    compact: Collection[str] = ()
    """The ids whose definitions are shortened to meet `max_tokens`."""


class Contestant(Protocol):
    """Anything that selects tools for a conversation. It never sees the labels."""

    def reset(self) -> None:
        """Forget the conversation so far."""

    def select(self, messages: Sequence[BaseMessage]) -> Binding:
        """The tools for `messages`, the last of which is the user's."""


@dataclass(frozen=True)
class Outcome:
    """One turn, as it was played."""

    case_id: str
    number: int
    turn: Turn
    binding: Binding
    elapsed_ms: float

    @property
    def missing(self) -> list[str]:
        return [key for key in dict.fromkeys(self.turn.gold) if key not in self.binding.tools]


@dataclass(frozen=True)
class Scores:
    """The measures that every contestant has. `None` where no turn counts toward one."""

    complete: float | None
    bound: float | None
    churn: float | None


def play(contestant: Contestant, case: Case) -> list[Outcome]:
    """Run `case` from a fresh state, with one selection a turn."""
    contestant.reset()
    messages: list[BaseMessage] = []
    outcomes = []
    for number, turn in enumerate(case.turns, 1):
        messages.append(HumanMessage(turn.user))
        started = time.perf_counter()
        binding = contestant.select(messages)
        elapsed_ms = 1000 * (time.perf_counter() - started)
        outcomes.append(Outcome(case.id, number, turn, binding, elapsed_ms))
        called = turn.gold if turn.called is None else turn.called
        for key in called:
            if key in binding.tools:
                messages += tool_call(binding.tools[key], f"call_{len(messages)}")
        if turn.assistant:
            messages.append(AIMessage(turn.assistant))
    return outcomes


def tool_call(name: str, call_id: str) -> Iterator[BaseMessage]:
    """A call and its result, which says nothing that selection could learn from."""
    yield AIMessage("", tool_calls=[{"name": name, "args": {}, "id": call_id}])
    yield ToolMessage("ok", name=name, tool_call_id=call_id)


def score(conversations: Sequence[Sequence[Outcome]]) -> Scores:
    """The measures over some results of `play`."""
    labelled = [outcome for turns in conversations for outcome in turns if outcome.turn.gold]
    return Scores(
        complete=mean(not outcome.missing for outcome in labelled),
        bound=mean(len(outcome.binding.tools) for outcome in labelled),
        churn=mean(
            list(before.binding.tools) != list(after.binding.tools)
            for turns in conversations
            for before, after in pairwise(turns)
        ),
    )


def mean(values: Iterable[float]) -> float | None:
    """The mean, or `None` if there are no values."""
    listed = list(values)
    return fmean(listed) if listed else None
