"""What the index asks of a source."""

from typing import Protocol, runtime_checkable

from langchain_core.tools import BaseTool

from langchain_octopus.capability import Capability, CapabilityDiscoveryResult


@runtime_checkable
class CapabilitySource(Protocol):
    """Anything that can list tools.

    A source may also have:

    - `origin`, a string that identifies it from one process to the next, such as a digest of
      its file's path. Source ids that it used to report and no longer does are then removed.
    - `trusted`, a bool or a function of a capability. Without it, the source is not trusted.
    - `tool_for`, to run its tools; see `ToolProvider`.
    - `close()`, which `OctopusIndex.close` calls.
    """

    async def discover(self) -> CapabilityDiscoveryResult:
        """List the tools. Raising keeps every tool that this source gave before."""
        ...


@runtime_checkable
class ToolProvider(Protocol):
    """A source that can also run the tools it lists."""

    def tool_for(self, capability: Capability) -> BaseTool | None:
        """The tool that runs `capability`, or `None` if it is not this source's.

        It is asked only about tools that this source listed, but also on a loaded index, without
        `discover`, and it must contact nothing.
        """
        ...
