"""The figures in the manual's page on the scorer are what the scorer gives."""

import re

import pytest

from examples.demo import company
from langchain_octopus import OctopusIndex
from tests.support.docs import ROOT

PAGE = (ROOT / "docs" / "scorer.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def matches(embeddings):
    index = OctopusIndex.from_tools(
        company.records(), embedding_provider=embeddings, hints=company.HINTS
    )
    documents = index.as_retriever(k=20).invoke("Refund the payment from Harbor Bikes")
    return {document.metadata["name"]: document.metadata for document in documents}


def test_the_chances_are_as_shown(matches):
    shown = dict(re.findall(r"^\| `(\w+)` \| ([\d.]+)% \|", PAGE, re.MULTILINE))
    assert len(shown) == 4
    for name, percent in shown.items():
        assert matches[name]["score"] == pytest.approx(float(percent) / 100, rel=0.15)


def test_the_odds_of_each_reason_are_as_shown(matches):
    shown = dict(re.findall(r"^\| `(\w+)` \|.* \| (0\.\d+) \|$", PAGE, re.MULTILINE))
    match = matches["list_payments"]
    odds = match["score"] / (1 - match["score"])
    assert shown.keys() == match["reasons"].keys()
    for reason, part in match["reasons"].items():
        assert part * odds == pytest.approx(float(shown[reason]), abs=0.03)
