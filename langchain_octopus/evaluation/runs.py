"""Logged agent runs, and the file that holds them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    model_validator,
)

from langchain_octopus._core.files import read_json_lines
from langchain_octopus.capability import FIND_TOOLS
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation.cases import describe_problem
from langchain_octopus.index.options import StrPath

_EXAMPLE = (
    '{"id": "1", "messages": [{"role": "user", "content": "Book a taxi"}, '
    '{"role": "assistant", "calls": ["book_taxi"]}, '
    '{"role": "tool", "call": "book_taxi", "content": "Booked"}]}'
)

# Providers log `null` for a message without text or without calls.
_Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
_NullAsEmpty = BeforeValidator(lambda value: () if value is None else value)


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Prompt(_Record):
    """A message of the user's, or a system prompt."""

    role: Literal["user", "system"]
    content: str
    name: str | None = None
    """Who wrote it, in a graph of several agents."""


class OwnCall(_Record):
    """A call to a tool outside the catalog, such as `write_todos` or a handoff."""

    name: str = Field(min_length=1)
    args: dict[str, Any]


def _kind_of_call(call: object) -> str:
    return "own" if isinstance(call, dict | OwnCall) else "catalog"


_Call = Annotated[
    Annotated[str, Tag("catalog")] | Annotated[OwnCall, Tag("own")], Discriminator(_kind_of_call)
]


class Reply(_Record):
    """A message of the model's."""

    role: Literal["assistant"]
    content: _Text = ""
    calls: Annotated[tuple[_Call, ...], _NullAsEmpty] = ()
    """A capability id for each call to the catalog, and an `OwnCall` for any other."""
    name: str | None = None
    """Who wrote it, in a graph of several agents."""

    @property
    def needed(self) -> list[str]:
        """The ids of the catalog tools that it calls, each once."""
        return list(dict.fromkeys(call for call in self.calls if isinstance(call, str)))

    @property
    def called(self) -> list[str]:
        """For each call, the id or the name by which its result refers to it."""
        return [call if isinstance(call, str) else call.name for call in self.calls]

    @model_validator(mode="before")
    @classmethod
    def _refuse_calls_under_another_key(cls, value: Any) -> Any:
        # Other keys are ignored, and these would leave a run clean for want of any call.
        for key in ("call", "tool_calls"):
            if isinstance(value, dict) and value.get(key) and "calls" not in value:
                raise ValueError(
                    f'it has "{key}" in place of "calls". List the ids under "calls", or convert '
                    "LangChain messages with run_from_messages"
                )
        return value

    @model_validator(mode="after")
    def _refuse_searches(self) -> Self:
        if FIND_TOOLS in self.called:
            raise ValueError(f"leave out {FIND_TOOLS} and its result: the replay makes its own")
        return self


class Result(_Record):
    """What a call gave."""

    role: Literal["tool"]
    call: str
    """The capability id that was called, or the name of an `OwnCall`."""
    content: _Text = ""
    error: bool = False


class Run(_Record):
    """What a user and an agent said in one thread, and which tools the agent called.

    Example:
        ```python
        run = Run(id="1", messages=[{"role": "user", "content": "Book a taxi"}])
        print(run.to_json())
        ```
    """

    id: str
    """Names the run in a report."""
    messages: tuple[Annotated[Prompt | Reply | Result, Field(discriminator="role")], ...] = Field(
        min_length=1
    )
    """What was said and called, in order."""

    def to_json(self) -> str:
        """The run as one line of a `runs.jsonl`, without the line break."""
        return json.dumps(self.model_dump(exclude_none=True))

    @model_validator(mode="after")
    def _refuse_results_without_a_call(self) -> Self:
        waiting: list[str] = []
        for at, message in enumerate(self.messages):
            if isinstance(message, Reply):
                earlier = [key for key in waiting if key not in message.called]
                waiting = earlier + message.called
            elif isinstance(message, Result):
                if message.call not in waiting:
                    raise ValueError(
                        f"messages[{at}] is a result of {message.call!r}, but no such call waits "
                        'for one. Spell it as in the "calls" of the assistant message before it'
                    )
                waiting.remove(message.call)
        return self


def read_runs(path: StrPath) -> list[Run]:
    """Read the runs in a `runs.jsonl`.

    Args:
        path: A UTF-8 file with one run on each line.

    Returns:
        The runs, for `evaluate_runs`.

    Raises:
        ConfigurationError: If the file is missing or empty, or a line is not a run.

    Example:
        ```python
        report = evaluate_runs(index, read_runs("runs.jsonl")[:50])
        ```
    """
    return [run for _, run in read_located_runs(path)]


def read_located_runs(path: StrPath) -> Iterator[tuple[str, Run]]:
    """Yield each run of a file with its place there, for an error to name."""
    for where, row in read_json_lines(Path(path), "run"):
        yield where, as_run(row, where)


def as_run(value: object, where: str) -> Run:
    """Make a `Run` of `value`, or raise an error that starts with `where`."""
    try:
        return Run.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
    # Pydantic puts the kind of a message or a call after its position, where no file has a key.
    path = problem["loc"]
    keys = [key for at, key in enumerate(path) if not (at and isinstance(path[at - 1], int))]
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"].startswith("union_tag"):
        cause = '"role" must be "system", "user", "assistant" or "tool"'
    elif problem["type"] == "missing" and "own" in path:
        cause += (
            ". A call is a capability id, or for a tool outside the catalog "
            '{"name": "...", "args": {}}'
        )
    raise ConfigurationError(
        f"{where}: {describe_problem(keys, cause, 'the run')}. A run looks like {_EXAMPLE}"
    )
