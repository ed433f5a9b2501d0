"""What JSON Schema's keywords may hold, and the spellings of types that people really use."""

import re
from collections.abc import Callable
from typing import Any

SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas")
SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
SINGLE_SCHEMAS = (
    *("items", "contains", "propertyNames", "not", "if", "then", "else", "contentSchema"),
    *("additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems"),
)
ANNOTATIONS = ("title", "description", "default", "examples", "deprecated", "$comment")
REFERENCE_MACHINERY = ("$defs", "definitions", "$schema", "$id", "$anchor", "$dynamicAnchor")

_SPELLINGS = {
    "string": "string str text char",
    "integer": "integer int long bigint",
    "number": "number float double decimal",
    "boolean": "boolean bool",
    "array": "array list tuple set arraylist",
    "object": "object dict dictionary map hashmap",
    "null": "null none nonetype",
}
_LONGEST_TYPE = 200  # longer text is prose, on which the patterns below take quadratic time
_TYPES = {word: name for name, words in _SPELLINGS.items() for word in words.split()}


def json_types(written: Any) -> list[str] | None:
    """Return the JSON types that `written` means, or `None` if we cannot tell of any limit."""
    if isinstance(written, str) and len(written) <= _LONGEST_TYPE:
        written = re.sub(r"^Optional\[(.*)\]$", r"\1|null", written.strip())
        written = re.sub(r"[\[<].*[\]>]|,\s*optional$", "", written.replace("[]", " array"))
        written = [part.split()[-1] for part in re.split(r"\|| or ", written) if part.strip()]
    if not isinstance(written, list) or not written:
        return None
    names = [_TYPES.get(str(word).lower(), "") for word in written]
    if not all(names):
        return None
    return list(dict.fromkeys(names))


def is_pattern(value: Any) -> bool:
    try:
        re.compile(value)
    except (re.error, TypeError, OverflowError, RecursionError):
        return False
    return True


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value % 1 == 0


def _is_name_lists(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(names, list)
        and all(isinstance(name, str) for name in names)
        and len(set(names)) == len(names)
        for names in value.values()
    )


def _each(keywords: str, check: Callable[[Any], bool]) -> dict[str, Callable[[Any], bool]]:
    return dict.fromkeys(keywords.split(), check)


VALID_VALUE = {
    **_each("minimum maximum exclusiveMinimum exclusiveMaximum", _is_number),
    **_each("minLength maxLength minItems maxItems minContains maxContains", _is_count),
    **_each("minProperties maxProperties", _is_count),
    **_each("uniqueItems deprecated readOnly writeOnly", lambda value: isinstance(value, bool)),
    **_each("title description format $comment", lambda value: isinstance(value, str)),
    **_each("contentEncoding contentMediaType", lambda value: isinstance(value, str)),
    **_each("enum", lambda value: isinstance(value, list) and bool(value)),
    **_each("examples", lambda value: isinstance(value, list)),
    **_each("multipleOf", lambda value: _is_number(value) and value > 0),
    **_each("pattern", is_pattern),
    **_each("dependentRequired dependencies", _is_name_lists),
    **_each("$dynamicRef $recursiveRef $recursiveAnchor $vocabulary", lambda _: False),
}
