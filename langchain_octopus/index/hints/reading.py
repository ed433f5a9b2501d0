"""Read and check the hints that a host passes as `hints=`."""

import os
import re
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from langchain_octopus._core.files import read_json
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.index.generation import HostHint

HintsOption = Mapping[str, Mapping[str, Any]] | str | os.PathLike[str]

MAX_EXAMPLES = 20
MAX_EXAMPLE_CHARACTERS = 300
MAX_NEEDS = 10
MAX_FILE_BYTES = 64 * 2**20

SURROGATE = re.compile("[\ud800-\udfff]")
"""Half of a character, which no store or tokenizer can encode."""

_ENTRY = '{"examples": ["save my work"], "needs": ["git/git_add"]}'
_SHAPE = f'{{"git/git_commit": {_ENTRY}}}'


def read_hints(hints: object) -> dict[str, HostHint]:
    """Read a mapping or a JSON file into entries, under the ids or names that the host wrote.

    Raises:
        ConfigurationError: The file cannot be read, or an entry is malformed or over a limit.
    """
    origin = "hints"
    if isinstance(hints, str) and hints.lstrip().startswith("{"):
        raise ConfigurationError("hints takes a mapping or a path, not JSON text. Parse it first.")
    if isinstance(hints, str | os.PathLike):
        path = Path(hints).expanduser()
        origin = str(path)
        hints = read_json(path, max_bytes=MAX_FILE_BYTES)
    if not isinstance(hints, Mapping):
        raise ConfigurationError(
            f"{origin} must map tool ids to their hints, not be {type(hints).__name__}: {_SHAPE}"
        )
    entries = {}
    for key, entry in hints.items():
        if not _is_text(key):
            raise ConfigurationError(
                f"{origin}: the key {reprlib.repr(key)} must be a tool's id or name: {_SHAPE}"
            )
        entries[key] = _read_entry(entry, f"{origin}, entry {key!r}")
    return entries


def _read_entry(entry: object, where: str) -> HostHint:
    if not isinstance(entry, Mapping):
        raise ConfigurationError(f"{where}: write it as {_ENTRY}, not as {type(entry).__name__}.")
    for field in entry:
        if field not in HostHint.model_fields:
            raise ConfigurationError(
                f'{where}: there is no field {reprlib.repr(field)}. Use "examples" and "needs".'
            )
    examples = _read_texts(entry.get("examples"), f'{where}: "examples"', MAX_EXAMPLES)
    needs = _read_texts(entry.get("needs"), f'{where}: "needs"', MAX_NEEDS)
    for example in examples or ():
        if len(example) > MAX_EXAMPLE_CHARACTERS:
            raise ConfigurationError(
                f"{where}: the example {reprlib.repr(example)} has {len(example):,} characters. "
                f"Shorten it to {MAX_EXAMPLE_CHARACTERS}."
            )
    return HostHint(examples=examples, needs=needs)


def _read_texts(value: object, where: str, limit: int) -> tuple[str, ...] | None:
    if value is None:
        return None
    if not isinstance(value, list | tuple):
        raise ConfigurationError(
            f'{where} must be a list of strings, such as ["..."], not {type(value).__name__}.'
        )
    for number, text in enumerate(value, 1):
        if not _is_text(text):
            raise ConfigurationError(
                f"{where}, item {number}, is {reprlib.repr(text)}. Write text there, or remove it."
            )
    texts = tuple(dict.fromkeys(text.strip() for text in value))
    if len(texts) > limit:
        raise ConfigurationError(f"{where} has {len(texts)} items. Keep the best {limit}.")
    return texts


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and not SURROGATE.search(value)
