"""`OctopusMiddleware`: selection for `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    hook_config,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command

from langchain_octopus.experience import Experience
from langchain_octopus.graph.events import aannounce, announce
from langchain_octopus.graph.return_direct import ends_turn
from langchain_octopus.graph.runner import Outcome, ToolRunner
from langchain_octopus.graph.scoping import ScopeOption
from langchain_octopus.graph.state import merge_state
from langchain_octopus.graph.tasks import Query
from langchain_octopus.graph.toolbox import Toolbox, tool_name
from langchain_octopus.index import OctopusIndex
from langchain_octopus.selection.policy import SelectionPolicy
from langchain_octopus.selection.selection import Selection


class OctopusAgentState(AgentState[Any]):
    """An agent's state with our key, which is checkpointed but left out of the output."""

    octopus: NotRequired[Annotated[dict[str, Any], PrivateStateAttr, merge_state]]


class OctopusMiddleware(AgentMiddleware[OctopusAgentState, Any]):
    """Binds the index's tools as the conversation needs them, and leaves other tools alone.

    It takes the options of `OctopusToolSelector`. List it last, so that it sees the
    `tool_choice` and the tool calls that other middleware sets.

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
    ) -> None:
        self._toolbox = Toolbox(
            index,
            policy=policy,
            always_include=always_include,
            scope=scope,
            experience=experience,
            find_tools=find_tools,
            query=query,
        )
        self._runner = ToolRunner(self._toolbox)
        self.tools = [tool for tool in self._toolbox.own_tools if isinstance(tool, BaseTool)]

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: OctopusAgentState, runtime: Runtime[Any]) -> dict[str, Any]:
        update, selection = self._select(state)
        announce(selection)
        return update

    @hook_config(can_jump_to=["end"])
    async def abefore_model(
        self, state: OctopusAgentState, runtime: Runtime[Any]
    ) -> dict[str, Any]:
        update, selection = await asyncio.to_thread(self._select, state)
        await aannounce(selection)
        return update

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any] | ExtendedModelResponse[Any]:
        bound, update, selection = self._bind(request)
        announce(selection)
        return _with_update(handler(bound), update)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any] | ExtendedModelResponse[Any]:
        bound, update, selection = await asyncio.to_thread(self._bind, request)
        await aannounce(selection)
        return _with_update(await handler(bound), update)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Outcome]
    ) -> Outcome:
        return self._runner.run(request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Outcome]]
    ) -> Outcome:
        return await self._runner.arun(request, handler)

    def _select(self, state: OctopusAgentState) -> tuple[dict[str, Any], Selection | None]:
        update, selection = self._toolbox.select(state, in_graph=False)
        return update | {"jump_to": "end"} if ends_turn(state["messages"]) else update, selection

    def _bind(
        self, request: ModelRequest[Any]
    ) -> tuple[ModelRequest[Any], dict[str, Any], Selection | None]:
        """`request` with its tools, and what reading the system prompt changed, if it was read."""
        update: dict[str, Any] = {}
        selection = None
        # An agent's system prompt is not in its state, so `before_model` cannot see it.
        prompt = _own_prompt(request)
        if self._toolbox.awaits(request.state, prompt):
            update, selection = self._toolbox.select(
                request.state, in_graph=False, system_prompt=prompt
            )
        tools = self._toolbox.tools({**request.state, **update}, request.tools, request.tool_choice)
        return request.override(tools=tools), update, selection


def _own_prompt(request: ModelRequest[Any]) -> str:
    """The host's part of a system prompt. Middleware appends its instructions as further blocks."""
    blocks = request.system_message.content_blocks if request.system_message else []
    first = next((block["text"] for block in blocks if block["type"] == "text"), "")
    # Where the host has no prompt, the first block is a middleware's manual: "## `write_todos`".
    heading = first.lstrip().partition("\n")[0]
    names = (f"`{tool_name(tool)}`" for tool in request.tools)
    return "" if heading.startswith("#") and any(name in heading for name in names) else first


def _with_update(
    response: ModelResponse[Any], update: dict[str, Any]
) -> ModelResponse[Any] | ExtendedModelResponse[Any]:
    return ExtendedModelResponse(response, Command(update=update)) if update else response
