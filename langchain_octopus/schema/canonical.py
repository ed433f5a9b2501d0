"""An input schema as it was written, to one that every provider takes."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from langchain_octopus.capability import Repair, digest
from langchain_octopus.errors import DefinitionError
from langchain_octopus.schema import keywords
from langchain_octopus.schema.limits import SizeBudget
from langchain_octopus.schema.names import spell
from langchain_octopus.schema.nodes import Repairer, Schema, pointer

_ROOT = "/input_schema"
_UNIONS = ("allOf", "anyOf", "oneOf")
_PORTABLE_ARGUMENT = re.compile(r"[A-Za-z0-9_.-]{1,64}")  # Anthropic's rule
_DEPEND_ON_NAMES = (
    *("propertyNames", "dependentRequired", "dependentSchemas", "dependencies"),
    *("if", "then", "else", "unevaluatedProperties"),
)
_KEYWORDS = {
    *("type", "required", "$ref", "const"),
    *keywords.SCHEMA_MAPS,
    *keywords.SCHEMA_LISTS,
    *keywords.SINGLE_SCHEMAS,
    *keywords.REFERENCE_MACHINERY,
}


class Canonical(NamedTuple):
    """A schema that is safe to bind. With no `repairs`, it is the one that was given."""

    schema: Schema
    repairs: tuple[Repair, ...]
    argument_names: dict[str, str]
    """The tool's own name for each argument that had to be renamed."""


def canonicalise(given: Any) -> Canonical:
    """Repair an input schema so that every provider takes it.

    Args:
        given: A JSON Schema, its text, a list of parameters, or its properties alone. It is not
            changed.

    Returns:
        The `schema`, the `repairs` that were made, and the `argument_names` that were changed.

    Raises:
        DefinitionError: If it cannot be repaired, or is over a size limit.

    Example:
        ```python
        schema, repairs, _ = canonicalise({"day": "str"})
        assert schema["properties"] == {"day": {"type": "string"}}
        ```
    """
    root = _as_object(given)
    repairer = Repairer(root)
    if root is not given:
        repairer.log("root.form", _ROOT, "written as an object schema")
    schema = repairer.node(root, _ROOT)
    types = keywords.json_types(schema.get("type"))
    if types is not None and "object" not in types and "properties" not in schema:
        raise DefinitionError(f'its arguments are a {types[0]}; wrap them in an "object" schema')

    if schema.keys() & set(_UNIONS):
        repairer.log("root.union", _ROOT, "its branches were merged into one object")
        schema = _merged(schema)
    for key in ("not", "enum", "const"):  # OpenAI refuses these at the top
        if key in schema:
            del schema[key]
            repairer.log("keyword.dropped", pointer(_ROOT, key), "not allowed at the top")
    if schema.get("type") != "object" or "$ref" in root:
        repairer.log("root.type", _ROOT, "declared an object")
    schema = {"type": "object", "properties": {}} | schema | {"type": "object"}
    absent = [name for name in schema.get("required", ()) if name not in schema["properties"]]
    if absent:
        schema["required"] = [name for name in schema["required"] if name not in absent]
        repairer.log("required.absent", f"{_ROOT}/required", f"no such properties: {absent}")
    renamed = _rename_arguments(schema, repairer)

    if not repairer.repairs and repairer.references_may_stay():
        return Canonical(given, (), {})
    if repairer.inlined or not repairer.repairs:
        repairer.log("ref.inlined", _ROOT, "references were replaced by their targets")
    SizeBudget("the schema, with its references expanded,").spend(schema)
    # A repair can leave work, such as an object that has lost its last union.
    again = canonicalise(schema)
    repairs = tuple(dict.fromkeys([*repairer.repairs, *again.repairs]))
    return Canonical(again.schema, repairs, renamed)


