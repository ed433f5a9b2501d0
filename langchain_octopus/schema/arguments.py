"""Checks a call's arguments against a tool's schema, which may be a stranger's."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from pydantic_core import SchemaError, SchemaValidator, core_schema
from referencing import Registry
from referencing.exceptions import Unresolvable

_MAX_ERRORS = 5
_MAX_CHARACTERS = 300


def argument_errors(schema: Mapping[str, Any], arguments: Mapping[str, Any]) -> list[str]:
    """List the first few faults in `arguments`, each with its place."""
    validator = _Validator(schema, registry=Registry())  # with which no reference is fetched
    try:
        errors = list(islice(validator.iter_errors(arguments), _MAX_ERRORS))
    except (Unresolvable, RecursionError):
        return []  # the tool is the last judge
    return [_explained(error) for error in errors]


def _explained(error: ValidationError) -> str:
    place = ".".join(map(str, error.absolute_path))
    # For a union, the stock message says only that no branch fits.
    message = ", and ".join(each.message for each in error.context or [error])
    if len(message) > _MAX_CHARACTERS:  # it begins with the value and ends with the rule
        message = f"{message[: _MAX_CHARACTERS // 3]}…{message[-2 * _MAX_CHARACTERS // 3 :]}"
    if not place:
        return message
    return f"{place}: {message}"


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    """Match with pydantic's engine, which takes linear time. Python's `re` can take for ever."""
    try:
        matcher = SchemaValidator(core_schema.str_schema(pattern=pattern))
    except SchemaError:  # it has no look-around
        return
    if isinstance(value, str) and not matcher.isinstance_python(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _additional(validator: Any, rule: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    if "patternProperties" not in schema:
        stock = Draft202012Validator.VALIDATORS["additionalProperties"]
        yield from stock(validator, rule, value, schema)


def _unchecked(*arguments: Any) -> None:
    """Skip a keyword that would run a pattern with `re`."""


_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    {
        "pattern": _pattern,
        "additionalProperties": _additional,
        "patternProperties": _unchecked,
        "unevaluatedProperties": _unchecked,
    },
)
