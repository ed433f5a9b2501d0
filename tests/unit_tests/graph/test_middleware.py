from typing import Annotated

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.types import Command
from pydantic import BaseModel

from tests.support.chat import ScriptedModel, call, together


@tool(return_direct=True)
def print_receipt(copies: int = 1):
    """Print a receipt."""
    return "receipt"


@tool(return_direct=True)
def say_goodbye():
    """Say goodbye."""
    return "goodbye"


def wrap_pot():
    return "wrapped"


@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        ({"type": "approve"}, ["run_payroll"]),
        ({"type": "reject"}, []),
        ({"type": "edit", "edited_action": {"name": "run_payroll", "args": {}}}, ["run_payroll"]),
    ],
)
@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("mode", [{}, {"interrupt_mode": "per_call"}])
async def test_a_human_decides_on_a_catalog_tool(agent, ran, place, mode, decision, expected):
    chat = agent(**{place: [HumanInTheLoopMiddleware({"run_payroll": True}, **mode)]})
    await chat.say("Run the payroll", call("run_payroll"))
    assert ran == []
    await chat.send(Command(resume=decision if mode else {"decisions": [decision]}))
    assert ran == expected
    assert "run_payroll" in chat.model.offered[-1]


@pytest.mark.parametrize("place", ["before", "after"])
async def test_a_summary_in_mid_turn_is_no_request(agent, watched, place):
    writer = ScriptedModel(script=["The user wants to run the payroll."] * 9)
    summarizer = SummarizationMiddleware(writer, trigger=("messages", 4), keep=("messages", 2))
    chat = agent(**{place: [summarizer]})
    first = await chat.say("Reserve the kiln", *(call("reserve_kiln") for _ in range(4)))
    assert "Reserve the kiln" not in [message.text for message in chat.output["messages"]]
    assert chat.model.offered == [first] * 5
    assert len(watched.queries) == 1
    assert {"reserve_kiln", "book_taxi"} <= set(await chat.say("Book a taxi"))
    assert (await chat.state())["octopus"]["turn"] == 2


async def test_structured_output(agent):
    class Booking(BaseModel):
        minutes: int

    chat = agent(response_format=ToolStrategy(Booking))
    offered = await chat.say("Book a taxi", call("book_taxi"), call("Booking", minutes=5))
    assert {"book_taxi", "Booking"} <= set(offered)
    assert chat.output["structured_response"] == Booking(minutes=5)
    assert "order_clay" in await chat.say("Order clay", call("Booking", minutes=1))


async def test_tokens_and_results_stream(agent):
    chat = agent()
    chat.model.script += [call("book_taxi"), "Booked"]
    stream = chat.graph.astream({"messages": ["Book a taxi"]}, chat.config, stream_mode="messages")
    assert [m.text async for m, _ in stream if m.text] == ["book_taxi done", *"Booked"]


async def test_our_state_stays_out_of_the_output(agent):
    chat = agent()
    await chat.say("Book a taxi")
    assert list(chat.output) == ["messages"]


@pytest.mark.parametrize(
    ("calls", "last"),
    [
        ([("print_receipt", {})], "receipt"),
        ([("print_receipt", {}), ("say_goodbye", {})], "goodbye"),
        ([("print_receipt", {}), ("wrap_pot", {})], "Done."),
        ([("print_receipt", {"copies": "many"})], "Done."),
    ],
)
async def test_return_direct_ends_the_turn(agent, index_of, calls, last):
    chat = agent(index_of([print_receipt, wrap_pot]), tools=[say_goodbye])
    await chat.say("Print a receipt", together(*(call(name, **args) for name, args in calls)))
    assert chat.output["messages"][-1].text == last
    await chat.say("thanks", "Welcome")
    assert chat.output["messages"][-1].text == "Welcome"


async def test_return_direct_with_a_command(agent, index_of):
    @tool(return_direct=True)
    def leave(call_id: Annotated[str, InjectedToolCallId]):
        """Leave."""
        return Command(update={"messages": [ToolMessage("left", tool_call_id=call_id)]})

    chat = agent(index_of([leave]))
    await chat.say("Leave", call("leave"))
    assert chat.output["messages"][-1].text == "left"


async def test_return_direct_does_not_pass_to_the_hosts_namesake(agent, index_of):
    own = tool("print_receipt", description="Another printer.")(wrap_pot)
    chat = agent(index_of([print_receipt]), tools=[own])
    await chat.say("Print a receipt", call("print_receipt"))
    assert [message.text for message in chat.output["messages"][-2:]] == ["wrapped", "Done."]
