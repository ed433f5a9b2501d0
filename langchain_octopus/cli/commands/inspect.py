"""`langchain-octopus inspect`."""

from typing import Annotated, get_args

import typer

from langchain_octopus.cli import options
from langchain_octopus.errors import ConfigurationError

_VIEWS: dict[str, options.ViewName] = {name: name for name in get_args(options.ViewName)}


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
    from langchain_octopus.cli import inspection, stored

    if view not in _VIEWS:
        raise ConfigurationError("--view takes full, compact or line.")
    if tool is not None and source is not None:
        raise ConfigurationError("Name a tool or a --source, not both.")
    snapshot = stored.read_snapshot(index_path)
    if tool is not None:
        inspection.print_tool(snapshot, tool, _VIEWS[view], as_json)
    elif source is not None:
        inspection.print_source(snapshot, source, as_json)
    else:
        inspection.print_overview(snapshot, options.index_folder(index_path), as_json)
