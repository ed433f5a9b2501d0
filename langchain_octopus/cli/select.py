"""`langchain-octopus select`."""

import io
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Annotated

import typer
from rich.console import RenderableType
from rich.text import Text

from langchain_octopus.cli import options, stored
from langchain_octopus.cli.output import (
    answer,
    facts,
    names_by_source,
    note,
    plain,
    show,
    show_json,
    table,
)
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.experience import Experience
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.engine import Engine
from langchain_octopus.selection.scope import Scope, warn_of_source_names
from langchain_octopus.selection.selection import Match, Selection
from langchain_octopus.selection.turn_input import TurnInput
from langchain_octopus.selection.working_set import WorkingSet

_EXCERPT = 200


def select_command(
    request: Annotated[
        str | None,
        typer.Argument(metavar="[REQUEST]", help="What a user asks. Else, a turn a line of stdin."),
    ] = None,
    index_path: options.IndexPath = None,
    model: options.Model = None,
    use_experience: options.UseExperience = False,
    tenant: options.Tenant = None,
    as_json: options.Json = False,
    sources: options.Sources = None,
    mcp_urls: options.McpUrls = None,
    tools: options.Tools = None,
    exclude: options.Exclude = None,
    read_only: options.ReadOnly = False,
    classic: options.Classic = False,
    min_probability: options.MinProbability = None,
    max_per_intent: options.MaxPerIntent = None,
    max_active: options.MaxActive = None,
    max_tokens: options.MaxTokens = None,
    ttl: options.Ttl = None,
) -> None:
    """Show the tools that a request binds and why, or hold a conversation."""
    if tenant is not None and not use_experience:
        raise ConfigurationError("--tenant says whose experience to use. Add --experience.")
    scope = Scope(mcp_urls or None, sources or None, read_only, tenant, tools or None, exclude)
    policy = options.make_policy(
        classic=classic,
        min_probability=min_probability,
        max_per_intent=max_per_intent,
        max_active=max_active,
        max_tokens=max_tokens,
        ttl=ttl,
    )
    index = stored.open_index(index_path, model)
    snapshot, held = index.snapshot(), WorkingSet()
    stored.require_known("source", sources or (), stored.source_ids(snapshot.generation))
    warn_of_source_names(scope, snapshot.capabilities)
    with Experience(index) if use_experience else nullcontext() as experience:
        engine = Engine(snapshot, policy, scope, experience)
        for text in _messages() if request is None else [request]:
            selection, held = engine.decide([TurnInput(request=text)], held)
            cost = _cost(selection, snapshot, held)
            if request is not None:
                answer(as_json, selection.to_dict(), *_explained(selection), "", facts(cost))
            elif as_json:
                show_json(selection.to_dict(), indent=None)
            else:
                show(facts(*_changes(selection, snapshot, text), cost), "")


def _messages() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    if interactive := sys.stdin.isatty():
        note("Type a message and press Enter. Ctrl-D ends the conversation.")
    while True:
        if interactive:
            typer.echo("> ", nl=False, err=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()


def _explained(selection: Selection) -> Iterator[RenderableType]:
    numbers = {intent: str(number) for number, intent in enumerate(selection.intents, 1)}
    yield table("Intents", ((n, plain(text, limit=_EXCERPT)) for text, n in numbers.items()))
    columns = "Tool", ">Chance", ">Intent", "Why"
    for title, style, matches in (
        ("Chosen", "green", selection.chosen),
        ("Near misses", "yellow", selection.near_misses),
    ):
        rows = [
            (m.capability.capability_id, f"{m.score:.1%}", numbers.get(m.intent, ""), _why(m))
            for m in matches
        ]
        yield table(title, rows, *columns, style=style, limit=None)


def _why(match: Match) -> str:
    if not match.reasons:  # a cut chose it, by these scores alone
        scores = {"meaning": match.similarity, "words": match.keyword, "past use": match.experience}
        return ", ".join(f"{name} {value:.2f}" for name, value in scores.items() if round(value, 2))
    reasons = list(match.reasons)[:2]
    if match.needed_by:
        reasons.append(f"needed by {match.needed_by}")
    if match.experience > 0:
        reasons.append("past use")
    features = [f"{name} {value:+.1f}" for name, value in list(match.features.items())[:2]]
    return "; ".join(filter(None, [", ".join(reasons), ", ".join(features)]))


def _changes(selection: Selection, snapshot: Snapshot, text: str) -> Iterator[tuple[str, Text]]:
    yield f"Turn {selection.turn:<2}", plain(text, "bold", limit=_EXCERPT)
    kept = [c.capability_id for c in selection.bound if c.capability_id not in selection.added]
    for label, style, ids in (
        ("Added", "green", selection.added),
        ("Kept", "", kept),
        ("Evicted", "red", selection.evicted),
    ):
        sources = names_by_source(snapshot.by_id[key] for key in ids).items()
        for at, (source, names) in enumerate(sources):
            line = Text.assemble(plain(source, "bold"), ": ", plain(", ".join(names)), style=style)
            yield "" if at else label, line


def _cost(selection: Selection, snapshot: Snapshot, held: WorkingSet) -> tuple[str, str]:
    ids = [capability.capability_id for capability in selection.bound]
    tokens = sum(snapshot.tokens(key, key in held.compact) for key in ids)
    whole = sum(snapshot.tokens(key, False) for key in snapshot.by_id)
    degraded = "; ranked by keywords alone" if selection.keywords_only else ""
    tools = f"{len(ids)} of {len(snapshot.by_id):,} tools"
    return "Bound", f"{tools}, about {tokens:,} of {whole:,} tokens{degraded}"
