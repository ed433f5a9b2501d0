import json

import pytest
from pydantic import ValidationError

from langchain_octopus import OctopusToolSelector, SelectionPolicy
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation import EvaluationReport, evaluate
from langchain_octopus.schema.views import count_tokens

TAXI = "Book a taxi to the station"
ONE_TOOL = SelectionPolicy(max_active=1, bind_all_under=0)


def case(name, *turns):
    return {"id": name, "turns": [{"user": user, "gold": gold} for user, *gold in turns]}


def test_it_counts_what_the_node_binds_but_not_find_tools(index):
    selector = OctopusToolSelector(index, find_tools=False)
    bound = selector.active_tools(selector.invoke({"messages": [("user", TAXI)]}))

    report = evaluate(index, [case("a", (TAXI, "taxi/book_taxi"))])

    assert (report.complete, report.bound, report.churn) == (1, len(bound), None)
    assert report.misses == ()


def test_tokens_are_those_of_the_bound_tools_and_of_the_catalog(index):
    tokens = {
        c.name: count_tokens(c.name, c.description, c.input_schema) for c in index.capabilities
    }

    report = evaluate(index, [case("a", (TAXI, "taxi/book_taxi"))], policy=ONE_TOOL)

    assert report.bound_tokens == tokens["book_taxi"]
    assert report.catalog_tokens == sum(tokens.values())


def test_state_lasts_through_a_case_and_no_further(index):
    kept = case("kept", (TAXI, "taxi/book_taxi"), ("Thanks!", "taxi/book_taxi"))

    report = evaluate(index, [kept, case("fresh", ("Thanks!", "taxi/book_taxi"))])

    assert (report.turn_count, report.churn) == (3, 0)
    assert [(miss.case_id, miss.bound) for miss in report.misses] == [("fresh", ())]


def test_the_worst_misses_come_first_with_their_reasons(index):
    cases = [
        case("mild", (TAXI, "taxi/book_taxi", "taxi/get_fare")),
        case("bad", (TAXI, "taxi/cancel_ride", "stock/get_glaze_recipe")),
    ]

    report = evaluate(index, cases, policy=ONE_TOOL, max_misses=1)

    [miss] = report.misses
    near, far = miss.missing
    assert (report.miss_count, miss.case_id, miss.turn, miss.user) == (2, "bad", 1, TAXI)
    assert (miss.intents, miss.bound) == ((TAXI,), ("taxi/book_taxi",))
    assert (near.capability_id, near.near_miss, far.near_miss) == ("taxi/cancel_ride", True, False)
    assert 1 < near.rank <= 3 < far.rank
    assert near.score > far.score


def test_the_report_is_frozen_and_survives_json(index, tmp_path):
    (path := tmp_path / "cases.jsonl").write_text(json.dumps(case("a", (TAXI, "web/get_weather"))))

    report = evaluate(index, path, policy=ONE_TOOL)

    assert report.misses
    assert EvaluationReport(**json.loads(json.dumps(report.to_dict()))) == report
    with pytest.raises(ValidationError, match="frozen"):
        report.complete = 1


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([case("a", (TAXI, "book_taxi"))], "Case 'a', turn 1: .* Did you mean 'taxi/book_taxi'"),
        ([case("a", (TAXI,), (TAXI, "x", "y"))], "turn 2: .* 'x'.* 2 labels are unknown"),
        ([case("a", (TAXI,))], "nothing to score"),
        ([], "nothing to score"),
        ([{"id": "a"}], r"cases\[0\]: turns: Field required"),
    ],
)
def test_cases_that_cannot_be_scored_are_refused(index, cases, message):
    with pytest.raises(ConfigurationError, match=message):
        evaluate(index, cases)
