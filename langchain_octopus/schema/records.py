"""From a source's record, in whichever common form, to a `Capability`."""

import json
import re
import reprlib
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from langchain_octopus._core.redaction import redact_arguments
from langchain_octopus.capability import (
    DEFAULT_SOURCE,
    Capability,
    Repair,
    digest,
    public_url,
    redact_urls,
    url_digest,
)
from langchain_octopus.errors import DefinitionError
from langchain_octopus.schema.canonical import canonicalise
from langchain_octopus.schema.limits import SizeBudget

READER_VERSION = 2
"""Raise it whenever `read_record` changes, so that updates read unchanged records again."""

_ALIASES = {
    "input_schema": ("inputSchema", "parameters", "args_schema", "schema"),
    "output_schema": ("outputSchema",),
}
_SET_BY_THE_INDEX = (
    "bound_name",
    "argument_names",
    "status",
    "repairs",
    "original",
    "trusted",
    "reasons",
    "listed_by",
    "borrowed",
)
_CREDENTIAL_KEY = re.compile(
    r"(.*[_-])?(headers?|env|auth|authorization|credentials?|password|cookies?)"
    r"|.*(secret|token|api[_-]?key)",
    re.IGNORECASE,
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def capability_id(source_id: str, name: str) -> str:
    """Make the id of a tool whose record gives none."""
    return name if source_id == DEFAULT_SOURCE else f"{source_id}/{name}"


def flatten(record: Mapping[str, Any] | Capability) -> dict[str, Any]:
    """Make a shallow copy of `record` under our key names."""
    if isinstance(record, Capability):
        kept = record.model_dump(exclude=set(_SET_BY_THE_INDEX), exclude_none=True)
        return kept | (record.original or {})
    fields = {str(key): value for key, value in record.items() if value is not None}
    if isinstance(fields.get("function"), Mapping):
        fields |= fields.pop("function")
    for key, aliases in _ALIASES.items():
        for alias in aliases:
            if key not in fields and alias in fields:
                fields[key] = fields.pop(alias)
    name = fields.get("name") or fields.get("tool_name")
    if name:
        fields["name"] = name
    return fields


def identify(fields: Mapping[str, Any], default_source: str) -> tuple[str, str]:
    """Return the source id and capability id of a flattened record."""
    source_id = _as_text(fields.get("source_id") or fields.get("mcp_name") or default_source)
    name = fields.get("name") or f"unnamed-{digest(reprlib.repr(fields))[:8]}"
    identifier = fields.get("capability_id") or capability_id(source_id, _as_text(name))
    return source_id, _as_text(identifier)


def _as_text(value: object) -> str:
    """Convert to text. No limit has been checked yet, so a container is abbreviated."""
    return reprlib.repr(value) if isinstance(value, dict | list | tuple) else str(value)


def read_record(record: object, default_source: str = DEFAULT_SOURCE) -> Capability:
    """Build the capability that `record` describes. An unusable record gives a rejected one."""
    is_record = isinstance(record, Mapping | Capability)
    fields = flatten(record) if isinstance(record, Mapping | Capability) else {}
    source_id, identifier = (_SURROGATE.sub("\ufffd", s) for s in identify(fields, default_source))
    identity = {"capability_id": identifier, "source_id": source_id}
    try:
        if not is_record:
            raise DefinitionError(f"a record must be a JSON object, not {type(record).__name__}")
        return _read(fields | identity)
    except DefinitionError as error:
        return Capability.model_validate(
            identity | {"name": identifier[:200], "status": "rejected", "reasons": (str(error),)}
        )


def _read(fields: dict[str, Any]) -> Capability:
    if not isinstance(fields.get("name"), str) or not fields["name"].strip():
        raise DefinitionError('the record has no "name"')
    SizeBudget().spend(fields)
    try:
        # Copies the caller's objects, and replaces what no store or tokenizer can encode.
        text = json.dumps(fields, ensure_ascii=False, default=str)
        fields = json.loads(_SURROGATE.sub("\ufffd", text), parse_constant=str)
    except (TypeError, ValueError) as error:
        raise DefinitionError("the record is not plain JSON") from error

    own = {k: fields.pop(k) for k in Capability.model_fields if k in fields}
    # A source does not get to say that its tool is valid or trusted, or what it is bound as.
    fields |= {f"record_{key}": own.pop(key) for key in _SET_BY_THE_INDEX if key in own}
    own.setdefault("input_schema", {"type": "object", "properties": {}})  # it takes no arguments
    own |= _repaired(own)
    try:
        url = own.get("mcp_url")
        if isinstance(url, str) and public_url(url) != url:
            own |= {"mcp_url": public_url(url), "mcp_url_digest": url_digest(url)}
        return Capability.model_validate(_without_credentials(fields) | own)
    except ValidationError as error:
        problem = error.errors()[0]
        raise DefinitionError(f'"{problem["loc"][0]}": {problem["msg"]}') from None
    except ValueError:
        raise DefinitionError('"mcp_url" is not a URL') from None


def _repaired(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that change if the definition needs repair."""
    original = {
        "description": fields.get("description") or "",
        "input_schema": fields["input_schema"],
    }
    schema, repairs, argument_names = canonicalise(original["input_schema"])
    description = original["description"]
    if not isinstance(description, str):
        description = json.dumps(description, ensure_ascii=False)
        repairs += (Repair(code="description.form", path="/description", detail="written as text"),)
    elif not description.strip():
        description = fields["name"]  # Bedrock refuses an empty one
        repairs += (Repair(code="description.empty", path="/description", detail="uses its name"),)
    if not repairs:
        return {}
    return {
        "description": description,
        "input_schema": schema,
        "argument_names": argument_names,
        "status": "repaired",
        "repairs": repairs,
        "original": original,
    }


def holds_credentials(record: Mapping[str, Any] | Capability) -> bool:
    """Tell whether reading this usable record leaves something out that may be a secret."""
    fields = flatten(record)
    others = {key: value for key, value in fields.items() if key not in Capability.model_fields}
    url = fields.get("mcp_url", "")
    return bool(_without_credentials(others) != others or public_url(url) != url)


def _without_credentials(value: Any) -> Any:
    """Keep a record's other keys, except those that look like its connection's secrets."""
    if isinstance(value, dict):
        return {
            key: _without_credentials(item)
            for key, item in value.items()
            if not _CREDENTIAL_KEY.fullmatch(key)
        }
    if isinstance(value, list):
        return [_without_credentials(item) for item in redact_arguments(value)]
    if isinstance(value, str):
        return redact_urls(value)
    return value
