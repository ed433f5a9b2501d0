import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.testing import CliRunner

from langchain_octopus import OctopusIndex, SelectionPolicy
from langchain_octopus.cli import app, options
from langchain_octopus.evaluation import evaluate_runs
from langchain_octopus.evaluation.curve import THRESHOLDS
from tests.unit_tests.evaluation.logs import calls, logged, user

TOOLS = [
    {"name": "book_taxi", "description": "Book a taxi ride to an address."},
    {"name": "order_clay", "description": "Order bags of clay from the supplier."},
]
CASES = [
    {"id": "hit", "turns": [{"user": "Book a taxi", "gold": ["book_taxi"]}]},
    {"id": "miss", "turns": [{"user": "I need a taxi ride", "gold": ["order_clay"]}]},
]
RUNS = [
    logged(user("Book a taxi"), calls("book_taxi"), id="hit"),
    logged(user("I need a taxi ride"), calls("order_clay"), id="miss"),
    logged(user("Get me a taxi ride"), calls("order_clay"), id="miss again"),
]


@pytest.fixture
def run(tmp_path, shared_default_model):
    def run(*arguments, tools=TOOLS, cases=CASES, runs=None):
        for name, rows in {"tools": tools, "cases": cases, "runs": runs}.items():
            path = tmp_path / f"{name}.jsonl"
            path.unlink(missing_ok=True)
            if rows is not None:
                path.write_text("\n".join(map(json.dumps, rows)))
        command = ["eval", str(tmp_path), "--max-active", "1", "--bind-all-under", "0", *arguments]
        return CliRunner().invoke(app, command, catch_exceptions=False)

    return run


def test_the_installed_command_gives_its_version():
    command = [Path(sys.executable).with_name("langchain-octopus"), "--version"]

    assert subprocess.check_output(command, text=True).split()[1] == version("langchain-octopus")


def test_the_table_shows_the_measures_and_the_misses(run):
    result = run()

    assert result.exit_code == 0
    for text in ("50.0% (1 of 2", "1.0 of 2", "miss, turn 1", "order_clay (rank 2, score"):
        assert text in result.stdout


def test_a_missed_threshold_exits_with_1_and_leaves_the_json_whole(run):
    result = run("--json", "--min-complete", "0.6")

    assert (result.exit_code, json.loads(result.stdout)["complete"]) == (1, 0.5)
    assert "below 60.0%" in result.stderr
    assert run("--min-complete", "0.5").exit_code == 0


def test_a_stored_index_stands_in_for_the_tools(run, tmp_path):
    OctopusIndex.from_tools(TOOLS, index_path=tmp_path / "index")

    result = run("--json", "--index-path", str(tmp_path / "index"), tools=[])

    assert json.loads(result.stdout)["tool_count"] == 2


@pytest.mark.parametrize(
    ("arguments", "files", "message"),
    [
        ((), {"cases": [CASES[0], {"id": "x"}]}, "cases.jsonl, line 2"),
        ((), {"tools": TOOLS[:1]}, "no usable tool with the id 'order_clay'"),
        (("--ttl", "-1"), {}, "--ttl"),
        (("--index-path", "no-such-index"), {}, "no-such-index"),
        ((), {"cases": None}, "Add a runs.jsonl or a cases.jsonl"),
        ((), {"runs": [RUNS[0], {"id": "x"}]}, "runs.jsonl, line 2: messages: Field required"),
        ((), {"runs": [logged(calls("book_taxy"))]}, "runs.jsonl, line 1: messages[0]"),
        (("--experience",), {"cases": None, "runs": RUNS}, "learns from cases"),
        (("--threshold", "5"), {}, "above 0 and below 1"),
        (("--threshold", "0.1", "--no-curve"), {}, "leave out --no-curve"),
        (("--curve", "--classic"), {}, "classic policy"),
        (("--min-probability", "2"), {}, "--min-probability"),
        (("--hints", "no-such-hints"), {}, "--hints"),
        (("--hints", __file__, "--index-path", "index"), {}, "a stored index has its own"),
    ],
)
def test_a_mistake_exits_with_2_and_names_its_cause(run, arguments, files, message):
    result = run(*arguments, **files)

    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("arguments", [(), ("--json",)])
def test_text_from_the_files_is_shown_and_never_obeyed(run, arguments):
    odd = "[/b][red]:smile:\x1b[2J\x9b\u202e"
    tools = [TOOLS[0], TOOLS[1] | {"capability_id": odd}]
    cases = [{"id": odd, "turns": [{"user": f"Book a taxi {odd}", "gold": [odd]}]}]

    report, error = run(*arguments, tools=tools, cases=cases), run(*arguments, cases=cases)

    assert (report.exit_code, error.exit_code) == (0, 2)
    for output in (report.stdout, error.stderr):
        assert "[/b][red]:smile:" in output
        assert not set(output) & set("\x1b\x9b\u202e")


