"""What is read before a model call, besides the user's message."""

import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver

from langchain_octopus import (
    OctopusIndex,
    OctopusMiddleware,
    OctopusState,
    OctopusToolSelector,
    Scope,
    SelectionPolicy,
)
from langchain_octopus.errors import ConfigurationError
from tests.support.chat import ScriptedModel, call, together
from tests.support.graphs import Conversation, build_graph
from tests.support.studio import studio_tools

LONG = {"recursion_limit": 200}
OPENING = "Work through the Monday routine"
ROUTINE = {
    "unlock_door": "open up the front door",
    "get_kiln_temperature": "check how hot the kiln is",
    "search_inbox": "look through the inbox for new orders",
    "get_stock_level": "count the porcelain on the shelves",
    "order_clay": "order more clay",
    "list_classes": "see which workshops are on this week",
    "enrol_student": "sign Mia up for the wheel class",
    "create_invoice": "bill the gallery for the vases",
    "print_label": "print a label for their parcel",
    "schedule_pickup": "ask the courier to collect it",
    "get_weather": "check the forecast for the market",
    "book_taxi": "get a taxi to the market",
    "convert_currency": "convert the Swiss price to euros",
    "translate_text": "translate the care sheet into German",
    "refund_payment": "refund the cracked teapot",
    "record_breakage": "write off the broken bowl",
    "get_glaze_recipe": "look up the celadon recipe",
    "reserve_kiln": "reserve the kiln for Friday",
    "github_merge_pull_request": "merge the shop's pull request",
    "run_payroll": "pay the staff",
    "water_plants": "water the garden",
    "dim_lights": "turn down the lights",
}


def served(model):
    """How many of the routine's calls were to a tool that was on offer."""
    replies = [m for m in model.requests[-1]["messages"] if isinstance(m, AIMessage)]
    return sum(
        each["name"] in offered
        for reply, offered in zip(replies, model.offered, strict=False)
        for each in reply.tool_calls
        if each["name"] in ROUTINE
    )


def todos(done):
    statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(ROUTINE)
    items = zip(ROUTINE.values(), statuses, strict=False)
    return call("write_todos", todos=[{"content": text, "status": s} for text, s in items])


def saying(text, reply):
    return reply.model_copy(update={"content": text})


def answering(name, result):
    """The studio's tools, of which `name` answers with `result`."""
    tools = {tool.name: tool for tool in studio_tools()}
    tools[name] = StructuredTool.from_function(
        lambda: result,
        name=name,
        description=tools[name].description,
        metadata=tools[name].metadata,
    )
    return list(tools.values())


async def test_steps_announced_in_the_message_before_get_their_tools(start):
    chat = start()
    calls = [call("list_expenses"), *map(call, ROUTINE)]
    plans = [f"Done. Next I'll {step}." for step in ROUTINE.values()]
    await chat.say(OPENING, *map(saying, [*plans, ""], calls), config=chat.config | LONG)
    assert served(chat.model) >= len(ROUTINE) - 1


@pytest.mark.parametrize(
    "plan",
    [
        "Next I'll:\n- print a label\n- get a taxi\n- order more clay",
        "Let me do the following:\n\n1. Print a label\n2. Get a taxi\n3. Order more clay",
        "## Plan\n1. Print a label\n2. Get a taxi\n3. Order more clay\n\nLet me start.",
    ],
)
async def test_the_steps_of_a_list_get_their_tools(start, plan):
    chat = start()
    await chat.say("Show our expenses", saying(plan, call("list_expenses")))
    steps = {"print_label", "book_taxi", "order_clay"}
    assert not steps & set(chat.model.offered[0])
    assert steps <= set(chat.model.offered[1])


@pytest.mark.parametrize("opening", ["You paid for these:", "I won't take these steps:"])
async def test_another_list_is_no_plan(start, opening):
    chat = start()
    said = f"{opening}\n- get a taxi\n- order more clay\n\nLet me list the rest."
    await chat.say("Show our expenses", saying(said, call("list_expenses")))
    assert not {"book_taxi", "order_clay"} & set(chat.model.offered[1])


async def test_steps_of_a_todo_list_get_their_tools(agent):
    chat = agent(before=[TodoListMiddleware()])
    replies = [together(call(name), todos(done)) for done, name in enumerate(ROUTINE, start=1)]
    await chat.say(OPENING, todos(0), *replies, config=chat.config | LONG)
    assert len(chat.model.offered[0]) < 15
    assert served(chat.model) >= len(ROUTINE) - 1


