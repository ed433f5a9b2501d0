"""The tool by which the model asks for what selection missed."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from langchain_octopus.capability import DEFAULT_SOURCE, FIND_TOOLS, Capability
from langchain_octopus.schema import render

UNAVAILABLE = "Error: that tool is not available."

_LISTED_NAME = re.compile(r"^- ([\w-]+): ", re.MULTILINE)
_SOURCES_NAMED = 24
# A source id may be a stranger's text, so only what can be nothing but a name is shown.
_PLAIN_NAME = re.compile(r"(?=.{1,32}\Z)[A-Za-z0-9]+(?:[_. -][A-Za-z0-9]+){0,3}")


class _Arguments(BaseModel):
    query: str = Field(description="What the tool should do, e.g. 'cancel a hotel booking'.")


def list_sources(sizes: Mapping[str, int]) -> str:
    """The sources with the most tools, in alphabetical order so that the text seldom changes."""
    largest = sorted(sizes, key=lambda name: (-sizes[name], name))
    plain = (name for name in largest if name != DEFAULT_SOURCE and _PLAIN_NAME.fullmatch(name))
    named = sorted(islice(plain, _SOURCES_NAMED))
    if named and len(named) < len(sizes):
        named.append("others")
    return ", ".join(named)


def make_find_tools(search: Callable[[str], Sequence[Capability]], sources: str) -> BaseTool:
    """The tool. It writes no state: the next selection reads its answer from the messages."""

    def find_tools(query: str) -> str:
        found = search(query)
        if not found:
            return "No tool matches. Try other words once, or tell the user that it cannot be done."
        lines = (f"- {render(capability, 'line')}" for capability in found)
        return "\n".join(["You can now call these tools:", *lines])

    description = "More tools may exist than you can see. If none of yours fits, search for one."
    if sources:
        description += f" Sources: {sources}."
    return StructuredTool.from_function(
        find_tools, name=FIND_TOOLS, description=description, args_schema=_Arguments
    )


def names_found(answer: str) -> list[str]:
    """The bound names in an answer of `find_tools`."""
    return _LISTED_NAME.findall(answer)
