"""Scores the default policy on a small set of our own, so that a regression fails."""

from pathlib import Path

import pytest

from langchain_octopus import OctopusIndex
from langchain_octopus.evaluation import evaluate, evaluate_runs, read_tools

# Just short of today's figures, since int8 vectors differ a little between processors.
MIN_COMPLETE = 0.69
MAX_BOUND = 10
MIN_CLEAN = 0.33
MAX_OFFERED = 17.5
MAX_SEARCHES = 1.15

FOLDER = Path(__file__).parents[2] / "fixtures" / "evaluation"


@pytest.fixture(scope="module")
def agency(embeddings):
    tools = read_tools(FOLDER / "tools.jsonl")
    return OctopusIndex.from_tools(tools, embedding_provider=embeddings)


def test_conversations_get_their_tools_among_few_others(agency):
    report = evaluate(agency, FOLDER / "cases.jsonl")

    assert report.complete >= MIN_COMPLETE, report.misses
    assert report.bound <= MAX_BOUND


def test_agent_runs_get_their_tools_among_few_others(agency):
    report = evaluate_runs(agency, FOLDER / "runs.jsonl", curve=False, bill=False)

    assert report.clean >= MIN_CLEAN, report.misses
    assert report.offered <= MAX_OFFERED
    assert report.searches <= MAX_SEARCHES
