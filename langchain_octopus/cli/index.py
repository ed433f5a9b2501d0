"""`langchain-octopus index`."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import RenderableType

from langchain_octopus.capability import CapabilityUpdateReport
from langchain_octopus.cli import options, stored
from langchain_octopus.cli.findings import problems
from langchain_octopus.cli.output import (
    ExitCode,
    answer,
    count,
    facts,
    fail,
    names_by_source,
    note,
    showing_the_report,
    table,
)
from langchain_octopus.errors import ConfigurationError, IndexNotFoundError
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.build import compare
from langchain_octopus.index.generation import Generation
from langchain_octopus.index.storage.damage import DamagedIndexError
from langchain_octopus.sources import source_for_file

_NAMES_PER_SOURCE = 3


def index_command(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="MCP configs, or JSON files of tool definitions."),
    ] = None,
    index_path: options.IndexPath = None,
    model: options.Model = None,
    pin: Annotated[
        bool | None, typer.Option(help="Quarantine any tool whose definition changes.")
    ] = None,
    strict: Annotated[
        bool | None, typer.Option(help="Reject definitions that need repair.")
    ] = None,
    trust: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Do not screen this source's text.")
    ] = None,
    distrust: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Screen this source's text again.")
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Remove this source's tools.")
    ] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Embed every tool again, as for a new --model.")
    ] = False,
    hints: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your hints, in place of those you gave before."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Create or update the index, and show what changed."""
    verdicts = dict.fromkeys(trust or (), True) | dict.fromkeys(distrust or (), False)
    has_settings = any(setting is not None for setting in (pin, strict, hints))
    if not (files or verdicts or remove or rebuild or has_settings):
        raise ConfigurationError("Name the files to index: `langchain-octopus index mcp.json`")
    folder = options.index_folder(index_path)
    sources = [source_for_file(file) for file in dict.fromkeys(files or ())]
    old = _existing(folder, may_create=bool(files), may_replace=rebuild)
    stored.require_known("source", remove or (), stored.source_ids(old) if old else ())
    index = OctopusIndex.from_sources(
        sources,
        folder,
        embedding_provider=options.make_embeddings(model),
        trust=stored.trust_verdicts(folder, old) | verdicts if verdicts else None,
        pin=pin,
        strict=strict,
        hints=hints,
    )

    async def steps() -> list[CapabilityUpdateReport]:
        done = [await index.rebuild()] if rebuild and old else []
        done += [await index.remove_source(source) for source in dict.fromkeys(remove or ())]
        if files:
            note(f"Listing the tools of {', '.join(file.name for file in files)}...")
            done.append(await (index.update() if old else index.create()))
        return done

    with index, stored.advising(folder), showing_the_report():
        # Approving nothing stores the settings alone. Inside the loop, Ctrl-C would not stop it.
        reports = asyncio.run(steps()) or [index.approve()]
    new = index.snapshot(refresh=False).generation
    report = compare(old, new, sum(step.embedded_count for step in reports))
    report = report.model_copy(update={"failed_sources": reports[-1].failed_sources})
    summary = [("Index", str(folder)), ("Tools", _summary(report))]
    if new.hints or hints:
        summary.append(("Hints", f"for {count(len(new.hints), 'tool')}"))
    answer(
        as_json,
        {"index_path": str(folder), **report.model_dump(mode="json")},
        *_changes(report, old, new),
        *problems(report),
        table("Failed sources", report.failed_sources.items(), style="red"),
        "",
        facts(*summary),
    )
    for source in sorted(verdicts.keys() - stored.source_ids(new)):
        note(f"The index has no source {source!r} to trust or distrust.", "Warning", "yellow")
    if report.failed_sources:
        failed = count(len(report.failed_sources), "source")
        fail(
            f"{failed} failed. Earlier tools are kept, and the rest is indexed.",
            ExitCode.CHECK_FAILED,
        )


def _existing(folder: Path, *, may_create: bool, may_replace: bool) -> Generation | None:
    try:
        return stored.read_generation(folder)
    except (IndexNotFoundError, DamagedIndexError) as error:
        if may_create and (may_replace or isinstance(error, IndexNotFoundError)):
            return None
        raise


def _changes(
    report: CapabilityUpdateReport, old: Generation | None, new: Generation
) -> Iterator[RenderableType]:
    tools = {c.capability_id: c for c in (*(old.capabilities if old else ()), *new.capabilities)}
    for title, style, ids in (
        ("Added", "green", report.added),
        ("Changed", "yellow", report.changed),
        ("Removed", "red", report.removed),
    ):
        by_source = names_by_source(tools[key] for key in ids)
        rows = [(source, _some(names)) for source, names in by_source.items()]
        yield table(title, rows, style=style, total=len(ids))


def _some(names: list[str]) -> str:
    more = len(names) - _NAMES_PER_SOURCE
    return ", ".join(names[:_NAMES_PER_SOURCE]) + (f" and {more:,} more" if more > 0 else "")


def _summary(report: CapabilityUpdateReport) -> str:
    counts = {
        "added": len(report.added),
        "changed": len(report.changed),
        "removed": len(report.removed),
        "embedded": report.embedded_count,
    }
    done = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    return f"{report.tool_count:,} usable ({done or 'no tool changed'})"
