"""`langchain-octopus doctor`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from langchain_octopus.cli import options
from langchain_octopus.cli.output import ExitCode, count, fail, plain, print_result, table

_STYLES = {"ok": "green", "note": "yellow", "broken": "bold red"}


def doctor_command(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="MCP configs whose servers to start and list."),
    ] = None,
    index_path: options.IndexPath = None,
    model: options.Model = None,
    as_json: options.Json = False,
    classic: options.Classic = False,
) -> None:
    """Check the model, extras, index and servers, and say how to fix each."""
    from langchain_octopus.cli.checks import run_checks

    with Console(stderr=True).status("Checking"):
        checks = run_checks(files or (), index_path, model, classic=classic)
    broken = sum(check.status == "broken" for check in checks)
    rows = []
    for check in checks:
        lines = filter(None, [plain(check.detail), plain(check.fix, "cyan")])
        rows.append((Text(check.status, _STYLES[check.status]), check.name, Text("\n").join(lines)))
    value = {"ok": not broken, "checks": list(map(asdict, checks))}
    print_result(as_json, value, table("Checks", rows, limit=None))
    if broken:
        fail(f"{count(broken, 'check')} failed.", ExitCode.CHECK_FAILED)
