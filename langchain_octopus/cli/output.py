"""What commands print, and how they end. Others' text goes through `plain`."""

import json
import unicodedata
from collections.abc import Callable
from enum import IntEnum
from functools import wraps
from typing import Any, NoReturn, ParamSpec

import typer
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from langchain_octopus.errors import (
    ConfigurationError,
    IndexNotFoundError,
    ModelMismatchError,
    OctopusError,
)

P = ParamSpec("P")

# Controls, which start terminal escapes; formats, which hide or reorder text; lone surrogates.
_UNPRINTABLE = frozenset({"Cc", "Cf", "Cs"})


class ExitCode(IntEnum):
    """Why a command did not succeed."""

    CHECK_FAILED = 1
    BAD_INPUT = 2
    UNAVAILABLE = 3


def plain(text: str, *, limit: int | None = None) -> Text:
    """`text` on one line, with nothing that rich or a terminal would act on."""
    text = " ".join(text.split())
    if limit is not None and len(text) > limit:
        text = f"{text[:limit]}..."
    return Text(
        "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNPRINTABLE else c for c in text)
    )


def facts(*rows: tuple[str, str | Text]) -> Table:
    """Labels of ours beside values of anyone's."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in rows:
        table.add_row(label, value if isinstance(value, Text) else plain(value))
    return table


def show(*parts: RenderableType) -> None:
    console = Console()
    for part in parts:
        console.print(part)


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2))  # ASCII only, so every control is escaped


def fail(message: str, code: ExitCode) -> NoReturn:
    text = Text.assemble(("Error: ", "bold red"), plain(message))
    Console(stderr=True).print(text, soft_wrap=True)
    raise typer.Exit(code)


def reporting_errors(command: Callable[P, None]) -> Callable[P, None]:
    """`command`, with our errors as a message and an exit code in place of a traceback."""

    @wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except (ConfigurationError, IndexNotFoundError, ModelMismatchError) as error:
            fail(str(error), ExitCode.BAD_INPUT)
        except OctopusError as error:
            fail(str(error), ExitCode.UNAVAILABLE)

    return run
