"""With Anthropic's real client, each agent's requests extend one another, as a cache needs."""

from langchain_octopus import OctopusMiddleware
from tests.integration_tests.agents.teams import Team, deep_agent, subagent
from tests.integration_tests.loading.wire import assert_well_placed, breaks
from tests.support.chat import call
from tests.support.providers import provider_server

WORK = {
    "reserve_kiln": "Reserve the kiln",
    "book_taxi": "Book a taxi",
    "translate_text": "Translate this text into Dutch",
    "dim_lights": "Dim the lights",
}


def claude(server):
    return server.model("anthropic", inline=True)


def assert_loaded_inline(server, names):
    assert breaks(server.requests) == []
    for request in server.requests:
        assert_well_placed(request)
    last = server.requests[-1]
    assert set(names) <= set(last.added) - set(last.tools)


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
