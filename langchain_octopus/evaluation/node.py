"""Our own node as a contestant."""

from collections.abc import Sequence
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, HumanMessage

from langchain_octopus.evaluation.protocol import Binding
from langchain_octopus.graph.events import EVENT
from langchain_octopus.graph.selector import OctopusToolSelector
from langchain_octopus.graph.state import KEY


class NodeContestant:
    """Runs a selector as a graph would, whatever options it was given."""

    def __init__(self, selector: OctopusToolSelector) -> None:
        self._selector = selector
        self.state: dict[str, Any] = {}

    def reset(self) -> None:
        self.state = {}

    def select(self, messages: Sequence[BaseMessage]) -> Binding:
        listener = _Listener()
        self.state["messages"] = messages
        self.state |= self._selector.invoke(self.state, {"callbacks": [listener]})
        tools = {}
        for tool in self._selector.active_tools(self.state):
            if tool.metadata and "capability_id" in tool.metadata:
                tools[tool.metadata["capability_id"]] = tool.name
        return Binding(tools, listener.event, self.state[KEY].get("compact", ()))


def warm_up(selector: OctopusToolSelector) -> None:
    """Load the models, so that the first step's latency does not count it."""
    NodeContestant(selector).select([HumanMessage("Load the models")])


class _Listener(BaseCallbackHandler):
    def __init__(self) -> None:
        self.event: dict[str, Any] = {}

    def on_custom_event(self, name: str, data: Any, **kwargs: Any) -> None:
        if name == EVENT:
            self.event = data
