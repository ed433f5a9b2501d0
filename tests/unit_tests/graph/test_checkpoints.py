import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from langchain_core.messages import HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from langchain_octopus import OctopusState, OctopusToolSelector, SelectionPolicy, merge_state
from langchain_octopus.errors import FormatVersionError
from langchain_octopus.schema import count_tokens
from tests.support.chat import ScriptedModel, call
from tests.support.graphs import Conversation, build_graph
from tests.support.studio import studio_tools


@pytest.fixture
def sqlite(tmp_path, sync):
    @asynccontextmanager
    async def connect():
        path = str(tmp_path / "threads.db")
        if sync:
            with SqliteSaver.from_conn_string(path) as saver:
                yield saver
        else:
            async with AsyncSqliteSaver.from_conn_string(path) as saver:
                yield saver

    return connect


async def test_an_interrupted_turn_resumes_after_a_restart(start, sqlite, watched):
    def ask():
        """Ask the user."""
        return interrupt("Which day?")

    async with sqlite() as saver:
        before = await start(saver=saver, tools=[ask]).say("Reserve the kiln", call("ask"))
    watched.reset()
    async with sqlite() as saver:
        chat = start(saver=saver, tools=[ask])
        await chat.send(Command(resume="Friday"), call("reserve_kiln"))
        await chat.say("thanks")
    assert chat.model.offered == [before] * 3
    assert chat.results[-1].text == "reserve_kiln done"
    assert watched.queries == []


async def test_a_fork_has_the_tools_of_its_own_past(start):
    chat = start()
    first = await chat.say("Reserve the kiln")
    past = chat.graph.get_state(chat.config).config
    await chat.say("Book a taxi")
    present = chat.graph.get_state(chat.config).config
    assert await chat.say("thanks", config=past) == first
    assert "book_taxi" in await chat.say("thanks", config=present)


async def test_a_replay_binds_what_was_bound(start):
    chat = start()
    first = await chat.say("Reserve the kiln")
    history = [state for state in chat.graph.get_state_history(chat.config) if state.next]
    await chat.say("Book a taxi")
    for state in history:
        await chat.send(None, config=state.config)
    assert chat.model.offered[2:] == [first] * len(history)


async def test_an_edited_request_is_a_new_one(start):
    chat = start()
    await chat.send({"messages": [HumanMessage("Reserve the kiln", id="a")]})
    await chat.send({"messages": [HumanMessage("Book a taxi", id="a")]})
    assert "book_taxi" in chat.model.offered[-1]


async def test_parallel_threads_do_not_mix(start):
    requests = {"book_taxi": "Book a taxi", "order_clay": "Order clay", "play_music": "Play music"}
    one = start()
    chats = [Conversation(one.graph, one.model, sync=one.sync, thread=name) for name in requests]
    await asyncio.gather(*map(Conversation.say, chats, requests.values()))
    for request, offered in zip(one.model.requests, one.model.offered, strict=True):
        assert [requests[name] for name in offered if name in requests] == [
            request["messages"][0].text
        ]


@pytest.mark.parametrize("state", [OctopusState, MessagesState])
async def test_a_subgraph_keeps_its_tools_from_turn_to_turn(start, state):
    inner = start(saver=False)
    parent = StateGraph(state).add_node("inner", inner.graph).add_edge(START, "inner")
    chat = Conversation(parent.compile(InMemorySaver()), inner.model, sync=inner.sync)
    await chat.say("Reserve the kiln", call("order_clay"))
    assert {"reserve_kiln", "order_clay", "book_taxi"} <= set(await chat.say("Book a taxi"))


@pytest.mark.parametrize("steps", [(1, 1), (1, 3), (3, 1)])
def test_parallel_branches_are_joined(index, steps):
    selector, parent = OctopusToolSelector(index), StateGraph(OctopusState)
    for name, count in zip(("dim_lights", "order_clay"), steps, strict=True):
        model = ScriptedModel(script=[call(name) for _ in range(count)])
        parent.add_node(name, build_graph(model, selector)).add_edge(START, name)
    state = parent.compile().invoke({"messages": ["Book a taxi"]})
    names = {tool.name for tool in selector.active_tools(state)}
    assert {"book_taxi", "dim_lights", "order_clay"} <= names


@pytest.mark.parametrize("second_follows", [START, "kiln"])
def test_two_selectors_share_one_state(index_of, second_follows):
    tools = studio_tools()
    kiln, mail = (OctopusToolSelector(index_of(part)) for part in (tools[:4], tools[4:8]))
    graph = StateGraph(OctopusState).add_node("kiln", kiln).add_node("mail", mail)
    graph.add_edge(START, "kiln").add_edge(second_follows, "mail")
    state = graph.compile().invoke({"messages": ["Reserve the kiln and send an email"]})
    assert "reserve_kiln" in [tool.name for tool in kiln.active_tools(state)]
    assert "send_email" in [tool.name for tool in mail.active_tools(state)]


async def test_a_resent_history_needs_no_checkpointer(start, watched):
    chat, used = start(saver=False), call("order_clay")
    old = [("user", "Run the payroll"), ("ai", "Done.")] + [("user", "ok"), ("ai", "Done.")] * 50
    recent = [
        {"role": "user", "content": "Reserve the kiln"},
        used,
        ToolMessage("ordered", tool_call_id=used.tool_calls[0]["id"]),
        ("ai", "Done."),
        ("user", "go ahead"),
    ]
    await chat.send({"messages": old + recent})
    assert {"reserve_kiln", "order_clay"} <= set(chat.model.offered[0])
    assert "run_payroll" not in chat.model.offered[0]
    assert len(watched.queries) <= 3


async def test_state_is_plain_json_without_message_text(start):
    chat = start()
    await chat.say("Book a taxi for Zebedee", call("book_taxi"), "Zebedee is on his way")
    await chat.say("thanks")
    ours = (await chat.state())["octopus"]
    assert json.loads(json.dumps(ours)) == ours
    assert ours["version"] == 1
    assert "zebedee" not in json.dumps(ours).lower()


async def test_state_from_a_newer_release_is_refused(start):
    chat = start()
    await chat.say("Book a taxi")
    ours = (await chat.state())["octopus"]
    chat.graph.update_state(chat.config, {"octopus": ours | {"version": 2, "needs": "other"}})
    with pytest.raises(FormatVersionError, match="Upgrade"):
        await chat.say("thanks")


@pytest.mark.parametrize("limit", [{"max_active": 3}, {"max_tokens": 300}])
@pytest.mark.parametrize("loading", ["rebind", "dispatch"])
def test_joined_branches_keep_the_limits_and_the_best_of_each(index, limit, loading):
    options = {"policy": SelectionPolicy(**limit), "loading": loading, "find_tools": False}
    selector = OctopusToolSelector(index, **options)
    branches = ("Refund the payment", "Send an email to Ada")
    updates = [selector.invoke({"messages": [("user", text)]})["octopus"] for text in branches]
    tools = selector.active_tools({"octopus": merge_state(*updates)})
    assert {"refund_payment", "send_email"} <= {tool.name for tool in tools}
    if "max_tokens" in limit:
        assert sum(count_tokens(t.name, t.description, t.args_schema) for t in tools) <= 300
    elif loading == "rebind":
        assert len(tools) == 3
