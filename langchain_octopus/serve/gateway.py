"""Finds and runs the index's tools for a remote client, within one scope."""

import asyncio
import logging
from typing import Any
from uuid import uuid4

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.tools.base import get_all_basemodel_annotations

from langchain_octopus._core.redaction import redact_urls
from langchain_octopus.capability import FIND_TOOLS, Capability
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.experience.experience import Experience, checked_experience
from langchain_octopus.index import OctopusIndex
from langchain_octopus.selection.engine import Engine
from langchain_octopus.selection.policy import SelectionPolicy
from langchain_octopus.selection.scope import Scope
from langchain_octopus.sources.descriptors import Descriptor

logger = logging.getLogger(__name__)


class Gateway:
    """Finds and runs tools. It looks for a newer index on each request, to heed a quarantine."""

    def __init__(
        self,
        index: OctopusIndex,
        scope: Scope | None,
        policy: SelectionPolicy | None,
        experience: Experience | None = None,
    ) -> None:
        if not (
            isinstance(index, OctopusIndex)
            and isinstance(scope, Scope | None)
            and isinstance(policy, SelectionPolicy | None)
        ):
            raise ConfigurationError(
                "serve_mcp takes an OctopusIndex, a Scope as scope= (not a function), and a "
                "SelectionPolicy as policy=."
            )
        self._index = index
        self._policy = policy or SelectionPolicy()
        self._experience = checked_experience(experience)
        self.scope = scope or Scope()

    async def find(self, query: str, limit: int) -> list[Capability]:
        snapshot = await asyncio.to_thread(self._index.snapshot)
        engine = Engine(snapshot, self._policy, self.scope, self._experience)
        found = await asyncio.to_thread(engine.search, query, limit)
        return [match.capability for match in found]

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolMessage:
        """Run a tool. Any failure is a message with `status="error"`."""
        tool = await asyncio.to_thread(self._tool, name)
        if tool is None:
            # One answer for forbidden, quarantined and invented tools, so that it reveals nothing.
            return _failure(f"That tool is not available. Search with {FIND_TOOLS}.")
        hidden = _injected_arguments(tool) & arguments.keys()
        if hidden:
            return _failure(f"The tool takes no argument {min(hidden)!r}.")
        call = {"type": "tool_call", "id": uuid4().hex, "name": name, "args": arguments}
        try:
            outcome = await tool.ainvoke(call)
        except Exception as error:
            logger.warning("The tool %r raised %s", name, type(error).__name__)
            return _failure(redact_urls(f"{type(error).__name__}: {error}"))
        if not isinstance(outcome, ToolMessage):
            return _failure("The tool ran, but gave a result that only a graph can use.")
        return outcome

    def _tool(self, name: str) -> BaseTool | None:
        capability = self._index.snapshot().by_name.get(name)
        if capability is None or not self.scope.allows(capability):
            return None
        return self._index.descriptor(capability)


def _injected_arguments(tool: BaseTool) -> set[str]:
    """Name the arguments that a Python tool expects from its host, which no client may supply."""
    if not isinstance(tool, Descriptor) or isinstance(tool.implementation.args_schema, dict):
        return set()
    return get_all_basemodel_annotations(tool.get_input_schema()).keys() - tool.args.keys()


def _failure(text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id="", status="error")
