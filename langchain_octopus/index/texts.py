"""The texts by which a capability is found."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_octopus.capability import DEFAULT_SOURCE, Capability
from langchain_octopus.search.terms import terms, words

WeightedTexts = tuple[tuple[str, float], ...]

RECIPE = 1
"""Raise it whenever `weighted_texts` changes, so that updates stop reusing stored vectors."""

_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|\n+")
_MAX_CHARACTERS = 1000
_MAX_CHOICES = 30


def parameters(schema: Any, depth: int = 3) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each parameter of `schema` with its own schema, nested ones included."""
    properties = schema.get("properties") if isinstance(schema, dict) and depth else None
    for name, child in properties.items() if isinstance(properties, dict) else ():
        child = child if isinstance(child, dict) else {}
        yield name, child
        yield from parameters(child.get("items", child), depth - 1)


def _parameter_text(capability: Capability) -> str:
    return " ".join(
        f"{words(name)} {schema.get('description', '')}"
        for name, schema in parameters(capability.input_schema)
    )


def _choices(capability: Capability) -> str:
    enums = (schema.get("enum") for _, schema in parameters(capability.input_schema))
    values = (value for enum in enums if isinstance(enum, list) for value in enum[:_MAX_CHOICES])
    return " ".join(value for value in values if isinstance(value, str))


def _source_words(capability: Capability) -> str:
    return "" if capability.source_id == DEFAULT_SOURCE else words(capability.source_id)


def weighted_texts(capabilities: Sequence[Capability]) -> list[WeightedTexts]:
    """For each capability, the texts whose weighted mean is its vector."""
    sentences = [_SENTENCE_END.split(c.description[:_MAX_CHARACTERS]) for c in capabilities]
    sizes = Counter(capability.source_id for capability in capabilities)
    repeats = Counter(
        (capability.source_id, sentence)
        for capability, own in zip(capabilities, sentences, strict=True)
        for sentence in set(own)
    )
    texts: list[WeightedTexts] = []
    for capability, own in zip(capabilities, sentences, strict=True):
        # What a source repeats in most of its descriptions makes its tools look alike.
        source = capability.source_id
        telling = [s for s in own if repeats[source, s] <= max(3, 0.6 * sizes[source])] or own
        name = words(capability.name) or capability.name
        full = f"{name}: {' '.join(telling)} {_parameter_text(capability)}"
        texts.append(
            ((f"{_source_words(capability)} {name}".strip(), 0.4), (full[:_MAX_CHARACTERS], 1.0))
        )
    return texts


def keywords(capability: Capability, examples: Sequence[str]) -> list[str]:
    """The capability's terms, each as often as its field weighs."""
    return (
        4 * terms(capability.name)
        + 2 * terms(f"{_source_words(capability)} {capability.description}")
        + terms(f"{_parameter_text(capability)} {_choices(capability)}")
        + terms(" ".join(examples))
    )
