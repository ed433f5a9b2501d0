import copy

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from langchain_octopus.errors import DefinitionError
from langchain_octopus.schema import canonicalise, render
from langchain_octopus.schema.records import read_record
from tests.unit_tests.schema.rules import assert_portable

seeded = settings(
    derandomize=True, deadline=None, max_examples=120, suppress_health_check=list(HealthCheck)
)

NAMES = st.sampled_from(["a", "b", "c d"])
TYPES = ["string", "integer", "null", "array", "object"]
LEAVES = [
    *({"type": kind} for kind in TYPES),
    *(True, False, {}, {"type": ["string", "null"], "default": None}, {"enum": [1, "x", None]}),
    *({"minimum": 1, "title": "T", "description": "One. Two."}, {"required": ["a"]}),
    # Recursion passes through a property, or no validator could judge the original.
    *({"properties": {"a": {"$ref": ref}}} for ref in ("#", "#/$defs/node")),
    *({"$ref": "#/$defs/leaf"}, {"$ref": "#/$defs/leaf", "required": ["b"]}),
]
JUNK = [
    *({"type": kind} for kind in ("dict", "float", "tuple", "any", "List[int]", 7, [], None)),
    *({"$ref": ref} for ref in ("#", "#/nowhere", "other.json", 3, "#/$defs/node", "#/required")),
    *(None, 5, "string", "prose", [], {"required": True}, {"required": "a"}, {"enum": []}),
    *({"items": [{}, 1]}, {"items": []}, {"properties": []}, {"pattern": "("}, {"minLength": -1}),
    *({"$defs": {"x": 1}}, {"default": {"$ref": "#/x"}}, {"exclusiveMinimum": True, "minimum": 0}),
    *({"nullable": True, "type": "string"}, {"description": 1}, {"$ref": "#/x", "$defs": 1}),
]
VALUES = [None, 0, 1, "x", [], [1], ["x", None], {}, {"a": 1}, {"a": {"a": "x"}}, {"b": None}]
ARGUMENTS = [
    {},
    *({name: value} for name in ("a", "b", "c d") for value in VALUES),
    *({"a": value, "b": value, "c d": value} for value in VALUES),
]


def nodes(children):
    several = st.lists(children, min_size=1, max_size=3)
    single = ["not", "items", "contains", "additionalProperties", "unevaluatedProperties"]
    keyword = st.one_of(
        st.fixed_dictionaries({"properties": st.dictionaries(NAMES, children, min_size=1)}),
        st.fixed_dictionaries({"required": st.lists(NAMES, unique=True)}),
        st.fixed_dictionaries({"if": children, "then": children, "else": children}),
        st.dictionaries(st.sampled_from(["anyOf", "oneOf", "allOf"]), several, max_size=1),
        st.dictionaries(st.sampled_from(single), children, max_size=1),
        st.just({"type": "object"}),
    )
    return st.lists(keyword, min_size=1, max_size=3).map(
        lambda parts: {key: value for part in parts for key, value in part.items()}
    )


def schemas(leaves):
    leaf = st.sampled_from(leaves).map(copy.deepcopy)
    child = leaf | nodes(leaf)
    definitions = st.fixed_dictionaries({"node": child, "leaf": st.sampled_from(LEAVES[:9])})
    return st.builds(lambda root, defs: root | {"$defs": defs}, nodes(child), definitions)


def accepted(schema, renamed=None):
    bound = {own: name for name, own in (renamed or {}).items()}
    valid = Draft202012Validator(schema).is_valid
    return {
        at
        for at, arguments in enumerate(ARGUMENTS)
        if valid({bound.get(name, name): value for name, value in arguments.items()})
    }


@seeded
@given(schemas(LEAVES + JUNK))
def test_anything_comes_out_portable_and_needs_no_second_repair(schema):
    before = copy.deepcopy(schema)
    try:
        canonical = canonicalise(schema)
    except DefinitionError:
        assume(False)

    assert schema == before
    assert_portable(canonical.schema)
    assert canonicalise(canonical.schema) == (canonical.schema, (), {})
    assert bool(canonical.repairs) == (canonical.schema != before)


@seeded
@given(schemas(LEAVES))
def test_valid_arguments_stay_valid_and_compact_accepts_the_same(schema):
    capability = read_record({"name": "tool", "description": "A tool.", "input_schema": schema})
    names = capability.argument_names
    after = accepted(capability.input_schema, names)

    assert accepted(schema) <= after
    assert accepted(render(capability, "compact").input_schema, names) == after
