import json

import pytest
from typer.testing import CliRunner

from langchain_octopus import OctopusIndex, SelectionPolicy
from langchain_octopus.cli import app
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation import evaluate

TOOLS = [
    {"name": "book_taxi", "description": "Book a taxi ride to an address."},
    {"name": "order_clay", "description": "Order bags of clay from the supplier."},
    {"name": "feed_cat", "description": "Give the cat its food."},
]
CASES = [
    {"id": at, "turns": [{"user": user, "gold": gold}]}
    for at, (user, gold) in enumerate(
        [
            ("The hungry beast is empty again", ["order_clay"]),
            ("Thanks", []),
            ("Our hungry beast is empty again", ["order_clay"]),
            ("Book a taxi", ["book_taxi"]),
        ]
    )
]


def test_the_first_half_teaches_and_the_second_is_scored(embeddings, tmp_path):
    index = OctopusIndex.from_tools(TOOLS, tmp_path, embedding_provider=embeddings)
    report = evaluate(
        index, CASES, policy=SelectionPolicy(max_active=1, bind_all_under=0), experience=True
    )
    past = report.experience
    assert (report.case_count, report.complete, past.complete_without) == (2, 1, 0.5)
    assert (past.recorded_count, past.unrecorded_count, past.unrecorded_complete) == (1, 1, 1)
    assert not list(tmp_path.glob("experience*"))
    with pytest.raises(ConfigurationError, match="each half"):
        evaluate(index, CASES[:1], experience=True)


def test_the_command_shows_the_gain(tmp_path):
    (tmp_path / "tools.jsonl").write_text("\n".join(map(json.dumps, TOOLS)))
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, CASES)))
    options = ["--experience", "--max-active", "1", "--bind-all-under", "0"]
    result = CliRunner().invoke(app, ["eval", str(tmp_path), *options])
    assert "+50.0 points" in result.stdout
    assert "Never recorded" in result.stdout


def test_a_compacted_tool_counts_as_it_was_bound(embeddings):
    wordy = {"name": "book_taxi", "description": "Book a taxi. " + "The driver will wait. " * 90}
    index = OctopusIndex.from_tools([wordy], embedding_provider=embeddings)
    report = evaluate(index, CASES[-1:], policy=SelectionPolicy(max_tokens=300, bind_all_under=0))
    assert report.complete == 1
    assert 0 < report.bound_tokens < 300 < report.catalog_tokens
