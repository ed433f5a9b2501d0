from dataclasses import dataclass, field
from typing import Annotated

import pytest
from langchain_core.tools import BaseTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from pydantic import BaseModel

from langchain_octopus import OctopusState, OctopusToolSelector
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.graph.state import merge_state
from tests.support.chat import ScriptedModel, call
from tests.support.graphs import Conversation, build_graph

TAXI = {"messages": [("user", "Book a taxi")]}


class ModelState(BaseModel):
    messages: Annotated[list, add_messages]
    octopus: Annotated[dict, merge_state] = {}


@dataclass
class DataclassState:
    messages: Annotated[list, add_messages]
    octopus: Annotated[dict, merge_state] = field(default_factory=dict)


@pytest.fixture
def selector(index):
    return OctopusToolSelector(index)


@pytest.mark.parametrize("state", [ModelState, DataclassState])
async def test_state_may_be_an_object(selector, sync, state):
    model = ScriptedModel()
    chat = Conversation(
        build_graph(model, selector, InMemorySaver(), state=state), model, sync=sync
    )
    await chat.say("Book a taxi", call("book_taxi"))
    assert "book_taxi" in await chat.say("thanks")
    assert chat.results[0].text == "book_taxi done"


async def test_a_state_without_our_key_is_told_the_fix(selector, sync):
    model = ScriptedModel()
    chat = Conversation(build_graph(model, selector, state=MessagesState), model, sync=sync)
    with pytest.raises(ConfigurationError, match=r"StateGraph\(OctopusState\)"):
        await chat.say("Book a taxi")


def test_a_node_that_cannot_see_our_key_is_told_the_fix(selector):
    def call_model(state: MessagesState):
        selector.bind(ScriptedModel(), state)

    graph = StateGraph(OctopusState).add_sequence([("select", selector), call_model])
    with pytest.raises(ConfigurationError, match="annotate your nodes"):
        graph.add_edge(START, "select").compile().invoke(TAXI)


def test_a_state_without_messages_is_refused(selector):
    with pytest.raises(ConfigurationError, match="messages"):
        selector.invoke({"question": "Book a taxi"})


def test_a_bare_string_is_not_a_list_of_messages(selector):
    with pytest.raises(ConfigurationError, match="messages"):
        selector.invoke({"messages": "Book a taxi"})


async def test_active_tools_are_what_is_bound(selector):
    model, state = ScriptedModel(), await selector.ainvoke(TAXI)
    selector.bind(model, state).invoke("Hello")
    (await selector.abind(model, state)).invoke("Hello")
    tools = selector.active_tools(state)
    assert model.offered == [[tool.name for tool in tools]] * 2
    assert all(isinstance(tool, BaseTool) for tool in tools)
    assert tools[0].metadata["capability_id"] == "taxi/book_taxi"
    assert "capability_id" not in (tools[-1].metadata or {})


def test_an_empty_list_is_never_bound(index):
    model, selector = ScriptedModel(), OctopusToolSelector(index, find_tools=False)
    assert selector.bind(model, selector.invoke({"messages": ["hello"]})) is model


def test_bind_keeps_what_the_model_had(selector):
    model = ScriptedModel()
    prepared = model.bind_tools([{"type": "web_search"}], tool_choice="water_plants", seed=1)
    selector.bind(prepared, selector.invoke(TAXI), strict=True).invoke("Hello")
    assert {"web_search", "book_taxi", "water_plants"} <= set(model.offered[0])
    options = {"tool_choice": "water_plants", "seed": 1, "strict": True}
    assert options.items() <= model.requests[0].items()


def test_tool_node_takes_the_options_of_a_tool_node(index_of):
    def fire():
        raise RuntimeError

    node = OctopusToolSelector(index_of([fire])).tool_node(handle_tool_errors="It broke.")
    graph = StateGraph(OctopusState).add_node("tools", node).add_edge(START, "tools").compile()
    assert graph.invoke({"messages": [call("fire")]})["messages"][-1].text == "It broke."


@pytest.mark.parametrize(
    "options",
    [
        {"always_include": "book_taxi"},
        {"always_include": ["book_a_taxi"]},
        {"scope": ["taxi"]},
        {"policy": {"ttl": 2}},
    ],
)
def test_a_wrong_option_is_refused_at_once(index, options):
    with pytest.raises(ConfigurationError, match=next(iter(options))):
        OctopusToolSelector(index, **options)


def test_a_list_of_tools_is_not_an_index():
    with pytest.raises(ConfigurationError, match="from_tools"):
        OctopusToolSelector([])