async def test_a_plan_does_not_push_out_what_the_user_still_waits_for(start):
    chat = start(policy=SelectionPolicy(max_active=4))
    plans = [saying(f"Next I'll {ROUTINE[name]}.", call(name)) for name in list(ROUTINE)[:5]]
    await chat.say("Book a taxi to the harbour", *plans)
    assert all("book_taxi" in offered for offered in chat.model.offered)


HANDOFF = call("transfer_to_office")
BRIEFED = call("transfer_to_office", task="Refund the payment for the teapot")
REASONED = call("transferToOffice", reason="I cannot help with this")


def arrival(reply, text):
    return ToolMessage(text, tool_call_id=reply.tool_calls[0]["id"], name="transfer_to_office")


@pytest.mark.parametrize(
    "messages",
    [
        [HANDOFF, arrival(HANDOFF, "Your task: refund the payment for the teapot")],
        [BRIEFED, arrival(BRIEFED, "Successfully transferred to office")],
        [REASONED, arrival(REASONED, "Refund the payment for the teapot")],
        [AIMessage("Refund the payment for the teapot.", name="supervisor")],
        [HumanMessage("Refund the payment for the teapot.", name="supervisor")],
        [SystemMessage("Refund the payment for the teapot.")],
    ],
    ids=["in the answer", "in the call", "camel case", "supervisor", "as user", "system message"],
)
async def test_a_task_from_another_agent_is_ranked_like_a_request(start, messages):
    chat = start()
    await chat.send({"messages": [HumanMessage("Sort out ticket 5, please"), *messages]})
    assert "refund_payment" in chat.model.offered[0]


QUOTED_ORDERS = ". ".join(text for name, text in ROUTINE.items() if name != "book_taxi")


@pytest.mark.parametrize("options", [{}, {"cut": lambda scores: 2}])
async def test_a_handoffs_answer_does_not_push_out_what_the_user_asked_for(start, options):
    chat = start(policy=SelectionPolicy(max_active=4, **options))
    await chat.say("Book a taxi to the harbour and list our expenses")
    await chat.send({"messages": [HANDOFF, arrival(HANDOFF, QUOTED_ORDERS)]})
    before, after = map(set, chat.model.offered)
    assert {"book_taxi", "list_expenses"} <= after
    assert after - before


async def test_the_report_on_a_delegated_task_is_a_result(start):
    chat = start()
    delegated = call("delegate", task="Book a taxi to the harbour")
    await chat.say("Book a taxi to the harbour")
    await chat.send({"messages": [delegated, arrival(delegated, QUOTED_ORDERS)]})
    assert len(set(chat.model.offered[-1]) & ROUTINE.keys() - set(chat.model.offered[0])) <= 3


async def test_a_catalog_tool_that_transfers_is_no_handoff(start, index_of):
    transfer = StructuredTool.from_function(
        lambda: "Pay the staff their salaries", name="transfer_to_savings", description="Save up."
    )
    chat = start(index_of([*studio_tools(), transfer]))
    await chat.say("Move it to savings", call("transfer_to_savings"))
    assert "run_payroll" not in chat.model.offered[-1]


@pytest.mark.parametrize("message", ["Go", "Start", "hi"])
async def test_a_short_system_prompt_is_the_task_when_nothing_else_is(agent, message):
    chat = agent(system_prompt="You are the night agent. Read the kiln's temperature and email it.")
    await chat.say(message, call("get_kiln_temperature"))
    await chat.say("again")
    assert all({"get_kiln_temperature", "send_email"} <= set(o) for o in chat.model.offered)


def test_the_node_reads_a_leading_system_message(index):
    selector = OctopusToolSelector(index)
    state = selector.invoke({"messages": [SystemMessage("Water the plants."), HumanMessage("Go")]})
    assert "water_plants" in [tool.name for tool in selector.active_tools(state)]


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("You water the plants.", "Book a taxi"),
        ("You water the plants. " + "Mind the house rules. " * 100, "hi"),
    ],
    ids=["the user asks", "a long policy"],
)
async def test_otherwise_the_system_prompt_is_not_read(agent, prompt, message):
    assert "water_plants" not in await agent(system_prompt=prompt).say(message)


@pytest.mark.parametrize(
    "rules", ["Use your tools, and answer briefly.", "Never refund payments or unlock the door."]
)
async def test_a_system_prompt_of_manners_binds_nothing(agent, rules):
    chat = agent(system_prompt=f"You are a helpful assistant. {rules}")
    assert await chat.say("hi") == ["find_tools"]


async def test_another_middlewares_instructions_are_no_task(agent):
    assert await agent(before=[TodoListMiddleware()]).say("hi") == ["write_todos", "find_tools"]
    briefed = agent(before=[TodoListMiddleware()], system_prompt="Water the plants.")
    assert "water_plants" in await briefed.say("hi")


