"""The texts by which a capability is found."""

from collections.abc import Iterator
from typing import Any

from langchain_octopus.capability import DEFAULT_SOURCE, Capability
from langchain_octopus.search.terms import terms, words

_MAX_CHARACTERS = 1000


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


def _source_words(capability: Capability) -> str:
    return "" if capability.source_id == DEFAULT_SOURCE else words(capability.source_id)


def weighted_texts(capability: Capability) -> tuple[tuple[str, float], ...]:
    """The texts whose weighted mean is the capability's vector."""
    name = words(capability.name) or capability.name
    summary = f"{name}: {capability.description}"
    return (
        (summary[:_MAX_CHARACTERS], 1.0),
        (f"{_source_words(capability)} {name}".strip(), 0.6),
        (f"{summary} {_parameter_text(capability)}"[:_MAX_CHARACTERS], 1.0),
    )


def keywords(capability: Capability) -> list[str]:
    """The capability's terms, each as often as its field weighs."""
    return (
        4 * terms(capability.name)
        + 2 * terms(f"{_source_words(capability)} {capability.description}")
        + terms(_parameter_text(capability))
    )
