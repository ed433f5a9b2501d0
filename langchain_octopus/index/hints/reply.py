"""Take the usable hints out of a chat model's reply."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

import json5

from langchain_octopus.index.generation import Hint
from langchain_octopus.index.hints.prompt import EXAMPLES_PER_TOOL, NEEDS_PER_TOOL, clean
from langchain_octopus.index.hints.reading import MAX_EXAMPLE_CHARACTERS, SURROGATE

_MAX_RELAXED_CHARACTERS = 4000  # json5 is slow
_FLAT_OBJECT = re.compile(r"""\{(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[^{}"'])*+\}""")


def read_reply(text: str, asked: Iterable[str], known: Collection[str]) -> dict[str, Hint]:
    """Read the hints for the ids that were `asked` about, keeping only `known` companions.

    Each entry is found and parsed by itself. So fences and prose do not matter, and a reply that
    is broken or cut off keeps its good entries.
    """
    hints = {}
    for key in asked:
        # The last entry wins, since a model that thinks aloud writes its drafts first.
        for start in reversed(_entry_starts(text, key)):
            entry = _parse_object(text, start)
            examples = _examples(entry)
            if examples:
                hints[key] = Hint(examples=examples, needs=_needs(entry, key, known))
                break
    return hints


def _entry_starts(text: str, key: str) -> list[int]:
    escaped = json.dumps(key)[1:-1]
    spellings = [key, escaped, escaped.replace("/", r"\/")]
    any_spelling = "|".join(map(re.escape, spellings))
    pattern = rf"""["'](?:{any_spelling})["']\s*:\s*(?=\{{)"""
    return [match.end() for match in re.finditer(pattern, text)]


def _parse_object(text: str, start: int) -> Any:
    """Return the object that opens at `start`, or an empty one if it cannot be read."""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, start)[0]
    except (ValueError, RecursionError):
        match = _FLAT_OBJECT.match(text, start, start + _MAX_RELAXED_CHARACTERS)
    if match is None:
        return {}
    try:
        return json5.loads(match[0])
    except (ValueError, RecursionError):
        return {}


def _examples(entry: dict[str, Any]) -> tuple[str, ...]:
    examples = []
    for text in _strings(entry.get("examples")):
        example = clean(SURROGATE.sub("", text), MAX_EXAMPLE_CHARACTERS)
        if any(character.isalnum() for character in example):
            examples.append(example)
    return tuple(dict.fromkeys(examples))[:EXAMPLES_PER_TOOL]


def _needs(entry: dict[str, Any], key: str, known: Collection[str]) -> tuple[str, ...]:
    needs = [need for need in _strings(entry.get("needs")) if need in known and need != key]
    return tuple(dict.fromkeys(needs))[:NEEDS_PER_TOOL]


def _strings(value: object) -> list[str]:
    if isinstance(value, str):
        return [value]
    if isinstance(value, list):
        return [item for item in value if isinstance(item, str)]
    return []
