"""`langchain-octopus select`."""

import io
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from langchain_octopus.cli import options
from langchain_octopus.cli.output import key_values, note, print_result, show, show_json
from langchain_octopus.errors import ConfigurationError


def select_command(
    request: Annotated[
        str | None,
        typer.Argument(metavar="[REQUEST]", help="A user's message. Without it, stdin is read."),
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
    from langchain_octopus.cli import stored
    from langchain_octopus.cli.selection_tables import (
        describe_cost,
        describe_selection,
        describe_turn,
    )
    from langchain_octopus.selection.engine import Engine
    from langchain_octopus.selection.turn_input import TurnInput
    from langchain_octopus.selection.working_set import WorkingSet

    if tenant is not None and not use_experience:
        raise ConfigurationError("--tenant says whose experience to use. Add --experience.")
    scope = options.make_scope(mcp_urls, sources, read_only, tools, exclude, tenant)
    policy = options.make_policy(
        classic=classic,
        min_probability=min_probability,
        max_per_intent=max_per_intent,
        max_active=max_active,
        max_tokens=max_tokens,
        ttl=ttl,
    )
    index = stored.open_index(index_path, model)
    snapshot = index.snapshot()
    stored.check_scope(scope, snapshot)
    working_set = WorkingSet()
    messages = _read_messages() if request is None else [request]
    with stored.open_experience(index, use_experience) as experience:
        engine = Engine(snapshot, policy, scope, experience)
        for text in messages:
            selection, working_set = engine.decide([TurnInput(request=text)], working_set)
            cost = describe_cost(selection, snapshot, working_set)
            if request is not None:
                print_result(
                    as_json,
                    selection.to_dict(),
                    *describe_selection(selection),
                    "",
                    key_values(cost),
                )
            elif as_json:
                show_json(selection.to_dict(), indent=None)
            else:
                show(key_values(*describe_turn(selection, snapshot, text), cost), "")


def _read_messages() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    interactive = sys.stdin.isatty()
    if interactive:
        note("Type a message and press Enter. Ctrl-D ends the conversation.")
    while True:
        if interactive:
            typer.echo("> ", nl=False, err=True)
        line = sys.stdin.readline()
        if not line:
            return
        if line.strip():
            yield line.strip()
