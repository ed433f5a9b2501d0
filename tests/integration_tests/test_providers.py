import re

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from langchain_octopus import OctopusIndex, OctopusMiddleware, OctopusToolSelector
from tests.support.chat import ScriptedModel
from tests.support.graphs import Conversation, build_graph
from tests.support.providers import PROVIDERS, provider_server
from tests.support.studio import SOURCE_OF, studio_tools

pytestmark = pytest.mark.parametrize("provider", PROVIDERS)


@pytest.fixture(scope="module")
def index(embeddings):
    return OctopusIndex.from_tools(studio_tools(), embedding_provider=embeddings)


@pytest.fixture(params=["node", "middleware"])
def start(request):
    def start(model, index, *, sync=True, **options):
        if request.param == "node":
            graph = build_graph(model, OctopusToolSelector(index, **options), InMemorySaver())
        else:
            middleware = [OctopusMiddleware(index, **options)]
            graph = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
        return Conversation(graph, ScriptedModel(), sync=sync)  # the server holds the script

    return start


async def say(conversation, text):
    output = await conversation.send({"messages": [("user", text)]})
    return output["messages"]


@pytest.mark.parametrize("sync", [True, False], ids=["sync", "async"])
async def test_a_tool_loop_sends_only_the_selected_tools_and_the_same_bytes(
    start, index, provider, sync
):
    replies = ("book_taxi", {"destination": "the station"}), "Booked.", "You are welcome."
    with provider_server(*replies) as server:
        conversation = start(server.model(provider), index, sync=sync)
        messages = await say(conversation, "Book a taxi to the station")
        await say(conversation, "Thanks!")
        held = (await conversation.state())["octopus"]["held"]

    first, second, third = server.requests
    assert [message.text for message in messages[-2:]] == ["book_taxi done", "Booked."]
    assert "book_taxi done" in second.text
    assert list(first.tools) == [*(key.partition("/")[2] for key in held), "find_tools"]
    assert "run_payroll" not in first.text
    assert len(first.tools) < len(SOURCE_OF) / 4
    assert "destination" in first.raw_tools
    assert "capability_id" not in first.text
    assert first.raw_tools == second.raw_tools == third.raw_tools


async def test_a_tool_that_the_model_finds_is_sent_on_the_next_step(start, index, provider):
    replies = ("find_tools", {"query": "run the payroll"}), ("run_payroll", {}), "Paid."
    with provider_server(*replies) as server:
        messages = await say(start(server.model(provider), index), "Book a taxi")

    assert ["run_payroll" in request.tools for request in server.requests] == [False, True, True]
    assert messages[-2].text == "run_payroll done"


async def test_with_nothing_to_bind_no_tools_array_is_sent(start, index, provider):
    with provider_server("Hi.") as server:
        await say(start(server.model(provider), index, find_tools=False), "Hello")

    assert "tools" not in server.requests[0].body


async def test_an_awkward_record_is_sent_in_a_portable_form(start, embeddings, provider):
    index = OctopusIndex.from_tools(
        [{"name": "taxi.rides/book now", "description": "Book a taxi."}],
        embedding_provider=embeddings,
        executor=lambda capability, arguments: f"ran {capability.name}",
    )
    name = index.capabilities[0].bound_name
    with provider_server((name, {}), "Booked.") as server:
        messages = await say(start(server.model(provider), index), "Book a taxi")

    sent = server.requests[0].tools[name]
    assert re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII)
    assert (sent.get("parameters") or sent["input_schema"]) == {"type": "object", "properties": {}}
    assert messages[-2].text == "ran taxi.rides/book now"
