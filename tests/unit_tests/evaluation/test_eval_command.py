import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.testing import CliRunner

from langchain_octopus import OctopusIndex, SelectionPolicy
from langchain_octopus.cli import app, options

TOOLS = [
    {"name": "book_taxi", "description": "Book a taxi ride to an address."},
    {"name": "order_clay", "description": "Order bags of clay from the supplier."},
]
CASES = [
    {"id": "hit", "turns": [{"user": "Book a taxi", "gold": ["book_taxi"]}]},
    {"id": "miss", "turns": [{"user": "I need a taxi ride", "gold": ["order_clay"]}]},
]


@pytest.fixture
def run(tmp_path):
    def run(*arguments, tools=TOOLS, cases=CASES):
        for name, rows in {"tools": tools, "cases": cases}.items():
            (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        command = ["eval", str(tmp_path), "--max-active", "1", *arguments]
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


def test_only_the_limits_given_change_the_policy():
    policy = options.make_policy(classic=False, ttl=0, max_active=None)

    assert (policy.ttl, policy.max_active) == (0, SelectionPolicy().max_active)


def test_a_limit_reaches_the_classic_cut():
    policy = options.make_policy(classic=True, max_per_intent=6)

    assert policy.cut([0.5] * 20) == 6


def test_a_model_is_a_folder_if_there_is_one(monkeypatch, tmp_path):
    monkeypatch.setattr(options, "LocalEmbeddingProvider", dict)

    assert options.make_embeddings(str(tmp_path)) == {"model_path": str(tmp_path)}
    assert options.make_embeddings("maker/model") == {"model_name": "maker/model"}
