"""`langchain-octopus inspect`."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from langchain_octopus.capability import Capability
from langchain_octopus.cli import options, stored
from langchain_octopus.cli.findings import differences
from langchain_octopus.cli.output import answer, count, facts, plain, table, verbatim
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.index.generation import Hint
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.index.trust.quarantine import quarantined
from langchain_octopus.schema.views import render

ViewName = Literal["full", "compact", "line"]
_VIEWS: dict[str, ViewName] = {"full": "full", "compact": "compact", "line": "line"}
_COUNTS = ("usable", "repaired", "quarantined", "rejected", "tokens")


def inspect_command(
    tool: Annotated[
        str | None, typer.Argument(help="A tool's id or bound name. Without it, an overview.")
    ] = None,
    index_path: options.IndexPath = None,
    view: Annotated[
        str, typer.Option(metavar="VIEW", help="How to show the tool: full, compact or line.")
    ] = "full",
    source: Annotated[
        str | None, typer.Option(metavar="ID", help="List this source's tools.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show what the index holds, or one tool as a model sees it."""
    if view not in _VIEWS:
        raise ConfigurationError("--view takes full, compact or line.")
    if tool is not None and source is not None:
        raise ConfigurationError("Name a tool or a --source, not both.")
    snapshot = stored.read_snapshot(index_path)
    generation = snapshot.generation
    if tool is not None:
        key = stored.tool_id(generation, tool)
        found = next(c for c in generation.capabilities if c.capability_id == key)
        _tool(snapshot, found, _VIEWS[view], as_json)
    elif source is not None:
        stored.require_known("source", [source], stored.source_ids(generation))
        tools = [c for c in generation.capabilities if c.source_id == source]
        rows = (
            (
                c.capability_id,
                plain(_status(c), "red") if c.reasons else render(c, "line").description,
            )
            for c in tools
        )
        answer(as_json, [c.to_dict() for c in tools], table(source, rows, limit=None))
    else:
        _overview(snapshot, options.index_folder(index_path), as_json)


def _overview(snapshot: Snapshot, folder: Path, as_json: bool) -> None:
    manifest = snapshot.generation.manifest
    sources: dict[str, Counter[str]] = {}
    for c in snapshot.generation.capabilities:
        counts = sources.setdefault(c.source_id, Counter(dict.fromkeys(_COUNTS, 0)))
        if c.reasons:
            counts[_status(c)] += 1
        else:
            counts.update(usable=1, repaired=int(bool(c.repairs)), tokens=render(c).tokens)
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
    summary = facts(
        ("Index", str(folder)),
        ("Model", f"{manifest.model.name or 'unnamed'}, {dimensions} dimensions"),
        ("Tools", f"{len(snapshot.capabilities):,} usable, about {tokens:,} tokens in all"),
        ("Hints", f"for {count(len(snapshot.generation.hints), 'tool')}"),
        ("Settings", ", ".join(f"{k} {'on' if on else 'off'}" for k, on in settings.items())),
        *([("Trusted", ", ".join(trusted))] if trusted else []),
    )
    rows = ((name, *(f"{n[k]:,}" if n[k] else "-" for k in _COUNTS)) for name, n in sources.items())
    columns = (f">{name.capitalize()}" for name in _COUNTS)
    answer(as_json, value, summary, table("Sources", rows, "Source", *columns, limit=None))


def _tool(snapshot: Snapshot, tool: Capability, view: ViewName, as_json: bool) -> None:
    key, shown = tool.capability_id, render(tool, view)
    targets = snapshot.prerequisites.targets.get(snapshot.row_of.get(key, -1), ())
    needs = [snapshot.capabilities[row].capability_id for row in targets]
    waiting = {key: quarantined(snapshot.generation)[key]} if tool.quarantined else {}
    hint = snapshot.generation.hints.get(key, Hint())
    value = {
        "capability": tool.to_dict(),
        "view": {**asdict(shown), "tokens": shown.tokens},
        "prerequisites": needs,
        "hints": hint.model_dump(mode="json"),
        "quarantine": waiting[key].model_dump(mode="json") if waiting else None,
    }
    rows = {
        "Id": key,
        "Bound as": tool.bound_name,
        "Source": f"{tool.source_id} {tool.mcp_url or ''}",
        "Status": "; ".join([_status(tool), *tool.reasons, *["read-only"] * tool.read_only]),
        "Tokens": f"about {shown.tokens:,} in the {view} view",
        "Needs first": ", ".join(needs),
        "Used with": ", ".join(hint.needs),
        "Description": shown.description,
    }
    schema = json.dumps(shown.input_schema, indent=2, ensure_ascii=False).split("\n")
    repairs = ((repair.code, repair.path, repair.detail) for repair in tool.repairs)
    answer(
        as_json,
        value,
        *differences(waiting),
        facts(*((label, text) for label, text in rows.items() if text)),
        *(map(verbatim, ["", *schema] if shown.input_schema else [])),
        table("Example requests", ([example] for example in hint.examples)),
        table("Repairs", repairs, "Repair", "Where", "Detail", style="yellow", limit=None),
    )


def _status(tool: Capability) -> str:
    return "quarantined" if tool.quarantined else tool.status
