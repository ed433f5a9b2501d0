"""A capability in full, compact or as one line, and what each costs in a prompt."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from langchain_octopus.capability import Capability
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.schema import keywords
from langchain_octopus.schema.nodes import pointer

_TOOL_CHARACTERS = 160
_ARGUMENT_CHARACTERS = 64
_DECORATION = ("title", "examples", "example", "$comment", "$schema")
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?])\s|(?<=[。！？])|\n\s*\n")
_EMPTY_WORDS = frozenset({"the", "a", "an", "of", "for", "to", "this"})


def count_tokens(name: str, description: str, input_schema: dict[str, Any]) -> int:
    """Estimate a definition's tokens: one for every four bytes of its JSON in OpenAI's form.

    Args:
        name: The tool's name.
        description: Its description.
        input_schema: The JSON Schema of its arguments.

    Returns:
        The estimate, rounded up. No tokenizer is used.

    Example:
        ```python
        print(count_tokens("book_taxi", "Book a taxi.", {"type": "object", "properties": {}}))
        ```
    """
    function = {"name": name, "description": description, "parameters": input_schema}
    text = json.dumps({"type": "function", "function": function}, ensure_ascii=False)
    return -(-len(text.encode()) // 4)


@dataclass(frozen=True)
class View:
    """A capability as `render` shows it. `str(view)` is its name and description.

    Example:
        ```python
        view = render(index.capabilities[0], "compact")
        print(view.tokens, view.omitted)
        ```
    """

    name: str
    description: str
    input_schema: dict[str, Any]
    omitted: tuple[str, ...] = ()
    """A JSON Pointer to each part that was shortened or left out."""

    @property
    def tokens(self) -> int:
        """The estimate of `count_tokens` for this view."""
        return count_tokens(self.name, self.description, self.input_schema)

    def __str__(self) -> str:
        return f"{self.name}: {self.description}"


def render(capability: Capability, view: Literal["full", "compact", "line"] = "full") -> View:
    """Show a capability in full, or in fewer tokens.

    Args:
        capability: A tool of an index.
        view: `"compact"` shortens only prose, so it accepts the same arguments. `"line"` is the
            name and one sentence, with no schema.

    Returns:
        The definition, with a list of what was shortened or left out.

    Raises:
        ConfigurationError: If `view` is none of the three.

    Example:
        ```python
        print(render(index.capabilities[0], "line"))
        ```
    """
    name = capability.bound_name or capability.name
    if view == "full":
        return View(name, capability.description, capability.input_schema)
    description = _shortened(capability.description, _TOOL_CHARACTERS)
    omitted = []
    if description != capability.description:
        omitted.append("/description")
    if view == "line":
        return View(name, description, {}, (*omitted, "/input_schema"))
    if view != "compact":
        raise ConfigurationError(f'There is no view {view!r}. Use "full", "compact" or "line".')
    schema = _compact(capability.input_schema, "", "/input_schema", omitted)
    return View(name, description, schema, tuple(omitted))


def _shortened(text: str, limit: int) -> str:
    sentence = " ".join(_SENTENCE_END.split(text.strip(), maxsplit=1)[0].split())
    if len(sentence) <= limit:
        return sentence
    return sentence[:limit].rsplit(" ", 1)[0] + "…"


def _compact(schema: Any, name: str, path: str, omitted: list[str]) -> Any:
    if not isinstance(schema, dict):
        return schema
    compact: dict[str, Any] = {}
    for key, value in schema.items():
        here = pointer(path, key)
        if key in (*keywords.SCHEMA_MAPS, "$defs", "definitions"):
            compact[key] = {n: _compact(v, n, pointer(here, n), omitted) for n, v in value.items()}
        elif key in keywords.SCHEMA_LISTS:
            compact[key] = [
                _compact(v, name, pointer(here, n), omitted) for n, v in enumerate(value)
            ]
        elif key in keywords.SINGLE_SCHEMAS:
            compact[key] = _compact(value, name, here, omitted)
        elif key in _DECORATION:
            omitted.append(here)
        elif key == "description":
            short = _shortened(value, _ARGUMENT_CHARACTERS)
            # An object is described by its properties, and "The user ID" adds nothing to user_id.
            if not (schema.get("properties") or _words(short) <= _words(name) | _EMPTY_WORDS):
                compact[key] = short
            if compact.get(key) != value:
                omitted.append(here)
        else:
            compact[key] = value
    return compact


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))
