"""The tool by which the model asks for what selection missed."""

import re
from collections.abc import Callable, Sequence

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from langchain_octopus.capability import FIND_TOOLS, Capability
from langchain_octopus.schema import render

_LISTED_NAME = re.compile(r"^- ([\w-]+): ", re.MULTILINE)


class _Arguments(BaseModel):
    query: str = Field(description="What the tool should do, e.g. 'cancel a hotel booking'.")


def make_find_tools(search: Callable[[str], Sequence[Capability]]) -> BaseTool:
    """The tool. It writes no state: the next selection reads its answer from the messages."""

    def find_tools(query: str) -> str:
        if not (found := search(query)):
            return "No tool matches. Try other words once, or tell the user that it cannot be done."
        lines = (f"- {render(capability, 'line')}" for capability in found)
        return "\n".join(["You can now call these tools:", *lines])

    return StructuredTool.from_function(
        find_tools,
        name=FIND_TOOLS,
        description="More tools exist than you can see. If none of yours fits, search for one.",
        args_schema=_Arguments,
    )


def names_found(answer: str) -> list[str]:
    """The bound names in an answer of `find_tools`."""
    return _LISTED_NAME.findall(answer)
