"""What a turn gives the host."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from langchain_octopus import schema
from langchain_octopus.capability import Capability
from langchain_octopus.selection.selection import Selection


@dataclass(frozen=True)
class RetrievalResult:
    """The tools of one turn. The dicts are copies, which the caller may change.

    Example:
        ```python
        result = octopus.retrieve_result("Reply to the email", session_id="c1")
        print(result.turn, [tool["bound_name"] for tool in result.tools])
        ```
    """

    tools: list[dict[str, Any]]
    """The tools to bind: this turn's, and those kept from earlier ones, in a stable order."""
    retrieved_tools: list[dict[str, Any]]
    """This turn's, best first, each with its `rank` (from 1) and `score`."""
    tool_ids: list[str]
    """The capability ids of `tools`."""
    session_id: str
    turn: int
    """How many messages the conversation has had, with this one."""


def build_result(
    selection: Selection, compact: Collection[str], session_id: str
) -> RetrievalResult:
    return RetrievalResult(
        tools=[_as_dict(capability, compact) for capability in selection.bound],
        retrieved_tools=[
            match.capability.to_dict() | {"rank": rank, "score": float(match.score)}
            for rank, match in enumerate(selection.chosen, 1)
        ],
        tool_ids=[capability.capability_id for capability in selection.bound],
        session_id=session_id,
        turn=selection.turn,
    )


def _as_dict(capability: Capability, compact: Collection[str]) -> dict[str, Any]:
    if capability.capability_id not in compact:
        return capability.to_dict()
    view = schema.render(capability, "compact")
    shorter = {"description": view.description, "input_schema": view.input_schema}
    return capability.model_copy(update=shorter).to_dict()
