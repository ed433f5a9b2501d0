"""What docs/agents.md says of a supervisor, with the handoff tool that the page shows."""

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from langchain_octopus import OctopusMiddleware, OctopusState, OctopusToolSelector, Scope
from langchain_octopus.graph.find_tools import UNAVAILABLE
from tests.support.chat import ScriptedModel, call
from tests.support.docs import ROOT, python_blocks
from tests.support.graphs import Conversation, build_graph

# Both are too large to be bound whole, and they overlap.
SCOPES = {"accounts": Scope(exclude=["mail/*"]), "office": Scope(exclude=["billing/*"])}


def handoff(agent):
    blocks = python_blocks(ROOT / "docs" / "agents.md")
    names = {}
    exec(next(block for block in blocks if "def handoff" in block), names)
    return names["handoff"](agent)


class Team(Conversation):
    def __init__(self, index, *, surface="middleware", state=MessagesState, keep=None, sync=True):
        self.workers = {name: ScriptedModel() for name in SCOPES}
        supervisor, back = ScriptedModel(), [handoff("supervisor")]
        builder = StateGraph(state).add_edge(START, "supervisor")
        builder.add_node("supervisor", create_agent(supervisor, list(map(handoff, SCOPES))))
        for name, model in self.workers.items():
            if surface == "node":
                selector = OctopusToolSelector(index, scope=SCOPES[name])
                worker = build_graph(model, selector, keep, tools=back)
            else:
                middleware = [OctopusMiddleware(index, scope=SCOPES[name])]
                worker = create_agent(model, back, middleware=middleware, checkpointer=keep)
            builder.add_node(name, worker)
        super().__init__(builder.compile(checkpointer=InMemorySaver()), supervisor, sync=sync)

    def assign(self, worker, task, *tools):
        """Script one handoff, the worker's calls and the way back."""
        self.model.script.append(call(f"transfer_to_{worker}", message=task))
        report = call("transfer_to_supervisor", message="Done.")
        self.workers[worker].script += [*map(call, tools), report]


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
