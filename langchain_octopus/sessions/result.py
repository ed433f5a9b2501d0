"""What a turn gives the host."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from langchain_octopus import schema
from langchain_octopus.capability import Capability
from langchain_octopus.selection.selection import Selection


@dataclass(frozen=True)
class RetrievalResult:
    """The tools of one turn. The dicts are copies, which the caller may change."""

    tools: list[dict[str, Any]]
    """The tools to bind: this turn's, and those kept from earlier ones, in a stable order."""
    retrieved_tools: list[dict[str, Any]]
    """This turn's, best first, each with its `rank` (from 1) and `score`."""
    tool_ids: list[str]
    """The capability ids of `tools`."""
    session_id: str
    turn: int


def render(selection: Selection, compact: Collection[str], session_id: str) -> RetrievalResult:
    return RetrievalResult(
        tools=[_shown(c) if c.capability_id in compact else c.to_dict() for c in selection.bound],
        retrieved_tools=[
            match.capability.to_dict() | {"rank": rank, "score": float(match.score)}
            for rank, match in enumerate(selection.chosen, 1)
        ],
        tool_ids=[capability.capability_id for capability in selection.bound],
        session_id=session_id,
        turn=selection.turn,
    )


def _shown(capability: Capability) -> dict[str, Any]:
    view = schema.render(capability, "compact")
    shorter = {"description": view.description, "input_schema": view.input_schema}
    return capability.model_copy(update=shorter).to_dict()
