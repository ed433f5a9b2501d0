"""`OctopusMiddleware`: selection for `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, NotRequired, cast

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    hook_config,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command

from langchain_octopus.experience import Experience
from langchain_octopus.graph.events import Event, aannounce, announce, selection_event
from langchain_octopus.graph.loading.choice import Loading, way_for
from langchain_octopus.graph.loading.provider_search import has_provider_search, without_found
from langchain_octopus.graph.loading.wrappers import ModelProxy
from langchain_octopus.graph.names import tool_name
from langchain_octopus.graph.offer import make_offer
from langchain_octopus.graph.return_direct import ends_turn
from langchain_octopus.graph.runner import Outcome, ToolRunner
from langchain_octopus.graph.scoping import ScopeOption
from langchain_octopus.graph.state import KEY, merge_state, read_state
from langchain_octopus.graph.subagents import SubagentWarning
from langchain_octopus.graph.tasks import Query
from langchain_octopus.graph.toolbox import Toolbox
from langchain_octopus.index import OctopusIndex
from langchain_octopus.selection.policy import SelectionPolicy


class OctopusAgentState(AgentState[Any]):
    """An agent's state with our key, which is checkpointed but left out of the output."""

    octopus: NotRequired[Annotated[dict[str, Any], PrivateStateAttr, merge_state]]


class OctopusMiddleware(AgentMiddleware[OctopusAgentState, Any]):
    """Binds the index's tools as the conversation needs them, and leaves other tools alone.

    It takes the options of `OctopusToolSelector`. List it after other middleware, so that it sees
    their model, `tool_choice` and tool calls, but before middleware for prompt caching.

    Example:
        ```python
        agent = create_agent(model, middleware=[OctopusMiddleware(index)], checkpointer=saver)
        ```
    """

    state_schema = OctopusAgentState

    def __init__(
        self,
        index: OctopusIndex,
        *,
        policy: SelectionPolicy | None = None,
        always_include: Sequence[Any] = (),
        scope: ScopeOption = None,
        experience: Experience | None = None,
        find_tools: bool = True,
        query: Query | None = None,
        loading: Loading = "auto",
    ) -> None:
        self._toolbox = Toolbox(
            index,
            policy=policy,
            always_include=always_include,
            scope=scope,
            experience=experience,
            find_tools=find_tools,
            query=query,
            loading=loading,
        )
        self._runner = ToolRunner(self._toolbox)
        self._subagents = SubagentWarning(self._toolbox)
        self.tools = [tool for tool in self._toolbox.own_tools if isinstance(tool, BaseTool)]

    @hook_config(can_jump_to=["end"])
    def before_model(
        self, state: OctopusAgentState, runtime: Runtime[Any]
    ) -> dict[str, Any] | None:
        # These raise here, where middleware that retries a model call cannot swallow it.
        read_state(state, required=False)
        self._toolbox.scope()
        return {"jump_to": "end"} if ends_turn(state["messages"]) else None

    @hook_config(can_jump_to=["end"])
    async def abefore_model(
        self, state: OctopusAgentState, runtime: Runtime[Any]
    ) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.before_model, state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        loaded, update, event = self._load(request)
        announce(event)
        return ExtendedModelResponse(handler(loaded), Command(update=update))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        loaded, update, event = await asyncio.to_thread(self._load, request)
        await aannounce(event)
        return ExtendedModelResponse(await handler(loaded), Command(update=update))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Outcome]
    ) -> Outcome:
        return self._runner.run(request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Outcome]]
    ) -> Outcome:
        return await self._runner.arun(request, handler)

    def _load(
        self, request: ModelRequest[Any]
    ) -> tuple[ModelRequest[Any], dict[str, Any], Event | None]:
        """`request` with its tools, the update to the state, and what to announce."""
        toolbox = self._toolbox
        self._subagents.check(request.tools)
        way = way_for(toolbox.loading, request.model)
        update, selection = toolbox.select(
            request.state,
            way,
            in_graph=False,
            system_prompt=_own_prompt(request),
            sent=request.messages,
        )
        offer = make_offer(toolbox, update, way, request.tools, request.tool_choice)
        update = {KEY: {**update[KEY], "shadowed": offer.shadowed}}  # for `ToolRunner`
        loaded = request.override(tools=offer.tools)
        if has_provider_search(request.tools):
            given = {tool.name for tool in request.tools if isinstance(tool, BaseTool)}
            if withheld := given - {tool_name(tool) for tool in offer.tools}:
                loaded = loaded.override(messages=without_found(request.messages, withheld))
        if offer.additions or way == "dispatch":
            proxy = ModelProxy(request.model, offer.bind)
            loaded = loaded.override(model=cast("BaseChatModel", proxy))
        return loaded, update, selection_event(selection, offer) if selection else None


def _own_prompt(request: ModelRequest[Any]) -> str:
    """The host's part of a system prompt. Middleware appends its instructions as further blocks."""
    blocks = request.system_message.content_blocks if request.system_message else []
    first = next((block["text"] for block in blocks if block["type"] == "text"), "")
    # Where the host has no prompt, the first block is a middleware's manual: "## `write_todos`".
    heading = first.lstrip().partition("\n")[0]
    names = (f"`{tool_name(tool)}`" for tool in request.tools)
    return "" if heading.startswith("#") and any(name in heading for name in names) else first
