"""`return_direct` for the catalog: `create_agent` honours it only for tools that it was given."""

from collections.abc import Sequence
from itertools import takewhile

from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.types import Command

_MARK = "return_direct"


def mark_final(outcome: object) -> None:
    """Note on a tool's result that it needs no answer from the model."""
    if isinstance(outcome, ToolMessage) and outcome.status != "error":
        outcome.response_metadata[_MARK] = True
    elif isinstance(outcome, Command) and isinstance(outcome.update, dict):
        mark_final(outcome.update.get("messages"))
    elif isinstance(outcome, list):
        for item in outcome:
            mark_final(item)


def ends_turn(messages: Sequence[BaseMessage]) -> bool:
    """Whether `messages` end in tool results, all of them final."""
    results = list(takewhile(lambda m: isinstance(m, ToolMessage), reversed(messages)))
    return bool(results) and all(result.response_metadata.get(_MARK) for result in results)