def test_runs_get_their_measures_a_curve_and_their_misses(run):
    result = run(cases=None, runs=RUNS)

    assert result.exit_code == 0
    for text in ("33.3% (1 of 3", "0.67 a run", "Thresholds", "miss, messages[1]", "(rank 2, "):
        assert text in result.stdout


def test_runs_have_a_key_of_their_own_in_the_json(run):
    cases, both, runs = (
        json.loads(run("--json", **files).stdout)
        for files in ({}, {"runs": RUNS}, {"runs": RUNS, "cases": None})
    )

    assert list(both) == [*cases, "runs"]
    assert list(runs) == ["runs"]
    assert (both["complete"], both["runs"]["clean"], runs["runs"]["clean"]) == (0.5, 1 / 3, 1 / 3)


def test_runs_get_a_simulated_bill_unless_it_is_turned_off(run):
    shown, as_json, without = (
        run("--no-curve", *arguments, cases=None, runs=RUNS).stdout
        for arguments in ((), ("--json",), ("--json", "--no-bill"))
    )

    for text in ("simulated prompt cache", "ToolSearchMiddleware", "everything would be cheaper"):
        assert text in shown
    bill = json.loads(as_json)["runs"]["bill"]
    assert (bill["cache"], bill["everything"]["ratio"]) == ("simulated", 1)
    assert json.loads(without)["runs"]["bill"] is None


def test_min_complete_holds_for_runs_too(run):
    result = run("--min-complete", "0.4", "--no-curve", runs=RUNS)

    assert (result.exit_code, "Complete" in result.stdout) == (1, True)
    assert "33.3% of runs are clean, below 40.0%" in result.stderr
    assert run("--min-complete", "0.3", "--no-curve", runs=RUNS).exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "of_cases", "of_runs"),
    [
        ((), (), THRESHOLDS),
        (("--curve",), THRESHOLDS, THRESHOLDS),
        (("--no-curve",), (), ()),
        (("--threshold", "0.01", "--threshold", "0.3"), (0.3, 0.01), (0.3, 0.01)),
    ],
)
def test_the_curve_can_be_chosen_or_skipped(run, arguments, of_cases, of_runs):
    report = json.loads(run("--json", *arguments, runs=RUNS).stdout)

    assert tuple(point["min_probability"] for point in report["curve"]) == of_cases
    assert tuple(point["min_probability"] for point in report["runs"]["curve"]) == of_runs


def test_the_threshold_options_reach_the_policy(run, monkeypatch):
    policies = []

    def watched(*arguments, **given):
        policies.append(given["policy"])
        return evaluate_runs(*arguments, **given)

    monkeypatch.setattr("langchain_octopus.evaluation.evaluate_runs", watched)

    run("--min-probability", "0.25", "--bind-all-under", "7", "--no-curve", cases=None, runs=RUNS)

    assert [(p.min_probability, p.bind_all_under) for p in policies] == [(0.25, 7)]


def test_hints_reach_the_index(run, tmp_path):
    request = "The hungry beast needs another ride"
    cases = [{"id": "1", "turns": [{"user": request, "gold": ["order_clay"]}]}]
    tools = [TOOLS[0], {"name": "order_clay", "description": "Supplier form 12."}]
    examples = [request, "The hungry beast wants a ride", "Another ride for the beast"]
    (hints := tmp_path / "hints.json").write_text(
        json.dumps({"order_clay": {"examples": examples}})
    )

    without = run("--json", tools=tools, cases=cases)
    hinted = run("--json", "--hints", str(hints), tools=tools, cases=cases)

    assert [json.loads(result.stdout)["complete"] for result in (without, hinted)] == [0, 1]


@pytest.mark.parametrize("arguments", [(), ("--json",)])
def test_text_from_runs_is_shown_and_never_obeyed(run, arguments):
    odd = "[/b][red]:smile:\x1b[2J\x9b\u202e"
    tools = [TOOLS[0], TOOLS[1] | {"capability_id": odd}]
    runs = [logged(user(f"Book a taxi {odd}"), calls(odd), id=odd)]

    report = run(*arguments, "--no-curve", tools=tools, cases=None, runs=runs)
    error = run(*arguments, cases=None, runs=runs)

    assert (report.exit_code, error.exit_code) == (0, 2)
    for output in (report.stdout, error.stderr):
        assert "[/b][red]:smile:" in output
        assert not set(output) & set("\x1b\x9b\u202e")


def test_only_the_limits_given_change_the_policy():
    policy = options.make_policy(classic=False, ttl=0, max_active=None)

    assert (policy.ttl, policy.max_active) == (0, SelectionPolicy().max_active)


def test_a_limit_reaches_the_classic_cut():
    policy = options.make_policy(classic=True, max_per_intent=6)

    assert policy.cut([0.5] * 20) == 6


def test_a_model_is_a_folder_if_there_is_one(monkeypatch, tmp_path):
    monkeypatch.setattr("langchain_octopus.embeddings.LocalEmbeddingProvider", dict)

    assert options.make_embeddings(str(tmp_path)) == {"model_path": str(tmp_path)}
    assert options.make_embeddings("maker/model") == {"model_name": "maker/model"}
