"""Dispatch: a fixed tools array, definitions as text, and one tool that runs the others.

Only the provider sees `use_tool`. The thread holds calls of the real tools, so approval
middleware, scope and any other model see those.
"""

import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
)
from langchain_core.runnables import RunnableBinding
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_function

from langchain_octopus.capability import Capability
from langchain_octopus.graph.loading.places import Additions, place
from langchain_octopus.graph.loading.provider_search import is_deferred
from langchain_octopus.graph.loading.wrappers import BoundModel, Options, RewritingModel
from langchain_octopus.graph.names import tool_name
from langchain_octopus.schema.arguments import argument_errors

USE_TOOL = "use_tool"
MALFORMED = (
    f"Error invoking tool {USE_TOOL}: it takes only a tool's name and a JSON object, as in "
    '{"name": "get_weather", "arguments": {"city": "Oslo"}}.'
)
_HEADING = f"Tools for {USE_TOOL}:"


def _never_runs(**arguments: Any) -> str:
    raise ToolException(f"{USE_TOOL} runs only in the selector's own tool_node().")


DISPATCHER = StructuredTool(
    name=USE_TOOL,
    description=f'Run a tool that a message defines under "{_HEADING}".',
    args_schema={
        "type": "object",
        "properties": {
            "name": {"type": "string", "description": "The tool's name."},
            "arguments": {
                "type": "object",
                "description": "Arguments that fit the tool's parameters.",
                "properties": {},
                "additionalProperties": True,
            },
        },
        "required": ["name", "arguments"],
    },
    func=_never_runs,
)


def meant_call(call: ToolCall) -> ToolCall | None:
    """The call that a call of `use_tool` stands for, or `None` if it is malformed."""
    name, arguments = call["args"].get("name"), call["args"].get("arguments") or {}
    if isinstance(arguments, str):  # some models write nested objects as text
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return None
    is_sound = isinstance(name, str) and isinstance(arguments, dict)
    if not is_sound or not call["args"].keys() <= {"name", "arguments"}:
        return None
    return {**call, "name": str(name), "args": arguments}


def explain_faults(capability: Capability, arguments: Mapping[str, Any]) -> str | None:
    """What the model must know to mend its call, or `None` if the arguments fit."""
    if not (errors := argument_errors(capability.input_schema, arguments)):
        return None
    schema = json.dumps(capability.input_schema, ensure_ascii=False, separators=(",", ":"))
    opening = f"Error invoking tool {capability.bound_name}, which did not run. Fix and try again:"
    return "\n".join([opening, *(f"- {error}" for error in errors), f"Its parameters: {schema}"])


def bind_dispatch(
    additions: Additions,
    catalog: Mapping[str, Capability],
    model: Any,
    tools: Sequence[Any],
    **options: Any,
) -> BoundModel:
    """`model.bind_tools`, with the tools named in `additions` reached through `use_tool`."""
    forced = tool_name(options.get("tool_choice"))
    by_name = {tool.name: tool for tool in tools if isinstance(tool, BaseTool)}
    moved = {n: at for n, at in additions.items() if n in by_name and n != forced}
    array = [tool for tool in tools if tool_name(tool) not in moved or is_deferred(tool)]
    direct = {tool_name(tool) for tool in array if not is_deferred(tool)} - {USE_TOOL}
    definitions = {name: by_name[name] for name in moved}

    bound: BoundModel = model.bind_tools(array, **options)
    if isinstance(bound, RunnableBinding):
        inner = _DispatchingModel(bound.bound, moved, definitions, direct, catalog)
        return bound.model_copy(update={"bound": inner})
    return _DispatchingModel(bound, moved, definitions, direct, catalog)


