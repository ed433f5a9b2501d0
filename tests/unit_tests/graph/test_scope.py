import pytest
from langchain_core.tools import StructuredTool
from langgraph.types import Command, interrupt

from langchain_octopus import OctopusToolSelector, Scope, SelectionPolicy
from langchain_octopus.errors import ConfigurationError, ScopeError
from tests.support.chat import ScriptedModel, call
from tests.support.graphs import build_graph
from tests.support.studio import studio_tools

KILN, TAXI = {"sources": ["kiln"]}, {"sources": ["taxi"]}


def from_context(runtime):
    return Scope(sources=runtime.context["sources"])


@pytest.mark.parametrize(
    ("scope", "allowed"),
    [
        (Scope(), {"book_taxi", "get_fare", "get_weather"}),
        (Scope(sources=["web"]), {"get_weather"}),
        (Scope(mcp_urls=["https://taxi.example/mcp/"]), {"book_taxi", "get_fare"}),
        (Scope(read_only=True), {"get_fare", "get_weather"}),
        (Scope(sources=["taxi"], read_only=True), {"get_fare"}),
        (Scope(sources=[]), set()),
        (Scope(mcp_urls=[]), set()),
    ],
)
async def test_scope_limits_what_is_bound_found_and_run(start, ran, scope, allowed):
    names, chat = {"book_taxi", "get_fare", "get_weather"}, start(scope=scope)
    request = "Book a taxi. Estimate the fare. Get the weather."
    offered = await chat.say(request, call("find_tools", query=request), *map(call, names))
    assert names & set(offered) == allowed
    assert {name for name in names if name in chat.results[0].text} == allowed
    assert set(ran) == allowed


@pytest.mark.parametrize("field", ["sources", "mcp_urls"])
def test_a_bare_string_is_an_error(field):
    with pytest.raises(ConfigurationError, match="list"):
        Scope(**{field: "kiln"})


async def test_scope_applies_before_ranking(start):
    chat = start(scope=Scope(sources=["github"]), policy=SelectionPolicy(max_per_intent=1))
    assert "github_create_issue" in await chat.say("Create an issue in Jira")


async def test_scope_hides_retained_tools_and_does_not_erase_them(start):
    chat = start(scope=from_context)
    await chat.say("Reserve the kiln", context=KILN)
    assert "reserve_kiln" not in await chat.say("Book a taxi", context=TAXI)
    assert "reserve_kiln" in await chat.say("thanks", context=KILN)


async def test_a_wider_scope_ranks_the_request_again(start):
    chat = start(scope=from_context)
    await chat.say("Book a taxi", context=KILN)
    await chat.send({"messages": []}, context=TAXI)
    assert "book_taxi" in chat.model.offered[-1]


async def test_scope_covers_always_include_and_registered_tools(start):
    ran = []
    chat = start(scope=Scope(**TAXI), always_include=["run_payroll"], tools=studio_tools(ran))
    assert "run_payroll" not in await chat.say("Run payroll", call("run_payroll"), call("invented"))
    assert chat.results[0].text == chat.results[1].text
    assert ran == []


async def test_a_namesake_out_of_scope_is_never_run(start, index_of, tmp_path):
    east, west = (
        StructuredTool.from_function(
            lambda side=side: side,
            name="count",
            description=f"Count the {side} shelf.",
            metadata={"source_id": side},
        )
        for side in ("east", "west")
    )
    index_of([east], index_path=tmp_path)
    both = index_of([east, west], index_path=tmp_path)
    chat = start(both, tools=[east, west], scope=Scope(sources=["east"]))
    await chat.say("Count the shelf", call("count"))
    assert chat.results[0].text == "east"


async def test_the_scope_at_resume_decides(start, index_of):
    def pay():
        return interrupt("Sure?")

    chat = start(index_of([pay]), scope=from_context)
    await chat.say("Pay", call("pay"), context={"sources": ["python"]})
    with pytest.raises(ScopeError, match="resume"):
        await chat.send(Command(resume="paid"))
    await chat.send(Command(resume="paid"), context=KILN)
    assert chat.results[0].status == "error"
    assert "pay" not in chat.model.offered[-1]


@pytest.mark.parametrize("scope", [lambda _: None, lambda _: ["kiln"], lambda _: 1 / 0])
async def test_a_broken_scope_function_stops_the_run(start, scope):
    chat = start(scope=scope)
    with pytest.raises(ScopeError):
        await chat.say("Reserve the kiln")
    assert chat.model.requests == []


def test_after_a_run_the_last_scope_still_hides(index):
    model = ScriptedModel()
    selector = OctopusToolSelector(index, scope=from_context, always_include=["run_payroll"])
    state = build_graph(model, selector).invoke({"messages": ["Book a taxi"]}, context=TAXI)
    assert [tool.name for tool in selector.active_tools(state)] == model.offered[0]
    selector.bind(model, state, tool_choice="set_salary").invoke("Hello")
    assert model.offered[1] == model.offered[0]