def _as_object(given: Any) -> Schema:
    """Accept a schema written as JSON text, a list of parameters, or its properties alone."""
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            given = json.loads(given or "{}", parse_constant=str)
        SizeBudget().spend(given)
    if isinstance(given, list) and all(isinstance(p, dict) and "name" in p for p in given):
        named = {}
        for parameter in given:
            named[str(parameter["name"])] = {k: v for k, v in parameter.items() if k != "name"}
        return {"type": "object", "properties": named}
    if given is True:
        return {}
    if not isinstance(given, dict):
        raise DefinitionError(f'"input_schema" is a {type(given).__name__}, not a JSON Schema')
    if given and not given.keys() & _KEYWORDS and all(map(_looks_like_property, given.values())):
        return {"type": "object", "properties": given}
    return given


def _looks_like_property(value: Any) -> bool:
    if isinstance(value, dict):
        return "type" in value
    return bool(keywords.json_types(value))


def _merged(schema: Schema) -> Schema:
    """Build one object schema that accepts whatever `schema`, with its unions, accepts."""
    own = {k: v for k, v in schema.items() if k not in _UNIONS and k != "unevaluatedProperties"}
    parts = [own, *map(_merged, schema.get("allOf", ()))]
    for union in ("anyOf", "oneOf"):
        branches = [
            _merged(branch)
            for branch in schema.get(union, ())
            if "object" in (keywords.json_types(branch.get("type")) or ["object"])
        ]
        if branches:
            parts.append(_either(branches))
    properties: Schema = {}
    for part in parts:
        for name, variant in part.get("properties", {}).items():
            known = properties.get(name, variant)
            if known != variant:
                known = {"allOf": [known, variant]}
            properties[name] = known
    required = list(dict.fromkeys(name for part in parts for name in part.get("required", ())))
    merged = own | {"properties": properties}
    if required:
        merged["required"] = required
    return merged


def _either(branches: list[Schema]) -> Schema:
    names = dict.fromkeys(name for branch in branches for name in branch["properties"])
    properties = {name: _property_of_either(branches, name) for name in names}
    required = branches[0].get("required", ())
    common = [n for n in required if all(n in branch.get("required", ()) for branch in branches)]
    return {"properties": properties, "required": common}


def _property_of_either(branches: list[Schema], name: str) -> Schema:
    variants: list[Schema] = []
    for branch in branches:
        forbids = branch.get("additionalProperties") is False and "patternProperties" not in branch
        if forbids and name not in branch["properties"]:
            continue
        # A branch that neither lists nor forbids a property accepts anything for it.
        variant = branch["properties"].get(name, {})
        if variant not in variants:
            variants.append(variant)
    if len(variants) == 1:
        return variants[0]
    variants.sort(key=lambda variant: not variant)
    described = {key: value for key, value in variants[0].items() if key == "description"}
    return described | {"anyOf": variants}


def _rename_arguments(schema: Schema, repairer: Repairer) -> dict[str, str]:
    portable: dict[str, str] = {}
    taken = set(schema["properties"])
    for name in schema["properties"]:
        if not _PORTABLE_ARGUMENT.fullmatch(name):
            new = spell(name)[:56]
            if not new or new in taken:
                new = f"{new or 'arg'}_{digest(name)[:6]}"
            portable[name] = new
            taken.add(new)
            repairer.log(
                "argument.renamed", pointer(f"{_ROOT}/properties", name), f"bound as {new}"
            )
    for key in _DEPEND_ON_NAMES:
        if portable and schema.pop(key, None) is not None:
            repairer.log("keyword.dropped", pointer(_ROOT, key), "an argument was renamed")
    properties = {}
    for name, child in schema["properties"].items():
        if name in portable:
            # A name with no Latin letters is the argument's only description, if it has no other.
            properties[portable[name]] = {"description": name} | child
        else:
            properties[name] = child
    schema["properties"] = properties
    if "required" in schema:
        schema["required"] = [portable.get(name, name) for name in schema["required"]]
    return {new: name for name, new in portable.items()}
