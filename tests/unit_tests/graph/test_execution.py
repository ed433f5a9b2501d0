from typing import Annotated

import pytest
from langchain.tools import InjectedState, InjectedStore, ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolCallId, tool
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

from tests.support.chat import call, together
from tests.support.studio import studio_tools

RECORD = {
    "name": "shelf.count",
    "description": "Count the pots on a shelf.",
    "input_schema": {"type": "object", "properties": {"shelf": {"type": "string"}}},
}


def echo(capability, arguments):
    return f"{capability.name} {sorted(arguments)}"


async def aecho(capability, arguments):
    return echo(capability, arguments)


async def test_injected_arguments_arrive_and_are_hidden_from_the_model(start, index_of):
    @tool
    def note(
        text: str,
        state: Annotated[dict, InjectedState],
        store: Annotated[object, InjectedStore],
        runtime: ToolRuntime[str],
        config: RunnableConfig,
    ):
        """Keep a note."""
        store.put(("notes",), "last", {"text": text})
        return (
            f"{state['messages'][0].text} {runtime.context} {config['configurable']['thread_id']}"
        )

    store = InMemoryStore()
    chat = start(index_of([note]), store=store, always_include=["note"])
    await chat.say("Note", call("note", text="cone 6"), context="Ada")
    assert chat.results[0].text == "Note Ada 1"
    assert store.get(("notes",), "last").value == {"text": "cone 6"}
    assert list(chat.model.requests[0]["tools"][0]["function"]["parameters"]["properties"]) == [
        "text"
    ]


async def test_a_subclass_of_base_tool_gets_its_injected_state(start, index_of):
    class Recall(BaseTool):
        def _run(self, state: Annotated[dict, InjectedState]):
            return state["messages"][0].text

    chat = start(index_of([Recall(name="recall", description="Recall.")]))
    await chat.say("Remember me", call("recall"))
    assert chat.results[0].text == "Remember me"


async def test_a_command_updates_the_state(start, index_of):
    def hand_over(call_id: Annotated[str, InjectedToolCallId]):
        return Command(update={"messages": [ToolMessage("handed", tool_call_id=call_id)]})

    chat = start(index_of([hand_over]))
    await chat.say("Hand over", call("hand_over"))
    assert [message.text for message in chat.output["messages"][-2:]] == ["handed", "Done."]


async def test_a_tool_can_interrupt(start, index_of):
    def fire_kiln():
        return f"fired to {interrupt('Which cone?')}"

    chat = start(index_of([fire_kiln]))
    await chat.say("Fire the kiln", call("fire_kiln"))
    assert chat.output["__interrupt__"][0].value == "Which cone?"
    await chat.send(Command(resume="6"))
    assert chat.results[0].text == "fired to 6"
    assert chat.model.offered[1] == chat.model.offered[0]


async def test_a_renamed_tool_keeps_its_artifact_and_its_validation(start, index_of):
    @tool("pot.weigh", response_format="content_and_artifact")
    def weigh(grams: int):
        """Weigh a pot."""
        return "weighed", {"grams": grams}

    index = index_of([weigh])
    name, chat = index.capabilities[0].bound_name, start(index)
    await chat.say("Weigh the pot", call(name, grams="5"), call(name, grams="heavy"))
    good, bad = chat.results
    assert (good.name, good.artifact) == (name, {"grams": 5})
    assert bad.status == "error"
    assert "grams" in bad.text


async def test_parallel_calls_all_run(start, ran):
    await start().say("Book a taxi", together(call("book_taxi"), call("nothing"), call("get_fare")))
    assert sorted(ran) == ["book_taxi", "get_fare"]


async def test_catalog_tools_that_are_also_registered_are_still_selected(start):
    ran = []
    chat = start(tools=studio_tools(ran))
    offered = await chat.say("Book a taxi", call("book_taxi"))
    assert offered.count("book_taxi") == 1
    assert "run_payroll" not in offered
    assert ran == ["book_taxi"]


async def test_the_hosts_own_tool_wins_a_name(start, ran):
    def book_taxi():
        """Call my cousin."""
        return "cousin"

    chat = start(tools=[book_taxi])
    assert (await chat.say("Book a taxi", call("book_taxi"))).count("book_taxi") == 1
    assert (chat.results[0].text, ran) == ("cousin", [])


@pytest.mark.parametrize("executor", [echo, aecho])
async def test_a_record_runs_through_the_executor(start, index_of, executor):
    index = index_of([RECORD], executor=executor)
    arguments = dict.fromkeys(["callbacks", "config", "run_manager", "runtime", "self"], "x")
    chat = start(index)
    await chat.say("Count the pots", call(index.capabilities[0].bound_name, **arguments))
    assert chat.results[0].text == f"shelf.count {list(arguments)}"


async def test_a_record_without_an_executor_gives_an_error_message(start, index_of):
    index = index_of([RECORD])
    chat = start(index)
    await chat.say("Count the pots", call(index.capabilities[0].bound_name))
    assert chat.results[0].status == "error"
    assert "executor=" in chat.results[0].text
