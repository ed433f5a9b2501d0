"""`langchain-octopus hints`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from langchain_octopus.cli import options
from langchain_octopus.cli.output import count, plain, print_result, show_json
from langchain_octopus.errors import ConfigurationError


def hints_command(
    index_path: options.IndexPath = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write them to this file, in UTF-8.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Export the hints as JSON, to edit and pass to `index --hints`."""
    from langchain_octopus.cli import stored
    from langchain_octopus.index.hints.combining import export_hints

    hints = export_hints(stored.read_generation(index_path))
    if output is None:
        show_json(hints)
        return
    text = json.dumps(hints, indent=2, ensure_ascii=False)
    try:
        output.expanduser().write_text(f"{text}\n", encoding="utf-8")
    except OSError as error:
        raise ConfigurationError(f"Cannot write {output}: {error.strerror}.") from None
    print_result(
        as_json,
        {"output": str(output), "tool_count": len(hints)},
        plain(f"Wrote the hints of {count(len(hints), 'tool')} to {output}."),
    )