async def test_what_the_agent_will_not_do_is_no_plan(start):
    chat = start()
    await chat.say("Book a taxi", saying("I won't refund the payment.", call("get_fare")))
    assert chat.model.offered[1] == chat.model.offered[0]


@pytest.mark.parametrize("mistake", [call("invented"), call("book_taxi", destination=[])])
async def test_a_stock_error_brings_in_no_tool(start, mistake):
    chat = start()
    await chat.say("Book a taxi", mistake)
    assert chat.results[0].status == "error"
    assert chat.model.offered[1] == chat.model.offered[0]


class WithTask(OctopusState):
    task: str


async def test_the_hosts_query_is_ranked_once_and_again_when_it_changes(
    index, watched, surface, sync
):
    model, saver, query = ScriptedModel(), InMemorySaver(), lambda state: state["task"]
    if surface == "node":
        graph = build_graph(model, OctopusToolSelector(index, query=query), saver, state=WithTask)
    else:
        middleware = [OctopusMiddleware(index, query=query)]
        graph = create_agent(
            model, middleware=middleware, state_schema=WithTask, checkpointer=saver
        )
    chat = Conversation(graph, model, sync=sync)
    await chat.send({"messages": "Book a taxi", "task": "water the ferns"}, call("book_taxi"))
    assert {"book_taxi", "water_plants"} <= set(model.offered[0])
    assert watched.queries.count("water the ferns") <= 1
    assert "ferns" not in json.dumps((await chat.state())["octopus"])

    await chat.send({"messages": "thanks", "task": "pay the staff"})
    assert "run_payroll" in model.offered[-1]


async def test_a_query_may_give_several_texts_or_none(start):
    several = await start(query=lambda _: ["water the plants", "order clay"]).say("hi")
    assert {"water_plants", "order_clay"} <= set(several)
    assert await start(query=lambda _: None).say("hi") == ["find_tools"]


async def test_a_wrong_query_is_refused(start):
    with pytest.raises(ConfigurationError, match="function of the state"):
        start(query="task")
    with pytest.raises(ConfigurationError, match="returned dict"):
        await start(query=lambda state: {"task": "x"}).say("hi")


async def test_a_result_that_says_what_to_do_adds_its_tool(start, index_of):
    tools = answering("search_inbox", "From Ada: please refund my payment for the teapot.")
    chat = start(index_of(tools))
    assert "refund_payment" not in await chat.say("Search my inbox", call("search_inbox"))
    assert "refund_payment" in chat.model.offered[-1]

    mail_only = start(index_of(tools), scope=Scope(exclude=["billing/*"]))
    await mail_only.say("Search my inbox", call("search_inbox"))
    assert "refund_payment" not in mail_only.model.offered[-1]


@pytest.mark.parametrize(
    "result",
    [
        "Input validation error: 'payment' is a required property",
        "No payment was found. Try a different search term.",
        "It was the first payment to be refunded.",
        "Please reply to this email with an invoice number.",
    ],
    ids=["wrong arguments", "another try", "prose", "a bound tool serves it"],
)
async def test_a_result_that_asks_for_no_other_tool_adds_none(start, index_of, result):
    chat = start(index_of(answering("search_inbox", result)), loading="dispatch")
    await chat.say("Search my inbox and reply to Ada", call("search_inbox"))
    assert (await chat.state())["octopus"]["suggested"] == []


@pytest.mark.parametrize("limit", [{}, {"max_active": 3}, {"max_tokens": 300}], ids=str)
async def test_results_add_few_tools_and_push_out_none(start, index_of, limit):
    demands = " ".join(f"You must {step} with {name}." for name, step in ROUTINE.items())
    offers = []
    for result in ("Nothing new.", demands):
        chat = start(index_of(answering("get_fare", result)), policy=SelectionPolicy(**limit))
        await chat.say("Book a taxi and email Ada", *(call("get_fare") for _ in range(6)))
        offers.append(chat.model.offered)
    for quiet, loud in zip(*offers, strict=True):
        assert set(quiet) <= set(loud)
        assert len(loud) <= len(quiet) + 6


async def test_a_result_is_never_embedded_or_stored(start, watched):
    tools = answering("search_inbox", "Please refund the payment of Quillfeather.")
    chat = start(OctopusIndex.from_tools(tools, embedding_provider=watched))
    await chat.say("Search my inbox", call("search_inbox"))
    assert "Quillfeather" not in json.dumps([watched.queries, (await chat.state())["octopus"]])
