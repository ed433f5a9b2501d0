"""What providers are documented to refuse, written apart from the code that repairs it."""

import re

from jsonschema import Draft202012Validator
from langchain_core.utils.function_calling import convert_to_openai_tool


def assert_portable(schema):
    Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object"
    assert not schema.keys() & {"anyOf", "oneOf", "allOf", "not", "enum", "const"}
    assert set(schema.get("required", ())) <= schema["properties"].keys()
    assert all(re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII) for name in schema["properties"])
    _assert_complete(schema)
    convert_to_openai_tool({**schema, "title": "tool", "description": "Follows each $ref."})


def _assert_complete(schema):
    if not isinstance(schema, dict):
        return
    types = schema.get("type", ())
    assert "array" not in types or "items" in schema
    assert "object" not in types or "properties" in schema
    branches = [each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
    for child in (*schema.get("properties", {}).values(), schema.get("items"), *branches):
        _assert_complete(child)
