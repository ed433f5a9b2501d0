"""A provider's own tool search, which finds the tools that the array marks as deferred."""

import logging
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.tools import BaseTool

logger = logging.getLogger(__name__)

DEFER = "defer_loading"


def has_provider_search(tools: Iterable[Any]) -> bool:
    kinds = (tool.get("type") for tool in tools if isinstance(tool, Mapping))
    return any(isinstance(kind, str) and kind.startswith("tool_search") for kind in kinds)


def is_deferred(tool: Any) -> bool:
    if isinstance(tool, Mapping):
        return bool(tool.get(DEFER))
    extras = getattr(tool, "extras", None) or {}
    return bool(extras.get(DEFER))


def with_deferral(tool: BaseTool, *, deferred: bool) -> BaseTool:
    if is_deferred(tool) == deferred:
        return tool
    extras = {key: value for key, value in (tool.extras or {}).items() if key != DEFER}
    if deferred:
        extras[DEFER] = True
    return tool.model_copy(update={"extras": extras})


def without_found(messages: Iterable[AnyMessage], names: Collection[str]) -> list[AnyMessage]:
    """`messages`, with these tools struck from what the provider's searches have found.

    Anthropic refuses a reference to a tool that the array lacks. OpenAI's holds a definition.
    """

    def struck(value: Any) -> Any:
        if isinstance(value, list):
            return [struck(item) for item in value if not is_named(item)]
        if isinstance(value, dict):
            return {key: struck(item) for key, item in value.items()}
        return value

    def is_named(item: Any) -> bool:
        return isinstance(item, dict) and str(item.get("tool_name", item.get("name"))) in names

    def cleaned(message: AnyMessage) -> AnyMessage:
        if not isinstance(message, AIMessage) or isinstance(message.content, str):
            return message
        content = [
            struck(block) if _is_search_result(block) else block for block in message.content
        ]
        return message.model_copy(update={"content": content})

    return [cleaned(message) for message in messages]


def _is_search_result(block: Any) -> bool:
    kinds = ("tool_search_tool_result", "tool_search_output", "server_tool_result")
    return isinstance(block, dict) and block.get("type") in kinds


@cache
def warn_of_late_search() -> None:
    logger.warning(
        "List ToolSearchMiddleware before OctopusMiddleware. After it, the provider's search "
        "misses most tools, and the tools array keeps changing."
    )
