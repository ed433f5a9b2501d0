"""What `langchain-octopus inspect` prints: the index, one source, or one tool."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from langchain_octopus.capability import Capability
from langchain_octopus.cli import stored
from langchain_octopus.cli.findings import describe_quarantine
from langchain_octopus.cli.options import ViewName
from langchain_octopus.cli.output import (
    Cell,
    count,
    key_values,
    plain,
    print_result,
    table,
    verbatim,
)
from langchain_octopus.index.generation import Hint
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.index.trust.quarantine import quarantined
from langchain_octopus.schema.views import render

_COUNTS = ("usable", "repaired", "quarantined", "rejected", "tokens")
_SWITCH = {True: "on", False: "off"}


def print_overview(snapshot: Snapshot, folder: Path, as_json: bool) -> None:
    """Print the settings of the index, and the counts of each source."""
    manifest = snapshot.generation.manifest
    sources = _count_by_source(snapshot.generation.capabilities)
    tokens = sum(counts["tokens"] for counts in sources.values())
    trusted = [source for source, verdict in manifest.trust.sources.items() if verdict]
    settings = {"pin": manifest.trust.pin, "strict": manifest.trust.strict}
    dimensions = len(manifest.model.probe)
    value: dict[str, Any] = {
        "index_path": str(folder),
        "model": manifest.model.name,
        "dimensions": dimensions,
        "tool_count": len(snapshot.capabilities),
        "hinted_count": len(snapshot.generation.hints),
        "tokens": tokens,
        **settings,
        "trust": manifest.trust.sources,
        "sources": sources,
    }
    switches = (f"{name} {_SWITCH[is_on]}" for name, is_on in settings.items())
    summary = [
        ("Index", str(folder)),
        ("Model", f"{manifest.model.name or 'unnamed'}, {dimensions} dimensions"),
        ("Tools", f"{len(snapshot.capabilities):,} usable, about {tokens:,} tokens in all"),
        ("Hints", f"for {count(len(snapshot.generation.hints), 'tool')}"),
        ("Settings", ", ".join(switches)),
    ]
    if trusted:
        summary.append(("Trusted", ", ".join(trusted)))
    rows = ((name, *map(_number, counts.values())) for name, counts in sources.items())
    columns = (f">{name.capitalize()}" for name in _COUNTS)
    print_result(
        as_json, value, key_values(*summary), table("Sources", rows, "Source", *columns, limit=None)
    )


def print_source(snapshot: Snapshot, source: str, as_json: bool) -> None:
    """Print a line for each tool of `source`."""
    stored.require_known("source", [source], stored.source_ids(snapshot.generation))
    tools = [tool for tool in snapshot.generation.capabilities if tool.source_id == source]
    rows = ((tool.capability_id, _one_line(tool)) for tool in tools)
    print_result(as_json, [tool.to_dict() for tool in tools], table(source, rows, limit=None))


def print_tool(snapshot: Snapshot, name: str, view: ViewName, as_json: bool) -> None:
    """Print the tool with this id or bound name as a model sees it, with its hints and repairs."""
    key = stored.tool_id(snapshot.generation, name)
    tool = next(c for c in snapshot.generation.capabilities if c.capability_id == key)
    shown = render(tool, view)
    targets = snapshot.prerequisites.targets.get(snapshot.row_of.get(key, -1), ())
    needs = [snapshot.capabilities[row].capability_id for row in targets]
    hint = snapshot.generation.hints.get(key, Hint())
    value = {
        "capability": tool.to_dict(),
        "view": {**asdict(shown), "tokens": shown.tokens},
        "prerequisites": needs,
        "hints": hint.model_dump(mode="json"),
        "quarantine": None,
    }
    waiting = {}
    if tool.quarantined:
        waiting[key] = quarantined(snapshot.generation)[key]
        value["quarantine"] = waiting[key].model_dump(mode="json")
    status = [_status(tool), *tool.reasons]
    if tool.read_only:
        status.append("read-only")
    rows = {
        "Id": key,
        "Bound as": tool.bound_name,
        "Source": f"{tool.source_id} {tool.mcp_url or ''}",
        "Status": "; ".join(status),
        "Tokens": f"about {shown.tokens:,} in the {view} view",
        "Needs first": ", ".join(needs),
        "Used with": ", ".join(hint.needs),
        "Description": shown.description,
    }
    schema = []
    if shown.input_schema:
        schema = ["", *json.dumps(shown.input_schema, indent=2, ensure_ascii=False).split("\n")]
    repairs = ((repair.code, repair.path, repair.detail) for repair in tool.repairs)
    print_result(
        as_json,
        value,
        *describe_quarantine(waiting),
        key_values(*((label, text) for label, text in rows.items() if text)),
        *map(verbatim, schema),
        table("Example requests", ([example] for example in hint.examples)),
        table("Repairs", repairs, "Repair", "Where", "Detail", style="yellow", limit=None),
    )


def _count_by_source(tools: Iterable[Capability]) -> dict[str, dict[str, int]]:
    sources: dict[str, dict[str, int]] = {}
    for tool in tools:
        counts = sources.setdefault(tool.source_id, dict.fromkeys(_COUNTS, 0))
        if tool.reasons:
            counts[_status(tool)] += 1
            continue
        counts["usable"] += 1
        counts["repaired"] += bool(tool.repairs)
        counts["tokens"] += render(tool).tokens
    return sources


def _status(tool: Capability) -> str:
    if tool.quarantined:
        return "quarantined"
    return tool.status


def _one_line(tool: Capability) -> Cell:
    if tool.reasons:
        return plain(_status(tool), "red")
    return render(tool, "line").description


def _number(value: int) -> str:
    return f"{value:,}" if value else "-"
