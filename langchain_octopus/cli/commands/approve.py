"""`langchain-octopus approve`."""

import sys
from typing import Annotated

import typer

from langchain_octopus.cli import options
from langchain_octopus.cli.output import count, plain, print_result, show
from langchain_octopus.errors import ConfigurationError


def approve_command(
    tools: Annotated[list[str], typer.Argument(metavar="ID...", help="Tools in quarantine.")],
    index_path: options.IndexPath = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, on a terminal.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show why tools are in quarantine, and release them."""
    from langchain_octopus.cli import stored
    from langchain_octopus.cli.findings import describe_quarantine
    from langchain_octopus.index.trust.quarantine import quarantined

    index = stored.open_without_model(index_path)
    generation = index.snapshot(refresh=False).generation
    waiting = quarantined(generation)
    chosen = {}
    for tool in tools:
        key = stored.tool_id(generation, tool)
        if key not in waiting:
            raise ConfigurationError(
                f"{key!r} is not in quarantine. `langchain-octopus audit` lists the tools that are."
            )
        chosen[key] = waiting[key]
    if not as_json:
        show(*describe_quarantine(chosen))
        if sys.stdin.isatty() and not yes:
            typer.confirm(f"Approve {count(len(chosen), 'tool')}?", abort=True, err=True)
    with stored.muted_index_warnings():
        report = index.approve(*chosen)
    # An update may have changed one since it was shown, and then it stays in quarantine.
    released = {}
    for key, entry in chosen.items():
        if key not in report.quarantined:
            released[key] = entry.model_dump(mode="json")
    print_result(
        as_json,
        {"approved": released, "quarantined": list(report.quarantined)},
        plain(f"Approved {count(len(released), 'tool')}; {len(report.quarantined)} still waiting."),
    )
