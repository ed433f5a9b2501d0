"""Shows each selection in the graph's stream and to callbacks."""

from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import (
    get_async_callback_manager_for_config,
    get_callback_manager_for_config,
)

from langchain_octopus.graph.scoping import graph_runtime
from langchain_octopus.selection.selection import Selection

EVENT = "octopus_selection"


def announce(selection: Selection | None, config: RunnableConfig | None = None) -> None:
    if selection is not None:
        manager = get_callback_manager_for_config(ensure_config(config))
        manager.on_custom_event(EVENT, _streamed(selection), run_id=manager.parent_run_id)


async def aannounce(selection: Selection | None, config: RunnableConfig | None = None) -> None:
    if selection is not None:
        manager = get_async_callback_manager_for_config(ensure_config(config))
        await manager.on_custom_event(EVENT, _streamed(selection), run_id=manager.parent_run_id)


def _streamed(selection: Selection) -> dict[str, Any]:
    event = {"type": EVENT, **selection.to_dict()}
    if runtime := graph_runtime():
        runtime.stream_writer(event)
    return event
