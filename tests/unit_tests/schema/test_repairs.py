import copy

import pytest
from jsonschema import Draft202012Validator

from langchain_octopus.schema.records import read_record
from tests.support.service import serve  # noqa: F401
from tests.unit_tests.schema.rules import assert_portable

TEXT = {"type": "string"}
OBJECT = {"type": "object", "properties": {}}


def holding(argument, **keywords):
    return {"type": "object", "properties": {"x": argument}, **keywords}


def read(schema):
    return read_record({"name": "tool", "description": "A tool.", "input_schema": schema})


def logged(capability):
    return [(r.code, r.path.removeprefix("/input_schema")) for r in capability.repairs]


@pytest.mark.parametrize(
    ("given", "repaired", "code", "path"),
    [
        ({"type": "dict", "properties": {}}, OBJECT, "type.alias", "/type"),
        ({"type": "float"}, {"type": "number"}, "type.alias", "/type"),
        ({"type": "tuple", "items": {}}, {"type": "array", "items": {}}, "type.alias", "/type"),
        ({"type": "Optional[str]"}, {"type": ["string", "null"]}, "type.alias", "/type"),
        ({"type": "any"}, {}, "type.any", "/type"),
        ({"type": "[" * 400_000}, {}, "type.any", "/type"),
        (TEXT | {"nullable": True}, {"type": ["string", "null"]}, "type.nullable", ""),
        ({"type": "object"}, OBJECT, "properties.missing", ""),
        ({"type": "array"}, {"type": "array", "items": {}}, "items.missing", ""),
        ({"items": [TEXT]}, {"items": {}, "prefixItems": [TEXT]}, "items.list", "/items"),
        (OBJECT | {"required": ["y"]}, OBJECT, "required.absent", "/required"),
        ({"$ref": "#/$defs/gone"}, {}, "ref.dangling", ""),
        ({"$ref": "other.json"}, {}, "ref.remote", ""),
        ({"$ref": "#"}, OBJECT, "ref.recursive", ""),
        ({"pattern": "("}, {}, "keyword.dropped", "/pattern"),
        (True, {}, "schema.boolean", ""),
        ("string", TEXT, "schema.shorthand", ""),
        (7, {}, "schema.invalid", ""),
        (
            {"minimum": 0, "exclusiveMinimum": True},
            {"exclusiveMinimum": 0},
            "bound.boolean",
            "/exclusiveMinimum",
        ),
    ],
)
def test_an_argument_is_repaired_with_a_code_and_a_path(given, repaired, code, path):
    schema = holding(copy.deepcopy(given))
    capability = read(schema)

    assert capability.status == "repaired"
    assert capability.input_schema == holding(repaired)
    assert logged(capability)[0] == (code, f"/properties/x{path}")
    assert capability.original["input_schema"] == schema == holding(given)
    assert_portable(capability.input_schema)


@pytest.mark.parametrize(
    ("given", "code"),
    [
        ('{"type": "object", "properties": {"x": {"type": "string"}}}', "root.form"),
        ('{"type": "object", "properties": {"x": "str"}, "minItems": 1e999}', "keyword.dropped"),
        ([{"name": "x", "type": "string"}], "root.form"),
        ({"x": TEXT}, "root.form"),
        ({"properties": {"x": TEXT}}, "root.type"),
        ({"anyOf": [holding(TEXT), {"type": "null"}]}, "root.union"),
        ({"allOf": [holding(TEXT)]}, "root.union"),
        ({"$ref": "#/$defs/a", "$defs": {"a": holding(TEXT)}}, "ref.inlined"),
        (holding({"$ref": "#/$defs/a~1b"}, **{"$defs": {"a/b": TEXT}}), "ref.inlined"),
        (holding(TEXT | {"$defs": {"unused": {"type": "dict"}}}), "ref.inlined"),
    ],
)
def test_other_forms_become_one_object(given, code):
    capability = read(given)

    assert capability.input_schema == holding(TEXT)
    assert code in dict(logged(capability))


def test_a_union_requires_only_what_every_branch_does():
    by_id = {"properties": {"kind": {"const": 1}, "id": TEXT}, "required": ["kind", "id"]}
    by_url = {"properties": {"kind": {"const": 2}, "url": TEXT}, "required": ["kind", "url"]}
    schema = read({"oneOf": [by_id, by_url]}).input_schema

    assert (list(schema["properties"]), schema["required"]) == (["kind", "id", "url"], ["kind"])


def test_a_property_that_marks_itself_required_is_listed():
    assert read(holding(TEXT | {"required": True})).input_schema == holding(TEXT, required=["x"])


def test_a_sound_schema_is_valid_and_kept_as_it_is():
    schema = holding({"$ref": "#/$defs/a"}, **{"$defs": {"a": TEXT}})
    capability = read(schema)

    assert (capability.status, capability.repairs, capability.original) == ("valid", (), None)
    assert capability.input_schema == schema
    assert capability.input_schema["$defs"] is not schema["$defs"]


def test_absent_null_and_default_stay_distinct():
    properties = {"a": {"type": "str"}, "b": {"type": "str|None"}, "c": TEXT | {"default": None}}
    schema = read({"type": "dict", "properties": properties, "required": ["b"]}).input_schema
    valid = Draft202012Validator(schema).is_valid

    assert valid({"b": None})
    assert not any(map(valid, [{}, {"b": "", "a": None}, {"b": "", "c": None}]))
    assert [name for name, child in schema["properties"].items() if "default" in child] == ["c"]


def test_a_rule_about_a_renamed_argument_does_not_refuse_it():
    schema = OBJECT | {"properties": {"a b": TEXT, "c": TEXT}, "dependentRequired": {"c": ["a b"]}}

    assert Draft202012Validator(read(schema).input_schema).is_valid({"a_b": "", "c": ""})


@pytest.mark.parametrize("description", ["", "  ", None])
def test_an_empty_description_becomes_the_name(description):
    capability = read_record({"name": "fire", "description": description, "parameters": OBJECT})

    assert capability.description == "fire"
    assert logged(capability) == [("description.empty", "/description")]


def test_a_remote_reference_is_never_fetched(serve, index_of):  # noqa: F811
    server = serve(TEXT)
    index = index_of([{"name": "fire", "input_schema": holding({"$ref": f"{server.url}/a"})}])

    assert index.get_tool("fire").args == {"x": {}}
    assert server.requests == []
