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

    Example:
        ```python
        class Weather:
            origin = "weather"

            async def discover(self):
                forecast = {"name": "get_forecast", "description": "Get a city's forecast."}
                return CapabilityDiscoveryResult([forecast], successful_sources=["weather"])
        ```
    """

    async def discover(self) -> CapabilityDiscoveryResult:
        """List the tools. Raising keeps every tool that this source gave before."""
        ...


@runtime_checkable
class ToolProvider(Protocol):
    """A source that can also run the tools it lists.

    Example:
        ```python
        class RunnableWeather(Weather):
            def tool_for(self, capability):
                return {"get_forecast": get_forecast}.get(capability.name)
        ```
    """

    def tool_for(self, capability: Capability) -> BaseTool | None:
        """Return the tool that runs a capability, without contacting anything.

        Args:
            capability: A tool that this source listed, perhaps in another process. On a loaded
                index it may be that of another source of the same class.

        Returns:
            The tool, or `None` if it is not this source's.
        """
        ...
