import json
from types import SimpleNamespace

import pytest

from langchain_octopus import Octopus, OctopusIndex, SelectionPolicy
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.schema import count_tokens, render
from langchain_octopus.schema.records import read_record
from langchain_octopus.selection.budget import fit
from tests.support.chat import call

MORE = " The studio keeps a note of each one." * 12
REQUEST = "Book a taxi. Reserve the kiln. Send an email."


def record(name):
    day = {"type": "string", "enum": ["mon"], "title": "Day", "description": f"When it is.{MORE}"}
    properties = {"day": day, "title": {"type": "string", "description": "The title"}}
    return {
        "name": name,
        "description": f"{name.replace('_', ' ')}.{MORE}",
        "input_schema": {"type": "object", "properties": properties, "required": ["day"]},
    }


@pytest.fixture(scope="module")
def index(embeddings):
    return OctopusIndex.from_tools(
        map(record, ["book_taxi", "reserve_kiln", "send_email"]),
        embedding_provider=embeddings,
        executor=lambda capability, arguments: f"{capability.name} {arguments['day']}",
    )


def test_each_view_says_what_it_omitted():
    capability = read_record(record("book_taxi"))
    full, compact, line = (render(capability, view) for view in ("full", "compact", "line"))

    assert (full.input_schema, full.omitted) == (capability.input_schema, ())
    assert compact.input_schema["required"] == ["day"]
    assert compact.input_schema["properties"] == {
        "day": {"type": "string", "enum": ["mon"], "description": "When it is."},
        "title": {"type": "string"},
    }
    cut = ("day/title", "day/description", "title/description")
    assert compact.omitted == (
        "/description",
        *(f"/input_schema/properties/{p}" for p in cut),
    )
    assert (str(line), line.omitted) == ("book_taxi: book taxi.", ("/description", "/input_schema"))
    assert line.tokens < compact.tokens < full.tokens
    with pytest.raises(ConfigurationError, match="compact"):
        render(capability, "short")


@pytest.mark.parametrize(
    ("budget", "kept", "compact"),
    [(30, "abc", ""), (29, "abc", "c"), (18, "abc", "bc"), (12, "abc", "abc"), (11, "ab", "ab")],
)
def test_the_weakest_is_compacted_first_and_dropped_first(budget, kept, compact):
    snapshot = SimpleNamespace(tokens=lambda key, compact: 4 if compact else 10)

    assert fit(snapshot, "abc", budget) == (list(kept), list(compact))


BUDGETS = pytest.mark.parametrize(
    ("budget", "count", "in_full"), [(2000, 3, 3), (600, 3, 1), (300, 3, 0), (170, 2, 0), (9, 0, 0)]
)


@BUDGETS
async def test_a_graph_keeps_to_the_budget_and_to_the_same_bytes(start, budget, count, in_full):
    chat = start(policy=SelectionPolicy(max_tokens=budget), find_tools=False)
    await chat.say(REQUEST)
    await chat.say("Thanks")
    await chat.say(REQUEST)
    arrays = [request.get("tools", []) for request in chat.model.requests]
    sent = [tool["function"] for tool in arrays[0]]

    assert sum(count_tokens(f["name"], f["description"], f["parameters"]) for f in sent) <= budget
    assert (len(sent), sum(MORE in f["description"] for f in sent)) == (count, in_full)
    assert len(set(map(json.dumps, arrays))) == 1


@BUDGETS
def test_octopus_keeps_to_the_budget(index, budget, count, in_full):
    octopus = Octopus(index, policy=SelectionPolicy(max_tokens=budget))
    tools = octopus.retrieve(REQUEST, session_id="1")

    assert (
        sum(count_tokens(t["name"], t["description"], t["input_schema"]) for t in tools) <= budget
    )
    assert (len(tools), sum(MORE in t["description"] for t in tools)) == (count, in_full)
    assert octopus.retrieve("Thanks", session_id="1") == tools


async def test_a_compact_tool_runs_and_find_tools_counts_against_the_budget(start):
    chat = start(policy=SelectionPolicy(max_tokens=400))
    await chat.say(REQUEST, call("book_taxi", day="mon"))
    sent = [tool["function"] for tool in chat.model.requests[0]["tools"]]

    assert sum(count_tokens(f["name"], f["description"], f["parameters"]) for f in sent) <= 400
    assert MORE not in json.dumps(sent)
    assert chat.results[0].text == "book_taxi mon"
