"""A chat model that calls no provider, and shows what it would have sent to Anthropic."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LangSmithParams, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import PrivateAttr

from langchain_octopus.evaluation.billing.payload import Payload, content_blocks

Respond = Callable[[Payload], AIMessage]


class RecordingModel(BaseChatModel):
    """Gives each request's payload to `respond`, and answers with what that returns."""

    respond: Respond
    _definitions: dict[int, tuple[object, dict[str, Any]]] = PrivateAttr(default_factory=dict)

    @property
    def _llm_type(self) -> str:
        return "recording"

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        return LangSmithParams(ls_provider="anthropic", ls_model_type="chat")

    def bind_tools(
        self, tools: Sequence[Any], **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=[self._define(tool) for tool in tools])

    def _define(self, tool: Any) -> dict[str, Any]:
        if isinstance(tool, dict) and "input_schema" in tool:
            return tool
        # Converting thousands of tools at every step would take most of a replay's time.
        if id(tool) not in self._definitions:
            function = convert_to_openai_function(tool)
            definition = {
                "name": function["name"],
                "input_schema": function["parameters"],
                "description": function.get("description", ""),
            }
            self._definitions[id(tool)] = tool, definition  # kept, so that its id is not reused
        return self._definitions[id(tool)][1]

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        reply = self.respond(_payload(messages, kwargs.get("tools", [])))
        return ChatResult(generations=[ChatGeneration(message=reply)])


def recording_model(respond: Respond, *, inline: bool) -> RecordingModel:
    """A model that does or does not take tools in mid-conversation."""
    return RecordingModel(
        respond=respond,
        profile={"mid_conversation_tools": inline, "mid_conversation_system_messages": inline},
        cache=False,  # a host's global LLM cache would answer in place of the script
    )


def _payload(messages: Sequence[BaseMessage], tools: Sequence[Any]) -> Payload:
    turns: list[dict[str, Any]] = []
    for turn in map(_turn, messages):
        if turns and turns[-1]["role"] == turn["role"] != "assistant":
            turns[-1]["content"] = [*content_blocks(turns[-1]), *content_blocks(turn)]
        else:
            turns.append(turn)
    system = ""
    if turns and turns[0]["role"] == "system":
        system = turns.pop(0)["content"]
    return {"tools": tools, "system": system, "messages": turns}


def _turn(message: BaseMessage) -> dict[str, Any]:
    if isinstance(message, ToolMessage):
        result = {
            "type": "tool_result",
            "content": message.content,
            "tool_use_id": message.tool_call_id,
            "is_error": message.status == "error",
        }
        return {"role": "user", "content": [result]}
    if not isinstance(message, AIMessage):
        role = "system" if isinstance(message, SystemMessage) else "user"
        return {"role": role, "content": message.content}
    turn: dict[str, Any] = {"role": "assistant", "content": message.content}
    calls = [
        {"type": "tool_use", "name": call["name"], "input": call["args"], "id": call["id"]}
        for call in message.tool_calls
    ]
    if calls:
        turn["content"] = [*content_blocks(turn), *calls]
    return turn
