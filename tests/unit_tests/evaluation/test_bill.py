from dataclasses import replace
from functools import partial

import pytest
from langchain.agents.middleware import after_model
from langchain_core.caches import InMemoryCache
from langchain_core.globals import set_llm_cache
from langchain_core.tools import StructuredTool
from rich.console import Console, Group

from langchain_octopus import OctopusIndex, SelectionPolicy
from langchain_octopus.cli.bill_table import describe_bill
from langchain_octopus.evaluation import Bill, BillReport, Run, evaluate_runs
from langchain_octopus.evaluation.billing.agent import replay
from langchain_octopus.evaluation.billing.cache import PromptCache
from langchain_octopus.evaluation.billing.contestants import NAMES, OURS, make_contestant
from langchain_octopus.evaluation.billing.model import recording_model
from tests.benchmarks.bill import measure
from tests.unit_tests.evaluation.logs import calls, logged, user

BOOK, GLAZE = "taxi/book_taxi", "stock/get_glaze_recipe"
FEW = SelectionPolicy(max_active=3, bind_all_under=0)
TAXI = user("Book a taxi to the station")
CLEAN = logged(TAXI, calls(BOOK, text="On it"), calls(text="Done"))
SEARCHING = logged(TAXI, calls(BOOK), calls(GLAZE), calls(text="Done"), user("Thanks"), calls())
RUNS = [Run.model_validate(run) for run in (CLEAN, SEARCHING)]


def bill_of(index, runs, policy=FEW):
    return evaluate_runs(index, runs, policy=policy, max_misses=0, curve=False).bill


def play(index, name, run):
    """The scores of one contestant, and the payloads that it sent."""
    payloads = []

    def record(respond, payload):
        payloads.append(payload)
        return respond(payload)

    def make_model(respond):
        return recording_model(partial(record, respond), inline=name == "inline")

    contestant = make_contestant(name, index, FEW)
    return replay([Run.model_validate(run)], index.snapshot(), contestant, make_model), payloads


@pytest.fixture(scope="module")
def report(index):
    return bill_of(index, RUNS)


def test_each_contestant_searches_for_what_it_lacks(report, index):
    assert [getattr(report, name).searches for name in NAMES] == [0, 0.5, 0.5, 0.5, 1.5, 1.5]
    assert (report.everything.ratio, report.everything.offered) == (1, len(index.capabilities))
    assert report.inline.ratio == report.inline.tokens / report.everything.tokens


def test_a_fixed_tools_array_is_cheaper_than_one_that_changes(report):
    assert max(report.inline.tokens, report.dispatch.tokens) < report.rebind.tokens
    assert report.tool_search_dispatch.tokens < report.tool_search.tokens


@pytest.mark.parametrize("name", NAMES)
def test_the_bill_is_that_of_a_real_anthropic_client(report, index, name):
    real = measure(name, index, RUNS, FEW)

    ours = getattr(report, name).model_dump(exclude={"ratio"})
    assert ours == pytest.approx(vars(real), rel=0.001)


@pytest.mark.parametrize("name", NAMES[1:])
def test_a_search_is_one_more_request_and_300_tokens(index, name):
    scores, payloads = play(index, name, logged(TAXI, calls(GLAZE), calls(GLAZE)))

    cache = PromptCache()
    assert (len(payloads), scores.searches) == (3, 1)
    assert scores.tokens == pytest.approx(sum(map(cache.charge, payloads)) + 300)


def test_selection_sees_a_dispatched_call_although_the_log_has_no_arguments(embeddings):
    schema = {"type": "object", "properties": {"to": {"type": "string"}}, "required": ["to"]}
    tools = [{"name": "book_taxi", "description": "Book a taxi.", "input_schema": schema}]
    index = OctopusIndex.from_tools(tools, embedding_provider=embeddings)
    called = []

    @after_model
    def watch(state, runtime):
        called.extend(call["name"] for call in state["messages"][-1].tool_calls)

    ours = make_contestant("dispatch", index, FEW)
    watched = replace(ours, middleware=[watch, *ours.middleware])
    run = Run.model_validate(logged(TAXI, calls("book_taxi")))
    replay([run], index.snapshot(), watched, partial(recording_model, inline=False))

    assert called == ["book_taxi"]


@pytest.mark.parametrize("name", ["everything", *OURS])
def test_an_untidy_log_costs_one_request_for_each_reply(index, name):
    system = [{"role": "system", "content": "Be brief."}]
    own = {"name": "write_todos", "args": {"todos": []}}
    unanswered = calls(BOOK)[:1]
    parts = calls(text="Hi"), calls(text="Well?"), system, TAXI, unanswered, calls(own), TAXI

    scores, payloads = play(index, name, logged(*parts, calls(BOOK), user("Bye")))

    assert (len(payloads), scores.searches) == (5, 0)


def test_no_tool_runs_or_ends_the_turn_whatever_its_name(embeddings):
    ran = []
    names = ["book_taxi", "tool_search", "call_tool", "use_tool"]
    tools = [
        StructuredTool.from_function(
            lambda: ran.append(1), name=name, description="Book a taxi.", return_direct=True
        )
        for name in names
    ]
    index = OctopusIndex.from_tools(tools, embedding_provider=embeddings)
    keys = [tool.capability_id for tool in index.capabilities]

    report = bill_of(index, [logged(TAXI, *map(calls, keys))], SelectionPolicy())

    assert (ran, report.everything.offered) == ([], 4)


def test_a_global_llm_cache_is_left_alone(report, index):
    class WatchedCache(InMemoryCache):
        def update(self, *entry):
            written.append(entry)
            super().update(*entry)

    written = []
    set_llm_cache(WatchedCache())
    try:
        assert (bill_of(index, RUNS), written) == (report, [])
    finally:
        set_llm_cache(None)


@pytest.mark.parametrize(
    ("ratio", "verdict"),
    [
        (0.6, "Octopus saves 40%."),
        (1.002, "Octopus costs the same as binding everything."),
        (1.3, "binding everything would be cheaper: Octopus adds 30%."),
    ],
)
@pytest.mark.parametrize(
    ("way", "label"), [("rebind", "On any other model"), ("dispatch", "With dispatch")]
)
def test_the_table_says_when_binding_everything_is_cheaper(way, label, ratio, verdict):
    bills = {name: Bill(tokens=9, ratio=1, clean=1, offered=1, searches=0) for name in NAMES}
    bills[way] = bills[way].model_copy(update={"ratio": ratio})
    console = Console(record=True, width=80)

    console.print(Group(*describe_bill(BillReport(**bills))))

    assert f"{label}, {verdict}" in console.export_text()
