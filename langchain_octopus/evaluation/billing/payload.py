"""Reads the body of a request to a model, in the form of Anthropic's Messages API."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

Payload = Mapping[str, Any]

_DEFINITION_IN_TEXT = re.compile(r'\{\s*"name":\s*"([\w-]+)",\s*"description":')


def content_blocks(message: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The content of a message or a tool result, with plain text as one block."""
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def callable_names(payload: Payload) -> set[str]:
    """The tools that the model can call by name: those of the array, and those added inline."""
    names = {tool["name"] for tool in payload.get("tools", ())}
    for message in payload["messages"]:
        for block in content_blocks(message):
            if block["type"] == "tool_addition":
                names.add(_changed_name(block))
            elif block["type"] == "tool_removal":
                names.discard(_changed_name(block))
    return names


def described_names(payload: Payload) -> set[str]:
    """The tools whose definitions are text in a message, for a dispatcher to run."""
    return {
        name
        for message in payload["messages"]
        for text in _texts(message)
        for name in _DEFINITION_IN_TEXT.findall(text)
    }


def _changed_name(block: Mapping[str, Any]) -> str:
    tool = block["tool"]
    return str(tool.get("definition", tool)["name"])


def _texts(message: Mapping[str, Any]) -> Iterator[str]:
    for block in content_blocks(message):
        if block["type"] == "text":
            yield block["text"]
        elif block["type"] == "tool_result":
            yield from _texts(block)
