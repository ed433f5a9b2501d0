"""Read JSON files as people write them: with comments, trailing commas or a byte order mark."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import json5

from langchain_octopus.errors import ConfigurationError

MAX_BYTES = 16 * 2**20
MAX_JSON_LINES_BYTES = 256 * 2**20
MAX_RELAXED_CHARACTERS = 256 * 2**10
"""The limit for text that is not strict JSON, whose parser is a thousand times slower."""

_JSON5_LINE = re.compile(r"<string>:(\d+) ")
_COMMENT_OR_STRING = re.compile(r"""//[^\r\n]*|/\*.*?\*/|(["'])(?:\\.|(?!\1)[^\\])*\1""", re.S)
_KNOWN_ESCAPE = re.compile(r"""\\["'\\/bfnrtu\r\n]""")


def read_json(path: Path, *, max_bytes: int = MAX_BYTES) -> Any:
    """The value in a file. Errors name the file and line, and never quote what may be a secret."""
    return parse_json(read_text(path, max_bytes=max_bytes), path)


def read_json_lines(
    path: Path, *, max_bytes: int = MAX_JSON_LINES_BYTES
) -> Iterator[tuple[int, dict[str, Any]]]:
    """The number and the object of each line that is not blank."""
    # Not `splitlines`, which also breaks at characters that a JSON string may hold.
    for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path, max_bytes=max_bytes)), 1):
        if not line.strip():
            continue
        if not line.lstrip().startswith("{"):
            raise ConfigurationError(f"{path}, line {number}: put one JSON object on each line.")
        yield number, parse_json(line, path, first_line=number)


def read_text(path: Path, *, max_bytes: int = MAX_BYTES) -> str:
    """The text of a UTF-8 file."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise ConfigurationError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise ConfigurationError(f"{path} is over the limit of {max_bytes:,} bytes.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
    raise ConfigurationError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.")


def parse_json(text: str, path: Path, *, first_line: int = 1) -> Any:
    """The value in `text`, which starts at `first_line` of the file `path`."""
    if not text.strip():
        raise ConfigurationError(f"{path} is empty.")
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            line = error.lineno
        if len(text) > MAX_RELAXED_CHARACTERS:
            problem = (
                "not valid JSON. Comments and trailing commas are read only in files of up to "
                f"{MAX_RELAXED_CHARACTERS:,} characters"
            )
        else:
            value = json5.loads(text)
            if not (line := _line_of_stray_backslash(text)):
                return json.loads(json.dumps(value))  # Joins the surrogate pairs json5 leaves.
            problem = "a backslash in a string must be doubled"
    except RecursionError:
        line, problem = 1, "the value that starts here is nested too deeply"
    except ValueError as error:
        line = int(found[1]) if (found := _JSON5_LINE.match(str(error))) else 1
        problem = "not valid JSON. Look for a missing comma, quote or bracket here or just above"
    # Raised out here so that the parser's error, which holds the text, is not chained to it.
    raise ConfigurationError(f"{path}, line {first_line + line - 1}: {problem}.")


def _line_of_stray_backslash(text: str) -> int:
    """Or 0. JSON5 drops such a backslash, which would silently change a Windows path."""
    for token in _COMMENT_OR_STRING.finditer(text):
        if token[1] and "\\" in _KNOWN_ESCAPE.sub("", token[0]):
            return text.count("\n", 0, token.start()) + 1
    return 0
