"""How a logged run is replayed through the node, one model call at a time, and scored."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
)
from langchain_core.messages.tool import tool_call

from langchain_octopus.capability import FIND_TOOLS
from langchain_octopus.evaluation.node import NodeContestant
from langchain_octopus.evaluation.protocol import Binding, mean
from langchain_octopus.evaluation.runs import OwnCall, Reply, Result, Run
from langchain_octopus.graph.selector import OctopusToolSelector
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.search.terms import words


@dataclass(frozen=True)
class Step:
    """One assistant message of a run, as it was replayed."""

    position: int
    """Its place in the run's messages, from 0."""
    needed: Sequence[str]
    """The ids of the catalog tools that it calls."""
    first: Binding
    """What was bound before any search."""
    final: Binding
    """What was bound when the calls were made: `first` itself, unless there was a search."""
    elapsed_ms: float
    """How long `first` took."""

    @property
    def missing(self) -> list[str]:
        """The tools that the model had to search for."""
        return [key for key in self.needed if key not in self.first.tools]

    @property
    def unfound(self) -> list[str]:
        """The missing tools that the search did not bind either."""
        return [key for key in self.missing if key not in self.final.tools]


@dataclass(frozen=True)
class RunScores:
    """The measures of some runs; see `RunsReport`."""

    clean: float
    offered: float
    searches: float
    churn: float | None


def play_run(selector: OctopusToolSelector, index: OctopusIndex, run: Run) -> list[Step]:
    """Replay `run` from a fresh state, with a selection before each assistant message.

    The selector sees only the messages before that one. If the message calls tools that are not
    bound, the model first calls `find_tools` with the words of each name, and the node runs again.

    Args:
        selector: The node to measure.
        index: The selector's index, which must have every id that `run` calls.
        run: The logged run.

    Returns:
        A step for each assistant message.
    """
    snapshot = index.snapshot()
    node = NodeContestant(selector)
    history: list[BaseMessage] = []
    steps = []
    for position, message in enumerate(to_messages(run, snapshot)):
        logged = run.messages[position]
        if isinstance(logged, Reply):
            started = time.perf_counter()
            first = final = node.select(history)
            elapsed_ms = 1000 * (time.perf_counter() - started)
            names = [snapshot.by_id[key].name for key in logged.needed if key not in first.tools]
            if names:
                history += _search(selector, node, names, f"search_{position}")
                final = node.select(history)
            steps.append(Step(position, logged.needed, first, final, elapsed_ms))
        history.append(message)
    return steps


def to_messages(run: Run, snapshot: Snapshot) -> Iterator[BaseMessage]:
    """A LangChain message for each of the run's, with catalog tools under their bound names."""
    waiting: dict[str, deque[ToolCall]] = defaultdict(deque)
    for position, message in enumerate(run.messages):
        message_id = f"message_{position}"
        if isinstance(message, Reply):
            calls = [
                _as_call(call, snapshot, f"call_{position}_{number}")
                for number, call in enumerate(message.calls)
            ]
            for key in message.called:
                waiting[key].clear()  # an earlier call that was never answered
            for key, call in zip(message.called, calls, strict=True):
                waiting[key].append(call)
            yield AIMessage(message.content, tool_calls=calls, name=message.name, id=message_id)
        elif isinstance(message, Result):
            answered = waiting[message.call].popleft()
            yield ToolMessage(
                message.content,
                name=answered["name"],
                tool_call_id=answered["id"],
                status="error" if message.error else "success",
                id=message_id,
            )
        elif message.role == "user":
            yield HumanMessage(message.content, name=message.name, id=message_id)
        else:
            yield SystemMessage(message.content, name=message.name, id=message_id)


def score_runs(played: Sequence[Sequence[Step]]) -> RunScores:
    """The measures over some results of `play_run`, at least one of which calls the catalog."""
    scored = [steps for steps in played if any(step.needed for step in steps)]
    searches = [sum(len(step.missing) for step in steps) for steps in scored]
    offered = [fmean(len(step.first.tools) for step in steps if step.needed) for steps in scored]
    changed = [before != after for steps in played for before, after in pairwise(_lists(steps))]
    return RunScores(
        clean=fmean(count == 0 for count in searches),
        offered=fmean(offered),
        searches=fmean(searches),
        churn=mean(changed),
    )


def _as_call(call: str | OwnCall, snapshot: Snapshot, call_id: str) -> ToolCall:
    if isinstance(call, OwnCall):
        return tool_call(name=call.name, args=call.args, id=call_id)
    return tool_call(name=snapshot.by_id[call].bound_name, args={}, id=call_id)


def _search(
    selector: OctopusToolSelector, node: NodeContestant, names: Sequence[str], message_id: str
) -> list[BaseMessage]:
    """A call of the real `find_tools` for each name, and their results."""
    bound = {tool.name: tool for tool in selector.active_tools(node.state)}
    if FIND_TOOLS not in bound:
        return []
    calls = [
        tool_call(name=FIND_TOOLS, args={"query": words(name)}, id=f"{message_id}_{number}")
        for number, name in enumerate(names)
    ]
    results = [bound[FIND_TOOLS].invoke(call) for call in calls]
    return [AIMessage("", tool_calls=calls, id=message_id), *results]


def _lists(steps: Sequence[Step]) -> Iterator[list[str]]:
    """The bound ids at each model call, those that search included."""
    for step in steps:
        yield list(step.first.tools)
        if step.missing:
            yield list(step.final.tools)
