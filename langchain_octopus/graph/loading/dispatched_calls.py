"""Calls of `use_tool`, to and from the real calls that they stand for."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from langchain_octopus.capability import Capability
from langchain_octopus.schema.arguments import argument_errors

USE_TOOL = "use_tool"
MALFORMED = (
    f"Error invoking tool {USE_TOOL}: it takes only a tool's name and a JSON object, as in "
    '{"name": "get_weather", "arguments": {"city": "Oslo"}}.'
)


@dataclass(frozen=True)
class Calls:
    """Translates between a thread and a provider."""

    catalog: Mapping[str, Capability]
    in_array: set[str | None]
    as_text: bool
    """Whether `use_tool` takes its arguments as JSON text."""

    def real(self, reply: AIMessage) -> AIMessage:
        """A model's reply as the thread keeps it."""
        return _with_calls(reply, self._unwrapped)

    def dispatched(self, message: BaseMessage) -> BaseMessage:
        """A thread's message as the model knows it."""
        if isinstance(message, AIMessage):
            return _with_calls(message, self._wrapped)
        if isinstance(message, ToolMessage) and self._is_dispatched(message.name):
            return message.model_copy(update={"name": USE_TOOL})
        return message

    def _unwrapped(self, call: ToolCall) -> ToolCall:
        """A faulty call stays one of `use_tool`, so that nobody is asked to approve it."""
        if call["name"] != USE_TOOL:
            return call
        meant = meant_call(call)
        if meant is None or meant["name"] == USE_TOOL:
            return call
        if meant["name"] in self.in_array:
            return meant
        capability = self.catalog.get(meant["name"])
        if capability is None or argument_errors(capability.input_schema, meant["args"]):
            return call
        return meant

    def _wrapped(self, call: ToolCall) -> ToolCall:
        if not self._is_dispatched(call["name"]):
            return call
        arguments = json.dumps(call["args"], ensure_ascii=False) if self.as_text else call["args"]
        return {**call, "name": USE_TOOL, "args": {"name": call["name"], "arguments": arguments}}

    def _is_dispatched(self, name: str | None) -> bool:
        return name in self.catalog and name not in self.in_array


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
    errors = argument_errors(capability.input_schema, arguments)
    if not errors:
        return None
    schema = json.dumps(capability.input_schema, ensure_ascii=False, separators=(",", ":"))
    opening = f"Error invoking tool {capability.bound_name}, which did not run. Fix and try again:"
    return "\n".join([opening, *(f"- {error}" for error in errors), f"Its parameters: {schema}"])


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
    call = calls.get(block.get("call_id") or block.get("id"))
    if call is None:
        return block
    text = json.dumps(call["args"], ensure_ascii=False)
    # Anthropic's and Bedrock's key, LangChain's own, OpenAI's, and what streaming leaves.
    forms = {"input": call["args"], "args": call["args"], "arguments": text, "partial_json": text}
    return block | {"name": call["name"]} | {key: forms[key] for key in forms if key in block}
