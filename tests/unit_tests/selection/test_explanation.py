from langchain_octopus import OctopusIndex, SelectionPolicy
from langchain_octopus.selection.features.need import REASONS
from langchain_octopus.selection.scorer import shipped_scorer
from tests.support.docs import ROOT
from tests.support.studio import studio_tools


def matches(index, request, **options):
    return {d.metadata["name"]: d.metadata for d in index.as_retriever(**options).invoke(request)}


def test_a_match_names_its_reasons_and_features(studio):
    found = matches(studio, "Book a taxi", k=3)
    taxi = found["book_taxi"]
    assert next(iter(taxi["reasons"])) == "request"
    assert taxi["score"] > 0.5
    assert 0 < len(taxi["features"]) <= 4
    assert max(taxi["features"].values()) > 1
    assert found["cancel_ride"]["score"] < taxi["score"] / 4


def test_only_what_a_tool_has_is_named(studio):
    found = matches(studio, "Where is my package?", k=40)
    assert "writes_in_a_lookup" not in found["track_parcel"]["features"]
    assert found["schedule_pickup"]["features"]["writes_in_a_lookup"] < 0


def test_a_companion_comes_along_and_says_why(embeddings):
    hints = {"book_taxi": {"needs": ["unlock_door"]}}
    index = OctopusIndex.from_tools(studio_tools(), embedding_provider=embeddings, hints=hints)
    door = matches(index, "Book a taxi")["unlock_door"]
    assert next(iter(door["reasons"])) == "companion"
    assert door["needed_by"] == "book_taxi"


def test_one_threshold_cuts(studio):
    request = "Book a taxi and tell Ada"
    ranked = matches(studio, request, k=40)
    sizes = []
    for threshold in (0.3, 0.03, 0.005):
        wanted = matches(studio, request, policy=SelectionPolicy(min_probability=threshold))
        assert list(wanted) == [name for name in ranked if ranked[name]["score"] > threshold]
        sizes.append(len(wanted))
    assert 0 < sizes[0] < sizes[1] < sizes[2]


def test_the_manual_explains_every_name_that_an_explanation_can_hold():
    scorer = shipped_scorer()
    names = {*REASONS, *scorer.match, *scorer.conditions["request"]} - {"base"}
    manual = (ROOT / "docs" / "scorer.md").read_text(encoding="utf-8")
    assert not [name for name in names if f"`{name}`" not in manual]
