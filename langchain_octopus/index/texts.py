"""The texts by which a capability is found."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any

from langchain_octopus.capability import DEFAULT_SOURCE, Capability
from langchain_octopus.search.postings import key_of
from langchain_octopus.search.terms import terms, words

WeightedTexts = tuple[tuple[str, float], ...]

RECIPE = 1
"""Raise it whenever `weighted_texts` changes, so that updates stop reusing stored vectors."""

_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|\n+")
_MAX_CHARACTERS = 1000
_MAX_CHOICES = 30


def parameters(schema: Any, depth: int = 3) -> Iterator[tuple[str, dict[str, Any]]]:
    """Return each parameter of `schema` with its own schema, nested ones included."""
    if not (depth and isinstance(schema, dict) and isinstance(schema.get("properties"), dict)):
        return
    for name, given in schema["properties"].items():
        child = given if isinstance(given, dict) else {}
        yield name, child
        yield from parameters(child.get("items", child), depth - 1)


def _parameter_text(capability: Capability) -> str:
    return " ".join(
        f"{words(name)} {schema.get('description', '')}"
        for name, schema in parameters(capability.input_schema)
    )


def _choices(capability: Capability) -> str:
    values = []
    for _, schema in parameters(capability.input_schema):
        if isinstance(schema.get("enum"), list):
            values += schema["enum"][:_MAX_CHOICES]
    return " ".join(value for value in values if isinstance(value, str))


def _source_words(capability: Capability) -> str:
    return "" if capability.source_id == DEFAULT_SOURCE else words(capability.source_id)


def sentences(capability: Capability) -> list[str]:
    """Return the sentences of as much of its description as is embedded."""
    return _SENTENCE_END.split(capability.description[:_MAX_CHARACTERS])


def within_source(capability: Capability, text: str) -> str:
    """Turn `text` into a term that no tool of another source can have."""
    return f"{len(capability.source_id)} {capability.source_id} {text}"


def weighted_texts(capability: Capability, boilerplate: Container[int]) -> WeightedTexts:
    """Return the texts whose weighted mean is its vector, less the sentences in `boilerplate`."""
    own = sentences(capability)
    telling = [s for s in own if key_of(within_source(capability, s)) not in boilerplate] or own
    name = words(capability.name) or capability.name
    full = f"{name}: {' '.join(telling)} {_parameter_text(capability)}"
    return (f"{_source_words(capability)} {name}".strip(), 0.4), (full[:_MAX_CHARACTERS], 1.0)


def keywords(capability: Capability, examples: Sequence[str]) -> Counter[str]:
    """Return the capability's terms, each counted as often as its field weighs."""
    return Counter(
        4 * terms(capability.name)
        + 2 * terms(f"{_source_words(capability)} {capability.description}")
        + terms(f"{_parameter_text(capability)} {_choices(capability)}")
        + terms(" ".join(examples))
    )
