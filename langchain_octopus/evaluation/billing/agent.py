"""Replays logged runs through `create_agent`, and adds up what their requests cost."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, AgentState, hook_config
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command
from langsmith import tracing_context

from langchain_octopus.evaluation.billing.cache import PromptCache
from langchain_octopus.evaluation.billing.contestants import Contestant
from langchain_octopus.evaluation.billing.model import Respond
from langchain_octopus.evaluation.billing.payload import Payload
from langchain_octopus.evaluation.billing.script import Script
from langchain_octopus.evaluation.runs import Run
from langchain_octopus.evaluation.steps import to_messages
from langchain_octopus.index.snapshot import Snapshot

SEARCH_TOKENS = 300
"""The price of what the model writes to make one search."""


@dataclass(frozen=True)
class BillScores:
    """The measures of one contestant on some runs; see `Bill`."""

    tokens: float
    clean: float
    offered: float
    searches: float


def replay(
    runs: Iterable[Run],
    snapshot: Snapshot,
    contestant: Contestant,
    make_model: Callable[[Respond], BaseChatModel],
) -> BillScores:
    """The bill of `runs`, each a thread of one agent, with one cache for them all.

    Args:
        runs: Logged runs, at least one of which calls the catalog.
        snapshot: The catalog.
        contestant: How the agent gets its tools. None runs but its search tool.
        make_model: Makes a model that answers each request with a given function of its payload.
    """
    player = _Player(contestant)
    saver = InMemorySaver()
    agent = create_agent(
        make_model(player.respond),
        contestant.tools,
        middleware=[player, *contestant.middleware],
        checkpointer=saver,
    )
    config = RunnableConfig(configurable={"thread_id": "replay"}, recursion_limit=sys.maxsize)
    offers = []
    for run in runs:
        script = player.script = Script(to_messages(run, snapshot), snapshot, contestant)
        while not script.is_over:
            prompts: Any = {"messages": script.take_prompts()}
            with tracing_context(enabled=False):  # no such call was ever made
                agent.invoke(prompts, config, durability="exit")
        saver.delete_thread("replay")
        offers.append(script.offers)

    scored = [steps for steps in offers if steps]
    searches = [sum(step.missing_count for step in steps) for steps in scored]
    return BillScores(
        tokens=(player.tokens + SEARCH_TOKENS * sum(searches)) / len(offers),
        clean=fmean(count == 0 for count in searches),
        offered=fmean(fmean(step.tool_count for step in steps) for steps in scored),
        searches=fmean(searches),
    )


class _Player(AgentMiddleware[AgentState[Any], Any]):
    """Keeps an agent to its script, and charges for each request."""

    script: Script

    def __init__(self, contestant: Contestant) -> None:
        self.tokens = 0.0
        self._cache = PromptCache()
        self._search = contestant.search

    def respond(self, payload: Payload) -> AIMessage:
        self.tokens += self._cache.charge(payload)
        return self.script.reply(payload)

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        return None if self.script.model_is_next else {"jump_to": "end"}

    def wrap_tool_call(
        self,
        request: ToolCallRequest,
        handler: Callable[[ToolCallRequest], ToolMessage | Command[Any]],
    ) -> ToolMessage | Command[Any]:
        call = request.tool_call
        return handler(request) if call["name"] == self._search else self.script.result(call)
