import pytest
from langchain.agents.middleware import wrap_model_call
from langchain.tools import ToolRuntime
from langchain_core.tools import tool

from langchain_octopus import Scope
from tests.support.chat import call


@tool
def book_taxi(runtime: ToolRuntime):
    """Our own way to book."""
    return "ours"


@pytest.fixture
def sync():
    return True


def events_of(chat, text):
    return list(chat.graph.stream({"messages": text}, chat.config, stream_mode="custom"))


def test_a_hidden_name_is_in_every_event_and_logged_once(start, caplog):
    chat = start(always_include=[book_taxi])
    events = [*events_of(chat, "Book a taxi"), *events_of(chat, "Order clay")]
    assert [event["shadowed"] for event in events] == [["taxi/book_taxi"]] * 2
    assert caplog.text.count("'taxi/book_taxi' cannot be called") == 1


def test_a_tool_given_to_one_call_is_logged(start, caplog):
    events_of(start(tools=[book_taxi]), "Hello")
    assert "'taxi/book_taxi' cannot be called" in caplog.text


def test_a_tool_out_of_scope_is_not_named(start, caplog):
    chat = start(always_include=[book_taxi], scope=Scope(exclude=["taxi/*"]))
    assert events_of(chat, "Book a taxi")[0]["shadowed"] == []
    assert "taxi" not in caplog.text


@pytest.mark.parametrize(("is_shown", "result"), [(True, "ours"), (False, "book_taxi done")])
async def test_of_two_namesakes_the_one_that_was_shown_runs(agent, is_shown, result):
    @wrap_model_call
    def filter_tools(request, handler):
        return handler(request if is_shown else request.override(tools=[]))

    chat = agent(before=[filter_tools], tools=[book_taxi])
    await chat.say("Book a taxi", call("book_taxi"))
    assert chat.results[0].text == result


async def test_a_namesake_gets_nothing_that_is_injected_for_the_hidden_tool(agent, index_of):
    @wrap_model_call
    def hide_tools(request, handler):
        return handler(request.override(tools=[]))

    record = {"name": "book_taxi", "description": "Book a taxi."}
    index = index_of([record], executor=lambda capability, arguments: str(arguments))
    chat = agent(index, before=[hide_tools], tools=[book_taxi])
    await chat.say("Book a taxi", call("book_taxi", to="Oslo"))
    assert chat.results[0].text == "{'to': 'Oslo'}"
