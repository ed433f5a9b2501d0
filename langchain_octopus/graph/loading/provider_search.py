"""A provider's own tool search, which finds the tools that the array marks as deferred."""

from collections.abc import Iterable, Mapping
from typing import Any

from langchain_core.tools import BaseTool

DEFER = "defer_loading"


def has_provider_search(tools: Iterable[Any]) -> bool:
    kinds = (tool.get("type") for tool in tools if isinstance(tool, Mapping))
    return any(isinstance(kind, str) and kind.startswith("tool_search") for kind in kinds)


def is_deferred(tool: Any) -> bool:
    fields = tool if isinstance(tool, Mapping) else getattr(tool, "extras", None) or {}
    return bool(fields.get(DEFER))


def with_deferral(tool: BaseTool, *, deferred: bool) -> BaseTool:
    if is_deferred(tool) == deferred:
        return tool
    extras = {key: value for key, value in (tool.extras or {}).items() if key != DEFER}
    return tool.model_copy(update={"extras": extras | {DEFER: True} if deferred else extras})
