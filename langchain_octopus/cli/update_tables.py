"""What `langchain-octopus index` changed, for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from langchain_octopus.capability import Capability, CapabilityUpdateReport
from langchain_octopus.cli.output import names_by_source, table
from langchain_octopus.index.generation import Generation

_NAMES_PER_SOURCE = 3


def describe_changes(
    report: CapabilityUpdateReport, old: Generation | None, new: Generation
) -> Iterator[RenderableType]:
    """List the tools that were added, changed and removed, by source."""
    tools: dict[str, Capability] = {}
    for generation in filter(None, [old, new]):
        tools |= {tool.capability_id: tool for tool in generation.capabilities}
    for title, style, ids in (
        ("Added", "green", report.added),
        ("Changed", "yellow", report.changed),
        ("Removed", "red", report.removed),
    ):
        by_source = names_by_source(tools[key] for key in ids)
        rows = [(source, _abbreviate(names)) for source, names in by_source.items()]
        yield table(title, rows, style=style, total=len(ids))


def summarize(report: CapabilityUpdateReport) -> str:
    """Say in one line how many tools there are, and how many changed."""
    counts = {
        "added": len(report.added),
        "changed": len(report.changed),
        "removed": len(report.removed),
        "embedded": report.embedded_count,
    }
    done = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    return f"{report.tool_count:,} usable ({done or 'no tool changed'})"


def _abbreviate(names: list[str]) -> str:
    text = ", ".join(names[:_NAMES_PER_SOURCE])
    if len(names) > _NAMES_PER_SOURCE:
        text += f" and {len(names) - _NAMES_PER_SOURCE:,} more"
    return text
