import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.agents.structured_output import ProviderStrategy
from langgraph.types import Command
from pydantic import BaseModel

from langchain_octopus import OctopusIndex, OctopusMiddleware, Scope, SelectionPolicy
from langchain_octopus.errors import ConfigurationError
from tests.integration_tests.loading.wire import FIFTEEN_TURNS, Thread, breaks

REFUND = {
    "name": "refund_payment",
    "description": "Refund a payment.",
    "input_schema": {
        "type": "object",
        "properties": {
            "payment": {"type": "string", "pattern": "^pay_[0-9]+$"},
            "cents": {"type": "integer", "minimum": 1},
            "reason": {"enum": ["broken", "late"]},
        },
        "required": ["payment"],
        "additionalProperties": False,
    },
}


def use(name, arguments=None):
    return "use_tool", {"name": name, "arguments": {} if arguments is None else arguments}


@pytest.fixture(params=["openai", "responses", "anthropic"])
def model(request, server):
    if request.param == "responses":
        return server.model("openai", use_responses_api=True)
    return server.model(request.param)


@pytest.fixture
def start(server, model, index, surface):
    return lambda **options: Thread(server, model, index, surface, loading="dispatch", **options)


@pytest.fixture(scope="module")
def shop(embeddings):
    ran = []

    def run(capability, arguments):
        ran.append(arguments)
        return "Refunded."

    return OctopusIndex.from_tools([REFUND], embedding_provider=embeddings, executor=run), ran


@pytest.fixture
def ran(shop):
    shop[1].clear()
    return shop[1]


@pytest.fixture
def refunds(server, shop):
    def refunds(surface="middleware", **options):
        options |= {"loading": "dispatch", "policy": SelectionPolicy(bind_all_under=0)}
        return Thread(server, server.model("openai"), shop[0], surface, **options)

    return refunds


def test_over_fifteen_turns_each_request_extends_the_last(start, server):
    thread = start()
    for text, tool in FIFTEEN_TURNS:
        first = thread.say(text, tool and use(tool))
        assert tool is None or f'{{"name":"{tool}","description"' in str(first.turns)
    assert breaks(server.requests) == []
    assert list(first.tools) == ["use_tool", "find_tools"]
    assert [r.text for r in thread.results] == [f"{t} done" for _, t in FIFTEEN_TURNS if t]


def test_the_thread_holds_the_real_call_and_the_provider_its_own(start, server):
    thread = start()
    thread.say("Book a taxi", use("book_taxi", {"destination": "Oslo"}))
    _, reply, result, _ = thread.output["messages"]
    assert [(c["name"], c["args"]) for c in reply.tool_calls] == [
        ("book_taxi", {"destination": "Oslo"})
    ]
    assert result.name == "book_taxi"
    assert "use_tool" not in str([message.content for message in thread.output["messages"]])
    sent = json.dumps(server.requests[1].turns)
    assert sent.count('"name": "use_tool"') == 1
    assert sent.count("Oslo") == 1


def test_a_thread_can_go_on_without_dispatch(start, server, model, index, surface):
    thread = start()
    thread.say("Book a taxi", use("book_taxi"))
    request = Thread(server, model, index, surface, saver=thread.saver).say("Thanks")
    assert "book_taxi" in request.tools
    assert "use_tool" not in request.text


def test_forbidden_and_invented_tools_get_one_answer(start, server):
    thread = start(scope=Scope(exclude=["payroll/*"]))
    calls = use("run_payroll"), use("run_payroll", {"month": 5}), use("no such tool")
    assert "run_payroll" not in thread.say("Pay the salaries", *calls).text
    assert len({(result.status, result.text) for result in thread.results}) == 1
    assert thread.results[0].text.startswith("Error: that tool is not available.")
    assert json.dumps(server.requests[-1].turns).count('"name": "use_tool"') == 3


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({}, "'payment' is a required property"),
        ({"payment": "7"}, "payment: '7' does not match '^pay_[0-9]+$'"),
        ({"payment": "pay_7", "cents": "all"}, "cents: 'all' is not of type 'integer'"),
        ({"payment": "pay_7", "reason": "ugly"}, "is not one of ['broken', 'late']"),
        ({"payment": "pay_7", "amount": 1}, "'amount' was unexpected"),
        ("{not json", "a JSON object"),
        (["pay_7"], "a JSON object"),
    ],
)
def test_wrong_arguments_are_explained_and_nothing_runs(refunds, ran, surface, arguments, fault):
    thread = refunds(surface)
    mended = {"payment": "pay_7"}
    thread.say("Refund it", use("refund_payment", arguments), use("refund_payment", mended))
    error, success = thread.results
    assert (error.status, success.text) == ("error", "Refunded.")
    assert fault in error.text
    assert ran == [mended]


def test_arguments_may_be_json_text(refunds, ran):
    refunds().say("Refund it", use("refund_payment", '{"payment": "pay_7"}'))
    assert ran == [{"payment": "pay_7"}]


def test_a_direct_call_is_validated_too(refunds, ran):
    thread = refunds()
    thread.say("Refund it", ("refund_payment", {"payment": 7}))
    assert "payment: 7 is not of type 'string'" in thread.results[0].text
    assert ran == []


@pytest.mark.parametrize(("decision", "runs"), [("approve", 1), ("reject", 0)])
def test_approval_sees_the_real_tool(refunds, ran, decision, runs):
    thread = refunds(before=[HumanInTheLoopMiddleware({"refund_payment": True})])
    arguments = {"payment": "pay_7"}
    request = {"messages": [("user", "Refund it")]}
    thread.send(request, use("refund_payment"), use("refund_payment", arguments))
    [action] = thread.output["__interrupt__"][0].value["action_requests"]
    assert (action["name"], action["args"], ran) == ("refund_payment", arguments, [])
    thread.send(Command(resume={"decisions": [{"type": decision}]}), "Done.")
    assert len(ran) == runs


def test_use_tool_within_use_tool_cannot_pass_approval(refunds, ran):
    thread = refunds(before=[HumanInTheLoopMiddleware({"refund_payment": True})])
    thread.say("Refund it", use(*use("refund_payment", {"payment": "pay_7"})))
    assert (thread.results[0].status, ran) == ("error", [])


def test_a_tool_of_the_array_can_be_dispatched_too(refunds):
    thread = refunds()
    thread.say("Hello", use("find_tools", {"query": "refund a payment"}))
    assert "refund_payment" in thread.results[0].text


def test_the_name_of_the_dispatcher_must_be_free(refunds):
    def use_tool():
        """Mine."""

    with pytest.raises(ConfigurationError, match="needs the name 'use_tool'"):
        refunds(tools=[use_tool]).say("Hello")


def test_in_strict_mode_arguments_are_text(server, shop, ran):
    class Answer(BaseModel):
        text: str

    server.replies += [use("refund_payment", '{"payment": "pay_7"}'), '{"text": "Done."}']
    policy = SelectionPolicy(bind_all_under=0)
    agent = create_agent(
        server.model("openai"),
        middleware=[OctopusMiddleware(shop[0], policy=policy, loading="dispatch")],
        response_format=ProviderStrategy(Answer),
    )
    assert agent.invoke({"messages": "Refund it"})["structured_response"].text == "Done."
    assert ran == [{"payment": "pay_7"}]
    first, second = server.requests
    assert first.tools["use_tool"]["strict"]
    assert first.tools["use_tool"]["parameters"]["properties"]["arguments"]["type"] == "string"
    sent = json.loads(second.turns[1]["tool_calls"][0]["function"]["arguments"])
    assert sent["arguments"] == '{"payment": "pay_7"}'
