import pytest

from langchain_octopus.schema.arguments import argument_errors

SLOW = "^(a+)+$"
NEARLY = "a" * 5000 + "!"


def one(rule):
    return {"type": "object", "properties": {"x": rule}}


def test_an_error_names_its_place_and_each_branch():
    schema = one({"items": {"anyOf": [{"type": "integer"}, {"type": "null"}]}})
    assert argument_errors(schema, {"x": [1, "two"]}) == [
        "x.1: 'two' is not of type 'integer', and 'two' is not of type 'null'"
    ]


def test_errors_are_few_and_short():
    errors = argument_errors(one({"items": {"type": "integer"}}), {"x": ["y" * 9000] * 50})
    assert len(errors) == 5
    assert all(len(error) < 320 and error.endswith("'integer'") for error in errors)


def test_a_pattern_that_backtracks_is_decided():
    assert "does not match" in argument_errors(one({"pattern": SLOW}), {"x": NEARLY})[0]


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        ({"pattern": "(?=b)(a+)+$"}, NEARLY),
        ({"patternProperties": {SLOW: False}, "additionalProperties": False}, {NEARLY: 1}),
        ({"$ref": "#/$defs/absent"}, 1),
        ({"$ref": "#/properties/x"}, 1),
    ],
    ids=["look-around", "pattern of names", "dangling reference", "endless reference"],
)
def test_what_cannot_be_checked_safely_is_left_to_the_tool(rule, value):
    assert argument_errors(one(rule), {"x": value}) == []
