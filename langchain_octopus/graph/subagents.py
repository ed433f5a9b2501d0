"""Warns of the one way in which a deep agent's subagents get past its scope."""

import logging
from collections.abc import Sequence

from langchain_core.tools import BaseTool

from langchain_octopus.graph.settings import AnyTool, SelectorSettings

logger = logging.getLogger(__name__)


class SubagentWarning:
    """deepagents hands `tools=` to its subagents without the middleware that guards them."""

    def __init__(self, settings: SelectorSettings) -> None:
        self._settings = settings
        self._is_given = False

    def check(self, registered: Sequence[AnyTool]) -> None:
        """Warn once if an agent with these tools can delegate, and some are the catalog's."""
        if self._is_given or not any(map(_delegates, registered)):
            return
        if any(map(self._settings.capability_of, registered)):
            self._is_given = True
            logger.warning(
                "The catalog's tools were passed to create_deep_agent(tools=...). Any subagent "
                "without OctopusMiddleware, as the default general-purpose one is, can run them "
                "whatever the scope or the quarantine says. Leave them out of tools=, and give "
                "the middleware to each subagent, the general-purpose one included."
            )


def _delegates(tool: AnyTool) -> bool:
    return isinstance(tool, BaseTool) and tool.name == "task" and "subagent_type" in tool.args
