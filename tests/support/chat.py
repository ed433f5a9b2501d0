"""A chat model that follows a script and records what it was offered."""

import json
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field


def call(tool, /, **arguments):
    """A reply that calls one tool."""
    return AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": uuid4().hex}])


def together(*replies):
    """A reply that makes several calls at once."""
    return AIMessage("", tool_calls=[each for reply in replies for each in reply.tool_calls])


class ScriptedModel(BaseChatModel):
    """Gives the replies in `script`, texts or AIMessages, and then "Done." for ever."""

    script: list = Field(default_factory=list)
    requests: list = Field(default_factory=list)
    """Of each call, its `messages` and what was bound: `tools`, in OpenAI's form, and options."""

    @property
    def offered(self):
        """The names of the tools offered on each call."""
        return [
            [tool.get("function", tool).get("name", tool.get("type")) for tool in tools]
            for tools in (request.get("tools", []) for request in self.requests)
        ]

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **options)

    def _generate(self, messages, stop=None, run_manager=None, **options):
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages, options))])

    def _stream(self, messages, stop=None, run_manager=None, **options):
        reply = self._reply(messages, options)
        calls = [
            {"name": each["name"], "args": json.dumps(each["args"]), "id": each["id"], "index": at}
            for at, each in enumerate(reply.tool_calls)
        ]
        for character in reply.text:
            yield ChatGenerationChunk(message=AIMessageChunk(character))
        yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=calls))

    def _reply(self, messages, options):
        self.requests.append({"messages": messages, **options})
        reply = self.script.pop(0) if self.script else "Done."
        return AIMessage(reply) if isinstance(reply, str) else reply
