import json

import pytest

from langchain_octopus import OctopusToolSelector, Scope, SelectionPolicy
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation import Run, RunsReport, evaluate_runs, run_from_messages
from langchain_octopus.evaluation.protocol import Binding
from langchain_octopus.evaluation.steps import RunScores, Step, play_run, score_runs
from tests.support.chat import ScriptedModel, call
from tests.support.graphs import build_graph
from tests.unit_tests.evaluation.logs import calls, logged, user

TAXI = "Book a taxi to the station"
BOOK, GLAZE, DOOR = "taxi/book_taxi", "stock/get_glaze_recipe", "building/unlock_door"
FEW = SelectionPolicy(max_active=3, bind_all_under=0)


class Watched(OctopusToolSelector):
    """Keeps the messages that each selection saw."""

    def __init__(self, index, **options):
        super().__init__(index, policy=FEW, **options)
        self.seen = []

    def invoke(self, state, *arguments):
        self.seen.append(list(state["messages"]))
        return super().invoke(state, *arguments)


def play(index, *parts, **options):
    selector = Watched(index, **options)
    return play_run(selector, index, Run.model_validate(logged(*parts))), selector.seen


def test_the_selector_sees_only_what_came_before_each_assistant_message(index):
    steps, seen = play(index, user(TAXI), calls(BOOK, text="On it"), calls(text="Done"))

    assert [[message.text for message in each] for each in seen] == [[TAXI], [TAXI, "On it", "ok"]]
    assert [(step.position, step.needed, step.missing) for step in steps] == [
        (1, [BOOK], []),
        (3, [], []),
    ]


def test_a_missing_tool_is_searched_for_by_the_words_of_its_name(index):
    [step], seen = play(index, user(TAXI), calls(GLAZE, GLAZE, text="First the glaze"))

    _, search, answer = seen[1]
    assert [(each["name"], each["args"]) for each in search.tool_calls] == [
        ("find_tools", {"query": "get glaze recipe"})
    ]
    assert (search.text, "get_glaze_recipe" in answer.text) == ("", True)
    assert (step.missing, step.unfound) == ([GLAZE], [])


@pytest.mark.parametrize("options", [{"scope": Scope(sources=["taxi"])}, {"find_tools": False}])
def test_the_run_goes_on_when_no_search_binds_the_tool(index, options):
    steps, _ = play(index, user(TAXI), calls(GLAZE), calls(text="Done"), **options)

    assert [step.unfound for step in steps] == [[GLAZE], []]


def test_system_prompts_names_errors_and_the_hosts_own_calls_are_replayed(index):
    todos = {"name": "write_todos", "args": {"todos": [{"content": TAXI}]}}
    system = [{"role": "system", "content": "Be brief."}]
    reply, noted, booked = calls(todos, BOOK)
    turn = [reply | {"name": "planner"}, booked | {"error": True}, noted]

    steps, seen = play(index, system, user(TAXI), turn, calls(text="Done"))

    prompt, _, asked, failed, answered = seen[-1]
    own, catalog = asked.tool_calls
    assert (prompt.type, asked.name, steps[0].needed) == ("system", "planner", [BOOK])
    assert (own["name"], own["args"], catalog["name"]) == (*todos.values(), "book_taxi")
    assert (failed.tool_call_id, failed.status) == (catalog["id"], "error")
    assert (answered.tool_call_id, answered.name) == (own["id"], "write_todos")


def test_the_replay_binds_what_a_real_graph_did(index):
    search = call("find_tools", query="get glaze recipe")
    model = ScriptedModel(script=[call("book_taxi"), search, call("get_glaze_recipe")])
    selector = OctopusToolSelector(index, policy=FEW)
    messages = build_graph(model, selector).invoke({"messages": [("user", TAXI)]})["messages"]

    booking, glaze, done = play_run(selector, index, run_from_messages(messages, index))

    bindings = booking.first, glaze.first, glaze.final, done.first
    assert [[*each.tools.values(), "find_tools"] for each in bindings] == model.offered


def test_the_measures_follow_their_definitions():
    def step(needed, first, final=None):
        before, after = (Binding(dict.fromkeys(keys)) for keys in (first, final or first))
        return Step(0, list(needed), before, after, 0)

    clean = [step("a", "ab"), step("", "abcdef")]
    searching = [step("a", "a"), step("bc", "a", "abcde"), step("b", "abcde"), step("e", "abcde")]
    idle = [step("", "abc"), step("", "abc")]

    scores = score_runs([clean, searching, idle])

    assert scores == RunScores(clean=1 / 2, offered=(2 + 3) / 2, searches=2 / 2, churn=2 / 6)


def test_the_report_counts_runs_and_explains_the_worst_misses(index):
    runs = [
        logged(user(TAXI), calls(BOOK), id="clean"),
        logged(user("Hello"), calls(text="Hi"), id="idle"),
        logged(user(TAXI), calls(GLAZE), id="mild"),
        logged(user(TAXI), calls(BOOK), calls(GLAZE, DOOR), id="bad"),
    ]

    report = evaluate_runs(index, runs, policy=FEW, max_misses=1, curve=False)

    [miss] = report.misses
    counts = report.run_count, report.scored_count, report.step_count, report.miss_count
    assert (counts, report.clean, report.searches) == ((4, 3, 5, 2), 1 / 3, 1)
    assert (miss.run_id, miss.message, miss.user, BOOK in miss.bound) == ("bad", 3, TAXI, True)
    assert [(tool.capability_id, tool.rank > 3) for tool in miss.missing] == [
        (GLAZE, True),
        (DOOR, True),
    ]
    assert TAXI in miss.intents
    assert RunsReport(**json.loads(json.dumps(report.to_dict()))) == report


def test_a_run_may_open_with_the_assistant(index):
    [miss] = evaluate_runs(index, [logged(calls(BOOK))], policy=FEW, curve=False).misses

    assert (miss.user, miss.missing[0].rank) == ("", None)


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([logged(calls("book_taxi"))], r"runs\[0\]: messages\[0\]: .* mean 'taxi/book_taxi'"),
        ([logged(calls("write_todos"))], "outside the catalog is written"),
        ([logged(calls({"name": "write_todos", "args": {}}))], "nothing to score"),
        ([logged(calls({"name": "book_taxi", "args": {}}))], 'as its id, "taxi/book_taxi"'),
        ([], "nothing to score"),
        (logged(calls(BOOK)), "takes a list"),
        ([{"id": "a"}], r"runs\[0\]: messages: Field required"),
    ],
)
def test_runs_that_cannot_be_scored_are_refused(index, runs, message):
    with pytest.raises(ConfigurationError, match=message):
        evaluate_runs(index, runs)
