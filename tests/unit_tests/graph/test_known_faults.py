"""Faults that other tool selectors have had."""

import json

import pytest
from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from langchain_octopus import OctopusToolSelector, Scope, SelectionPolicy
from tests.support.chat import ScriptedModel, call
from tests.support.studio import CATALOG, SOURCE_OF, studio_tools

THREE_REQUESTS = "Reserve the kiln for Friday. Book a taxi to the station. Refund Ada's payment."
THREE_TOOLS = {"reserve_kiln", "book_taxi", "refund_payment"}


@pytest.mark.parametrize(
    ("text", "needed"),
    [
        ("Hi! Please send the kiln report to the studio.", {"send_email"}),
        ("I want to send an email", {"send_email"}),
        (THREE_REQUESTS, THREE_TOOLS),
        ("Order clay and unlock the door", {"order_clay", "unlock_door"}),
    ],
)
async def test_each_request_in_a_message_gets_its_tool(start, text, needed):
    offered = await start().say(text)
    assert needed <= set(offered)
    assert len(offered) < len(SOURCE_OF) / 2


@pytest.mark.parametrize("service", ["Jira", "GitHub"])
def test_the_service_that_is_named_ranks_first(index, service):
    best, *_ = index.as_retriever().invoke(f"Create an issue in {service}")
    assert best.metadata["name"] == f"{service.lower()}_create_issue"


async def test_a_tool_outlives_a_restart_in_its_own_thread_only(start):
    saver = InMemorySaver()
    await start(saver=saver).say("Reserve the kiln for Friday")
    assert "reserve_kiln" in await start(saver=saver).say("fine, go ahead")
    assert "reserve_kiln" not in await start(saver=saver, thread="2").say("fine, go ahead")


@pytest.mark.parametrize("answer", ["yes", "Yes please!"])
async def test_an_accepted_offer_binds_its_tool(start, answer):
    chat = start()
    assert "book_taxi" not in await chat.say("Reserve the kiln", "Shall I book a taxi too?")
    assert "book_taxi" in await chat.say(answer)


@pytest.mark.parametrize("text", ["thanks", "", "  \n"])
async def test_small_talk_changes_nothing(start, text):
    chat = start()
    before = await chat.say("Reserve the kiln for Friday")
    assert await chat.say(text) == before


async def test_under_the_cap_each_intent_keeps_its_best(start):
    chat = start(policy=SelectionPolicy(max_active=3), find_tools=False)
    assert set(await chat.say(THREE_REQUESTS)) == THREE_TOOLS


async def test_a_tool_loop_is_one_turn_and_a_call_refreshes_its_tool(start):
    chat = start(policy=SelectionPolicy(ttl=1))
    first = await chat.say("Reserve the kiln", *(call("reserve_kiln") for _ in range(6)))
    assert chat.model.offered == [first] * 7
    assert (await chat.state())["octopus"]["turn"] == 1
    await chat.say("Book a taxi", call("reserve_kiln"))
    assert "reserve_kiln" in await chat.say("Play some music")
    assert "reserve_kiln" not in await chat.say("Track my parcel")


async def test_another_order_of_scores_gives_the_same_bytes(start):
    chat = start()
    await chat.say("Book a taxi. Reserve the kiln.")
    await chat.say("Reserve the kiln.")
    await chat.say("Book a taxi.")
    assert len({json.dumps(request["tools"]) for request in chat.model.requests}) == 1


async def test_an_evicted_tool_runs_and_is_bound_again(start, ran):
    chat = start(policy=SelectionPolicy(max_active=1))
    await chat.say("Reserve the kiln")
    assert "reserve_kiln" not in await chat.say("Book a taxi", call("reserve_kiln"))
    assert ran == ["reserve_kiln"]
    assert "reserve_kiln" in chat.model.offered[-1]


async def test_deleted_and_invented_tools_get_an_error(start, index_of, tmp_path):
    ran = []
    tools = studio_tools(ran)[:4]
    chat = start(index_of(tools, index_path=tmp_path))
    assert "reserve_kiln" in await chat.say("Reserve the kiln")
    index_of(tools[1:], index_path=tmp_path)
    offered = await chat.say("go ahead", call("reserve_kiln"), call("summon_dragon"))
    assert "reserve_kiln" not in offered
    assert [result.status for result in chat.results] == ["error", "error"]
    assert ran == []


async def test_the_hosts_own_tools_reach_the_model(start):
    @tool
    def spin_wheel() -> str:
        """Spin the wheel."""
        return "spinning"

    chat = start(tools=[spin_wheel, {"type": "web_search"}])
    offered = await chat.say("Book a taxi", call("spin_wheel"))
    assert {"spin_wheel", "web_search", "book_taxi"} <= set(offered)
    assert chat.results[0].text == "spinning"


@pytest.mark.parametrize(
    "choice",
    [
        "water_plants",
        {"type": "function", "function": {"name": "water_plants"}},
        {"type": "tool", "name": "water_plants"},
    ],
)
async def test_a_tool_that_tool_choice_names_reaches_the_model(agent, index, choice):
    class Choose(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(request.override(tool_choice=choice))

        async def awrap_model_call(self, request, handler):
            return await self.wrap_model_call(request, handler)

    assert "water_plants" in await agent(before=[Choose()]).say("Book a taxi")

    model, selector = ScriptedModel(), OctopusToolSelector(index)
    state = selector.invoke({"messages": ["Book a taxi"]})
    selector.bind(model, state, tool_choice=choice).invoke("Book a taxi")
    assert "water_plants" in model.offered[0]


async def test_a_tool_that_left_the_scope_is_not_bound_run_or_named(start, ran):
    chat = start(scope=lambda runtime: Scope(sources=runtime.context))
    assert "run_payroll" in await chat.say("Run the payroll", context=list(CATALOG))
    replies = call("run_payroll"), call("find_tools", query="pay salaries"), call("invented")
    await chat.say("Run the payroll again", *replies, context=["kiln", "billing"])
    shown = str(chat.model.offered[1:]) + str([result.text for result in chat.results])
    assert not [name for name, *_ in CATALOG["payroll"] if name in shown]
    assert chat.results[0].status == "error"
    assert ran == []


async def test_keywords_serve_while_the_embedding_service_is_down(start, watched, caplog):
    chat = start(policy=SelectionPolicy(max_active=5), find_tools=False)
    await chat.say("Reserve the kiln", call("reserve_kiln"))
    watched.down = True
    offered = await chat.say("Book a taxi")
    assert {"reserve_kiln", "book_taxi"} <= set(offered)
    assert len(offered) <= 5
    assert "keywords" in caplog.text


async def test_two_indexes_answer_with_their_own_tools(start, index_of):
    tools = studio_tools()
    kiln, mail = start(index_of(tools[:4])), start(index_of(tools[4:8]))
    for chat, source in ((kiln, "kiln"), (mail, "mail")):
        *offered, _ = await chat.say("Reserve the kiln and send an email")
        assert {SOURCE_OF[name] for name in offered} == {source}
