import itertools

import pytest
from langchain_core.tools import StructuredTool

from langchain_octopus.schema.names import assign_names, is_portable
from langchain_octopus.schema.records import read_record
from tests.support.chat import call
from tests.unit_tests.schema.test_repairs import OBJECT, TEXT, holding


def record(name, schema=OBJECT, **fields):
    return {"name": name, "description": "Count the stock.", "input_schema": schema, **fields}


def names(index):
    return {c.capability_id: c.bound_name for c in index.capabilities}


def nested(levels, wrap):
    value = TEXT
    for _ in range(levels):
        value = wrap(value)
    return value


def cyclic():
    schema = holding(TEXT)
    schema["properties"]["x"] = schema
    return schema


def reference_bomb():
    levels = {f"d{at}": {"anyOf": [{"$ref": f"#/$defs/d{at + 1}"}] * 9} for at in range(15)}
    return holding({"$ref": "#/$defs/d0"}, **{"$defs": levels | {"d15": TEXT}})


TOO_MUCH = {
    "huge": lambda: holding({"description": "x" * 600_000}),
    "wide": lambda: holding({"enum": list(range(60_000))}),
    "deep": lambda: nested(5000, holding),
    "shared": lambda: nested(25, lambda child: {"anyOf": [child] * 9}),
    "cyclic": cyclic,
    "references": reference_bomb,
}


@pytest.mark.parametrize("form", ["record", "tool"])
@pytest.mark.parametrize("kind", TOO_MUCH)
def test_too_much_is_rejected_and_costs_the_others_nothing(index_of, kind, form):
    bad = record("bad", TOO_MUCH[kind]())
    if form == "tool":
        bad = StructuredTool(name="bad", description="Bad.", args_schema=bad["input_schema"])
    index = index_of([bad, record("good")])

    assert "has more than" in index.report.rejected["bad"]
    assert names(index) == {"good": "good"}


@pytest.mark.parametrize("kind", TOO_MUCH)
def test_too_much_costs_a_namesake_nothing(index_of, kind):
    index = index_of([record("count", TOO_MUCH[kind]()), record("count")])

    assert len(index.report.rejected) == 1
    assert list(names(index).values()) == ["count"]


@pytest.mark.parametrize(
    "bad", [7, {}, {"name": nested(5000, lambda v: [v])}, record("a", 7), record("a", TEXT)]
)
def test_what_is_no_definition_is_rejected_with_a_reason(bad):
    capability = read_record(bad)

    assert capability.status == "rejected"
    assert capability.reasons[0]


@pytest.mark.parametrize("strict", [False, True])
def test_statuses_and_strict_mode(index_of, strict):
    tools = [record("a"), record("b", {"type": "object"}), record("c.c"), record("d", 7)]
    index = index_of(tools, strict=strict)
    middle = "rejected" if strict else "repaired"

    assert [c.status for c in index.all_capabilities] == ["valid", middle, middle, "rejected"]
    assert "properties.missing" in str(index.report.rejected if strict else index.report.repairs)


def test_a_record_without_a_schema_needs_no_repair_and_other_keys_for_one_are_read(index_of):
    schema = {"type": "object", "properties": {"colour": {"type": "string"}}}
    bare = {"name": "fire", "description": "Fire the kiln."}
    index = index_of([bare, bare | {"name": "glaze", "schema": schema}], strict=True)

    assert [list(c.input_schema["properties"]) for c in index.capabilities] == [[], ["colour"]]


async def test_a_second_update_changes_nothing(index_of):
    tools = [record("a.b", {"type": "dict"}), record("a_b", description=""), record("bad", 7)]
    index = index_of(tools)
    before = index.all_capabilities
    report = await index.update()

    assert (report.added, report.changed, report.removed, report.embedded_count) == ([], [], [], 0)
    assert index.all_capabilities == before


def test_names_do_not_depend_on_order():
    pairs = [("east", "count"), ("west", "count"), ("a_b", "c"), ("a", "b_c"), ("a", "c")]
    capabilities = [read_record(record(name, source_id=source)) for source, name in pairs]
    first, *others = (assign_names(order, {}) for order in itertools.permutations(capabilities))

    assert all(other == first for other in others)
    assert len(set(first.values())) == len(pairs)
    assert first["east/count"] == "east_count"


def test_each_portable_name_reaches_its_own_tool(index_of):
    own = ["shelf.list", "shelf_list", "shelf list", "棚一覧", "9lives", "n" * 90, "find_tools"]
    index = index_of(map(record, own), executor=lambda capability, _: capability.name)
    bound = names(index)

    assert bound["shelf_list"] == "shelf_list"
    assert len(set(bound.values()) - {"find_tools"}) == len(own)
    assert all(map(is_portable, bound.values()))
    assert [index.get_tool(name).invoke({}) for name in own] == own


def test_a_name_never_moves(index_of, tmp_path):
    def bound(*own):
        return names(index_of(map(record, own), index_path=tmp_path))

    assert bound("a.b") == {"a.b": "a_b"}
    newcomer = bound("a_b")["a_b"]
    assert newcomer != "a_b"
    assert bound("a.b", "a_b") == {"a.b": "a_b", "a_b": newcomer}


async def test_arguments_arrive_under_their_own_names(index_of, start):
    own = ["config", "runtime", "run_manager", "self", "a b", "a_b", "$top", "数量"]
    schema = OBJECT | {"properties": dict.fromkeys(own, TEXT), "required": own}
    received = []
    index = index_of([record("count", schema)], executor=lambda _, given: received.append(given))
    sent = dict(zip(index.get_tool("count").args, own, strict=True))
    await start(index).say("Count the stock", call("count", **sent))

    assert "top" in sent
    assert received == [{name: name for name in own}]


@pytest.fixture
def index():
    """`start` is always given its index here."""