class _DispatchingModel(RewritingModel):
    def __init__(
        self,
        model: BoundModel,
        additions: Additions,
        definitions: Mapping[str, BaseTool],
        direct: set[str | None],
        catalog: Mapping[str, Capability],
    ) -> None:
        super().__init__(model)
        self._additions, self._definitions = additions, definitions
        self._direct, self._catalog = direct, catalog

    def rewrite(
        self, messages: list[BaseMessage], options: Options
    ) -> tuple[list[BaseMessage], Options]:
        groups = place(self._additions, messages)
        if self._additions and messages and not groups:  # nobody but the system has spoken
            groups = {0: list(self._additions)}
        rewritten = [self._as_dispatched(message) for message in messages]
        for position, names in groups.items():
            while position and isinstance(rewritten[position], SystemMessage | AIMessage):
                position -= 1  # a client may move a system message to the top
            lines = [_HEADING, *(_as_line(self._definitions[name]) for name in names)]
            rewritten[position] = _followed_by(rewritten[position], "\n".join(lines))
        return rewritten, options

    def invoke(self, *args: Any, **kwargs: Any) -> AIMessage:
        return _with_calls(super().invoke(*args, **kwargs), self._unwrapped)

    async def ainvoke(self, *args: Any, **kwargs: Any) -> AIMessage:
        return _with_calls(await super().ainvoke(*args, **kwargs), self._unwrapped)

    # A call can be unwrapped only when it is complete. Tokens still stream to callbacks.
    def stream(self, *args: Any, **kwargs: Any) -> Iterator[AIMessage]:
        yield self.invoke(*args, **kwargs)

    async def astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[AIMessage]:
        yield await self.ainvoke(*args, **kwargs)

    def _unwrapped(self, call: ToolCall) -> ToolCall:
        """A faulty call stays one of `use_tool`, so that nobody is asked to approve it."""
        meant = meant_call(call) if call["name"] == USE_TOOL else None
        if meant is None:
            return call
        if meant["name"] in self._direct:
            return meant
        capability = self._catalog.get(meant["name"])
        is_valid = capability and not argument_errors(capability.input_schema, meant["args"])
        return meant if is_valid else call

    def _wrapped(self, call: ToolCall) -> ToolCall:
        if not self._is_dispatched(call["name"]):
            return call
        return {**call, "name": USE_TOOL, "args": {"name": call["name"], "arguments": call["args"]}}

    def _as_dispatched(self, message: BaseMessage) -> BaseMessage:
        if isinstance(message, AIMessage):
            return _with_calls(message, self._wrapped)
        if isinstance(message, ToolMessage) and self._is_dispatched(message.name):
            return message.model_copy(update={"name": USE_TOOL})
        return message

    def _is_dispatched(self, name: str | None) -> bool:
        return name in self._catalog and name not in self._direct and name != USE_TOOL


def _as_line(tool: BaseTool) -> str:
    """One line of JSON, so that a description cannot pass for another tool or for the message."""
    function = convert_to_openai_function(tool)
    return json.dumps(function, ensure_ascii=False, separators=(",", ":"))


def _followed_by(message: BaseMessage, text: str) -> BaseMessage:
    if isinstance(message.content, str):
        return message.model_copy(update={"content": f"{message.content}\n\n{text}"})
    block = {"type": "text", "text": f"\n\n{text}"}
    return message.model_copy(update={"content": [*message.content, block]})


def _with_calls(message: AIMessage, change: Callable[[ToolCall], ToolCall]) -> AIMessage:
    """`message` with its calls changed, also where its content repeats them."""
    calls = [change(call) for call in message.tool_calls]
    changed = {n["id"]: n for n, old in zip(calls, message.tool_calls, strict=True) if n != old}
    if not changed:
        return message
    content = message.content
    if isinstance(content, list):
        content = [_with_call(block, changed) for block in content]
    return message.model_copy(update={"tool_calls": calls, "content": content})


def _with_call(block: Any, calls: Mapping[str | None, ToolCall]) -> Any:
    if not isinstance(block, dict) or "name" not in block:
        return block
    if (call := calls.get(block.get("call_id") or block.get("id"))) is None:
        return block
    text = json.dumps(call["args"], ensure_ascii=False)
    # Anthropic's and Bedrock's key, LangChain's own, OpenAI's, and what streaming leaves.
    forms = {"input": call["args"], "args": call["args"], "arguments": text, "partial_json": text}
    return block | {"name": call["name"]} | {key: forms[key] for key in forms if key in block}
