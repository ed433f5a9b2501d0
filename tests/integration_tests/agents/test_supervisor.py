"""What docs/agents.md says of a supervisor."""

import pytest
from langgraph.graph import MessagesState

from langchain_octopus import OctopusState
from langchain_octopus.graph.find_tools import UNAVAILABLE
from tests.integration_tests.agents.teams import Team


@pytest.mark.parametrize("state", [MessagesState, OctopusState])
@pytest.mark.parametrize("surface", ["middleware", "node"])
async def test_the_task_decides_a_workers_tools_within_its_scope(index, ran, surface, state, sync):
    team = Team(index, surface=surface, state=state, sync=sync)
    team.assign("accounts", "Refund the payment", "refund_payment", "send_email")
    team.assign("office", "Send an email to Ada", "send_email", "refund_payment")
    await team.say("Ada is upset")

    accounts, office = team.workers.values()
    assert ran == ["refund_payment", "send_email"]
    assert sum(result.text.startswith(UNAVAILABLE) for result in team.results) == 2
    assert "refund_payment" in accounts.offered[0]
    assert "send_email" in office.offered[0]
    assert not any("send_email" in names for names in accounts.offered)
    assert not any("refund_payment" in names for names in office.offered)


async def test_the_same_words_with_another_task_bind_other_tools(index):
    tasks = {"reserve_kiln": "Reserve the kiln", "book_taxi": "Book a taxi"}
    for name, task in tasks.items():
        team = Team(index)
        team.assign("office", task)
        await team.say("Go ahead")
        assert set(tasks) & set(team.workers["office"].offered[0]) == {name}


@pytest.mark.parametrize("surface", ["middleware", "node"])
@pytest.mark.parametrize("keep", [None, True])
async def test_a_worker_keeps_its_own_tools_only_with_a_checkpointer(index, surface, keep):
    team = Team(index, surface=surface, keep=keep)
    for worker, task in [
        ("office", "Reserve the kiln"),
        ("accounts", "Book a taxi"),
        ("office", "Dim the lights"),
    ]:
        team.assign(worker, task)
        await team.say("Go ahead")

    accounts, office = team.workers.values()
    assert "dim_lights" in office.offered[-1]
    assert ("reserve_kiln" in office.offered[-1]) == bool(keep)
    assert "reserve_kiln" not in accounts.offered[0]
    assert "book_taxi" not in office.offered[-1]


@pytest.mark.parametrize("surface", ["middleware", "node"])
async def test_only_nodes_share_the_key_of_a_parent_that_has_it(index, surface):
    team = Team(index, surface=surface, state=OctopusState)
    for worker, task in [("office", "Reserve the kiln"), ("accounts", "Book a taxi")]:
        team.assign(worker, task)
        team.workers[worker].script = ["Done."]  # a handoff would pass on the messages alone
        await team.say("Go ahead")

    assert ("reserve_kiln" in team.workers["accounts"].offered[0]) == (surface == "node")
    assert bool(team.output["octopus"]) == (surface == "node")
