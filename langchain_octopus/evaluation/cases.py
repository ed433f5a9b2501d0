"""Labelled conversations, and the two files of an evaluation."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from langchain_octopus._core.files import read_json_lines
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.index.options import StrPath
from langchain_octopus.schema.records import flatten


class Turn(BaseModel):
    """A user's message, and the tools that it needs.

    Example:
        ```python
        Turn(user="Book a taxi", gold=["taxi/book_taxi"])
        ```
    """

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    user: str
    """The user's message."""
    gold: tuple[str, ...]
    """The capability ids that must be bound. Empty for a turn that needs no tool."""
    assistant: str | None = None
    """The reply, which the next turn's selection reads."""
    called: tuple[str, ...] | None = None
    """The ids that the agent went on to call, if they are not `gold`."""


class Case(BaseModel):
    """A conversation of one turn or more.

    Example:
        ```python
        Case(id="taxi", turns=[Turn(user="Book a taxi", gold=["taxi/book_taxi"])])
        ```
    """

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    """Names the case in a report."""
    turns: tuple[Turn, ...] = Field(min_length=1)
    """The user's messages, in order."""


def read_tools(path: StrPath) -> list[dict[str, Any]]:
    """Read the tools in a `tools.jsonl`.

    Args:
        path: A UTF-8 file with one record on each line.

    Returns:
        The records, for `OctopusIndex.from_tools`.

    Raises:
        ConfigurationError: If the file is missing or empty, or a line is not a named record.

    Example:
        ```python
        index = OctopusIndex.from_tools(read_tools("tools.jsonl"))
        ```
    """
    records = []
    for place, record in read_json_lines(Path(path), "tool"):
        if not flatten(record).get("name"):
            raise ConfigurationError(f'{place}: the tool has no "name".')
        records.append(record)
    return records


def read_cases(path: StrPath) -> list[Case]:
    """Read the labelled conversations in a `cases.jsonl`.

    Args:
        path: A UTF-8 file with one conversation on each line.

    Returns:
        The cases, for `evaluate`.

    Raises:
        ConfigurationError: If the file is missing or empty, or a line is not a case.

    Example:
        ```python
        report = evaluate(index, read_cases("cases.jsonl")[:50])
        ```
    """
    return [as_case(row, place) for place, row in read_json_lines(Path(path), "conversation")]


def as_case(value: object, where: str) -> Case:
    """Make a `Case` of `value`, or raise an error that starts with `where`."""
    try:
        return Case.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
    cause = describe_problem(problem["loc"], problem["msg"], "the case")
    raise ConfigurationError(
        f"{where}: {cause}. A case looks like "
        '{"id": "1", "turns": [{"user": "Book a taxi", "gold": ["book_taxi"]}]}'
    )


def describe_problem(path: Iterable[str | int], cause: str, whole: str) -> str:
    """Put one of pydantic's errors in the words of JSON: `turns[0].gold: Field required`."""
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    cause = re.sub(r"^Tuple\b", "List", cause).replace("valid tuple", "valid list")
    return f"{key.lstrip('.') or whole}: {cause}"
