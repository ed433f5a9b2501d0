"""The name of a tool, whatever form it has."""

from collections.abc import Mapping
from typing import Any


def tool_name(tool: Any) -> str | None:
    """The name in a tool or a `tool_choice`, in any provider's form."""
    if isinstance(tool, Mapping):
        return tool_name(tool.get("name") or tool.get("function") or tool.get("tool"))
    return tool if isinstance(tool, str) else getattr(tool, "name", None)
