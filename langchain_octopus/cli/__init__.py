"""The `langchain-octopus` command. Each of its commands is a module, listed here."""

from importlib.metadata import version
from typing import Annotated

import typer

from langchain_octopus.cli.evaluate import evaluate_command
from langchain_octopus.cli.output import reporting_errors

# A traceback is for our own bugs, and a plain one cannot show a credential among the locals.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for name, command in {"eval": evaluate_command}.items():
    app.command(name)(reporting_errors(command))


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"langchain-octopus {version('langchain-octopus')}")
        raise typer.Exit


@app.callback()
def _main(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Bind the few tools a conversation needs, out of thousands."""
