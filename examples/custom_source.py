"""Index tools from a system of your own, and follow its changes."""

import asyncio

from langchain_octopus import Capability, CapabilityDiscoveryResult, OctopusIndex


class SavedReports:
    """Offers each saved report as a tool. A source needs only `discover`."""

    def __init__(self, reports: dict[str, str]) -> None:
        self.reports = reports
        self.online = True

    async def discover(self) -> CapabilityDiscoveryResult:
        if not self.online:
            return CapabilityDiscoveryResult(tools=[], failed_sources={"reports": "no answer"})
        tools = [{"name": name, "description": text} for name, text in self.reports.items()]
        return CapabilityDiscoveryResult(tools=tools, successful_sources=["reports"])


def run_report(capability: Capability, arguments: dict) -> str:
    return f"Ran {capability.name}"


async def main() -> None:
    source = SavedReports(
        {
            "late_deliveries": "List the orders that arrived after the promised date.",
            "best_sellers": "Rank products by units sold.",
        }
    )
    index = OctopusIndex.from_sources([source], executor=run_report)
    print("Created:", (await index.create()).added)

    source.reports["low_stock"] = "List the products that are about to run out."
    del source.reports["best_sellers"]
    report = await index.update()
    print(f"Added {report.added}, removed {report.removed}, embedded {report.embedded_count}")

    source.online = False
    report = await index.update()
    print(f"Failed: {report.failed_sources}. Still serving {report.tool_count} tools")

    [best] = await index.as_retriever(k=1).ainvoke("What are we running out of?")
    print(await index.get_tool(best.id).ainvoke({}))


asyncio.run(main())
