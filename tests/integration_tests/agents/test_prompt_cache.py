"""With Anthropic's real client, each agent's requests extend one another, as a cache needs."""

import json
from itertools import pairwise

from langchain_anthropic import ChatAnthropic

from langchain_octopus import OctopusMiddleware
from tests.integration_tests.agents.teams import Team, deep_agent, subagent
from tests.support.chat import call
from tests.support.providers import provider_server

WORK = {
    "reserve_kiln": "Reserve the kiln",
    "book_taxi": "Book a taxi",
    "translate_text": "Translate this text into Dutch",
    "dim_lights": "Dim the lights",
}


def claude(server):
    url = f"http://127.0.0.1:{server.server_port}"
    return ChatAnthropic(
        model="claude-opus-5-5", base_url=url, api_key="unused", max_retries=0, max_tokens=1000
    )


def unmarked(request):
    def drop_marker(block):
        return {key: value for key, value in block.items() if key != "cache_control"}

    return json.loads(request.text, object_hook=drop_marker)


def assert_loaded_inline(server, names):
    bodies = [unmarked(request) for request in server.requests]
    for earlier, later in pairwise(bodies):
        grown = later | {"messages": later["messages"][: len(earlier["messages"])]}
        assert json.dumps(grown) == json.dumps(earlier)
    system = [message for message in bodies[-1]["messages"] if message["role"] == "system"]
    added = {block["tool"]["definition"]["name"] for m in system for block in m["content"]}
    assert set(names) <= added - set(server.requests[-1].tools)


async def test_a_deep_agent_and_its_subagent(index, ran):
    middleware = [OctopusMiddleware(index)]
    order = {"subagent_type": "general-purpose", "description": "Refund the payment"}
    replies = [reply for name in WORK for reply in ((name, {}), "Done.")]
    search = ("find_tools", {"query": "run the payroll"})
    with (
        provider_server(*replies[:4], ("task", order), "Done.", *replies[4:]) as parent,
        provider_server(("refund_payment", {}), search, ("run_payroll", {}), "Done.") as helper,
    ):
        subagents = [subagent("general-purpose", claude(helper), middleware)]
        chat = deep_agent(middleware, model=claude(parent), subagents=subagents)
        requests = list(WORK.values())
        for request in [*requests[:2], "Ask a helper", *requests[2:]]:
            await chat.graph.ainvoke({"messages": request}, chat.config)

    assert set(ran) == {*WORK, "refund_payment", "run_payroll"}
    assert_loaded_inline(parent, WORK)
    assert_loaded_inline(helper, ["refund_payment", "run_payroll"])
    assert all("cache_control" in request.body["tools"][-1] for request in parent.requests)


async def test_a_worker_with_a_checkpointer_from_one_handoff_to_the_next(index, ran):
    back = ("transfer_to_supervisor", {"message": "Done."})
    with provider_server(*(reply for name in WORK for reply in ((name, {}), back))) as server:
        team = Team(index, keep=True, workers={"office": claude(server)})
        for task in WORK.values():
            await team.send({"messages": "Go ahead"}, call("transfer_to_office", message=task))

    assert ran == list(WORK)
    assert_loaded_inline(server, WORK)
